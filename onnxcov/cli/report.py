"""`onnxcov report`."""

import click

from onnxcov.base.wording import counted, some_of
from onnxcov.cli.options import guard, verb
from onnxcov.cli.output import CONSOLE, Destination, note, suggest
from onnxcov.commands.report import ReportRequest, report
from onnxcov.render.report.files import FILES, FORMATS, chosen_files, write_report
from onnxcov.render.report.summary import title
from onnxcov.render.tables import as_lines


@verb("report", ReportRequest, formats=())
@click.option(
    "--format",
    "formats",
    type=click.Choice(FORMATS, case_sensitive=False),
    multiple=True,
    help="Write only these files. Repeat it for several.  [default: all]",
)
def command(request: ReportRequest, formats: tuple[str, ...]) -> None:
    """Write a page to pin up, with its data, charts and badge.

    It comes with a summary in Markdown and JUnit XML. The plan starts from the first --backend, and all
    of them are compared.

    \b
    Example:
      onnxcov report -o report --target 90%
      onnxcov report -o report --backend ours.yaml --backend tensorrt --history history.json
    """
    folder, chosen = request.output, chosen_files(request, formats)
    guard(request, chosen.values())
    result = write_report(request, report(request, CONSOLE), chosen)
    Destination("lines").emit(as_lines([f"{title(result)}."]))
    if (start := result.work.settings.backend) and len(result.checks) > 1:
        note(f"The plan starts from {start.name}, the first --backend (--from-scratch: from none).")
    if others := [file.name for file in FILES if file not in chosen and (folder / file.name).exists()]:
        note(f"Not part of this report, and left as they were: {some_of(others)}")
    note(f"Wrote {counted(len(chosen), 'file')} to {folder}")
    if any(file.format == "html" for file in chosen):
        suggest(f"open {folder / 'index.html'}")
