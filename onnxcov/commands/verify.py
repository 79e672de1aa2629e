"""`verify`: running the models that a plan covers."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Annotated

from onnxcov.base.errors import OnnxcovError, UsageError
from onnxcov.base.parsing import parse_share
from onnxcov.base.workers import Pool
from onnxcov.census import store
from onnxcov.census.freshness import has_changed
from onnxcov.census.records import Census, Model
from onnxcov.commands.options import Device, Dims, Inputs, Jobs, ShowOutput, memory_for, timeout_for
from onnxcov.commands.plan import BackendPlanOptions
from onnxcov.commands.request import Console, Option
from onnxcov.runtimes.targets import files_named, one_target
from onnxcov.verification.records import DEFAULT_SECONDS, STATUSES, Outcome, Settings, Status, failed_gate
from onnxcov.verification.verification import verify_models


class VerifyRequest(BackendPlanOptions):
    on: Annotated[
        str | None,
        Option("Run the models as they are on this runtime, named as for conform.", "RUNTIME", once=True),
    ] = None
    device: Device = "CPU"
    show_output: ShowOutput = False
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

    def files_read(self) -> Iterator[Path]:
        yield from super().files_read()
        yield from files_named([self.on] if self.on else [])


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
    runtime: str = ""
    """The name of the one that `--on` gave."""

    @property
    def statuses(self) -> dict[Status, int]:
        """How many models have each status that this kind of run can give."""
        counts = Counter(outcome.status for outcome in self.outcomes.values())
        return {status: counts[status] for status in STATUSES if self.runtime or status != "unsupported"}

    @property
    def weakly_verified(self) -> int:
        return sum(outcome.weak and outcome.status == "verified" for outcome in self.outcomes.values())

    @property
    def kernels(self) -> set[str]:
        return {op for outcome in self.outcomes.values() for op in outcome.kernels}

    @property
    def uncovered(self) -> int:
        return len(self.census.models) - len(self.outcomes)

    @property
    def unseen(self) -> list[str]:
        return sorted([*self.stale, *(failure.name for failure in self.census.failed)])


def verify(request: VerifyRequest, console: Console) -> VerifyResult:
    target = None if request.on is None else one_target(request.on, request.device, request.show_output)
    if target and request.rewriting:
        raise UsageError("--on runs each model as it is, so it takes no --fold or --lower")
    if not target and (request.device != "CPU" or request.show_output):
        raise UsageError("--device and --show-output are for a runtime; add --on RUNTIME")
    backend, census = request.profile(console), request.load(console, versions=request.needs_versions)
    work = request.plan(census, backend, console) if request.chooses_a_plan else None
    models = work.covered_models if work else census.models
    settings = Settings(
        None, request.dims, request.inputs, request.each_node, rewriting=request.rewriting, on=target
    )
    if work:
        supports = work.kernels if request.rewriting else None
        settings = replace(settings, allowed=work.allowed_ops, supports=supports)
    pool = Pool(request.jobs, request.timeout, request.memory, console.progress)
    with closing(verify_models(models, settings, pool)) as results:
        outcomes = _kept(results, None if target else census.path, console)
    stale = [model.name for model in census.models if model.name not in outcomes and has_changed(model)]
    failure = failed_gate(outcomes, len(stale) + len(census.failed), request.fail_under)
    return VerifyResult(census, models, outcomes, stale, failure, target.name if target else "")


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
