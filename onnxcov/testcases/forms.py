"""What makes two nodes the same test."""

import hashlib
from collections.abc import Container, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from onnx import TypeProto, helper

from onnxcov.census.attributes import attribute_value, is_default
from onnxcov.census.implied import BY_WEIGHT
from onnxcov.census.records import OMITTED, AttributeValue, Use
from onnxcov.executor.values import Value
from onnxcov.graph.building import type_of
from onnxcov.graph.inlining import opset_of
from onnxcov.graph.values import element_name, type_name
from onnxcov.operators.names import operator_name
from onnxcov.operators.schemas import schema_version, working_type
from onnxcov.testcases.sampling import Sample
from onnxcov.testdata.comparison import is_float, tensors_in, weakness

LONGEST_PARAMETER = 16
"""Integer operands up to this size are axes, pads and shapes, whose values make another test."""

_GLANCE = 2048


class Form(NamedTuple):
    use: Use
    """Its version, types and attributes, which make it a distinct combination, and its opset."""
    variety: tuple[tuple[int, bool], ...]
    """The rank of each input, and whether it is constant."""
    digest: str
    """Of all that and the sizes. Nodes with one digest are one case."""
    size: int
    weak: bool
    forced: bool

    @property
    def combination(self) -> Use:
        return self.use if self.use.version is None else self.use._replace(opset=None)


def form_of_sample(sample: Sample, opsets: Mapping[str, int], containers: Mapping[str, TypeProto]) -> Form:
    node, values = sample.node, sample.values
    op, opset = operator_name(node.domain, node.op_type), opset_of(node, opsets)
    given = [values.get(name) for name in node.input]
    inputs = tuple(_type(name, value, containers) for name, value in zip(node.input, given, strict=True))
    outputs = tuple(_type(n, value, containers) for n, value in zip(node.output, sample.outputs, strict=True))
    described = {str(attribute.name): attribute_value(attribute) for attribute in node.attribute}
    attributes = tuple(sorted(item for item in described.items() if not is_default(op, opset, *item)))
    dtype, version = working_type(op, opset, inputs, outputs), schema_version(op, opset)
    use = Use(op, opset, version, dtype, inputs, outputs, attributes, implied=_implied(op, given, described))
    variety = tuple(
        (getattr(value, "ndim", -1), name in sample.constants)
        for name, value in zip(node.input, given, strict=True)
    )
    everything = [*values.values(), *sample.outputs]
    told = (op, version or opset, inputs, outputs, attributes, variety, [*map(_outline, everything)])
    digest = hashlib.blake2b(repr(told).encode(), digest_size=4)
    for attribute in node.attribute:  # subgraphs and tables, which the use only names
        if op != "Constant" and str(described[str(attribute.name)]).startswith("<"):
            digest.update(attribute.SerializeToString())
    return Form(use, variety, digest.hexdigest(), bytes_in(everything), is_weak(sample), sample.forced)


def _implied(
    op: str, given: Sequence[Value], stated: Container[str]
) -> tuple[tuple[str, AttributeValue], ...] | None:
    name, position = BY_WEIGHT.get(op, ("", len(given)))
    if name in stated or position >= len(given) or not (sizes := np.shape(given[position])[2:]):
        return None
    return ((name, sizes if name == "kernel_shape" else sizes[0]),)


def bytes_in(values: list[Value]) -> int:
    return sum(array.nbytes for array in tensors_in(values))


def is_weak(sample: Sample) -> bool:
    """By a glance at each tensor, as there may be thousands of large ones."""
    inputs, outputs = (
        [array.flat[:: array.size // _GLANCE | 1] for array in tensors_in(list(side))]
        for side in (sample.values.values(), sample.outputs)
    )
    return bool(weakness(outputs)) or any(is_float(a.dtype) and np.isnan(a).any() for a in inputs)


def _type(name: str, value: Value, containers: Mapping[str, TypeProto]) -> str | None:
    if not name:
        return OMITTED
    if name in containers or not isinstance(value, np.ndarray):
        return type_name(containers[name] if name in containers else type_of(value))
    return _element(value.dtype)


@cache
def _element(dtype: np.dtype[Any]) -> str | None:
    return element_name(helper.np_dtype_to_tensor_dtype(dtype))


def _outline(value: Value) -> object:
    if isinstance(value, list):
        return [*map(_outline, value)]
    if not isinstance(value, np.ndarray):
        return value and len(value)
    is_parameter = value.dtype in (np.int64, np.int32, np.bool_) and value.size <= LONGEST_PARAMETER
    return (value.shape, value.tolist()) if is_parameter and value.ndim <= 1 else value.shape
