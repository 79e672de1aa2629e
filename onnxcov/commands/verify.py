"""`verify`: running the models that a plan covers."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Annotated

from onnxcov.base.errors import OnnxcovError, UsageError
from onnxcov.base.parsing import parse_share
from onnxcov.base.workers import Pool
from onnxcov.census import store
from onnxcov.census.freshness import has_changed
from onnxcov.census.joining import origin_of
from onnxcov.census.records import Census, Model
from onnxcov.commands.options import (
    Device,
    Dims,
    Inputs,
    Jobs,
    SeedWeights,
    ShowOutput,
    file,
    folder,
    memory_for,
    named,
    timeout_for,
)
from onnxcov.commands.plan import BackendPlanOptions
from onnxcov.commands.request import Console, Option
from onnxcov.coverage.checking import check_census
from onnxcov.runtimes.targets import BUILT_IN, PRECISIONS, Target, files_named, one_target
from onnxcov.testcases.folders import check_writable
from onnxcov.verification.agreement import Agreement, agreement_of
from onnxcov.verification.causes import Cause, causes_of, keep_causes
from onnxcov.verification.jobs import Downloads
from onnxcov.verification.journal import Journal, open_journal
from onnxcov.verification.records import DEFAULT_SECONDS, STATUSES, Outcome, Settings, Status, failed_gate
from onnxcov.verification.verification import Course, Launcher, Reuse, on_this_machine, verify_models


def _precision(text: str) -> str:
    if text not in PRECISIONS:
        raise ValueError(f"{text!r} is not one of {', '.join(PRECISIONS)}")
    return text


class VerifyRequest(BackendPlanOptions):
    on: Annotated[
        str | None,
        Option(
            "Run the models as they are on a built-in runtime, a Python file or a program.",
            "RUNTIME",
            once=True,
            overrides=("fold", "lower"),
        ),
    ] = None
    device: Device = "CPU"
    show_output: ShowOutput = False
    precision: Annotated[
        str | None,
        Option(
            "The type that the runtime computes in, if less than the model's.", "TYPE", _precision, needs="on"
        ),
    ] = None
    failures: Annotated[
        Path,
        Option(
            "Keep the smallest subgraphs on which the runtime fails here.", "DIR", folder, writes="folder"
        ),
    ] = Path("verify-failures")
    dims: Dims = field(default_factory=dict)
    inputs: Inputs = None
    seed_weights: SeedWeights = False
    each_node: Annotated[
        bool | None,
        Option(
            "Compare every node, as by default without --on, or only where the outputs differ or say little.",
            flags="--each-node/--outputs-only",
        ),
    ] = None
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
    download: Annotated[
        bool,
        Option(
            "Download each remote model for as long as it runs, as by default.",
            flags="--download/--no-download",
        ),
    ] = True
    manifest: Annotated[
        Path | None,
        Option("The manifest that was scanned, if its addresses are signed.", "FILE", file, reads=True),
    ] = None
    reuse: Annotated[
        bool | None,
        Option(
            "Skip the models whose last result still holds, or run all. By default a stopped run goes on.",
            flags="--reuse/--afresh",
        ),
    ] = None
    scheduler: Annotated[
        str | None, Option("Run the models on this Dask cluster.", "ADDRESS", named, once=True)
    ] = None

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
    causes: Sequence[Cause] = ()
    agreement: Agreement | None = None

    @property
    def statuses(self) -> dict[Status, int]:
        """How many models have each status that this kind of run can give."""
        counts = Counter(outcome.status for outcome in self.outcomes.values())
        return {status: counts[status] for status in STATUSES if self.runtime or status != "unsupported"}

    @property
    def weakly_verified(self) -> int:
        return sum(outcome.weak and outcome.status == "verified" for outcome in self.outcomes.values())

    @property
    def verified_with_seeded_weights(self) -> int:
        return sum(each.seeded_weights and each.status == "verified" for each in self.outcomes.values())

    @property
    def kernels(self) -> set[str]:
        return {op for outcome in self.outcomes.values() for op in outcome.kernels}

    @property
    def uncovered(self) -> int:
        return len(self.census.models) - len(self.outcomes)

    @property
    def failed(self) -> list[str]:
        """The models that count against the gate."""
        return sorted(name for name, each in _gated(self.outcomes, self.agreement).items() if each.failed)

    @property
    def unseen(self) -> list[str]:
        return sorted([*self.stale, *(failure.name for failure in self.census.failed)])


def verify(request: VerifyRequest, console: Console) -> VerifyResult:
    target = _target(request)
    with _launcher(request.scheduler, console) as launch:
        return _verify(request, target, launch, console)


def _verify(
    request: VerifyRequest, target: Target | None, launch: Launcher, console: Console
) -> VerifyResult:
    backend, census = request.profile(console), request.load(console, versions=request.needs_versions)
    # On a runtime, a backend alone leaves out no model, so that its verdicts can be compared.
    chooses = (replace(request, backend=None) if target else request).chooses_a_plan
    work = request.plan(census, backend, console) if chooses else None
    models = work.covered_models if work else census.models
    settings = Settings(
        dims=request.dims,
        inputs=request.inputs,
        seed_weights=request.seed_weights,
        each_node=not target if request.each_node is None else request.each_node,
        each_operator=request.each_node is None,
        rewriting=request.rewriting,
        on=target,
        precision=request.precision or "",
    )
    if work:
        supports = work.kernels if request.rewriting else None
        settings = replace(settings, allowed=work.allowed_ops, supports=supports)
    pool = Pool(request.jobs, request.timeout, request.memory, console.progress)
    downloads = (
        Downloads(request.manifest, console.note) if request.download or request.seed_weights else None
    )
    with open_journal(models, settings, (pool.limits, request.scheduler), console.note) as journal:
        course = Course(launch, downloads, journal, _reuse(request, target, journal, console), console.note)
        with closing(verify_models(models, settings, pool, course)) as results:
            outcomes = _kept(results, census, target.name if target else "", console)
        limit = f" --timeout {request.timeout:g}" * (request.timeout != DEFAULT_SECONDS)
        causes = keep_causes(request.failures, causes_of(outcomes), target, limit) if target else []
    agreement = None
    if target and backend:
        agreement = agreement_of(check_census(census, backend, request.strict), outcomes)
    stale = [model.name for model in census.models if model.name not in outcomes and has_changed(model)]
    failure = failed_gate(_gated(outcomes, agreement), len(stale) + len(census.failed), request.fail_under)
    name = target.name if target else ""
    return VerifyResult(census, models, outcomes, stale, failure, name, causes, agreement)


def _target(request: VerifyRequest) -> Target | None:
    if request.on is None:
        if request.device != "CPU" or request.show_output or request.precision:
            raise UsageError("--device, --precision and --show-output are for a runtime; add --on RUNTIME")
        return None
    target = one_target(request.on, request.device, request.show_output)
    if request.rewriting:
        raise UsageError("--on runs each model as it is, so it takes no --fold or --lower")
    check_writable(request.failures / target.name, "--failures")
    return target


@contextmanager
def _launcher(scheduler: str | None, console: Console) -> Iterator[Launcher]:
    if not scheduler:
        yield on_this_machine
        return
    from onnxcov.base.cluster import connected
    from onnxcov.verification.on_cluster import on_cluster

    with connected(scheduler) as cluster:
        yield partial(on_cluster, cluster, console.note)


def _reuse(request: VerifyRequest, target: Target | None, journal: Journal, console: Console) -> Reuse:
    """A run is often stopped to fix the runtime, and not all that the user's own loads can be seen."""
    if request.reuse is not None:
        return "any run" if request.reuse else "nothing"
    if not target or (target.adapter in BUILT_IN.values() and "plugin" not in dict(target.options)):
        return "stopped run"
    if journal.was_stopped:
        console.note(
            f"A run was stopped. --reuse keeps all earlier results, if {target.name} is as it was then."
        )
    return "nothing"


def _gated(outcomes: Mapping[str, Outcome], agreement: Agreement | None) -> Mapping[str, Outcome]:
    """A model that the profile blocks may fail, but not give wrong values."""
    kinds = agreement.kinds if agreement else {}
    return {
        n: o for n, o in outcomes.items() if kinds.get(n) != "blocked_and_fails" or o.status == "mismatch"
    }


def _kept(
    results: Iterator[tuple[str, Outcome]], census: Census, runtime: str, console: Console
) -> dict[str, Outcome]:
    """All the outcomes. Each is in the census as soon as it is known, so that a kill loses no work."""
    outcomes, unwritable = {}, set()
    for name, outcome in results:
        outcomes[name] = outcome
        if outcome.status == "unavailable" or outcome.changed:
            continue
        _, own_name, path = origin_of(census, name)
        if path and path not in unwritable:
            try:
                store.save_verifications(path, {own_name: replace(outcome.verification, runtime=runtime)})
            except OnnxcovError as error:
                console.note(f"The results are not kept: {error}")
                unwritable.add(path)
    return outcomes
