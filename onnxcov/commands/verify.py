"""`verify`: running the models that a plan covers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Annotated

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.parsing import parse_share
from onnxcov.base.workers import Pool
from onnxcov.census import store
from onnxcov.census.freshness import has_changed
from onnxcov.census.records import Census, Model
from onnxcov.commands.options import Dims, Inputs, Jobs, memory_for, timeout_for
from onnxcov.commands.plan import BackendPlanOptions
from onnxcov.commands.request import Console, Option
from onnxcov.verify.records import DEFAULT_SECONDS, Outcome, Settings, failed_gate
from onnxcov.verify.verification import verify_models


@dataclass(frozen=True, kw_only=True)
class VerifyRequest(BackendPlanOptions):
    dims: Dims = field(default_factory=dict)
    inputs: Inputs = None
    each_node: Annotated[
        bool,
        Option(
            "Compare every node, as by default, or only where the outputs differ or say little.",
            flags="--each-node/--outputs-only",
        ),
    ] = True
    fail_under: Annotated[
        Fraction,
        Option(
            "Exit 1 if a smaller share of the models ran, as in 90%. A mismatch always fails.",
            "SHARE",
            parse_share,
            once=True,
            shown_default="100%",
        ),
    ] = Fraction(1)
    timeout: Annotated[float, timeout_for("one model")] = DEFAULT_SECONDS
    memory: Annotated[int | None, memory_for("one model")] = None
    jobs: Jobs = None


@dataclass(frozen=True)
class VerifyResult:
    census: Census
    models: Sequence[Model]
    """Those that the plan covers."""
    outcomes: Mapping[str, Outcome]
    stale: Sequence[str]
    """The models outside the plan that changed since the scan, which it might now cover too."""
    failure: str
    """Why the gate failed, if it did."""

    @property
    def unseen(self) -> list[str]:
        return sorted([*self.stale, *(failure.name for failure in self.census.failed)])


def verify(request: VerifyRequest, console: Console) -> VerifyResult:
    backend, census = request.profile(console), request.load(console, versions=request.needs_versions)
    work = request.plan(census, backend, console) if request.chooses_a_plan else None
    models = work.covered_models if work else census.models
    settings = Settings(None, request.dims, request.inputs, request.each_node, rewriting=request.rewriting)
    if work:
        supports = work.kernels if request.rewriting else None
        settings = replace(settings, allowed=work.allowed_ops, supports=supports)
    pool = Pool(request.jobs, request.timeout, request.memory, console.progress)
    with closing(verify_models(models, settings, pool)) as results:
        outcomes = _kept(results, census.path, console)
    stale = [model.name for model in census.models if model.name not in outcomes and has_changed(model)]
    failure = failed_gate(outcomes, len(stale) + len(census.failed), request.fail_under)
    return VerifyResult(census, models, outcomes, stale, failure)


def _kept(results: Iterator[tuple[str, Outcome]], path: Path | None, console: Console) -> dict[str, Outcome]:
    """All the outcomes. Each is in the census as soon as it is known, so that a kill loses no work."""
    outcomes = {}
    for name, outcome in results:
        outcomes[name] = outcome
        if path and outcome.status != "unavailable" and not outcome.changed:
            try:
                store.save_verifications(path, {name: outcome.verification})
            except OnnxcovError as error:
                console.note(f"The results are not kept: {error}")
                path = None
    return outcomes
