"""A node apart from its operands: its operator, opset and attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from onnx import AttributeProto

from onnxcov.census.attributes import attribute_value, is_default
from onnxcov.census.records import AttributeValue
from onnxcov.graph.inlining import opset_of
from onnxcov.graph.outline import Outline
from onnxcov.graph.values import Numbers, held_by

Attributes = tuple[tuple[str, AttributeValue], ...]

_CACHED_BYTES = 512


@dataclass(slots=True, eq=False)
class Operation:
    """Nodes that are written alike share one, so it is compared by identity. Never change one."""

    op: str
    opset: int | None
    model_opset: int | None
    attributes: Attributes
    numbers: Numbers | None = None
    """What a `Constant` holds or a `ConstantOfShape` fills with, if that is small."""
    shape: tuple[int, ...] | None = None
    """Of the tensor that they are in."""


def operations_of(outline: Outline, opsets: Mapping[str, int]) -> list[Operation]:
    """One for each node."""
    found, default, serialize = [], opsets.get(""), AttributeProto.SerializeToString
    columns = zip(outline.nodes, outline.ops, outline.domains, outline.attributes, strict=True)
    for position, (node, op, domain, attributes) in enumerate(columns):
        opset = opset_of(node, opsets) if node.metadata_props else opsets.get(domain)
        model_opset = default if opset != default or domain else None
        # Most nodes repeat a few short attributes, and bytes compare faster than they decode.
        if not attributes:
            found.append(_cached(op, opset, model_opset))
        elif (
            position in outline.inner or len(b"".join(short := [*map(serialize, attributes)])) > _CACHED_BYTES
        ):
            found.append(_operation(op, opset, model_opset, attributes))
        else:
            found.append(_cached(op, opset, model_opset, *short))
    # Some files have two `Constant` nodes for one value. The later holds for every reader.
    constants = [at for at, op in enumerate(outline.op_types) if op == "Constant" and outline.outputs[at]]
    last = {outline.outputs[at][0]: found[at] for at in constants}
    for at in constants if len(last) < len(constants) else ():
        found[at] = replace(found[at], numbers=last[outline.outputs[at][0]].numbers)
    return found


@lru_cache(maxsize=1 << 12)
def _cached(op: str, opset: int | None, model_opset: int | None, *attributes: bytes) -> Operation:
    return _operation(op, opset, model_opset, list(map(AttributeProto.FromString, attributes)))


def _operation(
    op: str, opset: int | None, model_opset: int | None, attributes: Sequence[AttributeProto]
) -> Operation:
    given = [(str(attribute.name), attribute_value(attribute)) for attribute in attributes]
    recorded = tuple(sorted({k: value for k, value in given if not is_default(op, opset, k, value)}.items()))
    held = held_by(attributes[0]) if attributes and op in ("Constant", "ConstantOfShape") else ()
    return Operation(op, opset, model_opset, recorded, *held)
