"""One use against one variant's limits."""

import math
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from onnxcov.census.implied import implied_values
from onnxcov.census.records import OMITTED, AttributeValue, Use
from onnxcov.profiles.profile import Variant

WORKING_TYPE = ""
"""In place of an operand's name, for the limit that `Variant.types` sets."""

POSITION = re.compile(r"(input|output) ?(\d{1,9})")
_UNCOMPARED = ("<list>", "<text>", "<graph>", "<type>")
_BECAME = {("Pad", "value"): "constant_value", ("Pad", "paddings"): "pads", ("TopK", "k"): "K"}


class Misfit(NamedTuple):
    """A type or value that a limit does not allow; None where the census does not know it."""

    limit: str
    found: AttributeValue | None


def version_fits(variant: Variant, use: Use) -> bool:
    """Unknown versions fit."""
    if use.opset is None:
        return True
    if variant.opsets and not any(span.holds(use.opset) for span in variant.opsets):
        return False
    if use.version is None:  # with no schema, all that is known is that the version is not after the opset
        return not variant.versions or any(span.low <= use.opset for span in variant.versions)
    return not variant.versions or any(span.holds(use.version) for span in variant.versions)


def allowed_types(variant: Variant, limit: str) -> tuple[str, ...]:
    return variant.types if limit == WORKING_TYPE else variant.operand_types.get(limit, ())


def type_misfits(variant: Variant, use: Use) -> Iterator[Misfit]:
    if variant.types and use.dtype not in variant.types:
        yield Misfit(WORKING_TYPE, use.dtype)
    for operand, allowed in variant.operand_types.items():
        for found in dict.fromkeys(_operand_types(operand, use)):
            if found != OMITTED and found not in allowed:
                yield Misfit(operand, found)


def attribute_misfits(variant: Variant, use: Use) -> Iterator[Misfit]:
    """The census holds only the attributes that differ from their default, so a default never misfits."""
    if not variant.attributes:
        return
    if use.attributes is None:
        yield Misfit("", None)
        return
    given = dict(use.attributes)
    values = implied_values(use) | given
    for name, allowed in sorted(variant.attributes.items()):
        if name not in given and _is_given_as_input(name, use):
            yield Misfit(name, None)
        elif name in given or (name in values and allowed):  # to allow no value is to allow leaving it out
            value = values[name]
            if value is None or not _is_allowed(value, allowed):
                yield Misfit(name, None if value in _UNCOMPARED and allowed else value)


def _is_given_as_input(name: str, use: Use) -> bool:
    """Later versions take many attributes as inputs, whose values the census does not hold."""
    name = _BECAME.get((use.op, name), name)
    parts = [part for is_input, part in _places(use.op, use.opset, name) or () if is_input]
    return any(use.inputs is None or set(use.inputs[part]) - {OMITTED} for part in parts)


def _operand_types(operand: str, use: Use) -> tuple[str | None, ...]:
    if use.inputs is None or use.outputs is None:
        return (None,)
    if position := POSITION.fullmatch(operand):
        index = int(position[2])
        return (use.inputs if position[1] == "input" else use.outputs)[index : index + 1]
    places = _places(use.op, use.opset, operand)
    if places is None:
        return (None,)
    return tuple(
        found for is_input, part in places for found in (use.inputs if is_input else use.outputs)[part]
    )


@cache
def _places(op: str, opset: int | None, operand: str) -> list[tuple[bool, slice]] | None:
    """The inputs and outputs that have this type parameter or name; None where no schema tells."""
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
    return by_parameter or by_name or [(side, part) for side, part, f in formals if f.name in elsewhere]


def _is_allowed(value: AttributeValue, allowed: tuple[AttributeValue, ...]) -> bool:
    """A list is allowed as a whole, or when each of its entries is."""
    if any(_same(value, other) for other in allowed):
        return True
    return isinstance(value, tuple) and all(_is_allowed(entry, allowed) for entry in value)


def _same(value: AttributeValue, other: AttributeValue) -> bool:
    if isinstance(value, tuple) and isinstance(other, tuple):
        return len(value) == len(other) and all(map(_same, value, other))
    if isinstance(value, float) and isinstance(other, int | float):
        return math.isclose(value, other, rel_tol=1e-6)  # a model holds 32 bits of it
    return value == other or str(value).lower() == str(other).lower()
