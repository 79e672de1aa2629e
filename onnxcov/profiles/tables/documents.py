"""A file as grids of plain text and the prose around them, whatever its markup."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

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
    lead: str = ""
    """The sentence right above it."""


@dataclass(frozen=True)
class Document:
    markup: str
    grids: tuple[Grid, ...]
    prose: tuple[str, ...]


class MergedCell(NamedTuple):
    text: str
    columns: int
    rows: int


def make_grid(title: str, rows: Sequence[Sequence[str]], above: str = "") -> Grid:
    """A grid of the rows that hold something, without the empty columns at its right."""
    filled = [cells for row in rows if any(cells := [cell.strip() for cell in row])]
    width = max((index + 1 for row in filled for index, cell in enumerate(row) if cell), default=0)
    check_size(width, width * len(filled))
    padded = tuple((*row[:width], *[""] * (width - len(row))) for row in filled)
    return Grid(one_line(title)[:100], padded, last_sentence(above))


def unmerged(rows: Iterable[Iterable[MergedCell]]) -> Iterator[list[str]]:
    """Each row's cells. A cell that spans rows stands in each; one that spans columns, in the first."""
    hanging: dict[int, tuple[int, list[str]]] = {}
    total = 0
    for number, row in enumerate(rows):
        cells: list[str] = []
        for cell in chain(row, [None]):
            while len(cells) in hanging and hanging[len(cells)][0] > number:
                cells += hanging[len(cells)][1]
            if cell:
                spread = [cell.text, *[""] * (cell.columns - 1)]
                hanging[len(cells)] = (number + cell.rows, spread)
                cells += spread
            check_size(len(cells), total)
        total += len(cells)
        yield cells


def check_size(columns: int, cells: int) -> None:
    if columns > MAX_COLUMNS:
        raise OnnxcovError(f"a table has more than the limit of {MAX_COLUMNS} columns")
    if cells > MAX_CELLS:
        raise OnnxcovError(f"its tables have more than the limit of {MAX_CELLS:,} cells")


def one_line(text: str) -> str:
    return " ".join(text.split())


def last_sentence(paragraph: str) -> str:
    return one_line(paragraph[-400:]).rpartition(". ")[2]
