"""`conform`: measuring runtimes on test cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.outputs import Output
from onnxcov.base.parsing import parse_share
from onnxcov.base.scratch import scratch_folder
from onnxcov.base.wording import counted, did_you_mean, share
from onnxcov.base.workers import Pool
from onnxcov.census.records import Census
from onnxcov.commands.corpus import CorpusOptions
from onnxcov.commands.options import (
    CaseSize,
    Device,
    Dims,
    Jobs,
    PerUse,
    SeedWeights,
    ShowOutput,
    existing,
    file,
    folder,
    memory_for,
    new_file,
    new_folder,
    timeout_for,
)
from onnxcov.commands.request import Console, Option
from onnxcov.conformance.baseline import Regression, baseline_column, regressions
from onnxcov.conformance.records import Matrix
from onnxcov.conformance.results_file import read_matrix
from onnxcov.operators.resolver import resolve
from onnxcov.profiles.profile import Profile
from onnxcov.runtimes.opening import version_of
from onnxcov.runtimes.targets import BUILT_IN, Target, files_named, one_target, parse_targets
from onnxcov.testcases.finding import find_suite
from onnxcov.testcases.folders import check_writable, copy_folders
from onnxcov.testcases.records import (
    DEFAULT_CASE_BYTES,
    DEFAULT_MODEL_SECONDS,
    DEFAULT_PER_USE,
    Case,
    CutOptions,
    Suite,
)

DEFAULT_CASE_SECONDS = 20.0


class ConformRequest(CorpusOptions):
    on: Annotated[
        tuple[str, ...],
        Option(
            f"{', '.join(BUILT_IN)}, an onnx.backend module or a command line; NAME=RUNTIME names it.",
            "RUNTIME...",
            takes_rest=True,
        ),
    ]
    cases: Annotated[
        tuple[Path, ...],
        Option(
            "Run the cases in this folder instead of cutting them from the census.",
            "DIR",
            existing(folder),
            overrides=("census", "select", "skip", "dims", "save_cases"),
        ),
    ] = ()
    ops: Annotated[
        tuple[str, ...], Option("Only these operators, as in Conv,Relu.", "OPS", flags="--op")
    ] = ()
    per_use: PerUse = DEFAULT_PER_USE
    case_size: CaseSize = DEFAULT_CASE_BYTES
    vary: Annotated[
        bool,
        Option(
            "Where the models only use the last axis, also try an inner one.",
            flags="--vary/--no-vary",
            shown_default="vary",
        ),
    ] = True
    dims: Dims = field(default_factory=dict)
    seed_weights: SeedWeights = False
    device: Device = "CPU"
    timeout: Annotated[float, timeout_for("one case")] = DEFAULT_CASE_SECONDS
    memory: Annotated[int | None, memory_for("one worker")] = None
    jobs: Jobs = None
    failures: Annotated[Path, Option("Keep the cases that fail here.", "DIR", folder, writes="folder")] = (
        Path("conform-failures")
    )
    save_cases: Annotated[
        Path | None, Option("Keep the cases, to run again with --cases.", "DIR", new_folder, writes="folder")
    ] = None
    save_profile: Annotated[
        Path | None, Option("Write what passed as a profile, for check and plan.", "FILE", new_file)
    ] = None
    probe: Annotated[
        bool,
        Option(
            "For --save-profile, also try all standard operators, the loader, and variants of what fails.",
            flags="--probe/--no-probe",
            shown_default="probe",
        ),
    ] = True
    baseline: Annotated[
        Path | None,
        Option("Exit 1 only for what got worse since these results.", "FILE", file, once=True),
    ] = None
    fail_under: Annotated[
        Fraction | None,
        Option(
            "Exit 1 only below this share passed, as in 90%. What was skipped or left out counts against it.",
            "SHARE",
            parse_share,
            once=True,
        ),
    ] = None
    show_output: ShowOutput = False

    @cached_property
    def targets(self) -> list[Target]:
        return parse_targets(self.on, self.device, self.show_output)

    @property
    def rerun_options(self) -> str:
        return f" --timeout {self.timeout:g}" * (self.timeout != DEFAULT_CASE_SECONDS)

    def pool(self, console: Console) -> Pool:
        return Pool(self.jobs, self.timeout, self.memory, console.progress)

    def profile_path(self, target: Target) -> Path | None:
        path = self.save_profile
        return path.with_stem(f"{path.stem}-{target.name}") if path and len(self.targets) > 1 else path

    def files_read(self) -> Iterator[Path]:
        yield from super().files_read()
        yield from files_named(self.on)

    def files_written(self) -> Iterator[Output]:
        yield from super().files_written()
        paths = filter(None, map(self.profile_path, self.targets))
        yield from (Output(path, "--save-profile", "profile") for path in paths)


@dataclass(frozen=True)
class ConformResult:
    matrix: Matrix
    cases: Sequence[Case]
    passed: bool
    """Whether the gate did."""
    regressions: Sequence[Regression] | None = None
    """None without a baseline."""


def conform(request: ConformRequest, console: Console) -> ConformResult:
    if request.cases and (request.names_models or request.dims or request.save_cases):
        raise OnnxcovError(
            "--cases cuts nothing, so it takes no --census, --select, --skip, --dim or --save-cases"
        )
    for target in request.targets:
        check_writable(request.failures / target.name, "--failures")
    if request.save_cases:
        check_writable(request.save_cases, "--save-cases")
    baseline = read_matrix(request.baseline) if request.baseline else None
    for target in request.targets:
        if baseline:
            baseline_column(baseline, target.name, len(request.targets))
    census = None if request.cases else request.load(console)

    from onnxcov.conformance.measured_profile import measured_profile
    from onnxcov.conformance.measuring import measure
    from onnxcov.conformance.probing import follow_failures, make_probes, run_probes
    from onnxcov.conformance.reporting import keep_failures, make_column, make_matrix
    from onnxcov.profiles.writer import write_profile

    # Failures that are being run again must not be replaced by their own copies.
    home, given = request.failures.resolve(), [path.resolve() for path in request.cases]
    in_place = any(path.is_relative_to(home) or home.is_relative_to(path) for path in given)
    columns, unreadable, pool = [], 0, request.pool(console)
    with scratch_folder() as scratch:
        versions = [version_of(target, scratch) for target in request.targets]
        suite = _cut(census, request, scratch, console) if census else _found(request.cases, request.ops)
        if request.save_cases:
            copy_folders(request.save_cases, {case.name: case.folder for case in suite.cases})
            console.note(f"Wrote {request.save_cases}")
        ops = frozenset(case.use.op for case in suite.cases) if request.ops else None
        probing = request.save_profile and request.probe and not request.cases
        probes = make_probes(ops, scratch, pool) if probing else []
        for target, version in zip(request.targets, versions, strict=True):
            measured = measure(target, version, suite.cases, scratch, pool)
            root = None if in_place else request.failures
            folders = keep_failures(root, suite.cases, measured, request.rerun_options)
            unreadable = max(unreadable, sum(each.unreadable for each in measured.results))
            columns.append(make_column(suite.cases, measured, folders))
            if path := request.profile_path(target):
                probed = run_probes(probes, measured, scratch, pool) if probes else []
                probed += follow_failures(suite.cases, measured, scratch, pool) if probes else []
                write_profile(measured_profile(suite, measured, probed), path)
                console.note(f"Wrote {path}")
    matrix = make_matrix(suite, columns)
    if baseline:
        worse = regressions(baseline, matrix, {case.name for case in suite.cases}, ops or ())
        enough = request.fail_under is None or _is_good(
            matrix, suite, unreadable, request.fail_under, console
        )
        return ConformResult(matrix, suite.cases, enough and not worse, worse)
    return ConformResult(
        matrix, suite.cases, _is_good(matrix, suite, unreadable, request.fail_under, console)
    )


def measure_profile(census: Census, runtime: str, console: Console, **options: Any) -> Profile:
    """What passes on `runtime`, of the census's cases. `options` are ConformRequest's. It writes no files."""
    from onnxcov.conformance.measured_profile import measured_profile
    from onnxcov.conformance.measuring import measure

    request = ConformRequest(on=(runtime,), **options)
    target = one_target(runtime, request.device, request.show_output)
    with scratch_folder() as scratch:
        version, suite = version_of(target, scratch), _cut(census, request, scratch, console)
        return measured_profile(suite, measure(target, version, suite.cases, scratch, request.pool(console)))


def _found(folders: Sequence[Path], ops: Sequence[str]) -> Suite:
    suite = find_suite(folders)
    if wanted := _operators(ops, {case.use.op for case in suite.cases}):
        cases = tuple(case for case in suite.cases if case.use.op in wanted)
        return replace(suite, cases=cases, seen=Fraction(len(cases), len(cases) + len(suite.left_out)))
    return suite


def _cut(census: Census, request: ConformRequest, scratch: Path, console: Console) -> Suite:
    from onnxcov.census.freshness import has_changed
    from onnxcov.testcases.suite import cut_suite

    wanted = _operators(request.ops, {found.use.op for model in census.models for found in model.occurrences})
    # A model that has changed may now use them.
    models = [m for m in census.models if not wanted or wanted & m.ops.keys() or has_changed(m)]
    pool = replace(request.pool(console), seconds=max(request.timeout, DEFAULT_MODEL_SECONDS))
    cutting = CutOptions(
        request.per_use,
        request.case_size,
        request.dims,
        wanted or None,
        request.vary,
        fixed_sizes=True,
        groups=True,
        seed_weights=request.seed_weights,
    )
    suite = cut_suite(census.title, models, cutting, scratch, pool)
    if not suite.cases:
        name, why = next(iter(suite.left_out.items()), (models[0].name, "no such node ran, or none is valid"))
        raise OnnxcovError(f"no case could be cut; {name}: {why}")
    # Of these, not even the number of nodes is known.
    known = sum(not wanted or bool(wanted & model.ops.keys()) for model in models)
    seen = suite.seen * Fraction(known, len(models) + len(census.failed))
    unread = {failure.name: f"the scan could not read it: {failure.reason}" for failure in census.failed}
    return replace(suite, left_out={**suite.left_out, **unread}, seen=seen)


def _operators(given: Sequence[str], known: set[str]) -> frozenset[str]:
    names = [resolve(word, frozenset(known)) for text in given for word in text.replace(",", " ").split()]
    for name in names:
        if name not in known:
            raise OnnxcovError(f"--op {name}: no model here uses it{did_you_mean(name, known)}")
    return frozenset(names)


def _is_good(
    matrix: Matrix, suite: Suite, unreadable: int, fail_under: Fraction | None, console: Console
) -> bool:
    totals = {column.name: column.total for column in matrix.columns}
    if fail_under is None:
        if missed := unreadable + len(suite.left_out) * (suite.seen < 1):
            unseen = counted(missed, "model or case", "models or cases")
            console.note(f"Not all was tested: {unseen} left out. --fail-under SHARE accepts less.")
        return not missed and all(total.passed and not total.faults for total in totals.values())
    rates = {name: Fraction(total.passed, total.cases) * suite.seen for name, total in totals.items()}
    below = {name: rate for name, rate in rates.items() if rate < fail_under}
    of_all = f", as the cases stand for {share(float(suite.seen), 1)} of the whole" * (suite.seen < 1)
    for name, rate in below.items():
        console.note(f"{name} passes {share(float(rate), 1)}, under {float(fail_under) * 100:g}%{of_all}.")
    return not below
