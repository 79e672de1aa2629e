"""Paths in options. Those that are written to are checked before the work, so that none of it is lost."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import followed, why_unwritable
from onnxcov.base.outputs import Kind, Output, guarded, is_same_file

_INPUTS = (
    *("backend", "backends", "census", "conformance", "costs", "file"),
    *("have", "inputs", "model", "models", "never", "weights"),
)
_KIND_OF_OPTION: Mapping[str, Kind] = {
    "--plot": "chart",
    "--save-profile": "profile",
    "--history": "history",
    **dict.fromkeys(("--kit", "--save-cases", "--failures"), "folder"),
}


class _Destination(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":  # an unset shell variable, as a rule
            self.fail("the name is empty", param, ctx)
        if not self.dir_okay and Path(value).is_dir():
            self.fail(f"{value} is a folder; name a file", param, ctx)
        path: Any = super().convert(value, param, ctx)
        if path.is_char_device() or path.is_fifo() or (self.allow_dash and value == "-"):
            return path
        # A file is replaced, so it is the folder that must be writable.
        if cause := why_unwritable(path if self.dir_okay else followed(path).parent):
            self.fail(f"cannot write {path}: {cause}", param, ctx)
        return path


FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
NEW_FILE = _Destination(dir_okay=False, readable=False, path_type=Path)
NEW_FILE_OR_DASH = _Destination(dir_okay=False, readable=False, allow_dash=True, path_type=Path)
NEW_FOLDER = _Destination(file_okay=False, path_type=Path)


def guard_outputs(outputs: Iterable[Output]) -> None:
    """Checks these, and all that the verb's other options write. A verb calls it once, before its work."""
    context = click.get_current_context()
    outputs = [*outputs, *_other_outputs(context.params)]
    context.with_resource(guarded(outputs, _inputs(context.params)))


def refuse_to_replace_inputs(outputs: Iterable[Path]) -> None:
    """For the verbs whose `-o` is a model or a profile."""
    is_model = click.get_current_context().command.name == "lower"
    guard_outputs(Output(path, "-o", "model" if is_model else "profile") for path in outputs)


def guard_result(output: Path | None, output_format: str) -> None:
    """For the verbs whose `-o`, if it is given, takes what they would print."""
    context = click.get_current_context()
    kind: Kind = "profile" if output_format == "yaml" else "result"
    if (context.command.name, output_format) == ("roadmap", "markdown"):
        kind = "checklist"
    baseline = context.params.get("baseline")
    if output and baseline and output_format != "json" and is_same_file(output, baseline):
        raise OnnxcovError(f"only JSON can replace the baseline {output}; give -o another name")
    guard_outputs([Output(output, "-o", kind)] if output else [])


def _other_outputs(given: Mapping[str, Any]) -> Iterator[Output]:
    for option in click.get_current_context().command.params:
        kind = _KIND_OF_OPTION.get(flag := option.opts[-1])
        if kind and (path := given.get(option.name or "")):
            paths = _measured_profiles(path, given) if flag == "--save-profile" else [path]
            yield from (Output(each, flag, kind) for each in paths)


def _measured_profiles(path: Path, given: Mapping[str, Any]) -> list[Path]:
    from onnxcov.trials.conformance.targets import parse_targets

    targets = parse_targets([*given["on"], *given["more"]])
    return [path.with_stem(f"{path.stem}-{target.name}") for target in targets] if targets[1:] else [path]


def _inputs(given: Mapping[str, Any]) -> Iterator[Path]:
    """A census may well be called models.csv, and a table backends.md."""
    from onnxcov.census.loading import DEFAULT_CENSUS

    given = {**given, "census": given.get("census") or DEFAULT_CENSUS}
    for values in filter(None, map(given.get, _INPUTS)):
        for value in values if isinstance(values, tuple) else [values]:
            yield from (Path(str(value)), Path(str(value).rpartition("#")[0]))
    for runtime in (*given.get("on", ()), *given.get("more", ())):  # a module's file, or a command's files
        yield from map(Path, re.split(r"[\s=:,'\"]+", runtime))
