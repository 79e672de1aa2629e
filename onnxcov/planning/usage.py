"""What models really ask of an operator, and what its specification allows beyond that."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from onnx.defs import OpSchema

from onnxcov.census.attributes import default_attributes
from onnxcov.census.records import BROADCASTING, OMITTED, AttributeValue, Broadcasting, Use
from onnxcov.operators.names import split_operator
from onnxcov.operators.schemas import all_schemas, find_schema
from onnxcov.operators.types import ELEMENT_TYPES, Dynamic, element_type, from_specification

_TYPE_NAME_ATTRIBUTES = {"Cast": "to", "BitCast": "to"}

_DYNAMIC: tuple[Dynamic | None, ...] = ("data", "inputs", None, "no")


@dataclass(frozen=True)
class Attribute:
    values: tuple[AttributeValue, ...]
    """Those beside the default, the commonest first."""
    also_default: bool
    default: AttributeValue | None
    """None where the schema states none."""


@dataclass(frozen=True)
class Usage:
    versions: tuple[int, ...]
    opsets: tuple[int, ...]
    types: tuple[str, ...]
    """The element types that the kernel works in."""
    operands: Mapping[str, tuple[str, ...]]
    """The types of each input and output, by its name in the schema."""
    ranks: tuple[int, ...]
    """Of the first input."""
    attributes: Mapping[str, Attribute]
    constant_inputs: tuple[str, ...]
    """Those that are constant wherever they are given."""
    axes: tuple[int, ...]
    """Those that it works along, with -1 for the last."""
    broadcasting: Broadcasting | None
    """The most general form; None if there is none, or none is known."""
    dynamic: Dynamic | None
    """The most that sizes depend on."""
    unknown: tuple[str, ...]
    """Which of `versions`, `types`, `ranks` and `attributes` the census lacks for some use."""


@dataclass(frozen=True)
class LeftOut:
    """What no use needs. Each is empty unless the census knows it for every use."""

    versions: tuple[int, ...] = ()
    types: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    """Always at their default."""
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()


def usage_of(uses: Mapping[Use, int]) -> Usage:
    """For uses of one operator, each with its number of nodes."""
    operands: defaultdict[str, set[str]] = defaultdict(set)
    for use in uses:
        for name, value_type in _operands(use):
            operands[name].update([value_type] if value_type else [])
    first_ranks = [use.ranks[0] if use.ranks else None for use in uses if use.ranks != ()]
    lacks = {
        "versions": any(use.opset is None for use in uses),
        "types": not all(map(_is_typed, uses)),
        "ranks": None in first_ranks,
        "attributes": any(use.attributes is None for use in uses),
    }
    return Usage(
        versions=tuple(sorted({use.version for use in uses if use.version is not None})),
        opsets=tuple(sorted({use.opset for use in uses if use.opset is not None})),
        types=tuple(sorted({use.dtype for use in uses if use.dtype})),
        operands={name: tuple(sorted(types)) for name, types in operands.items() if types},
        ranks=tuple(sorted({rank for rank in first_ranks if rank is not None})),
        attributes=_attributes(uses),
        constant_inputs=_always_constant(uses),
        axes=tuple(
            sorted(
                {
                    -1 if use.ranks and axis + 1 == use.ranks[0] else axis
                    for use in uses
                    for axis in use.axes or ()
                }
            )
        ),
        broadcasting=next(
            (form for form in BROADCASTING[:0:-1] if any(u.broadcasting == form for u in uses)), None
        ),
        dynamic=next((cause for cause in _DYNAMIC if any(use.dynamic == cause for use in uses)), None),
        unknown=tuple(part for part, is_lacking in lacks.items() if is_lacking),
    )


def _always_constant(uses: Collection[Use]) -> tuple[str, ...]:
    is_constant: dict[str, bool] = {}
    for use in uses:
        if use.constants is None:
            return ()
        formals = schema.inputs if (schema := find_schema(use.op, use.opset)) else ()
        for formal, name, when in zip(formals, use.inputs or (), use.constants, strict=False):
            if name != OMITTED:
                is_constant[formal.name] = is_constant.get(formal.name, True) and when == "constant"
    return tuple(name for name, always in is_constant.items() if always)


def left_out_of(op: str, uses: Collection[Use]) -> LeftOut:
    found = [find_schema(op, use.opset) for use in uses]
    schemas = {schema.since_version: schema for schema in found if schema}
    if not schemas or not all(found):
        return LeftOut()
    used = [schemas[version] for version in sorted(schemas)]
    types: set[str] = set()
    if all(map(_is_typed, uses)):
        formals = (formal for schema in used for formal in (*schema.inputs, *schema.outputs))
        types = {element_type(from_specification(name)) for formal in formals for name in formal.types}
        types -= {element_type(name) for use in uses for _, name in _operands(use) if name}
    attributes: set[str] = set()
    if all(use.attributes is not None for use in uses):
        attributes = {name for schema in used for name in schema.attributes}
        attributes -= {name for use in uses for name, _ in use.attributes or ()}
    versions = tuple(s.since_version for s in all_schemas()[op] if s.since_version not in schemas)
    operands = (_unused_operands(side, used, uses) for side in ("inputs", "outputs"))
    return LeftOut(versions, tuple(sorted(types)), tuple(sorted(attributes)), *operands)


def specification_link(op: str) -> str | None:
    domain, name = split_operator(op)
    if op in all_schemas():
        return f"https://onnx.ai/onnx/operators/onnx_{domain.replace('.', '')}_{name}.html"
    if domain == "com.microsoft" and name.isascii() and name.isidentifier():
        return f"https://github.com/microsoft/onnxruntime/blob/main/docs/ContribOperators.md#{op}"
    return None


def _is_typed(use: Use) -> bool:
    return use.inputs is not None and use.outputs is not None and None not in use.inputs + use.outputs


def _operands(use: Use, sides: Sequence[str] = ("inputs", "outputs")) -> Iterator[tuple[str, str | None]]:
    """The name and type of each operand that is given."""
    schema = find_schema(use.op, use.opset)
    for side in sides:
        formals = getattr(schema, side, ())
        for place, value_type in enumerate(getattr(use, side) or ()):
            if value_type != OMITTED:
                name = formals[min(place, len(formals) - 1)].name if formals else f"{side[:-1]} {place}"
                yield name, value_type


def _attributes(uses: Mapping[Use, int]) -> dict[str, Attribute]:
    values: defaultdict[str, Counter[AttributeValue]] = defaultdict(Counter)
    known = Counter((use.op, use.opset) for use in uses if use.attributes is not None)
    given: Counter[tuple[str, int | None, str]] = Counter()
    for use, nodes in uses.items():
        for name, value in dict(use.attributes or ()).items():
            values[name][_readable(use.op, name, value)] += nodes
            given[use.op, use.opset, name] += 1

    def attribute(name: str) -> Attribute:
        defaults = {
            default_attributes(op, opset).get(name)
            for (op, opset), count in known.items()
            if given[op, opset, name] < count and _may_have_attribute(op, opset, name)
        }
        default = next(iter(defaults)) if len(defaults) == 1 else None
        # One version's default may be a value that another version has to set.
        others = (value for value in values[name] if value != default)
        commonest = sorted(others, key=lambda value: (-values[name][value], str(value)))
        return Attribute(tuple(commonest), bool(defaults), default)

    return {name: attribute(name) for name in sorted(values)}


def _readable(op: str, name: str, value: AttributeValue) -> AttributeValue:
    is_type = _TYPE_NAME_ATTRIBUTES.get(op) == name
    if is_type and isinstance(value, int) and 1 <= value <= len(ELEMENT_TYPES):
        return ELEMENT_TYPES[value - 1]
    return value


@cache
def _may_have_attribute(op: str, opset: int | None, name: str) -> bool:
    return (schema := find_schema(op, opset)) is None or name in schema.attributes


def _unused_operands(side: str, schemas: Sequence[OpSchema], uses: Collection[Use]) -> tuple[str, ...]:
    if any(getattr(use, side) is None for use in uses):
        return ()
    given = {name for use in uses for name, _ in _operands(use, [side])}
    formals = (formal for schema in schemas for formal in getattr(schema, side))
    optional = (f.name for f in formals if f.option == OpSchema.FormalParameterOption.Optional)
    return tuple(dict.fromkeys(name for name in optional if name not in given))
