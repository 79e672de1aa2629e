"""`onnxcov report`."""

from dataclasses import replace
from pathlib import Path

import click

from onnxcov.backends.profile import Profile
from onnxcov.base.files import write_file
from onnxcov.base.outputs import Output
from onnxcov.base.wording import counted, some_of
from onnxcov.census.rereading import stale_models
from onnxcov.cli.backend_options import backends_option, run_checks
from onnxcov.cli.corpus import Corpus, corpus_options
from onnxcov.cli.options import folder_option
from onnxcov.cli.output import emit, note, suggest
from onnxcov.cli.places import FILE, NEW_FILE, guard_outputs
from onnxcov.cli.plan_options import PlanOptions, plan_options_without_backend
from onnxcov.render.report.contents import Report
from onnxcov.render.report.files import FILES, FORMATS
from onnxcov.render.report.history import now, read_history, record
from onnxcov.render.tables import as_lines
from onnxcov.trials.conformance.results_file import read_matrix


@click.command("report")
@folder_option
@plan_options_without_backend
@backends_option
@click.option("--from-scratch", is_flag=True, help="Only compare the backends; plan from none of them.")
@click.option("--conformance", type=FILE, help="Show this result of `conform --format json`.")
@click.option("--history", type=NEW_FILE, help="Add this run to the file, and draw the trend.")
@click.option("--label", default="", metavar="NAME", help="The name of this run, such as its commit.")
@corpus_options
@click.option(
    "--format",
    "formats",
    type=click.Choice(FORMATS, case_sensitive=False),
    multiple=True,
    help="Write only these files. Repeat it for several.  [default: all]",
)
def command(
    folder: Path,
    planning: PlanOptions,
    backends: tuple[Profile, ...],
    from_scratch: bool,
    conformance: Path | None,
    history: Path | None,
    label: str,
    corpus: Corpus,
    formats: tuple[str, ...],
) -> None:
    """Write a page to pin up, with its data, charts and badge.

    It comes with a summary in Markdown and JUnit XML. The plan starts from the first --backend, and all
    of them are compared.

    \b
    Example:
      onnxcov report -o report --target 90%
      onnxcov report -o report --backend ours.yaml --backend tensorrt --history history.json
    """
    chosen = [file for file in FILES if not formats or file.format in formats]
    chosen = [file for file in chosen if file.applies(bool(backends), bool(history))]
    guard_outputs(Output(folder / file.name, "-o", "report", file.opening) for file in chosen)
    earlier = read_history(history) if history else ()
    matrix = read_matrix(conformance) if conformance else None
    planning = replace(planning, backend=backends[0] if backends and not from_scratch else None)
    census = corpus.load(zoo_fallback=True)
    work = planning.plan(census, compare=True, frontier=planning.costs is None)
    checks = run_checks(census, backends, planning.rewriting)
    report = Report(
        work, checks, conformance=matrix, label=label, stale=stale_models(census, None)
    ).published()
    if history:
        report = replace(report, history=(*earlier, report.as_run(now())))

    contents = {file.name: file.content(report) for file in chosen}
    for name, content in contents.items():
        write_file(folder / name, content)
    if history:
        record(history, report.history[-1])

    emit(as_lines([f"{report.title}."]))
    if (start := report.work.request.backend) and len(backends) > 1:
        note(f"The plan starts from {start.name}, the first --backend (--from-scratch: from none).")
    if others := [file.name for file in FILES if file.name not in contents and (folder / file.name).exists()]:
        note(f"Not part of this report, and left as they were: {some_of(others)}")
    note(f"Wrote {counted(len(contents), 'file')} to {folder}")
    if "index.html" in contents:
        suggest(f"open {folder / 'index.html'}")
