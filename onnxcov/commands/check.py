"""`check`: which models each backend covers, and whether that passes the gates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Annotated

from onnxcov.base.errors import OnnxcovError, UsageError
from onnxcov.base.parsing import parse_share
from onnxcov.base.wording import counted, some_of
from onnxcov.census.counting import unknown_folds_note
from onnxcov.census.records import Census, Stale
from onnxcov.census.rereading import stale_models
from onnxcov.commands.backends import load_backends
from onnxcov.commands.corpus import CorpusOptions
from onnxcov.commands.options import Backends, Dims, Fold, Jobs, Lower, Strict, file
from onnxcov.commands.request import ARGUMENT, Console, Option
from onnxcov.commands.scan import note_unused_dims
from onnxcov.coverage.checking import Check, ModelCheck, check_census
from onnxcov.coverage.gates import Change, Unseen, compare, failed_gates, read_baseline
from onnxcov.rewriting.records import NO_REWRITING, Rewriting
from onnxcov.runtimes.targets import files_named

MOST_MODELS_NAMED = 3
MOST_NODES_PARTITIONED = 200_000
"""In several blocked models together, as each is read a second time."""


class CheckRequest(CorpusOptions):
    models: Annotated[
        tuple[str, ...], Option(metavar="[MODEL...]", flags=ARGUMENT, reads=True, overrides=("census",))
    ] = ()
    backends: Backends = ()
    on: Annotated[
        tuple[str, ...], Option("A runtime to measure on the models first, as conform does.", "RUNTIME")
    ] = ()
    strict: Strict = False
    fail_under: Annotated[
        Fraction | None, Option("Exit 1 below this share, as in 90%.", "SHARE", parse_share, once=True)
    ] = None
    baseline: Annotated[
        Path | None,
        Option("An earlier JSON result. Exit 1 if a covered model has dropped.", "FILE", file, once=True),
    ] = None
    allow_missing: Annotated[bool, Option("Trust the census where a model's file is not here.")] = False
    fold: Fold = None
    lower: Lower = False
    dims: Dims = field(default_factory=dict)
    jobs: Jobs = None

    def __post_init__(self) -> None:
        if not self.backends and not self.on:
            raise UsageError("give --backend, or a runtime with --on")

    def files_read(self) -> Iterator[Path]:
        yield from (*super().files_read(), *files_named(self.on))


@dataclass(frozen=True)
class CheckResult:
    census: Census
    checks: tuple[Check, ...]
    changes: Mapping[str, Change] = field(default_factory=dict)
    """By backend, where there is a baseline."""
    rewriting: Rewriting = NO_REWRITING
    stale: Sequence[Stale] = ()
    failures: Sequence[str] = ()
    """Why each gate failed that did."""

    @property
    def unseen(self) -> Unseen:
        return Unseen(self.census.failed, self.stale)

    @cached_property
    def covered_by_all(self) -> dict[str, bool]:
        """By model."""
        columns = zip(*(check.models for check in self.checks), strict=True)
        return {verdicts[0].name: all(model.covered for model in verdicts) for verdicts in columns}

    @property
    def covered(self) -> int:
        """By all backends."""
        return sum(self.covered_by_all.values())

    @property
    def gate(self) -> tuple[int, int]:
        """How many models a gate takes as covered by all backends, and out of how many."""
        return self.unseen.tally(self.covered_by_all)

    def by_model(self) -> Iterator[dict[str, ModelCheck]]:
        """Each model's verdicts, by backend."""
        names = [check.profile.name for check in self.checks]
        for verdicts in zip(*(check.models for check in self.checks), strict=True):
            yield dict(zip(names, verdicts, strict=True))


def check(request: CheckRequest, console: Console) -> CheckResult:
    profiles, rewriting = load_backends(request.backends, console), Rewriting(request.fold, request.lower)
    earlier = read_baseline(request.baseline) if request.baseline else None
    census = _read_models(request, console) if request.models else request.load(console)
    stale = () if request.models else _stale(census, request, console)
    if request.dims and not request.models:
        console.note("--dim is not used: a census has its costs at the sizes that `scan --dim` gave.")
    if request.on:
        from onnxcov.commands.conform import measure_profile

        profiles += tuple(measure_profile(census, on, console, jobs=request.jobs) for on in request.on)
    unseen = Unseen(census.failed, stale)
    if rewriting and (sentence := unknown_folds_note(census, request.lower)):
        console.note(sentence)
    checks = tuple(check_census(census, profile, request.strict, rewriting) for profile in profiles)
    changes = compare(checks, earlier, unseen, request.wants) if earlier else {}
    failures = failed_gates(checks, request.fail_under, changes, unseen)
    if request.models and census.failed:
        failures.append(f"{counted(len(census.failed), 'file')} could not be read; fix or --skip them")
    checks = _with_partitions(census, checks, request, console)
    return CheckResult(census, checks, changes, rewriting, stale, tuple(failures))


def _stale(census: Census, request: CheckRequest, console: Console) -> tuple[Stale, ...]:
    stale = stale_models(census, request.jobs)
    if changed := [model.name for model in stale if not model.gone]:
        console.note(f"Changed since the scan: {some_of(changed, MOST_MODELS_NAMED)}. Scan again.")
    if gone := [model.name for model in stale if model.gone]:
        advice = (
            "Taken as scanned"
            if request.allow_missing
            else "Scan again, or trust the census with --allow-missing"
        )
        console.note(f"No file here for {some_of(gone, MOST_MODELS_NAMED)}. {advice}.")
    return tuple(model for model in stale if not (model.gone and request.allow_missing))


def _read_models(request: CheckRequest, console: Console) -> Census:
    from onnxcov.census.scanning import ScanOptions, scan
    from onnxcov.sources.local import find_local

    for name in request.census_names:
        console.note(f"--census {name} is not read, as models are named.")
    options = ScanOptions(request.jobs, request.wants, console.progress, dims=tuple(request.dims.items()))
    census = scan(find_local(request.models), options).census
    for failure in census.failed if census.models else census.failed[1:]:
        console.note(f"Cannot read {failure.name}: {failure.reason}")
    if not census.models:
        raise OnnxcovError(f"{census.failed[0].name}: {census.failed[0].reason}")
    note_unused_dims(census, request.dims, console)
    return census


def _with_partitions(
    census: Census, checks: tuple[Check, ...], request: CheckRequest, console: Console
) -> tuple[Check, ...]:
    """Of models that are named, and of a census of one."""
    if not request.models and len(census.models) > 1:
        return checks
    blocked = {model.name: model.nodes for check in checks for model in check.models if not model.covered}
    if len(blocked) > 1 and sum(blocked.values()) > MOST_NODES_PARTITIONED:
        console.note(
            f"Partitions are not counted in over {MOST_NODES_PARTITIONED:,} nodes; name fewer models."
        )
        return checks
    if not blocked:
        return tuple(check.with_partitions({}) for check in checks)
    from onnxcov.coverage.partitions import read_partitions

    found = read_partitions(census, checks, request.jobs, console.progress)
    checks = tuple(map(Check.with_partitions, checks, found))
    if unread := sorted({m.name for check in checks for m in check.models if m.partitions is None}):
        console.note(
            f"Partitions are not counted in {some_of(unread, MOST_MODELS_NAMED)}: "
            "that needs the model's own file, unpacked and as it was scanned."
        )
    return checks
