"""The installed onnx's operators as plain records. Importing this module imports onnx."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from onnx import helper
from onnx.defs import OpSchema

from onnxcov.operators.names import split_operator
from onnxcov.operators.schemas import all_schemas, has_body
from onnxcov.operators.types import ELEMENT_TYPES, element_type, from_specification

# onnx registers the other domains' opsets nowhere but in their schemas.
_OPSET_COLUMNS = {"": 2, "ai.onnx.ml": 3}
_Option = OpSchema.FormalParameterOption
_OPTIONS: dict[Any, Any] = {
    _Option.Single: "required",
    _Option.Optional: "optional",
    _Option.Variadic: "variadic",
}


@dataclass(frozen=True)
class Operand:
    name: str
    type: str
    """A type parameter such as `T`, or the one type that it takes."""
    option: Literal["required", "optional", "variadic"]


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str
    required: bool
    default: int | float | str | list[int | float | str] | None


@dataclass(frozen=True)
class Version:
    """One schema, in force from opset `version` to `until`, or still in force where that is None."""

    op: str
    version: int
    until: int | None
    deprecated: bool
    function: bool
    """Whether the specification defines it through other operators."""
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    attributes: tuple[Attribute, ...]
    types: dict[str, tuple[str, ...]]

    def in_force(self, opset: int) -> bool:
        return self.version <= opset <= (self.until or opset)


@cache
def versions_of(op: str) -> tuple[Version, ...]:
    """Oldest first; none for an operator that is not standard."""
    schemas = all_schemas().get(op, ())
    ends = [later.since_version - 1 for later in schemas[1:]]
    return tuple(_version(op, schema, end) for schema, end in zip(schemas, [*ends, None], strict=False))


@cache
def newest_opset(domain: str) -> int:
    since = max(ss[-1].since_version for op, ss in all_schemas().items() if split_operator(op)[0] == domain)
    column = _OPSET_COLUMNS.get(domain)
    return max(since, int(helper.VERSION_TABLE[-1][column])) if column else since


def working_parameter(schema: OpSchema) -> OpSchema.FormalParameter:
    """The first operand that has a choice of types, whose type the census calls the operator's."""
    operands = [*schema.inputs, *schema.outputs]
    return next((operand for operand in operands if len(operand.types) > 1), operands[0])


def element_types(operand: OpSchema.FormalParameter) -> tuple[str, ...]:
    found = {element_type(from_specification(name)) for name in operand.types}
    return tuple(sorted(found, key=type_order))


def type_order(name: str) -> tuple[str, int, bool, int, str]:
    """Tensors before containers; floats, then integers, then the rest."""
    element = element_type(name)
    kind = 0 if element in ("float", "double", "float16", "bfloat16") else 1 if "int" in element else 2
    position = ELEMENT_TYPES.index(element) if element in ELEMENT_TYPES else len(ELEMENT_TYPES)
    return name.rpartition("(")[0], kind, element.startswith("u"), position, name


def _version(op: str, schema: OpSchema, until: int | None) -> Version:
    def operand(formal: OpSchema.FormalParameter) -> Operand:
        return Operand(formal.name, from_specification(formal.type_str), _OPTIONS[formal.option])

    return Version(
        op,
        schema.since_version,
        until,
        schema.deprecated,
        has_body(schema),
        tuple(map(operand, schema.inputs)),
        tuple(map(operand, schema.outputs)),
        tuple(
            Attribute(name, kind_of(attribute).lower(), attribute.required, default_of(attribute))
            for name, attribute in sorted(schema.attributes.items())
        ),
        {
            limit.type_param_str: tuple(
                sorted(map(from_specification, limit.allowed_type_strs), key=type_order)
            )
            for limit in schema.type_constraints
        },
    )


def kind_of(attribute: OpSchema.Attribute) -> str:
    """`INT`, `FLOATS` and so on."""
    return str(attribute.type.name)  # type: ignore[attr-defined]


def default_of(attribute: OpSchema.Attribute) -> Any:
    """None where the schema states none, or one that is not a number, a string or a list of them."""
    default = attribute.default_value
    return _plain(helper.get_attribute_value(default)) if default.type else None


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(str(np.float32(value))) if np.isfinite(value) else str(value)
    return value.decode() if isinstance(value, bytes) else value if isinstance(value, int) else None
