"""Fits operands to one version of an operator: which are inputs, which attributes, and of what types."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import AttributeProto, helper, numpy_helper
from onnx.defs import OpSchema

from onnxcov.executor.values import Value
from onnxcov.operators.catalogue import element_types, kind_of, working_parameter
from onnxcov.testcases.components.drawing import converted, element_of, numpy_type
from onnxcov.testcases.components.records import Operands, Unfit
from onnxcov.testcases.components.settings import words_for

_FORMER_NAMES = {"constant_value": "value", "pads": "paddings"}
_SCALAR_INPUTS = (
    *("min", "max", "ratio", "training_mode", "constant_value", "axis", "depth", "k", "position"),
    *("dft_length", "frame_step", "frame_length", "count", "M"),
)


def formal_at(formals: Sequence[OpSchema.FormalParameter], index: int) -> OpSchema.FormalParameter:
    return formals[min(index, len(formals) - 1)]


def place(
    schema: OpSchema, operands: Operands, given: Mapping[str, Any], element: str | None
) -> tuple[list[Value], list[AttributeProto]]:
    """The node's inputs and attributes. `element` is the type to work in, or None for the operands' own."""
    inputs: dict[int, Value] = {i: value for i, value in enumerate(operands.inputs) if value is not None}
    positions = {formal.name.lower(): index for index, formal in enumerate(schema.inputs)}
    working = element or (element_of(inputs[0]) if 0 in inputs else "float")
    attributes = {}
    for key, value in {**operands.named, **given}.items():
        name = key if key in schema.attributes or key.lower() in positions else _FORMER_NAMES.get(key, key)
        if name in schema.attributes:
            if isinstance(value, str) and value not in (words_for(name, schema) or [value]):
                raise Unfit(f"version {schema.since_version} has no {name} {value}")
            attributes[name] = _attribute(name, value, schema.attributes[name], working)
        elif (index := positions.get(name.lower())) is not None:
            array = np.asarray(value)
            is_scalar = schema.inputs[index].name in _SCALAR_INPUTS and array.size == 1
            inputs[index] = array.reshape(()) if is_scalar else array
        else:
            raise Unfit(f"version {schema.since_version} has no {name}")
    count = max(inputs, default=-1) + 1
    if count > schema.max_input:
        raise Unfit(f"version {schema.since_version} has too few inputs")
    placed = [inputs.get(index) for index in range(count)]
    return _typed(schema, placed, element), list(attributes.values())


def _typed(schema: OpSchema, inputs: list[Value], element: str | None) -> list[Value]:
    """Operands of one type parameter take the type of the first. Those that fit stay the same object."""
    bound = {working_parameter(schema).type_str: element} if element else {}
    typed = []
    for index, value in enumerate(inputs):
        formal = formal_at(schema.inputs, index)
        if isinstance(value, np.ndarray | list) and formal.is_homogeneous:
            allowed, own = element_types(formal), element_of(value)
            nearest = next((t for t in (own, element, "float", "int64") if t in allowed), allowed[0])
            value = converted(value, bound.setdefault(formal.type_str, nearest))
        typed.append(value)
    return typed


def _attribute(name: str, value: Any, formal: OpSchema.Attribute, element: str) -> AttributeProto:
    kind = kind_of(formal)
    if kind == "TENSOR" and isinstance(value, np.ndarray | list):
        array = value if isinstance(value, np.ndarray) else np.array(value).astype(numpy_type(element))
        value = numpy_helper.from_array(array)
    elif kind in ("INT", "INTS", "FLOAT", "FLOATS"):
        numbers = [(int if kind.startswith("INT") else float)(item) for item in np.ravel(value)]
        value = numbers if kind.endswith("S") else numbers[0]
    return helper.make_attribute(name, value, attr_type=getattr(AttributeProto, kind))
