"""An operator's operands and attributes, as a profile names them. onnx is imported only when needed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from onnxcov.base.wording import did_you_mean, some_of
from onnxcov.census.records import AttributeValue, Use
from onnxcov.profiles.constraints.base import OnMistake
from onnxcov.profiles.spans import words_in

if TYPE_CHECKING:
    from onnxcov.base.yaml_files import Node

POSITION = re.compile(r"(input|output) ?(\d{1,9})")
# ONNX Runtime had an operator of this name before the standard did, and lists both kernels as one.
_NOT_STANDARD = {"LayerNormalization": {"V"}}
_NOT_FINITE = ("inf", "-inf", "nan")

Place = tuple[bool, slice]
"""Whether it is among the inputs, and where."""


@cache
def places(op: str, opset: int | None, operand: str) -> list[Place] | None:
    """The inputs and outputs that have this type parameter, name or position; None where no schema tells."""
    if position := POSITION.fullmatch(operand):
        return [(position[1] == "input", slice(int(position[2]), int(position[2]) + 1))]
    from onnxcov.operators.schemas import all_schemas, find_schema

    schema = find_schema(op, opset)
    if schema is None:
        return None
    variadic = schema.FormalParameterOption.Variadic
    formals = [
        (is_input, slice(index, None if formal.option == variadic else index + 1), formal)
        for is_input, side in ((True, schema.inputs), (False, schema.outputs))
        for index, formal in enumerate(side)
    ]
    by_parameter = [(is_input, part) for is_input, part, formal in formals if formal.type_str == operand]
    by_name = [(is_input, part) for is_input, part, formal in formals if formal.name == operand]
    # Versions rename their type parameters: the `T1` of Resize-11 is the `T` of Resize-10.
    elsewhere = {f.name for s in all_schemas()[op] for f in (*s.inputs, *s.outputs) if f.type_str == operand}
    # They rename operands too: the `mean` of BatchNormalization-9 is the `input_mean` of 14.
    renamed = [
        (is_input, slice(index, index + 1))
        for other in all_schemas()[op]
        for is_input, side, own in (
            (True, other.inputs, schema.inputs),
            (False, other.outputs, schema.outputs),
        )
        for index, formal in enumerate(side)
        if formal.name == operand and len(side) == len(own)
    ]
    return (
        by_parameter
        or by_name
        or renamed[:1]
        or [(side, part) for side, part, f in formals if f.name in elsewhere]
    )


def operand_mistake(op: str, operand: str) -> str:
    """What is wrong with the name, or nothing."""
    from onnxcov.operators.schemas import all_schemas

    if not op and not POSITION.fullmatch(operand):
        return (
            f"{operand[:40]!r} is no operand of all operators; give this limit under one, or write a position"
        )
    if not (schemas := all_schemas().get(op)):
        return ""
    if position := POSITION.fullmatch(operand):
        most = max(s.max_input if position[1] == "input" else s.max_output for s in schemas)
        return "" if int(position[2]) < most else f"{op} has no {operand}; positions count from 0"
    formals = [formal for schema in schemas for formal in (*schema.inputs, *schema.outputs)]
    known = {name for formal in formals for name in (formal.name, formal.type_str) if "(" not in name}
    if operand in known | _NOT_STANDARD.get(op, set()):
        return ""
    return f"{op} has no operand {operand[:40]!r}{_fix(operand, sorted(known))}"


def attribute_mistake(op: str, attribute: str, values: Sequence[AttributeValue]) -> str:
    """What is wrong with the name or with the kind of a value, or nothing."""
    from onnxcov.operators.catalogue import kind_of
    from onnxcov.operators.schemas import all_schemas

    if not (schemas := all_schemas().get(op)):
        return ""
    kinds = [kind_of(s.attributes[attribute]) for s in schemas if attribute in s.attributes]
    if not kinds:
        known = sorted({name for schema in schemas for name in schema.attributes})
        return f"{op} has no attribute {attribute[:40]!r}{_fix(attribute, known)}"
    for value in values:
        if not _is_of_kind(value, kinds[-1]):
            return f"{op}'s {attribute} is of type {kinds[-1].lower()}, and cannot be {str(value)[:40]}"
    return ""


def _fix(name: str, known: Sequence[str]) -> str:
    return did_you_mean(name, known) or (f"; it has {some_of(known, 12)}" if known else "; it has none")


def _is_of_kind(value: AttributeValue, kind: str) -> bool:
    if isinstance(value, tuple):
        return kind.endswith("S") and all(_is_of_kind(entry, kind) for entry in value)
    if isinstance(value, str):  # the census describes what it cannot hold, as in `<float tensor>`
        is_described = value.startswith("<") and value.endswith(">")
        return (
            is_described or kind.startswith("STRING") or (kind.startswith("FLOAT") and value in _NOT_FINITE)
        )
    return kind.startswith(("FLOAT", "STRING")) or (kind.startswith("INT") and value == int(value))


def by_operand(node: Node, op: str, on_mistake: OnMistake, also: str = "") -> Iterator[tuple[str, Node]]:
    """The entries of a mapping whose keys name operands."""
    seen = set()
    for key, value in node.pairs():
        if (operand := key.text("an operand")) in seen:
            raise key.error(f"{operand} is given twice; list its limits together")
        if on_mistake and operand != also and (mistake := operand_mistake(op, operand)):
            on_mistake(key, mistake)
        seen.add(operand)
        yield operand, value


def of_operand(
    operand: str, use: Use, inputs: Sequence[Any] | None, outputs: Sequence[Any] | None
) -> list[Any]:
    """Of some facts on each input and output, those on the operand. None stands for unknown."""
    if inputs is None or outputs is None or (found := places(use.op, use.opset, operand)) is None:
        return [None]
    return [fact for is_input, part in found for fact in (inputs if is_input else outputs)[part]]


def read_operands(
    node: Node, op: str, on_mistake: OnMistake, must_be: Literal["input", "optional"]
) -> tuple[str, ...]:
    """A list of names and positions. A bare number is an input's."""
    names = tuple(f"input {word}" if word.isdecimal() else word for word in words_in(node, "an operand"))
    for name in names if on_mistake else ():
        if on_mistake and (mistake := operand_mistake(op, name) or _role_mistake(op, name, must_be)):
            on_mistake(node, mistake)
    return tuple(dict.fromkeys(names))


def _role_mistake(op: str, operand: str, must_be: Literal["input", "optional"]) -> str:
    from onnxcov.operators.schemas import all_schemas

    found = [
        (is_input, formal.option != schema.FormalParameterOption.Single)
        for schema in all_schemas().get(op, ())
        for is_input, part in places(op, schema.since_version, operand) or ()
        for formal in (schema.inputs if is_input else schema.outputs)[part]
    ]
    fits = any(is_input if must_be == "input" else is_optional for is_input, is_optional in found)
    return (
        ""
        if fits or not found
        else f"{op}'s {operand} is not {'an input' if must_be == 'input' else must_be}"
    )


def axis_mistake(op: str) -> str:
    from onnxcov.operators.schemas import all_schemas

    schemas = all_schemas().get(op, ())
    names = {name for schema in schemas for name in (*schema.attributes, *(f.name for f in schema.inputs))}
    return f"{op} has no axis" if schemas and names.isdisjoint(("axis", "axes")) else ""
