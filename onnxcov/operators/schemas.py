"""Operator schemas from the installed onnx, and the types that they imply. Imports onnx."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from onnx.defs import OpSchema, get_all_schemas_with_history

from onnxcov.operators.names import operator_name
from onnxcov.operators.types import element_type, from_specification


@cache
def all_schemas() -> Mapping[str, tuple[OpSchema, ...]]:
    """Every standard operator with its schemas, oldest first."""
    history = defaultdict(list)
    for schema in sorted(get_all_schemas_with_history(), key=lambda s: (s.domain, s.name, s.since_version)):
        history[operator_name(schema.domain, schema.name)].append(schema)
    return {op: tuple(schemas) for op, schemas in history.items()}


@cache
def find_schema(op: str, opset: int | None) -> OpSchema | None:
    """The schema that an opset resolves to. An opset newer than the installed onnx gives the latest."""
    if opset is None:
        return None
    return next((s for s in reversed(all_schemas().get(op, ())) if s.since_version <= opset), None)


@cache
def schema_version(op: str, opset: int | None) -> int | None:
    schema = find_schema(op, opset)
    return schema.since_version if schema else None


def has_body(schema: OpSchema) -> bool:
    """Whether the specification defines this version as a function of other operators."""
    return bool(schema.has_function or schema.has_context_dependent_function)  # type: ignore[attr-defined]


@cache
def attribute_names(schema: OpSchema) -> frozenset[str]:
    return frozenset(schema.attributes)


Types = tuple[str | None, ...]


class Parameter(NamedTuple):
    variable: str | None
    """Operands with one variable have one type. None where each may have its own."""
    allowed: tuple[str, ...]


def completed_outputs(op: str, opset: int | None, inputs: Types, outputs: Types) -> Types:
    """Fill in the output types that follow from the schema alone, where shape inference gave up."""
    formal_inputs, formal_outputs = _parameters(op, opset)
    if not formal_outputs:
        return outputs
    bound = {
        parameter.variable: name
        for parameter, name in zip(_stretched(formal_inputs, inputs), inputs, strict=False)
        if name and parameter.variable
    }
    return tuple(
        name
        if name is not None
        else formal.allowed[0]
        if len(formal.allowed) == 1
        else bound.get(formal.variable or "")
        for formal, name in zip(_stretched(formal_outputs, outputs), outputs, strict=True)
    )


def working_type(op: str, opset: int | None, inputs: Types, outputs: Types) -> str | None:
    """The element type of the first operand that has a choice: `Where`'s values, not its condition."""
    formal_inputs, formal_outputs = _parameters(op, opset)
    formals = (*_stretched(formal_inputs, inputs), *_stretched(formal_outputs, outputs))
    operands = [(formal, name) for formal, name in zip(formals, inputs + outputs, strict=True) if name != ""]
    with_choice = [operand for operand in operands if len(operand[0].allowed) != 1] or operands
    if not with_choice:
        return None
    first, name = with_choice[0]
    if name is None and first.variable:
        name = next((name for formal, name in operands if name and formal.variable == first.variable), None)
    return name and element_type(name)


def input_parameter(op: str, opset: int | None, place: int) -> Parameter:
    formals, _ = _parameters(op, opset)
    return _at(formals, place)


def _at(formals: Sequence[Parameter], place: int) -> Parameter:
    """The last parameter stands for all the rest."""
    return formals[min(place, len(formals) - 1)] if formals else Parameter(None, ())


def _stretched(formals: Sequence[Parameter], actuals: Types) -> list[Parameter]:
    return [_at(formals, place) for place in range(len(actuals))]


@cache
def _parameters(op: str, opset: int | None) -> tuple[tuple[Parameter, ...], tuple[Parameter, ...]]:
    def parameter(formal: OpSchema.FormalParameter) -> Parameter:
        variable = formal.type_str if formal.is_homogeneous else None
        return Parameter(variable, tuple(map(from_specification, formal.types)))

    schema = find_schema(op, opset)
    if schema is None:
        return (), ()
    return tuple(map(parameter, schema.inputs)), tuple(map(parameter, schema.outputs))
