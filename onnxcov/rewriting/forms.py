"""The preconditions that every rule has: the model's opset must allow each of its steps."""

from functools import cache
from typing import NamedTuple

from onnx import NodeProto

from onnxcov.census.records import Use
from onnxcov.operators.schemas import find_schema
from onnxcov.operators.types import from_specification


class _Input(NamedTuple):
    variable: str
    types: frozenset[str]


class _Form(NamedTuple):
    counts: range
    attributes: frozenset[str]
    inputs: tuple[_Input, ...]

    def input(self, place: int) -> _Input:
        """The last formal input stands for all the rest."""
        return self.inputs[min(place, len(self.inputs) - 1)]


def fits(node: NodeProto, use: Use) -> bool:
    """Whether the opset has the operator with these inputs, attributes and types."""
    if (form := _form(use.op, use.opset)) is None or len(node.input) not in form.counts:
        return False
    typed = [(form.input(place), name) for place, name in enumerate(use.inputs or ()) if name]
    bound = {formal.variable: name for formal, name in typed}
    return all(attribute.name in form.attributes for attribute in node.attribute) and all(
        name in formal.types and name == bound[formal.variable] for formal, name in typed
    )


def takes_any_type(node: NodeProto, use: Use, lowered: Use) -> bool:
    """Whether a step takes the operands of the lowered use in every type that they may turn out to have."""
    ours, theirs = _form(use.op, use.opset), _form(lowered.op, lowered.opset)
    places = ((place, name.removeprefix("input ")) for place, name in enumerate(node.input))
    return all(
        ours and theirs and theirs.input(int(operand)).types <= ours.input(place).types
        for place, operand in places
        if operand.isdecimal()
    )


@cache
def _form(op: str, opset: int | None) -> _Form | None:
    if (schema := find_schema(op, opset)) is None or schema.deprecated:
        return None
    inputs = tuple(_Input(f.type_str, frozenset(map(from_specification, f.types))) for f in schema.inputs)
    return _Form(range(schema.min_input, schema.max_input + 1), frozenset(schema.attributes), inputs)
