"""`onnxcov backends`: the built-in profiles, any profile in full, and profiles from published tables."""

import shlex
from pathlib import Path

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.outputs import Output
from onnxcov.cli.options import FORMATS, guard, verb
from onnxcov.cli.output import CONSOLE, Destination, note, suggest
from onnxcov.commands import backends
from onnxcov.commands.corpus import CorpusOptions
from onnxcov.commands.options import new_file
from onnxcov.commands.request import Request
from onnxcov.render.backends import clause_lines, render_listing, render_profile, summary


@verb("list", Request)
def list_backends(request: Request, out: Destination) -> None:
    """List the built-in backends, with the date of each one's facts.

    \b
    Example:
      onnxcov backends list
    """
    out.emit(render_listing(backends.list_backends(request, CONSOLE), out.format))
    suggest("onnxcov backends show tensorrt", "for one in full")


@verb("show", backends.ShowRequest, (*FORMATS, "yaml"), {"yaml": "profile"})
def show(request: backends.ShowRequest, out: Destination) -> None:
    """Show what B supports, operator by operator.

    B is a built-in name, a profile, a list of operators or a published table; FILE#NAME picks one of
    several in a file. With --format yaml, the result is a profile to start your own from.

    \b
    Example:
      onnxcov backends show tensorrt
      onnxcov backends show 'OperatorKernels.md#CUDA' --format json
    """
    out.emit(render_profile(backends.show_backend(request, CONSOLE), out.format))
    _suggest_check(request.backend)


@verb("import", backends.ImportRequest, formats=())
@click.option(
    "-o", "--output", type=new_file, metavar="PROFILE", help="Write the profile to this .yaml file."
)
def import_table(request: backends.ImportRequest, output: Path | None) -> None:
    """Make a profile from a table that a backend publishes.

    TABLE is Markdown, reStructuredText, HTML, CSV, an ONNX Runtime build config, Python dictionaries or
    a C header of X-macros. Without -o, the profile goes to standard output. What was inferred is said
    on standard error.

    \b
    Example:
      onnxcov backends import docs/operators.md -o ours.yaml
      onnxcov backends import ops.csv --column status=NPU --mark x=yes --max-opset 17 -o npu.yaml
    """
    if output and output.suffix.lower() not in (".yaml", ".yml") and not output.is_char_device():
        raise OnnxcovError(f"-o {output}: a profile is known by its ending; name it {output.stem}.yaml")
    guard(request, [Output(output, "-o", "profile")] if output else [])
    reading = backends.import_table(request, CONSOLE)
    note(f"Read {reading.profile.source}: {summary(reading.profile)}")
    for line in (*reading.notes, *clause_lines(reading)):
        note(f"  {line}")
    for line in reading.warnings:
        CONSOLE.warn(line)
    Destination("yaml", output).emit(render_profile(reading.profile, "yaml"))
    if output:
        _suggest_check(str(output))
    else:
        suggest("the same command with -o ours.yaml", "to keep it")


@click.group("backends", commands=[list_backends, show, import_table])
def command() -> None:
    """List, show and import what backends support.

    \b
    Example:
      onnxcov backends list
      onnxcov backends show tensorrt
      onnxcov backends import docs/operators.md -o ours.yaml
    """


def _suggest_check(backend: str) -> None:
    suggest(
        CorpusOptions().command(f"check --backend {shlex.quote(backend)}"), "for the models that it covers"
    )
