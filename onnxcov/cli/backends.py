"""`onnxcov backends`: the built-in profiles, any profile in full, and profiles from published tables."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.cli.backend_options import load_backend
from onnxcov.cli.corpus import Corpus
from onnxcov.cli.numbers import whole_number
from onnxcov.cli.options import format_option, output_option
from onnxcov.cli.output import emit, note, suggest
from onnxcov.cli.places import NEW_FILE, refuse_to_replace_inputs

if TYPE_CHECKING:
    from onnxcov.backends.tables import Overrides, Reading

_ROLES = ("operator", "domain", "status", "versions", "types", "restriction", "ignore")
_STATUS_OF_WORD: Mapping[str, Any] = {"yes": "full", "partial": "partial", "no": "no"}
_OPSET = whole_number(0, 999)


@click.group("backends")
def command() -> None:
    """List, show and import what backends support.

    \b
    Example:
      onnxcov backends list
      onnxcov backends show tensorrt
      onnxcov backends import docs/operators.md -o ours.yaml
    """


@command.command("list")
@format_option()
@output_option
def list_backends(output_format: str, output: Path | None) -> None:
    """List the built-in backends, with the date of each one's facts.

    \b
    Example:
      onnxcov backends list
    """
    from onnxcov.backends.profile import Profile
    from onnxcov.backends.resolving import EXECUTOR, ONNXRUNTIME, builtin_names, resolve_backend
    from onnxcov.render.backends import render_listing

    live = {ONNXRUNTIME: "the installed ONNX Runtime, per provider", EXECUTOR: "onnxcov's NumPy executor"}
    profiles = [
        Profile(name, {}, live[name], "its kernel registry", "live")
        if name in live
        else resolve_backend(name)
        for name in builtin_names()
    ]
    emit(render_listing(profiles, output_format), output)
    suggest("onnxcov backends show tensorrt", "for one in full")


@command.command("show")
@click.argument("backend", metavar="B")
@format_option("text", "json", "csv", "markdown", "yaml")
@output_option
def show(backend: str, output_format: str, output: Path | None) -> None:
    """Show what B supports, operator by operator.

    B is a built-in name, a profile, a list of operators or a published table; FILE#NAME picks one of
    several in a file. With --format yaml, the result is a profile to start your own from.

    \b
    Example:
      onnxcov backends show tensorrt
      onnxcov backends show 'OperatorKernels.md#CUDA' --format json
    """
    from onnxcov.render.backends import render_profile

    emit(render_profile(load_backend(backend), output_format), output)
    _suggest_check(backend)


def _suggest_check(backend: str) -> None:
    check = Corpus(None, (), ()).command(f"check --backend {shlex.quote(backend)}")
    suggest(check, "for the models that it covers")


def _columns(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    """Roles by heading. A heading alone names the column that gives the status."""
    roles = {}
    for value in values:
        role, _, heading = value.partition("=") if "=" in value else ("status", "", value)
        if role.strip().lower() not in _ROLES or not heading.strip():
            raise click.BadParameter(
                f"write {value!r} as ROLE=HEADING, with a role among {', '.join(_ROLES)}"
            )
        roles[heading.strip()] = role.strip().lower()
    return roles


def _marks(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, Any]:
    pairs = [value.lower().rpartition("=") for value in values]
    if not all(equals and word.strip() in _STATUS_OF_WORD for _, equals, word in pairs):
        raise click.BadParameter("write it as MARK=yes, MARK=partial or MARK=no")
    return {mark.strip(): _STATUS_OF_WORD[word.strip()] for mark, _, word in pairs}


@command.command("import")
@click.argument("file", metavar="TABLE")
@click.option(
    "-o", "--output", type=NEW_FILE, metavar="PROFILE", help="Write the profile to this .yaml file."
)
@click.option("--table", metavar="NAME", help="Which of several tables to read; the same as TABLE#NAME.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_columns,
    metavar="ROLE=HEADING",
    help=f"Give a column, by heading or number, its role: {', '.join(_ROLES)}.",
)
@click.option(
    "--mark",
    "marks",
    multiple=True,
    callback=_marks,
    metavar="MARK=yes|partial|no",
    help="What a mark means.",
)
@click.option(
    "--versions",
    type=click.Choice(["schema", "opset", "since"], case_sensitive=False),
    help="What numbers mean: versions of the operator's schema (11+ is version 11 alone), opsets of the "
    "model, or the opset since which it is supported.",
)
@click.option("--min-opset", type=_OPSET, metavar="N", help="The lowest opset that it loads; 0 for no bound.")
@click.option(
    "--max-opset", type=_OPSET, metavar="N", help="The highest opset that it loads; 0 for no bound."
)
@click.option("--name", metavar="NAME", help="The backend's name in results.  [default: that of TABLE]")
@click.option("--falls-back", is_flag=True, help="What the backend lacks runs on the CPU.")
def import_table(
    file: str, output: Path | None, table: str | None, name: str | None, falls_back: bool, **stated: Any
) -> None:
    """Make a profile from a table that a backend publishes.

    TABLE is Markdown, reStructuredText, HTML, CSV, an ONNX Runtime build config, Python dictionaries or
    a C header of X-macros. Without -o, the profile goes to standard output. What was inferred is said
    on standard error.

    \b
    Example:
      onnxcov backends import docs/operators.md -o ours.yaml
      onnxcov backends import ops.csv --column status=NPU --mark x=yes --max-opset 17 -o npu.yaml
    """
    from onnxcov.backends.profile_writer import profile_text
    from onnxcov.backends.resolving import PROFILE_SUFFIXES
    from onnxcov.backends.tables import Overrides
    from onnxcov.render.backends import summary

    if output and output.suffix.lower() not in PROFILE_SUFFIXES[:2] and not output.is_char_device():
        raise OnnxcovError(f"-o {output}: a profile is known by its ending; name it {output.stem}.yaml")
    refuse_to_replace_inputs([output] if output else [])
    reading = _read(file, table, Overrides(**stated))
    profile = reading.profile
    profile = replace(profile, name=name or profile.name, falls_back=falls_back or profile.falls_back)
    note(f"Read {profile.source}: {summary(profile)}")
    for line in reading.notes:
        note(f"  {line}")
    for line in reading.warnings:
        note(f"warning: {line}")
    emit(profile_text(profile), output)
    if output:
        _suggest_check(str(output))
    else:
        suggest("the same command with -o ours.yaml", "to keep it")


def _read(file: str, table: str | None, overrides: "Overrides") -> "Reading":
    from onnxcov.backends.resolving import is_profile, parse_backend
    from onnxcov.backends.tables import NoTableError, Overrides, Reading, parse_table
    from onnxcov.base.files import read_text

    if "#" in file and not table and not Path(file).exists():
        file, _, table = file.rpartition("#")
    path = Path(file)
    text = read_text(path)
    caps_alone = Overrides(min_opset=overrides.min_opset, max_opset=overrides.max_opset)
    if not is_profile(path, text):
        try:
            return parse_table(path, text, table, overrides)
        except NoTableError:
            if table or overrides != caps_alone:
                raise
    elif overrides != caps_alone:
        raise OnnxcovError(f"{path}: is a profile already, with nothing to infer; edit it instead")
    warnings: list[str] = []
    profile = parse_backend(path, text, table or "", warnings.append)
    opsets = {**profile.opsets, **overrides.opsets(*profile.opsets.get("", (None, None)))}
    shape = "a profile" if is_profile(path, text) else "a bare list of operators"
    profile = replace(profile, source=profile.source or path.name, opsets=opsets)
    return Reading(profile, (f"shape: {shape}",), tuple(warnings))
