"""What makes two nodes the same test, which nodes become cases, and which each case then stands for."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, zip_longest
from typing import Any, NamedTuple

import numpy as np
from onnx import TypeProto, helper

from onnxcov.census.attributes import attribute_value, default_attributes, is_default, plain_scalar
from onnxcov.census.geometry import axes_of, broadcasting_of
from onnxcov.census.implied import BY_WEIGHT
from onnxcov.census.records import OMITTED, AttributeValue, Use
from onnxcov.executor.values import Value
from onnxcov.graph.building import type_of
from onnxcov.graph.inlining import opset_of
from onnxcov.graph.values import element_name, type_name
from onnxcov.operators.names import operator_name
from onnxcov.operators.roles import FLOAT_PARAMETERS
from onnxcov.operators.schemas import schema_version, working_type
from onnxcov.profiles.units import Unit
from onnxcov.testcases.records import KERNEL_KEYS, Case
from onnxcov.testcases.sampling import Sample
from onnxcov.testdata.comparison import is_float, tensors_in, weakness

LONGEST_PARAMETER = 16
"""Integer operands up to this size are axes, pads and shapes, whose values make another test."""

_GLANCE = 2048
COSTLY_BYTES = 500_000_000
"""A model runs again as far as each chosen node, so one that lies deeper than this is a last resort."""

Combination = tuple[Use, tuple[Unit, ...]]
"""A version, types and attributes, with the limits that block it."""


class Signature(NamedTuple):
    use: Use
    """As the node ran, with all its types and sizes."""
    operand_forms: tuple[tuple[int, bool], ...]
    """The rank of each input, and whether it is constant."""
    digest: str
    """Of all that and the sizes. Nodes with one digest are one case."""
    size: int
    weak: bool
    forced: bool
    units: tuple[Unit, ...] = ()

    @property
    def combination(self) -> Combination:
        use = Use(**{key: getattr(self.use, key) for key in (*KERNEL_KEYS, "quantized", "uneven")})
        return use if use.version is None else use._replace(opset=None), self.units

    def within(self, units: tuple[Unit, ...], quantized: tuple[str | None, ...]) -> "Signature":
        """With the limits that block the node, and the types of its QDQ group."""
        if not units and not quantized:
            return self
        digest = hashlib.blake2b(
            repr((self.digest, [u.name for u in units], quantized)).encode(), digest_size=4
        )
        return self._replace(
            use=self.use._replace(quantized=quantized), digest=digest.hexdigest(), units=units
        )


def signature_of(sample: Sample, opsets: Mapping[str, int], containers: Mapping[str, TypeProto]) -> Signature:
    node, values = sample.node, sample.values
    op, opset = operator_name(node.domain, node.op_type), opset_of(node, opsets)
    given = [values.get(name) for name in node.input]
    inputs = tuple(_type(name, value, containers) for name, value in zip(node.input, given, strict=True))
    outputs = tuple(_type(n, value, containers) for n, value in zip(node.output, sample.outputs, strict=True))
    described = {str(attribute.name): attribute_value(attribute) for attribute in node.attribute}
    attributes = tuple(sorted(item for item in described.items() if not is_default(op, opset, *item)))
    dtype, version = working_type(op, opset, inputs, outputs), schema_version(op, opset)
    use = Use(op, opset, version, dtype, inputs, outputs, attributes, implied=_implied(op, given, described))
    use = _with_operands(use, sample)
    operand_forms = tuple(
        (getattr(value, "ndim", -1), name in sample.constants)
        for name, value in zip(node.input, given, strict=True)
    )
    everything = [*values.values(), *sample.outputs]
    told = (op, version or opset, inputs, outputs, attributes, operand_forms, [*map(_outline, everything)])
    digest = hashlib.blake2b(repr(told).encode(), digest_size=4)
    for attribute in node.attribute:  # subgraphs and tables, which the use only names
        if op != "Constant" and str(described[str(attribute.name)]).startswith("<"):
            digest.update(attribute.SerializeToString())
    return Signature(
        use, operand_forms, digest.hexdigest(), bytes_in(everything), is_weak(sample), sample.forced
    )


def _with_operands(use: Use, sample: Sample) -> Use:
    given = [sample.values.get(name) for name in sample.node.input]
    sizes, output_sizes = (tuple(getattr(v, "shape", None) for v in side) for side in (given, sample.outputs))
    stored = [not name or name in sample.constants for name in sample.node.input]
    values = (
        _parameter(value, use.op) if place and stored[place] else None for place, value in enumerate(given)
    )
    use = use._replace(
        ranks=tuple(None if shape is None else len(shape) for shape in sizes),
        constants=tuple("constant" if is_stored else "never" for is_stored in stored),
        fold="constant" if sample.constants >= sample.values.keys() else "never",
        dynamic="no",
        sizes=sizes,
        output_sizes=output_sizes,
        values=tuple(values),
        quantized=(),
    )
    return use._replace(axes=axes_of(use), broadcasting=broadcasting_of(use))


def _parameter(value: Value, op: str) -> AttributeValue | None:
    """As the census holds it: a short list of settings, and no weights."""
    if not isinstance(value, np.ndarray) or value.ndim > 1 or value.size > LONGEST_PARAMETER:
        return None
    if value.dtype.kind not in ("iubf" if op in FLOAT_PARAMETERS else "iub"):
        return None
    numbers = tuple(map(plain_scalar, (value.astype(int) if value.dtype == bool else value).ravel().tolist()))
    return numbers if value.ndim else numbers[0]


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


@dataclass(frozen=True, slots=True)
class Group:
    """The nodes of one model that are one and the same test."""

    model: str
    signature: Signature
    number: int
    """Of the node to cut, if this group is chosen."""
    nodes: int
    weight: float
    cost: int
    """The bytes that the model has worked on by the time it gets to that node."""


def groups_of(model: str, signatures: Mapping[int, Signature], total_nodes: int) -> list[Group]:
    numbers = defaultdict(list)
    for number, signature in signatures.items():
        numbers[signature.combination, signature.digest].append(number)
    best = ((min(equal, key=lambda n: (*_flaws(signatures[n]), n)), len(equal)) for equal in numbers.values())
    costs = dict(
        zip(signatures, accumulate(signature.size for signature in signatures.values()), strict=True)
    )
    return [Group(model, signatures[n], n, nodes, nodes / total_nodes, costs[n]) for n, nodes in best]


def by_combination(groups: Iterable[Group]) -> dict[Combination, list[Group]]:
    found = defaultdict(list)
    for group in groups:
        found[group.signature.combination].append(group)
    return found


def choose(groups: Sequence[Group], most: int) -> list[Group]:
    """Of one combination: a group for each set of ranks and constant inputs in turn, the heaviest first.

    Within a operand_forms the digest decides, which favours no shape and no model.
    """
    varieties: defaultdict[object, dict[str, Group]] = defaultdict(dict)
    weights: defaultdict[object, float] = defaultdict(float)
    for group in sorted(groups, key=_preference):
        operand_forms: object = group.signature.operand_forms, group.signature.use.broadcasting
        varieties[operand_forms].setdefault(group.signature.digest, group)
        weights[operand_forms] += group.weight
    queues = [
        varieties[operand_forms].values() for operand_forms in sorted(varieties, key=lambda v: -weights[v])
    ]
    first, *later = [[group for group in turn if group] for turn in zip_longest(*queues)]
    more = [group for turn in later for group in turn if group.cost <= COSTLY_BYTES]
    return [*sorted(first, key=lambda group: _flaws(group.signature)), *more][:most]


def weighted(groups: Sequence[Group], cases: Sequence[tuple[Signature, Case]]) -> list[Case]:
    """Of one combination: each group is counted for its own case, or else for the nearest."""
    members: defaultdict[int, list[Group]] = defaultdict(list)
    for group in groups if cases else ():
        members[min(range(len(cases)), key=lambda i: _distance(group.signature, cases[i][0]))].append(group)
    return [
        replace(
            case,
            nodes=sum(group.nodes for group in members[index]),
            models=tuple(sorted({group.model for group in members[index]})),
            weight=math.fsum(group.weight for group in members[index]),
        )
        for index, (_, case) in enumerate(cases)
    ]


def _preference(group: Group) -> tuple[bool, bool, bool, str, int, str]:
    return (
        *_flaws(group.signature),
        group.cost > COSTLY_BYTES,
        group.signature.digest,
        group.cost,
        group.model,
    )


def _flaws(signature: Signature) -> tuple[bool, bool]:
    return signature.forced, signature.weak


def _distance(signature: Signature, other: Signature) -> tuple[bool, bool, float]:
    sizes = abs(math.log1p(signature.size) - math.log1p(other.size))
    return signature.digest != other.digest, signature.operand_forms != other.operand_forms, sizes


def lacks_inner_axis(signatures: Sequence[Signature]) -> bool:
    """Whether these cases of one combination have their axis only in last place.

    A kernel that is wrong for an inner axis would pass them all. A negative one cannot be varied.
    """
    use = signatures[0].use
    axis = {**default_attributes(use.op, use.opset), **dict(use.attributes or ())}.get("axis")
    if not isinstance(axis, int) or axis < 0 or use.version is None:
        return False
    return all(
        signature.operand_forms and signature.operand_forms[0][0] == axis + 1 for signature in signatures
    )
