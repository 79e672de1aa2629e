"""ONNX Runtime's list of kernels: a table for each provider, a row for each kernel."""

import re
from functools import partial

from onnxcov.profiles.operands import operand_mistake
from onnxcov.profiles.tables.cells import parse_spans, parse_type
from onnxcov.profiles.tables.claims import Claim, Log, Table
from onnxcov.profiles.tables.columns import Layout
from onnxcov.profiles.tables.grid_rows import banner_domain
from onnxcov.profiles.tables.names import read_names
from onnxcov.profiles.tables.source import Source

_CONSTRAINT = re.compile(r"\s*(\w+) = (?=\w+\(|unknown)(.*)")


def find_kernel_lists(source: Source) -> list[Table]:
    return [
        Table(_provider(layout.title), "a list of kernels", partial(_read, layout, column))
        for layout in source.layouts
        if (column := _constraint_column(layout)) is not None
    ]


def _provider(title: str) -> str:
    return next((word for word in title.split() if word.endswith("Provider")), title)


def _constraint_column(layout: Layout) -> int | None:
    """The column of `T = tensor(float)`, in a table that leaves the status to the rows' being there."""
    if layout.columns("versions") and not layout.columns("status"):
        for column in range(len(layout.roles)):
            cells = [row[column] for row in layout.rows if row[column]]
            if 2 * sum(bool(_CONSTRAINT.match(cell)) for cell in cells) > len(cells):
                return column
    return None


def _read(layout: Layout, column: int, log: Log) -> list[Claim]:

    claims = []
    for op, versions, lines in _kernels(layout, column, log):
        if not (spans := parse_spans(versions)):
            log.warn("kernels skipped, as their versions are unreadable", f"{op} {versions!r}")
            continue
        types = {found[1]: _value_types(found[2]) for found in map(_CONSTRAINT.match, lines) if found}
        unknown = [name for name in types if operand_mistake(op, name)]
        words = f"It limits the types of {', '.join(unknown)}, which the schema does not have." * bool(
            unknown
        )
        known = {name: listed for name, listed in types.items() if listed and name not in unknown}
        claims.append(Claim(op, "partial" if words else "full", spans, None, known, words))
    return claims


def _kernels(layout: Layout, column: int, log: Log) -> list[tuple[str, str, list[str]]]:
    """Operator, versions and constraints. A row leaves out what it shares with the row above."""
    kernels: list[tuple[str, str, list[str]]] = []
    domain = op = ""
    for row in layout.rows:
        if (announced := banner_domain(row)) is not None:
            domain, op = announced, ""
            continue
        if cell := layout.cell(row, "operator"):
            op = next((name.op for name in read_names(cell, domain, log)), "")
        if not op:
            log.warn("rows skipped, as they name no operator", cell)
        elif (versions := layout.cell(row, "versions")) or cell:
            kernels.append((op, versions, row[column].split("\n")))
        else:
            kernels[-1][2].extend(row[column].split("\n"))
    return kernels


def _value_types(text: str) -> tuple[str, ...]:
    return tuple(sorted({name for word in text.split(", ") for name in parse_type(word.strip())}))
