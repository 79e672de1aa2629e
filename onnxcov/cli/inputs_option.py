"""`--inputs`, for the verbs that run a model."""

import zipfile
from pathlib import Path

import click

from onnxcov.base.errors import OnnxcovError


def _checked(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.is_dir() and not any(path.glob("input_*.pb")):
        inner = min(path.glob("test_data_set_*"), default="a folder that has some")
        raise OnnxcovError(f"--inputs {path}: no input_N.pb files here; name {inner}")
    if path and not path.is_dir() and not (path.is_file() and zipfile.is_zipfile(path)):
        raise OnnxcovError(f"--inputs {path}: not an .npz; save the arrays with numpy.savez, by input name")
    return path


inputs_option = click.option(
    "--inputs",
    type=click.Path(exists=True, path_type=Path),
    callback=_checked,
    help="A test_data_set folder or an .npz.",
)
