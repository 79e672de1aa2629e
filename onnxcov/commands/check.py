"""`check`: which models each backend covers, and whether that passes the gates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Annotated

from onnxcov.base.errors import OnnxcovError, UsageError
from onnxcov.base.parsing import parse_share
from onnxcov.base.wording import counted, some_of
from onnxcov.census.counting import unknown_folds_note
from onnxcov.census.records import Census, Stale
from onnxcov.census.rereading import stale_models
from onnxcov.commands.backends import load_backends
from onnxcov.commands.corpus import Corpus
from onnxcov.commands.options import Backends, Fold, Jobs, Lower, Strict, file
from onnxcov.commands.request import ARGUMENT, Console, Option
from onnxcov.coverage.checking import Check, ModelCheck, check_census
from onnxcov.coverage.gates import Change, Unseen, compare, failed_gates, read_baseline
from onnxcov.coverage.rewritten import matched
from onnxcov.coverage.support import load
from onnxcov.rewriting.records import NO_REWRITING, Rewriting
from onnxcov.runtimes.targets import files_named

MOST_MODELS_NAMED = 3


class CheckRequest(Corpus):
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
    partitions: Mapping[str, int] = field(default_factory=dict)
    """By backend, where there is one model and its file is at hand."""
    changes: Mapping[str, Change] = field(default_factory=dict)
    """By backend, where there is a baseline."""
    rewriting: Rewriting = NO_REWRITING
    stale: Sequence[Stale] = ()
    failures: Sequence[str] = ()
    """Why each gate failed that did."""

    @property
    def unseen(self) -> Unseen:
        return Unseen(self.census.failed, self.stale)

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
    partitions = _partitions(census, checks, rewriting, console)
    return CheckResult(census, checks, partitions, changes, rewriting, stale, tuple(failures))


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
    census = scan(
        find_local(request.models), ScanOptions(request.jobs, request.wants, console.progress)
    ).census
    for failure in census.failed if census.models else census.failed[1:]:
        console.note(f"Cannot read {failure.name}: {failure.reason}")
    if not census.models:
        raise OnnxcovError(f"{census.failed[0].name}: {census.failed[0].reason}")
    return census


def _partitions(
    census: Census, checks: tuple[Check, ...], rewriting: Rewriting, console: Console
) -> dict[str, int]:
    if len(census.models) != 1:
        return {}
    counts = {check.profile.name: 1 for check in checks if check.covered}
    if len(counts) < len(checks):
        from onnxcov.coverage.partitions import count_partitions, read_outline

        if (outline := read_outline(census.models[0])) is None:
            console.note("Partitions are not counted: that needs the model's own file, as it was scanned.")
            return counts
        for check in checks:
            supported = {occurrence.use for occurrence in census.models[0].occurrences} - check.blocked_uses
            judged = matched(check.profile, rewriting)[0]
            gone = {
                use for use in supported if rewriting.drops(use) or not load(judged, use, check.strict)[0]
            }
            count = count_partitions(outline, supported.__contains__, gone.__contains__)
            counts.setdefault(check.profile.name, count)
    return counts
