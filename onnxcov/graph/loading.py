"""Loading a whole model, for the verbs that run or rewrite it."""

from pathlib import Path

from onnx import ModelProto

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.graph.formats import HEAD_BYTES, parse_binary, parse_text, refuse_impostor, text_format
from onnxcov.graph.reader import read_structure

MAX_MODEL_BYTES = 2 << 30
"""Protobuf's own limit; larger models keep their weights in external files."""


def load_model(path: Path) -> ModelProto:
    """The model with the weights that its own file holds. External data is not touched."""
    try:
        if path.stat().st_size >= MAX_MODEL_BYTES:
            raise ModelError("2 GB or more, which protobuf cannot load; save it with external data")
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(cause_of(error)) from None
    if format_name := text_format(path.name):
        return parse_text(content, format_name)
    refuse_impostor(content[:HEAD_BYTES])
    return parse_binary(content)


def load_structure(path: Path) -> ModelProto:
    """The model as a scan reads it."""
    if text_format(path.name):
        return load_model(path)
    with path.open("rb", buffering=0) as file:
        return read_structure(file, path.stat().st_size)
