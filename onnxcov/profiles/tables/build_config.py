"""ONNX Runtime's configuration of a reduced build: lines of `domain;opsets;operators`."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial

from onnxcov.operators.resolver import resolve
from onnxcov.operators.types import parse_element_type
from onnxcov.profiles.spans import Span
from onnxcov.profiles.tables.entries import ImportLog, Table, TableEntry, TableError, typed_entry
from onnxcov.profiles.tables.table_file import TableFile

MAX_OPSETS_ON_A_LINE = 64

_LINE = re.compile(
    r"([a-z][\w.]{,80}|) *+; *+"
    rf"([1-9]\d{{,3}}(?: *, *[1-9]\d{{,3}}){{,{MAX_OPSETS_ON_A_LINE - 1}}}) *+;(.*)"
)
_OPERATOR = re.compile(r" *+([A-Za-z_]\w{,100}) *+(\{(?:[^{}]|\{[^{}]*\})*\})? *(?:,|$)")
_GLOBAL_TYPES = "!globally_allowed_types;"
_ALL_IF_NONE = "!no_ops_specified_means_all_ops_are_required"

# What a build keeps whatever the global list says, since shapes, indices and conditions are computed in it.
_SHAPE_TYPES = ("int32", "int64")
_SHAPE_ARITHMETIC = "Add Concat Div Equal Greater Less Max Min Mul Neg Pad Range Slice Split Sub"
_UNTYPED = """And Constant Flatten Gather Identity If Loop Not Or Reshape Scan Shape Size Squeeze Tile
    Unsqueeze Xor"""
_REQUIRED = {
    **dict.fromkeys(_SHAPE_ARITHMETIC.split(), _SHAPE_TYPES),
    **dict.fromkeys(("Cast", *_UNTYPED.split()), ("bool", *_SHAPE_TYPES)),
    "ConstantOfShape": ("int64",),
    "DequantizeLinear": ("int8", "uint8", "int32"),
}
# The operands, beside the one that gives the working type, for which the list decides as well.
_ALSO_LIMITED = {
    **dict.fromkeys(("Cast", "QuantizeLinear", "DynamicQuantizeLinear"), ("output 0",)),
    "Pow": ("input 1",),
    "OneHot": ("input 1", "input 2"),
}
_ONE_HOT_ORDER = ("input 0", "input 2", "input 1")

Operands = dict[str, tuple[str, ...]]


def find_build_config(file: TableFile) -> list[Table]:
    lines = [(number, line.strip()) for number, line in enumerate(file.text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith("#")]
    first = next((line for _, line in lines if not line.startswith("!")), "")
    if (found := _LINE.fullmatch(first)) and ";" not in found[3]:
        return [Table("", "the configuration of a reduced build", partial(_read, lines))]
    return []


def _read(lines: Sequence[tuple[int, str]], log: ImportLog) -> list[TableEntry]:
    types: tuple[str, ...] = ()
    listed: list[tuple[str, list[int], list[Operands]]] = []
    for number, line in lines:
        if line.startswith(_GLOBAL_TYPES):
            more = _types(line.removeprefix(_GLOBAL_TYPES).split(","), number, log)
            types = tuple(dict.fromkeys(types + more))
            log.note(f"operators are limited to {', '.join(types)}, beside what a build keeps for shapes")
        elif found := _LINE.fullmatch(line):
            opsets = [int(opset) for opset in found[2].split(",")]
            for name, kernels in _operators(found[3].strip(), number, log):
                listed.append((resolve(f"{found[1] or 'ai.onnx'}.{name}"), opsets, kernels))
        elif line != _ALL_IF_NONE:  # which says nothing where operators are listed
            form = f"{_GLOBAL_TYPES}types" if line.startswith("!") else "domain;opsets;operators"
            raise TableError(f"line {number} is not of the form {form}")
    log.note("an opset keeps the version of the operator that it resolves to")
    typed = {op: kernels for op, _, kernels in listed if kernels}  # a build has one list for all versions
    entries = []
    for op, opsets, kernels in listed:
        kept = tuple(sorted({*types, *_REQUIRED.get(op, ())})) if types else ()
        limited = dict.fromkeys(_ALSO_LIMITED.get(op, ()) if kept else (), kept)
        versions = _versions(op, opsets)
        for operands in kernels or typed.get(op, [{}]):
            log.spend(items=len(versions) + sum(map(len, operands.values())))
            entries.append(typed_entry(op, versions, kept, limited | operands))
    return entries


def _versions(op: str, opsets: Sequence[int]) -> tuple[Span, ...]:
    from onnxcov.operators.schemas import all_schemas, schema_version

    versions = {schema_version(op, opset) or opset for opset in opsets}
    if op in all_schemas() and min(versions) < (first := all_schemas()[op][0].since_version):
        # A kernel from before the operator was standard serves every opset until then.
        return (Span(min(versions), first - 1), *(Span(v, v) for v in sorted(versions) if v >= first))
    return tuple(Span(version, version) for version in sorted(versions))


def _operators(text: str, number: int, log: ImportLog) -> Iterator[tuple[str, list[Operands]]]:
    """Each name, with the types of its kernels' operands where JSON follows it."""
    position = 0
    while position < len(text):
        found = _OPERATOR.match(text, position)
        if not found:
            raise TableError(f"line {number}: expected an operator at {text[position : position + 30]!r}")
        position = found.end()
        try:
            limits = json.loads(found[2] or "{}")
            operands = {
                f"{side} {int(index)}": _types(names, number, log)
                for side in ("input", "output")
                for index, names in limits.get(f"{side}s", {}).items()
            }
            combinations = [
                {at: _types([name], number, log) for at, name in zip(_ONE_HOT_ORDER, names, strict=True)}
                for names in (limits.pop("custom", ()) if found[1] == "OneHot" else ())
            ]
        except (ValueError, AttributeError, TypeError, RecursionError):
            raise TableError(f"line {number}: the types of {found[1]} are not valid JSON of types") from None
        if unknown := set(limits) - {"inputs", "outputs"}:
            raise TableError(f"line {number}: unknown key {min(unknown)[:40]!r}; write inputs or outputs")
        yield found[1], combinations or [operands] * bool(operands)


def _types(names: Sequence[str], number: int, log: ImportLog) -> tuple[str, ...]:
    parsed = {name: parse_element_type(re.sub(r"^std::|x[24]$", "", name.strip())) for name in names}
    if not any(parsed.values()):
        raise TableError(f"line {number}: {','.join(names)[:40]!r} names no type; write one like int64_t")
    for name in (name for name, element in parsed.items() if not element):
        log.warn("unknown types are left out", name)
    return tuple(sorted({element for element in parsed.values() if element}))
