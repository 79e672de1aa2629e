"""Grids with a row or column for each version: ONNX Runtime's kernel lists, and onnx-tf's opset matrix."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

from onnxcov.profiles.spans import Span
from onnxcov.profiles.tables.cells import parse_spans, parse_type, read_names, says_no_limit, says_nothing
from onnxcov.profiles.tables.columns import Layout, heading_opset
from onnxcov.profiles.tables.documents import is_secondary_table
from onnxcov.profiles.tables.entries import (
    MAX_RESTRICTION_CHARACTERS,
    ImportLog,
    Status,
    Table,
    TableEntry,
    one_line,
    typed_entry,
)
from onnxcov.profiles.tables.grids import banner_domain
from onnxcov.profiles.tables.marks import Mark, read_marks, says_no
from onnxcov.profiles.tables.table_file import TableFile

_CONSTRAINT = re.compile(r"\s*(\w+) = (?=\w+\(|unknown)(.*)")

_NOTE = re.compile(r"\s*\d+\. (\w+): (.*)")
_VERSION = re.compile(r"\d{1,3}(?:\.0)?\s*")


def find_kernel_lists(file: TableFile) -> list[Table]:
    return [
        Table(_provider(layout.title), "a list of kernels", partial(_read_kernels, layout, column))
        for layout in file.layouts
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


def _read_kernels(layout: Layout, column: int, log: ImportLog) -> list[TableEntry]:
    entries = []
    for op, versions, lines in _kernels(layout, column, log):
        if not (spans := parse_spans(versions)):
            log.warn("kernels skipped, as their versions are unreadable", f"{op} {versions!r}")
            continue
        types = {found[1]: _value_types(found[2]) for found in map(_CONSTRAINT.match, lines) if found}
        entries.append(typed_entry(op, spans, None, types))
    return entries


def _kernels(layout: Layout, column: int, log: ImportLog) -> list[tuple[str, str, list[str]]]:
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


def find_matrices(file: TableFile) -> list[Table]:
    return [
        Table(
            layout.title,
            "a matrix of operators and opsets",
            partial(_read_matrix, layout, opsets, file),
            secondary=is_secondary_table(layout.subject),
            opsets=(min(opsets), max(opsets)),
        )
        for layout in file.layouts
        if (opsets := {heading_opset(layout.headings[c]) or 0: c for c in layout.columns("opset")})
        and not layout.columns("status")
    ]


def _read_matrix(
    layout: Layout, columns: Mapping[int, int], file: TableFile, log: ImportLog
) -> list[TableEntry]:
    from onnxcov.operators.schemas import schema_version

    cells = {row[column] for row in layout.rows for column in columns.values()}
    marks = _cell_marks(sorted(cells), file.overrides.marks, log)
    # Where a no is spelt out, an empty cell says only that nothing has changed.
    blank_repeats = any(mark.status == "no" for cell, mark in marks.items() if not says_nothing(cell))
    notes = _numbered_notes(file.document.prose)
    entries = []
    for row in layout.rows:
        written = layout.cell(row, "restriction")
        remark = "" if says_no_limit(written) else one_line(written)[:MAX_RESTRICTION_CHARACTERS]
        for name in read_names(layout.cell(row, "operator"), layout.cell(row, "domain"), log):
            log.spend(sum(map(len, row)) + len(notes.get(name.written, "")), items=len(columns))
            if says_no(written, name.written):
                entries.append(TableEntry(name.op, "no"))
                continue
            last, mark = 0, Mark("no")
            for opset, column in sorted(columns.items()):
                unchanged = schema_version(name.op, opset) == schema_version(name.op, last)
                # Opsets between two columns count where both columns say yes.
                low = last + 1 if mark.status != "no" else opset
                if row[column] or not (blank_repeats and unchanged):
                    mark = marks[row[column]]
                noted = notes.get(name.written, "") if mark.status == "partial" else ""
                words = one_line(f"{mark.remark} {noted} {remark}") if mark.status != "no" else ""
                status = "partial" if words else mark.status
                entries.append(
                    TableEntry(name.op, status, (Span(low, opset),), restriction=words, version_kind="opset")
                )
                last = opset
    return entries


def _cell_marks(cells: list[str], stated: Mapping[str, Status], log: ImportLog) -> dict[str, Mark]:
    """A cell holds a mark, or the schema's version with a mark: none is a yes, and `*` is deprecated."""
    if {cell for cell in cells if _VERSION.match(cell)} <= {"0", "1"} and "0" in cells:
        return read_marks(cells, stated, log)
    signs = {}
    for cell in cells:
        number = _VERSION.match(cell)
        sign = cell[number.end() :] if number else cell
        signs[cell] = "-" if number and "*" in sign else sign or ("yes" if number else "")
    marks = read_marks(signs.values(), stated, log)
    return {cell: marks[sign] for cell, sign in signs.items()}


def _numbered_notes(prose: Iterable[str]) -> dict[str, str]:
    """`3. Cast: ...` by operator, with the lines that follow it."""
    notes = defaultdict(list)
    for paragraph in prose:
        op = ""
        for line in paragraph.split("\n"):
            if found := _NOTE.match(line):
                op, line = found.groups()
            notes[op].append(line)
    return {op: one_line(" ".join(lines))[:MAX_RESTRICTION_CHARACTERS] for op, lines in notes.items() if op}
