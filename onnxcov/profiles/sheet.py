"""A profile as `backends show --format csv` writes it, perhaps edited in a spreadsheet since."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.sheets import HEADER_WITHIN_ROWS, Row, read_sheet
from onnxcov.base.yaml_files import Node, inline_yaml, parse_yaml
from onnxcov.profiles.constraints.values import Attributes, OperandTypes, Types
from onnxcov.profiles.lists import Warn, exact_name
from onnxcov.profiles.profile import Profile, Support
from onnxcov.profiles.reader import profile_of
from onnxcov.profiles.spans import spans_text
from onnxcov.profiles.units import value_text
from onnxcov.profiles.variant import Variant

COLUMNS = ("op", "status", "versions", "opsets", "types", "attributes", "restriction", "note", "limits")
_REQUIRED = COLUMNS[:4]  # no published table has both versions and opsets
_SUPPORTED = ("full", "partial", "yes", "true")
_OWN_COLUMNS = (Types.key, OperandTypes.key, Attributes.key)
"""All other constraints stand under `limits`, as YAML."""
_NAME, _VALUE = re.compile(r"\w+(?: \d+)?"), re.compile(r"[\w.+<>-]+")
UNSPECIFIED, DEFAULT_ONLY, THROUGH_BODY = "see the source", "(default)", "through its function body"


def sheet_rows(op: str, support: Support) -> Iterator[list[str]]:
    """One row for each variant, and for each that failed."""
    passed = support.variants or (() if support.failed else (Variant(),))
    for status, variant in [*((support.status, v) for v in passed), *(("failed", v) for v in support.failed)]:
        limits = {constraint.key: constraint.data() for constraint in variant.constraints}
        types, operands, attributes = (limits.pop(key, {}) for key in _OWN_COLUMNS)
        if not all(map(_NAME.fullmatch, operands)):
            limits[OperandTypes.key], operands = operands, {}
        named_types = (f"{operand}: {' '.join(allowed)}" for operand, allowed in operands.items())
        if not all(_NAME.fullmatch(name) and _fits_a_cell(its) for name, its in attributes.items()):
            limits[Attributes.key], attributes = attributes, {}
        values = (
            f"{name}: {' '.join(map(value_text, its)) or DEFAULT_ONLY}" for name, its in attributes.items()
        )
        yield [
            *(exact_name(op), status, spans_text(variant.versions), spans_text(variant.opsets)),
            "; ".join(filter(None, (" ".join(types), *named_types))),
            "; ".join(values),
            UNSPECIFIED if variant.restriction == "" else variant.restriction or "",
            "; ".join(filter(None, (THROUGH_BODY * variant.through_body, support.note))),
            inline_yaml(limits)[1:-1],
        ]


def _fits_a_cell(values: object) -> bool:
    """`not` and `only` have no form in a cell, nor has a value that holds one of the marks between values."""
    if not isinstance(values, list):
        return False
    scalars = (
        scalar for value in values for scalar in (value if value and isinstance(value, list) else [value])
    )
    return all(_VALUE.fullmatch(str(scalar)) for scalar in scalars)


def is_profile_sheet(text: str) -> bool:
    return _header(text) is not None


def _header(text: str) -> tuple[int, set[str]] | None:
    """Its line and its words."""
    for number, line in enumerate(text.lower().split("\n", HEADER_WITHIN_ROWS)[:HEADER_WITHIN_ROWS], 1):
        words = set(re.findall(r"\w+", line))
        if words >= set(_REQUIRED) and "{" not in line and not line.lstrip().startswith(("|", "#")):
            return number, words
    return None


def read_profile_sheet(path: Path, text: str, warn: Warn) -> Profile:
    """The rows become the values that the YAML would have, so that one reader checks both."""
    line, headings = _header(text) or (0, set())
    for heading in sorted(headings - set(COLUMNS))[:100]:
        if meant := get_close_matches(heading, {"types", "attributes", "restriction"} - headings, 1, 0.75):
            raise OnnxcovError(f"{path}, line {line}: unknown column {heading!r}; did you mean {meant[0]}?")
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in read_sheet(
        path,
        text.replace("\N{NO-BREAK SPACE}", " "),
        dict.fromkeys(_REQUIRED, ()),
        dict.fromkeys(COLUMNS, ()),
    ):
        if not row.text("status"):
            raise row.error("no status; write full, partial, no or untested")
        rows[row.text("op")].append(row)
    ops = tuple(_node(same[0], {"op": op, **_support(same)}) for op, same in rows.items())
    return profile_of(Node(path, 1, ops), warn)


def _support(rows: list[Row]) -> dict[str, object]:
    def having(*statuses: str) -> list[Node]:
        return [_node(row, _variant(row)) for row in rows if row.text("status").lower() in statuses]

    statuses = [row.text("status") for row in rows if row.text("status").lower() != "failed"]
    variants = having(*_SUPPORTED)
    return {
        "status": max(statuses, key=lambda s: s.lower() in _SUPPORTED, default="no"),
        "variants": variants,
        "failed": having("failed"),
        "note": rows[0].text("note").removeprefix(THROUGH_BODY).lstrip("; "),
    }


def _variant(row: Row) -> dict[str, object]:
    types, attributes = (
        _by_name(row.text("types")),
        _by_name(row.text("attributes").replace(DEFAULT_ONLY, "")),
    )
    words = re.sub(r"^'(?=[-=+@])", "", row.text("restriction"))  # the guard against formulas
    limits: dict[str, object] = {
        **{key: row.text(key).removesuffix(".0") for key in ("versions", "opsets")},  # 11.0, from pandas
        "types": types.pop("", None),
        "operand_types": types,
        "attributes": {
            name: [value[1:-1].split(",") if value.startswith("[") else value.strip(",") for value in values]
            for name, values in attributes.items()
        },
        "restricted" if words == UNSPECIFIED else "restriction": "true" if words == UNSPECIFIED else words,
        "through_body": "true" if row.text("note").startswith(THROUGH_BODY) else "",
    }
    others = parse_yaml(row.path, f"{{{row.text('limits')}}}", row.line).pairs()
    return {key: value for key, value in limits.items() if value} | {k.text("a limit"): v for k, v in others}


def _by_name(cell: str) -> dict[str, list[str]]:
    """`float int8; T2: int64`. The values with no name stand under none."""
    parts = (part.rpartition(":") for part in cell.split(";") if part.strip())
    return {name.strip(): values.split() for name, _, values in parts}


def _node(row: Row, value: object) -> Node:
    if isinstance(value, dict):
        return Node(row.path, row.line, tuple(_node(row, x) for pair in value.items() for x in pair), True)
    if isinstance(value, list):
        return Node(row.path, row.line, tuple(_node(row, item) for item in value))
    return value if isinstance(value, Node) else Node(row.path, row.line, str(value))
