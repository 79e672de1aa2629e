"""Fits a node's attributes to its kernel's signature, once, before anything runs."""

import inspect
import zlib
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from onnx import AttributeProto, NodeProto
from onnx.defs import OpSchema

from onnxcov.executor.errors import InvalidError, UnsupportedError
from onnxcov.executor.registry import Function
from onnxcov.executor.weights import read_sparse, read_tensor
from onnxcov.operators.schemas import attribute_names

_signature = cache(inspect.signature)
# Writers may leave out a zero, and always leave out an empty list.
_EMPTY: dict[int, type] = {
    AttributeProto.INT: int,
    AttributeProto.FLOAT: float,
    AttributeProto.STRING: str,
    **dict.fromkeys((AttributeProto.INTS, AttributeProto.FLOATS, AttributeProto.STRINGS), list),
}


def check_specified(node: NodeProto, schema: OpSchema | None) -> None:
    """One kernel may serve several versions, so its signature can allow more than this one does."""
    for attribute in node.attribute:
        if schema and attribute.name not in attribute_names(schema) and not _is_hint(attribute.name):
            raise InvalidError(f"version {schema.since_version} has no attribute {attribute.name!r}")


def bind(function: Function, node: NodeProto, folder: Path | None) -> Function:
    """The kernel with every attribute but the graphs, which need the values around them, filled in."""
    signature = _signature(function)
    attributes = {a.name: a for a in node.attribute if not _is_hint(a.name)}
    unread = sorted(attributes.keys() - signature.parameters.keys())
    if unread and not any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
        raise UnsupportedError(f"the kernel does not take the attribute {unread[0]!r}")
    keywords = {name: _decode(a, folder) for name, a in attributes.items() if not a.HasField("g")}
    if "output_count" in signature.parameters:
        keywords["output_count"] = len(node.output)
    if "draws" in signature.parameters:
        keywords["draws"] = cache(partial(_generator, node))
    try:
        signature.bind(*node.input, **{**attributes, **keywords})
    except TypeError as error:
        raise InvalidError(f"its inputs and attributes do not fit the operator: {error}") from None
    return partial(function, **keywords) if keywords else function


def _generator(node: NodeProto, seed: float | None) -> np.random.RandomState:
    """With no seed, the outputs' names give one: nodes differ from each other, yet results repeat."""
    return np.random.RandomState(zlib.crc32(str(node.output).encode()) if seed is None else int(seed) % 2**32)


def _is_hint(attribute: str) -> bool:
    """Whether the specification says that the attribute never changes a result."""
    return attribute == "consumed_inputs" or attribute.startswith("__")


def _decode(attribute: AttributeProto, folder: Path | None) -> Any:
    """By the field that is set, since the oldest exporters leave the attribute's type out."""
    for field, value in attribute.ListFields():
        match field.name:
            case "i" | "f" | "tp":
                return value
            case "ints" | "floats":
                return list(value)
            case "s":
                return value.decode(errors="surrogateescape")
            case "strings":
                return [text.decode(errors="surrogateescape") for text in value]
            case "t":
                return read_tensor(value, folder)
            case "sparse_tensor":
                return read_sparse(value, folder)
    if attribute.type not in _EMPTY or attribute.ref_attr_name:
        raise InvalidError(f"attribute {attribute.name!r} has no value that a kernel can take")
    return _EMPTY[attribute.type]()
