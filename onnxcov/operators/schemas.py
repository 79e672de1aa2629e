"""Operator schemas from the installed onnx, and the types that they imply. Imports onnx."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain, repeat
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
    bound = {formal.variable: name for formal, name in _paired(formal_inputs, inputs) if name}

    def implied(formal: Parameter) -> str | None:
        return formal.allowed[0] if len(formal.allowed) == 1 else bound.get(formal.variable or "")

    paired = _paired(formal_outputs, outputs)
    return tuple(implied(formal) if name is None else name for formal, name in paired)


def working_type(op: str, opset: int | None, inputs: Types, outputs: Types) -> str | None:
    """The element type of the first operand that has a choice: `Where`'s values, not its condition."""
    formal_inputs, formal_outputs = _parameters(op, opset)
    pairs = _paired(formal_inputs, inputs) + _paired(formal_outputs, outputs)
    operands = [(formal, name) for formal, name in pairs if name != ""]
    with_choice = [operand for operand in operands if len(operand[0].allowed) != 1] or operands
    if not with_choice:
        return None
    first, name = with_choice[0]
    if name is None and first.variable:
        name = next((name for formal, name in operands if name and formal.variable == first.variable), None)
    return name and element_type(name)


def with_formals(op: str, opset: int | None, inputs: Types) -> list[tuple[Parameter, str | None]]:
    """What is given for each input, such as its type, with the schema's parameter."""
    return _paired(_parameters(op, opset)[0], inputs)


def _paired(formals: Sequence[Parameter], actuals: Types) -> list[tuple[Parameter, str | None]]:
    """Each operand with its parameter. The last parameter stands for all the rest."""
    last = formals[-1] if formals else Parameter(None, ())
    return list(zip(chain(formals, repeat(last)), actuals, strict=False))


@cache
def _parameters(op: str, opset: int | None) -> tuple[tuple[Parameter, ...], tuple[Parameter, ...]]:
    def parameter(formal: OpSchema.FormalParameter) -> Parameter:
        variable = formal.type_str if formal.is_homogeneous else None
        return Parameter(variable, tuple(map(from_specification, formal.types)))

    schema = find_schema(op, opset)
    if schema is None:
        return (), ()
    return tuple(map(parameter, schema.inputs)), tuple(map(parameter, schema.outputs))
