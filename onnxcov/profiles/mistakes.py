"""Limits that could never apply to a standard operator, and so would pass for no limit. Imports onnx."""

from collections.abc import Sequence

from onnxcov.base.wording import did_you_mean, some_of
from onnxcov.census.records import AttributeValue
from onnxcov.operators.catalogue import kind_of
from onnxcov.operators.schemas import all_schemas
from onnxcov.profiles.constraints import POSITION

# ONNX Runtime had an operator of this name before the standard did, and lists both kernels as one.
_NOT_STANDARD = {"LayerNormalization": {"V"}}
_NOT_FINITE = ("inf", "-inf", "nan")


def operand_mistake(op: str, operand: str) -> str:
    """What is wrong with the name, or nothing."""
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
