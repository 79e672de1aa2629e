"""A file as grids of plain text and the prose around them, whatever its markup."""

from collections.abc import Sequence
from dataclasses import dataclass

from onnxcov.base.errors import OnnxcovError

MAX_COLUMNS = 128
MAX_CELLS = 200_000
MAX_MARKUP_CHARACTERS = 4_000
"""Inline parsers are quadratic on hostile text, so a longer cell or paragraph keeps its markup."""

Row = tuple[str, ...]


@dataclass(frozen=True)
class Grid:
    title: str
    """The heading of the section that it stands in."""
    rows: tuple[Row, ...]
    """All of one width, header included. A line break in a cell is `\\n`."""


@dataclass(frozen=True)
class Document:
    markup: str
    grids: tuple[Grid, ...]
    prose: tuple[str, ...]


def make_grid(title: str, rows: Sequence[Sequence[str]]) -> Grid:
    """A grid of the rows that hold something, without the empty columns at its right."""
    filled = [cells for row in rows if any(cells := [cell.strip() for cell in row])]
    width = max((index + 1 for row in filled for index, cell in enumerate(row) if cell), default=0)
    check_size(width, width * len(filled))
    padded = tuple((*row[:width], *[""] * (width - len(row))) for row in filled)
    return Grid(one_line(title)[:100], padded)


def check_size(columns: int, cells: int) -> None:
    if columns > MAX_COLUMNS:
        raise OnnxcovError(f"a table has more than the limit of {MAX_COLUMNS} columns")
    if cells > MAX_CELLS:
        raise OnnxcovError(f"its tables have more than the limit of {MAX_CELLS:,} cells")


def one_line(text: str) -> str:
    return " ".join(text.split())
