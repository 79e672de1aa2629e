"""Parsing a model's bytes, and saying what a file is when it is no model."""

import re
import warnings

import onnx
from google.protobuf.message import DecodeError
from onnx import ModelProto

from onnxcov.base.errors import ModelError, cause_of

HEAD_BYTES = 256
MAX_TEXT_BYTES = 256 << 20
TEXT_FORMATS = {
    **dict.fromkeys((".textproto", ".txtpb", ".pbtxt", ".prototxt"), "textproto"),
    **dict.fromkeys((".onnxjson", ".json"), "json"),
    **dict.fromkeys((".onnxtxt", ".onnxtext"), "onnxtxt"),
}

_NOT_MODELS = (
    (rb"\Z", "an empty file; download it again"),
    (
        rb"version https://(git-lfs|hawser)\.github\.com/spec/",
        "a Git LFS pointer, not the model; get the file with `git lfs pull`",
    ),
    (
        rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|!--|html|head|body|\?xml)",
        "an HTML or XML page, not a model; the download probably failed, so get the raw file",
    ),
    (rb"(?s).{4}ORTM", "in ONNX Runtime's .ort format; scan the .onnx file that it was made from"),
    (rb"PK\x03\x04", "a zip archive (or a PyTorch checkpoint), not an ONNX model; unpack or export it"),
    (rb"\x1f\x8b", "gzip data; unpack it, or end an archive's name in .tar.gz"),
    (rb'\{\s*"error"', "a server's error message, not a model; download it again"),
)


def refuse_non_model(head: bytes) -> None:
    """Raise if the first bytes show one of the things that people mistake for a model."""
    for pattern, cause in _NOT_MODELS:
        if re.match(pattern, head):
            raise ModelError(cause)


def text_format(file_name: str) -> str | None:
    """onnx's name for the text format that a file name stands for."""
    return TEXT_FORMATS.get("." + file_name.rpartition(".")[2].lower())


def parse_binary(content: bytes) -> ModelProto:
    try:
        return _with_graph(ModelProto.FromString(content))
    except DecodeError as error:
        if "depth" in str(error).lower():
            raise ModelError("nested deeper than protobuf reads (about 30 subgraphs)") from None
        raise ModelError(f"not an ONNX model, or damaged: {error}") from None


def parse_text(content: bytes, format_name: str) -> ModelProto:
    refuse_non_model(content[:HEAD_BYTES])
    if len(content) > MAX_TEXT_BYTES:
        raise ModelError(f"larger than the limit of {MAX_TEXT_BYTES >> 20} MB for text; save it as .onnx")
    try:
        with warnings.catch_warnings(action="ignore"):  # onnx calls its own text format experimental
            serializer = onnx.serialization.registry.get(format_name)
            model = serializer.deserialize_proto(content.decode("utf-8-sig"), ModelProto())
    except Exception as error:  # each format's parser has errors of its own
        raise ModelError(f"not an ONNX model in {format_name} format: {cause_of(error)}") from None
    return _with_graph(model)


def _with_graph(model: ModelProto) -> ModelProto:
    if not model.graph.node and not model.graph.output:
        raise ModelError("truncated, or not an ONNX model: it has no graph")
    return model
