"""Tables and JSON, with untrusted text kept as text in each format."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from onnxcov.base.wording import printable

if TYPE_CHECKING:
    from onnxcov.profiles.units import Kind

Cell = str | int | float | None
Rows = Iterable[Sequence[Cell]]

_NUMERIC = re.compile(r"-?[\d,.]+ ?%?|-|")
# `_` inside a word is no emphasis; `:` and `@` would make links and mentions on GitHub.
_MARKDOWN_MARKS = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|@|(?<=www)\.")


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def from_records(rows: Sequence[Mapping[str, Cell]]) -> Table:
    """The keys of the first row are the header."""
    return Table(list(rows[0]), [list(row.values()) for row in rows])


def as_json(data: object) -> str:
    text = io.StringIO()  # `dumps` would hold every token at once, in ten times the memory
    json.dump(data, text, indent=2, allow_nan=False)
    text.write("\n")
    return text.getvalue()


def as_lines(lines: Iterable[str]) -> str:
    """Lines for a terminal."""
    return "".join(printable(line).rstrip() + "\n" for line in lines)


def markdown_text(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", printable(text))


def bullets(lines: Iterable[str], output_format: str = "markdown") -> str:
    """A list in Markdown, and plain lines in text."""
    return as_lines(lines) if output_format == "text" else "".join(f"- {markdown_text(x)}\n" for x in lines)


def table(output_format: str, header: Sequence[str], rows: Rows) -> str:
    """A table as `text`, `markdown` or `csv`."""
    return {"text": text_table, "markdown": markdown_table, "csv": csv_table}[output_format](header, rows)


def text_table(header: Sequence[str], rows: Rows) -> str:
    body = [[printable(_shown(cell)) for cell in row] for row in rows]
    grid = [[printable(title) for title in header], *body]
    widths = [max(len(row[column]) for row in grid) for column in range(len(header))]
    pads = [str.rjust if numeric else str.ljust for numeric in _numeric_columns(header, body)]
    return as_lines(
        "  ".join(pad(cell, width) for cell, pad, width in zip(row, pads, widths, strict=True))
        for row in grid
    )


def markdown_table(header: Sequence[str], rows: Rows) -> str:
    body = [[markdown_text(_shown(cell)) for cell in row] for row in rows]
    rule = ["--:" if numeric else "---" for numeric in _numeric_columns(header, body)]
    return "".join(f"| {' | '.join(row)} |\n" for row in ([*map(markdown_text, header)], rule, *body))


class Csv(str):
    """It keeps its cells with their types, for a workbook or a DataFrame."""

    table: Table


def csv_table(header: Sequence[str], rows: Rows) -> Csv:
    cells, text = Table(header, list(rows)), io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_inert(cell) for cell in row] for row in (header, *cells.rows)
    )
    written = Csv(text.getvalue())
    written.table = cells
    return written


def cells_of(rendered: str) -> Table:
    """Of a result that was rendered as CSV."""
    assert isinstance(rendered, Csv)
    return rendered.table


def _shown(cell: Cell) -> str:
    if isinstance(cell, int | float):
        return f"{cell:,}" if isinstance(cell, int) else f"{cell:,.2f}"
    return cell or ""


def _numeric_columns(header: Sequence[str], body: list[list[str]]) -> list[bool]:
    return [all(_NUMERIC.fullmatch(row[column]) for row in body) for column in range(len(header))]


def _inert(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def by_name(counts: Mapping["Kind", int]) -> dict[str, int]:
    return {kind.name: count for kind, count in counts.items()}
