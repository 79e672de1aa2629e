"""Paths in options. Those that are written to are checked before the work, so that none of it is lost."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import why_unwritable

_INPUTS = (
    *("backend", "backends", "census", "conformance", "costs", "file"),
    *("have", "history", "inputs", "never", "weights"),
)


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


def followed(path: Path) -> Path:
    """A link that the user names is written through, and stays a link."""
    return path.resolve() if path.is_symlink() and path.is_file() else path


def refuse_to_replace_inputs(outputs: Iterable[Path]) -> None:
    """A census may well be called models.csv, and a table backends.md."""
    from onnxcov.census.loading import DEFAULT_CENSUS

    written = {os.path.realpath(path): path for path in outputs if path.is_file()}
    given = dict(click.get_current_context().params)
    given["census"] = given.get("census") or DEFAULT_CENSUS
    for values in filter(None, map(given.get, _INPUTS)):
        for value in values if isinstance(values, tuple) else [values]:
            for name in (str(value), str(value).rpartition("#")[0]):
                if path := written.get(os.path.realpath(name)):
                    raise OnnxcovError(f"the result would replace its own input {path}; give -o another name")
