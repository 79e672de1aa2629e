"""`onnxcov check`."""

import shlex
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

import click

from onnxcov.backends.checking import Check, verdict_on
from onnxcov.backends.gates import Unseen, compare, failed_gates, read_baseline
from onnxcov.base.errors import OnnxcovError
from onnxcov.base.quantities import parse_share
from onnxcov.base.wording import counted, some_of
from onnxcov.census.records import Census, Stale
from onnxcov.census.rereading import stale_models
from onnxcov.cli.backend_options import backend_names_option, load_backends, run_checks
from onnxcov.cli.corpus import Corpus, corpus_options
from onnxcov.cli.fold_options import fold_options, note_blind_spots
from onnxcov.cli.options import format_option, jobs_option, output_option
from onnxcov.cli.output import emit, note, progress, suggest
from onnxcov.cli.places import FILE
from onnxcov.render.check import render_check
from onnxcov.render.check_data import CheckResult
from onnxcov.rewriting.records import Lowered, Rewriting
from onnxcov.rewriting.verdicts import lowered_as

MOST_MODELS_NAMED = 3


@click.command("check")
@click.argument("models", nargs=-1, metavar="[MODEL...]")
@backend_names_option
@click.option("--strict", is_flag=True, help="Take what has a restriction in words as unsupported.")
@click.option("--fail-under", type=parse_share, metavar="SHARE", help="Exit 1 below this share, as in 90%.")
@click.option("--baseline", type=FILE, help="An earlier JSON result. Exit 1 if a covered model has dropped.")
@click.option("--allow-missing", is_flag=True, help="Trust the census where a model's file is not here.")
@click.option("--all", "everything", is_flag=True, help="List every blocker and model, not just the first.")
@fold_options
@corpus_options
@jobs_option
@format_option()
@output_option
def command(
    models: tuple[str, ...],
    backends: tuple[str, ...],
    strict: bool,
    fail_under: Fraction | None,
    baseline: Path | None,
    allow_missing: bool,
    everything: bool,
    rewriting: Rewriting,
    corpus: Corpus,
    jobs: int | None,
    output_format: str,
    output: Path | None,
) -> int:
    """Say which models a backend covers, and what blocks the rest.

    A MODEL is a file or a folder; without any, the census is checked. It exits 1 if a gate fails or a
    MODEL cannot be read. To fail on any blocked model, pass --fail-under 100%. Models that are
    unreadable, changed since the scan or gone count against a gate.

    \b
    Example:
      onnxcov check model.onnx --backend tensorrt
      onnxcov check --census zoo --backend tensorrt --backend openvino
      onnxcov check --backend ours.yaml --fail-under 90% --baseline main.json
    """
    profiles = load_backends(backends)
    earlier = read_baseline(baseline) if baseline else None
    census = _read_models(models, corpus, jobs) if models else corpus.load()
    stale = () if models else _stale(census, allow_missing, jobs)
    unseen = Unseen(census.failed, stale)
    note_blind_spots(census, rewriting)
    checks = run_checks(census, profiles, rewriting, strict)
    changes = compare(checks, earlier, unseen, corpus.wants) if earlier else {}
    lowered = {check.profile.name: _lowered(census, check, rewriting) for check in checks if rewriting.lower}
    partitions = _partitions(census, checks, rewriting)
    result = CheckResult(census, checks, partitions, changes, rewriting, lowered, stale)
    failures = failed_gates(checks, fail_under, changes, unseen)
    if models and census.failed:
        failures.append(f"{counted(len(census.failed), 'file')} could not be read; fix or --skip them")
    if failures and baseline and output and output.exists() and output.samefile(baseline):
        note(f"{output} is left as it was, since it is the baseline of a gate that failed.")
        output = None
    emit(render_check(result, output_format, everything=everything), output)

    blocked = [name for name, check in zip(dict.fromkeys(backends), checks, strict=True) if check.ranking]
    _suggest_next(blocked, models, corpus, rewriting, is_held=bool(baseline))
    for failure in failures:
        note(f"Failed: {failure}.")
    return 1 if failures else 0


def _stale(census: Census, allow_missing: bool, jobs: int | None) -> tuple[Stale, ...]:
    stale = stale_models(census, jobs)
    if changed := [model.name for model in stale if not model.gone]:
        note(f"Changed since the scan: {some_of(changed, MOST_MODELS_NAMED)}. Scan again.")
    if gone := [model.name for model in stale if model.gone]:
        advice = (
            "Taken as scanned" if allow_missing else "Scan again, or trust the census with --allow-missing"
        )
        note(f"No file here for {some_of(gone, MOST_MODELS_NAMED)}. {advice}.")
    return tuple(model for model in stale if not (model.gone and allow_missing))


def _read_models(models: tuple[str, ...], corpus: Corpus, jobs: int | None) -> Census:
    from onnxcov.census.scanning import ScanOptions, scan
    from onnxcov.sources.local import find_local

    if corpus.census:
        note(f"--census {corpus.census} is not read, as models are named.")
    options = ScanOptions(jobs=jobs, wants=corpus.wants, progress=progress)
    census = scan(find_local(models), options).census
    for failure in census.failed if census.models else census.failed[1:]:
        note(f"Cannot read {failure.name}: {failure.reason}")
    if not census.models:
        raise OnnxcovError(f"{census.failed[0].name}: {census.failed[0].reason}")
    return census


def _partitions(census: Census, checks: tuple[Check, ...], rewriting: Rewriting) -> dict[str, int]:
    if len(census.models) != 1:
        return {}
    counts = {check.profile.name: 1 for check in checks if check.covered}
    if len(counts) < len(checks):
        from onnxcov.backends.partitions import count_partitions, read_outline

        if (outline := read_outline(census.models[0])) is None:
            note("Partitions are not counted: that needs the model's own file, as it was scanned.")
            return counts
        for check in checks:
            supported = {occurrence.use for occurrence in census.models[0].occurrences} - check.blocked_uses
            count = count_partitions(outline, supported.__contains__, rewriting.drops)
            counts.setdefault(check.profile.name, count)
    return counts


def _lowered(census: Census, check: Check, rewriting: Rewriting) -> list[Lowered]:
    judge = partial(verdict_on, check.profile, strict=check.strict)
    uses = {occurrence.use for model in census.models for occurrence in model.occurrences}
    return sorted({lowered for use in uses if (lowered := lowered_as(use, rewriting, judge))})


def _suggest_next(
    blocked_on: list[str], models: tuple[str, ...], corpus: Corpus, rewriting: Rewriting, *, is_held: bool
) -> None:
    if blocked_on:
        plan = f"plan --backend {shlex.quote(blocked_on[0])} {rewriting.flags}".rstrip()
        if models:  # into a census of their own, as a scan replaces what is there
            named = shlex.join(models) if len(models) <= MOST_MODELS_NAMED else "MODEL..."
            apart = replace(corpus, census="checked.db")
            suggest(f"{apart.command(f'scan {named}')} && {apart.command(plan)}", "for what to add first")
        else:
            suggest(corpus.command(plan), "for what to add first")
    elif not is_held:
        suggest("keep this result with -o main.json, and hold later ones to it with --baseline main.json")
