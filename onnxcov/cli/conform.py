"""`onnxcov conform`."""

import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.quantities import parse_share
from onnxcov.base.wording import counted, did_you_mean, share
from onnxcov.base.workers import Limits
from onnxcov.census.records import Census
from onnxcov.cli.corpus import Corpus, corpus_options
from onnxcov.cli.kit_options import case_size_option, per_use_option
from onnxcov.cli.options import (
    dim_option,
    format_option,
    jobs_option,
    memory_option,
    output_option,
    timeout_option,
)
from onnxcov.cli.output import emit, note, progress, suggest
from onnxcov.cli.places import FOLDER, NEW_FILE, NEW_FOLDER
from onnxcov.operators.names import parse_operator
from onnxcov.render.conform import render_conform
from onnxcov.trials.cases.finding import find_suite
from onnxcov.trials.cases.folders import check_writable, copy_folders
from onnxcov.trials.cases.records import DEFAULT_MODEL_SECONDS, Cutting, Suite
from onnxcov.trials.conformance.records import Matrix
from onnxcov.trials.conformance.targets import BUILT_IN, Target, parse_targets

DEFAULT_CASE_SECONDS = 20.0
DEFAULT_FAILURES = "conform-failures"


@click.command("conform")
@click.option(
    "--on",
    required=True,
    multiple=True,
    metavar="RUNTIME...",
    help=f"{', '.join(BUILT_IN)}, an onnx.backend module or a command line; NAME=RUNTIME names it.",
)
@click.argument("more", nargs=-1, metavar="")
@click.option(
    "--cases",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Run the cases in this folder instead of cutting them from the census.",
)
@click.option("--op", "ops", multiple=True, metavar="OPS", help="Only these operators, as in Conv,Relu.")
@per_use_option
@case_size_option
@click.option(
    "--vary/--no-vary",
    default=True,
    help="Where the models only use the last axis, also try an inner one.  [default: vary]",
)
@dim_option
@click.option(
    "--device",
    default="CPU",
    metavar="NAME",
    show_default=True,
    help="For OpenVINO and onnx.backend modules.",
)
@timeout_option(DEFAULT_CASE_SECONDS, "one case")
@memory_option("one worker")
@jobs_option
@click.option(
    "--failures",
    type=FOLDER,
    default=DEFAULT_FAILURES,
    show_default=True,
    metavar="DIR",
    help="Keep the cases that fail here.",
)
@click.option(
    "--save-cases", type=NEW_FOLDER, metavar="DIR", help="Keep the cases, to run again with --cases."
)
@click.option("--save-profile", type=NEW_FILE, help="Write what passed as a profile, for check and plan.")
@click.option(
    "--fail-under",
    type=parse_share,
    metavar="SHARE",
    help="Exit 1 only below this share passed, as in 90%. What was skipped or left out counts against it.",
)
@click.option("--show-output", is_flag=True, help="Let what the runtimes print through to standard error.")
@corpus_options
@format_option("text", "json", "csv", "markdown", "junit")
@output_option
def command(
    on: tuple[str, ...],
    more: tuple[str, ...],
    cases: tuple[Path, ...],
    ops: tuple[str, ...],
    per_use: int,
    case_size: int,
    vary: bool,
    dims: dict[str, int],
    device: str,
    timeout: float,
    memory: int | None,
    jobs: int | None,
    failures: Path,
    save_cases: Path | None,
    save_profile: Path | None,
    fail_under: Fraction | None,
    show_output: bool,
    corpus: Corpus,
    output_format: str,
    output: Path | None,
) -> None:
    """Measure runtimes on one-operator cases cut from the models.

    It exits 1 if a case fails, crashes or hangs, if a model or case is left out, or if a runtime passes none.
    An operator that a runtime says it lacks is skipped.

    \b
    Example:
      onnxcov conform --on onnxruntime openvino reference
      onnxcov conform --on my_backend --save-profile measured.yaml
      onnxcov conform --on './my-runtime --serve' --cases kit/milestone_01
    """
    targets = parse_targets([*on, *more], device, show_output)
    if cases and (corpus.census or corpus.select or corpus.skip or dims or save_cases):
        raise OnnxcovError(
            "--cases cuts nothing, so it takes no --census, --select, --skip, --dim or --save-cases"
        )
    _check_places(targets, failures, save_cases)
    census = None if cases else corpus.load()
    from onnxcov.trials.conformance.failures import keep_failures
    from onnxcov.trials.conformance.measuring import measure, probe
    from onnxcov.trials.conformance.summing import make_column, make_matrix

    cutting = Cutting(per_use, case_size, dims, None, max(timeout, DEFAULT_MODEL_SECONDS), memory, jobs, vary)
    options = f" --timeout {timeout:g}" * (timeout != DEFAULT_CASE_SECONDS)
    # Failures that are being run again must not be replaced by their own copies.
    in_place = any(
        given.resolve().is_relative_to(failures.resolve())
        or failures.resolve().is_relative_to(given.resolve())
        for given in cases
    )
    columns, unreadable = [], 0
    with tempfile.TemporaryDirectory(prefix="onnxcov-") as name:
        scratch = Path(name)
        versions = [probe(target, scratch) for target in targets]
        suite = _cut(census, ops, cutting, scratch) if census else _found(cases, ops)
        if save_cases:
            copy_folders(save_cases, {case.name: case.folder for case in suite.cases})
            note(f"Wrote {save_cases}")
        for target, version in zip(targets, versions, strict=True):
            with progress(len(suite.cases), "case") as advance:
                measured = measure(
                    target, version, suite.cases, scratch, Limits(timeout, memory), jobs, advance
                )
            folders = keep_failures(None if in_place else failures, suite.cases, measured, options)
            unreadable = max(unreadable, sum(mark.unreadable for mark in measured.marks))
            columns.append(make_column(suite.cases, measured, folders))
            if path := _profile_path(save_profile, target, targets):
                from onnxcov.backends.profile_writer import write_profile
                from onnxcov.trials.conformance.measured_profile import measured_profile

                write_profile(measured_profile(suite, measured), path)
                note(f"Wrote {path}")
    matrix = make_matrix(suite, columns)
    emit(render_conform(matrix, suite.cases, output_format), output)
    _advise(matrix, targets, options, corpus, _profile_path(save_profile, targets[0], targets))
    if not _is_good(matrix, suite, unreadable, fail_under):
        click.get_current_context().exit(1)


def _check_places(targets: Sequence[Target], failures: Path, save_cases: Path | None) -> None:
    for target in targets:
        check_writable(failures / target.name, "--failures")
    if save_cases:
        check_writable(save_cases, "--save-cases")


def _found(folders: Sequence[Path], ops: Sequence[str]) -> Suite:
    suite = find_suite(folders)
    if wanted := _operators(ops, {case.use.op for case in suite.cases}):
        cases = tuple(case for case in suite.cases if case.use.op in wanted)
        return replace(suite, cases=cases, seen=Fraction(len(cases), len(cases) + len(suite.left_out)))
    return suite


def _cut(census: Census, ops: Sequence[str], cutting: Cutting, scratch: Path) -> Suite:
    from onnxcov.census.freshness import has_changed
    from onnxcov.trials.cases.suite import cut_suite

    wanted = _operators(ops, {found.use.op for model in census.models for found in model.occurrences})
    # A model that has changed may now use them.
    models = [m for m in census.models if not wanted or wanted & m.ops.keys() or has_changed(m)]
    suite = cut_suite(census.title, models, replace(cutting, ops=wanted or None), scratch, progress)
    if not suite.cases:
        name, why = next(iter(suite.left_out.items()), (models[0].name, "no such node ran, or none is valid"))
        raise OnnxcovError(f"no case could be cut; {name}: {why}")
    # Of these, not even the number of nodes is known.
    known = sum(not wanted or bool(wanted & model.ops.keys()) for model in models)
    seen = suite.seen * Fraction(known, len(models) + len(census.failed))
    unread = {failure.name: f"the scan could not read it: {failure.reason}" for failure in census.failed}
    return replace(suite, left_out={**suite.left_out, **unread}, seen=seen)


def _operators(given: Sequence[str], known: set[str]) -> frozenset[str]:
    by_lower = {op.lower(): op for op in sorted(known)} | {op: op for op in known}
    names = [parse_operator(word) for text in given for word in text.replace(",", " ").split()]
    for name in names:
        if name.lower() not in by_lower:
            raise OnnxcovError(f"--op {name}: no model here uses it{did_you_mean(name, known)}")
    return frozenset(name if name in known else by_lower[name.lower()] for name in names)


def _profile_path(path: Path | None, target: Target, targets: Sequence[Target]) -> Path | None:
    return path.with_stem(f"{path.stem}-{target.name}") if path and len(targets) > 1 else path


def _is_good(matrix: Matrix, suite: Suite, unreadable: int, fail_under: Fraction | None) -> bool:
    totals = {column.name: column.total for column in matrix.columns}
    if fail_under is None:
        if missed := unreadable + len(suite.left_out) * (suite.seen < 1):
            unseen = counted(missed, "model or case", "models or cases")
            note(f"Not all was tested: {unseen} left out. --fail-under SHARE accepts less.")
        return not missed and all(total.passed and not total.faults for total in totals.values())
    rates = {name: Fraction(total.passed, total.cases) * suite.seen for name, total in totals.items()}
    below = {name: rate for name, rate in rates.items() if rate < fail_under}
    of_all = f", as the cases stand for {share(float(suite.seen), 1)} of the whole" * (suite.seen < 1)
    for name, rate in below.items():
        note(f"{name} passes {share(float(rate), 1)}, under {float(fail_under) * 100:g}%{of_all}.")
    return not below


def _advise(
    matrix: Matrix, targets: Sequence[Target], options: str, corpus: Corpus, profile: Path | None
) -> None:
    from onnxcov.trials.conformance.failures import rerun

    for target, column in zip(targets, matrix.columns, strict=True):
        if kept := [problem.folder for problem in column.problems if problem.folder]:
            note(
                f"{column.name}: {counted(len(kept), 'failure')}. Run one: {rerun(target, kept[0], options)}"
            )
        elif not column.total.passed:
            note(f"{column.name} passed no case: {column.problems[0].reason}")
    if profile:
        suggest(
            corpus.command(f"check --backend {shlex.quote(str(profile))}"), "for the models that it covers"
        )
    else:
        suggest("add --save-profile measured.yaml", "for a profile that check and plan take")
