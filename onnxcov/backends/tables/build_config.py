"""ONNX Runtime's configuration of a reduced build: lines of `domain;opsets;operators`."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial

from onnxcov.backends.profile import Span
from onnxcov.backends.tables.claims import Claim, Log, Table
from onnxcov.backends.tables.source import Source
from onnxcov.base.errors import OnnxcovError
from onnxcov.operators.names import operator_name
from onnxcov.operators.types import parse_element_type

MAX_OPSETS_ON_A_LINE = 64

_LINE = re.compile(
    r"([a-z][\w.]{,80}|) *+; *+"
    rf"([1-9]\d{{,3}}(?: *, *[1-9]\d{{,3}}){{,{MAX_OPSETS_ON_A_LINE - 1}}}) *+;(.*)"
)
_OPERATOR = re.compile(r" *+([A-Za-z_]\w{,100}) *+(\{(?:[^{}]|\{[^{}]*\})*\})? *(?:,|$)")
_GLOBAL_TYPES = "!globally_allowed_types;"
# A build keeps these whatever the list says, since shapes, indices and conditions are computed in them.
_ALWAYS_KEPT = ("bool", "int32", "int64")


def find_build_config(source: Source) -> list[Table]:
    lines = [(number, line.strip()) for number, line in enumerate(source.text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith("#")]
    first = next((line for _, line in lines if not line.startswith("!")), "")
    if (found := _LINE.fullmatch(first)) and ";" not in found[3]:
        return [Table("", "the configuration of a reduced build", partial(_read, lines))]
    return []


def _read(lines: Sequence[tuple[int, str]], log: Log) -> list[Claim]:
    allowed = [line.removeprefix(_GLOBAL_TYPES) for _, line in lines if line.startswith(_GLOBAL_TYPES)]
    types = _types(",".join(allowed).split(","), log) if allowed else ()
    if types:
        log.note(
            f"every operator is held to {', '.join(types)}, beside {', '.join(_ALWAYS_KEPT)} for indices"
        )
    log.note("an opset keeps the version of the operator that it resolves to")
    kept = tuple(sorted({*types, *_ALWAYS_KEPT})) if types else None
    claims = []
    for number, line in lines:
        if line.startswith("!"):
            if not line.startswith(_GLOBAL_TYPES):
                log.warn("directives that are not followed", line)
        elif found := _LINE.fullmatch(line):
            opsets = [int(opset) for opset in found[2].split(",")]
            for name, operands in _operators(found[3].strip(), number, log):
                op = operator_name(found[1], name)
                claims.append(Claim(op, "full", _versions(op, opsets), kept, operands))
        else:
            raise OnnxcovError(f"line {number} is not of the form domain;opsets;operators")
    return claims


def _versions(op: str, opsets: Sequence[int]) -> tuple[Span, ...]:
    from onnxcov.operators.schemas import all_schemas, schema_version

    versions = {schema_version(op, opset) or opset for opset in opsets}
    if op in all_schemas() and min(versions) < (first := all_schemas()[op][0].since_version):
        # A kernel from before the operator was standard serves every opset until then.
        return (Span(min(versions), first - 1), *(Span(v, v) for v in sorted(versions) if v >= first))
    return tuple(Span(version, version) for version in sorted(versions))


def _operators(text: str, number: int, log: Log) -> Iterator[tuple[str, dict[str, tuple[str, ...]]]]:
    """Each name, with the types of its inputs and outputs where JSON follows it."""
    position = 0
    while position < len(text):
        found = _OPERATOR.match(text, position)
        if not found:
            raise OnnxcovError(f"line {number}: expected an operator at {text[position : position + 30]!r}")
        position = found.end()
        try:
            limits = json.loads(found[2] or "{}")
            operands = {
                f"{side} {int(index)}": _types(names, log)
                for side in ("input", "output")
                for index, names in limits.get(f"{side}s", {}).items()
            }
        except (ValueError, AttributeError, TypeError, RecursionError):
            raise OnnxcovError(
                f"line {number}: the types of {found[1]} are not valid JSON of types"
            ) from None
        if set(limits) - {"inputs", "outputs"}:
            log.warn("combinations of types are left unchecked", found[1])
        yield found[1], {operand: types for operand, types in operands.items() if types}


def _types(names: Sequence[str], log: Log) -> tuple[str, ...]:
    parsed = {name: parse_element_type(name.strip().removeprefix("std::")) for name in names}
    for name in (name for name, element in parsed.items() if not element):
        log.warn("unknown types are left out", name)
    return tuple(sorted({element for element in parsed.values() if element}))
