"""Operators against opsets, as onnx-tf publishes them: a mark in each cell, and numbered notes below."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

from onnxcov.profiles.spans import Span
from onnxcov.profiles.tables.cells import says_no_limit, says_nothing
from onnxcov.profiles.tables.claims import MAX_RESTRICTION_CHARACTERS, Claim, Log, Status, Table
from onnxcov.profiles.tables.columns import Layout, heading_opset
from onnxcov.profiles.tables.documents import one_line
from onnxcov.profiles.tables.marks import Mark, read_marks
from onnxcov.profiles.tables.names import read_names
from onnxcov.profiles.tables.prose import is_side_matter
from onnxcov.profiles.tables.remarks import refuses
from onnxcov.profiles.tables.source import Source

_NOTE = re.compile(r"\s*\d+\. (\w+): (.*)")
_VERSION = re.compile(r"\d{1,3}(?:\.0)?\s*")


def find_matrices(source: Source) -> list[Table]:
    return [
        Table(
            layout.title,
            "a matrix of operators and opsets",
            partial(_read, layout, opsets, source),
            aside=is_side_matter(layout.subject),
            opsets=(min(opsets), max(opsets)),
        )
        for layout in source.layouts
        if (opsets := {heading_opset(layout.headings[c]) or 0: c for c in layout.columns("opset")})
        and not layout.columns("status")
    ]


def _read(layout: Layout, columns: Mapping[int, int], source: Source, log: Log) -> list[Claim]:
    from onnxcov.operators.schemas import schema_version

    cells = {row[column] for row in layout.rows for column in columns.values()}
    marks = _cell_marks(sorted(cells), source.overrides.marks, log)
    # Where a no is spelt out, an empty cell says only that nothing has changed.
    blank_repeats = any(mark.status == "no" for cell, mark in marks.items() if not says_nothing(cell))
    notes = _numbered_notes(source.document.prose)
    claims = []
    for row in layout.rows:
        written = layout.cell(row, "restriction")
        remark = "" if says_no_limit(written) else one_line(written)[:MAX_RESTRICTION_CHARACTERS]
        for name in read_names(layout.cell(row, "operator"), layout.cell(row, "domain"), log):
            if refuses(written, name.written):
                claims.append(Claim(name.op, "no"))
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
                claims.append(Claim(name.op, status, (Span(low, opset),), restriction=words, meaning="opset"))
                last = opset
    return claims


def _cell_marks(cells: list[str], stated: Mapping[str, Status], log: Log) -> dict[str, Mark]:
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
