"""A node's attribute values as the census records them."""

import math
from collections.abc import Mapping
from functools import cache

import numpy as np
from onnx import AttributeProto

from onnxcov.census.records import AttributeValue
from onnxcov.graph.values import element_name
from onnxcov.operators.families import family_of
from onnxcov.operators.schemas import find_schema

LONGEST_LIST = 16
LONGEST_TEXT = 200

# The specification gives these lists' defaults in prose: the same number along every axis.
_WINDOW_DEFAULTS = {"strides": 1, "dilations": 1, "pads": 0, "output_padding": 0}
_WINDOW_FAMILIES = ("convolution", "pooling", "quantized")
_FIELDS = {
    AttributeProto.FLOAT: "f",
    AttributeProto.INT: "i",
    AttributeProto.STRING: "s",
    AttributeProto.TENSOR: "t",
    AttributeProto.GRAPH: "g",
    AttributeProto.SPARSE_TENSOR: "sparse_tensor",
    AttributeProto.TYPE_PROTO: "tp",
    AttributeProto.FLOATS: "floats",
    AttributeProto.INTS: "ints",
    AttributeProto.STRINGS: "strings",
    AttributeProto.TENSORS: "tensors",
    AttributeProto.GRAPHS: "graphs",
    AttributeProto.SPARSE_TENSORS: "sparse_tensors",
    AttributeProto.TYPE_PROTOS: "type_protos",
}


def attribute_value(attribute: AttributeProto) -> AttributeValue:
    # Old exporters leave the type unset; then the field that is there tells.
    field = _FIELDS.get(attribute.type) or next(
        (field.name for field, _ in attribute.ListFields() if field.name in _FIELDS.values()), "ints"
    )
    value = getattr(attribute, field)
    match field:
        case "f" | "i" | "s":
            return plain_scalar(value)
        case "floats" | "ints" | "strings" if len(value) <= LONGEST_LIST:
            return tuple(map(plain_scalar, value))
        case "t":
            return f"<{element_name(value.data_type) or 'unknown'} tensor>"
        case _:
            return {"g": "<graph>", "sparse_tensor": "<sparse tensor>", "tp": "<type>"}.get(field, "<list>")


def is_default(op: str, opset: int | None, name: str, value: AttributeValue) -> bool:
    if name in _WINDOW_DEFAULTS and isinstance(value, tuple) and family_of(op) in _WINDOW_FAMILIES:
        return all(number == _WINDOW_DEFAULTS[name] for number in value)
    return default_attributes(op, opset).get(name) == value


@cache
def default_attributes(op: str, opset: int | None) -> Mapping[str, AttributeValue]:
    """The defaults that the operator's schema states."""
    schema = find_schema(op, opset)
    defaults = {
        name: attribute.default_value for name, attribute in (schema.attributes if schema else {}).items()
    }
    return {name: attribute_value(default) for name, default in defaults.items() if default.type}


def plain_scalar(value: float | bytes) -> int | float | str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace") if len(value) <= LONGEST_TEXT else "<text>"
    if isinstance(value, float):
        # The shortest decimal that gives the same 32 bits; JSON has no infinity.
        return float(str(np.float32(value))) if math.isfinite(value) else str(value)
    return value


def default_of(op: str, opset: int | None, name: str) -> AttributeValue | None:
    """For a list with the same default along every axis, that number."""
    if name in _WINDOW_DEFAULTS and family_of(op) in _WINDOW_FAMILIES:
        return _WINDOW_DEFAULTS[name]
    return default_attributes(op, opset).get(name)
