"""Delimited text as people and spreadsheets save it."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.messages import at_line
from onnxcov.base.parsing import WORKBOOK_SUFFIXES, ambiguity

SHEET_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)
SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 30
_SPACED_THOUSANDS = re.compile(r"[1-9]\d{0,2}(['\s]\d{3})+([.,]\d+)?")

Columns = Mapping[str, Collection[str]]
"""Each column's name, with the other headings that mean it."""

# What marks a sheet as a census or a manifest: for their readers, and so that no output replaces one.
CENSUS_COLUMNS: Columns = {"model": ("model name",), "op": ("operator", "op type")}
SURVEY_COLUMNS: Columns = {
    "model": ("model name", "model id", "name", "repo", "repo id", "repository"),
    "ops": ("operators", "op types", "op list"),
}
MANIFEST_COLUMNS: Columns = {"source": ("url", "path", "file", "location", "address", "link")}


class NoHeaderError(OnnxcovError):
    """No row names the required columns, so the sheet may be of another kind."""


class OpenQuoteError(OnnxcovError):
    """The file ends inside a quoted cell, which may only mean that the separator is another."""


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    line: int
    cells: Mapping[str, str]
    others: tuple[str, ...] = ()
    """The cells under headings that were not asked for."""
    has_decimal_point: Callable[[str], bool] = lambda _column: True
    """Whether the file shows that a column's decimal mark is the point. Asked only of a number in doubt."""
    lines: Mapping[str, int] | None = None
    """For a row made from YAML, where each cell may have a line of its own."""

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def filled(self, column: str) -> str:
        if not (text := self.text(column)):
            raise self.error(f"the {column} cell is empty; fill it in or remove the row")
        return text

    def says_total(self, column: str) -> bool:
        return self.text(column).lower().rstrip(":") == "total"

    def error(self, cause: str, column: str = "") -> OnnxcovError:
        return OnnxcovError(at_line(self.path, (self.lines or {}).get(column, self.line), cause))

    def amount(self, column: str) -> float:
        """A finite number of zero or more, with a decimal point or comma."""
        text = self.text(column)
        if (doubt := ambiguity(text)) and ("," in text or not self.has_decimal_point(column)):
            raise self.error(f"{column} {doubt}", column)
        digits = re.sub(r"['\s]", "", text) if _SPACED_THOUSANDS.fullmatch(text) else text
        try:
            value = float(digits.replace(",", "."))
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise self.error(f"{column} must be a plain number of zero or more, not {text!r}", column)
        return value

    def whole(self, column: str) -> int:
        """A whole number of zero or more; `1,200` and `16.0` are whole."""
        text = self.text(column)
        if text.isdecimal() and len(text) < 16:
            return int(text)
        if re.fullmatch(r"[1-9]\d{0,2},000", text) and not self.has_decimal_point(column):  # whole either way
            raise self.error(
                f"{column} {text} is ambiguous; write {text.replace(',', '')} or {text[:-4]}", column
            )
        if re.fullmatch(r"[1-9]\d{0,2}([,'\s]\d{3}){1,4}", text):
            return int(re.sub(r"\D", "", text))
        if re.fullmatch(r"\d{1,15}[.,]0{1,2}", text):
            return int(re.split("[.,]", text)[0])
        raise self.error(f"{column} must be a whole number in plain digits, not {text!r}", column)


def decimal_point_in(numbers: Collection[str], others: Iterable[str] = (), *, usual: bool = True) -> bool:
    """Whether the numbers are written with a decimal point. `usual` holds where no cell shows either mark."""

    def shown(pattern: str, cells: Iterable[str]) -> bool:
        return any(re.fullmatch(pattern, cell) and not ambiguity(cell) for cell in cells)

    comma = r"[\d.]*,\d+"
    return not shown(comma, numbers) and not shown(comma, others) and (usual or shown(r"\d*\.\d+", numbers))


def split_rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold something, trimmed, each with its line number."""
    ended, last = False, 0

    def lines() -> Iterator[str]:
        nonlocal ended
        yield from io.StringIO(text)
        ended = True

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=False)
    try:
        for cells in reader:
            if ended:  # only a quoted cell reads on past the last line
                raise OpenQuoteError(f"{path}, line {last + 1}: a quote is left open; close it")
            last = reader.line_num
            trimmed = [cell.strip() for cell in cells]
            if any(trimmed):
                yield reader.line_num, trimmed
    except csv.Error as error:
        raise OnnxcovError(f"{path}, line {reader.line_num}: {error}; is a quote left open?") from None


def first_rows(rows: Iterator[tuple[int, list[str]]], most: int) -> Iterator[tuple[int, list[str]]]:
    """For trying a separator, under which the quotes need not pair up."""
    with suppress(OpenQuoteError):
        yield from islice(rows, most)


def read_sheet(
    path: Path, text: str, required: Columns, optional: Columns | None = None, *, needs_header: bool = True
) -> Iterator[Row]:
    """The rows below the header, wherever it stands and whichever separator it uses.

    Without `needs_header`, a file that has none is read as the required columns in their order.
    """
    headings = {
        _heading(heading): column
        for column, others in {**required, **(optional or {})}.items()
        for heading in (column, *others)
    }
    for separator in SEPARATORS:
        rows = split_rows(path, text, separator)
        for line, cells in first_rows(rows, HEADER_WITHIN_ROWS):
            header = [headings.get(_heading(cell), "") for cell in cells]
            if set(required) <= set(header):
                if twice := [column for column, count in Counter(header).items() if column and count > 1]:
                    raise OnnxcovError(f"{path}, line {line}: two columns mean {twice[0]}; keep one")
                return _named_rows(path, text, separator, header, (row for row in rows if row[1] != cells))
    if needs_header:
        raise NoHeaderError(f"{path}: found no header row with the columns {', '.join(required)}")
    # A comma comes last: beside another separator it is a decimal comma.
    separator = next((mark for mark in "\t;|" if mark in text), ",")
    return _named_rows(path, text, separator, list(required), split_rows(path, text, separator))


def read_pairs(path: Path, columns: Columns) -> list[Row]:
    """Names with a number each, from a sheet of two columns or a YAML or JSON mapping, less any total."""
    name, number = columns
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        from onnxcov.base.yaml_files import read_yaml

        pairs = read_yaml(path).pairs()
        point = decimal_point_in([value.text(number) for _, value in pairs])
        rows = [
            Row(path, key.line, {name: key.text(name), number: value.text(number)}, (), lambda _: point)
            for key, value in pairs
        ]
    else:
        rows = list(read_sheet(path, read_text(path), columns, needs_header=False))
    if not rows:
        raise OnnxcovError(f"{path}: holds no rows; write them as {name},{number}")
    if len(rows) > 1 and rows[-1].says_total(name):
        rows.pop()
    for row in rows:
        if row.filled(name) and not row.text(number):
            raise row.error(f"no {number} for {row.text(name)}; write rows as {name},{number}")
    return rows


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell).lower()


def _named_rows(
    path: Path, text: str, separator: str, header: list[str], rows: Iterator[tuple[int, list[str]]]
) -> Iterator[Row]:
    @cache
    def has_decimal_point(column: str) -> bool:
        index = header.index(column)
        numbers = {cells[index] for _, cells in split_rows(path, text, separator) if len(cells) > index}
        others = (cell for _, cells in split_rows(path, text, separator) for cell in cells)
        # Where the decimal mark is a comma, spreadsheets choose another separator.
        return decimal_point_in(numbers, others, usual=separator == ",")

    empty = dict.fromkeys(header, "")
    for line, cells in rows:
        if cells[0].startswith(("#", "```")) and not any(cells[1:]):
            continue
        named = list(zip(header, cells, strict=False))
        row = Row(
            path,
            line,
            empty | dict(named),
            tuple(cell for column, cell in named if not column),
            has_decimal_point,
        )
        if any(cells[len(header) :]):
            raise row.error(f"more than {len(header)} cells; quote a value that holds the separator")
        yield row
