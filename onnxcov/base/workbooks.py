"""Excel workbooks. pandas and openpyxl are imported only when one is read or written."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.parsing import WORKBOOK_SUFFIXES
from onnxcov.base.wording import printable

MOST_ROWS, MOST_CHARACTERS, MOST_CELLS = 1_048_576, 32_767, 20_000_000
"""The first two are Excel's own limits, on a sheet and on a cell."""
_XML_FOR_TEXT, _MOST_COMPRESSION, _MOST_OPENINGS = 10, 100, 4
_CREATOR = "onnxcov"


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def sheet_as_csv(path: Path, limit: int) -> str:
    """The sheet that the workbook opens on, as Excel would save it. `limit` is on that text.

    It is read row by row, since pandas would first fill in every gap and copy every shared string.
    """
    from openpyxl.reader.excel import ExcelReader

    try:
        # It warns of styles and extensions that it leaves out.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file, _Archive(file) as archive:
            most = min(_XML_FOR_TEXT * limit, (1 << 20) + _MOST_COMPRESSION * path.stat().st_size)
            if sum(entry.file_size for entry in archive.infolist()) > most:
                raise OnnxcovError(f"{path}: unpacks to more than the limit of {most >> 20} MB for its size")
            reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
            reader.archive = archive
            reader.read()
            reader.wb.active.reset_dimensions()  # what a sheet says of its own size may be wrong
            rows = _rows(path, reader.wb.active.values, limit)
    except (OnnxcovError, MemoryError):
        raise
    except OSError as error:
        raise OnnxcovError(f"{path}: {cause_of(error)}") from None
    except Exception:  # zipfile's, the XML parser's and openpyxl's have no common base
        raise OnnxcovError(
            f"{path}: not a workbook that can be read; save it again, without a password"
        ) from None
    width, text = max(map(len, rows), default=0), io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


class _Archive(zipfile.ZipFile):
    """Refuses what would make a part cost many times its size. No spreadsheet writes either."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._openings: Counter[object] = Counter()

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        self._openings[name] += 1
        if self._openings[name] > _MOST_OPENINGS:
            raise zipfile.BadZipFile("many sheets share one part")
        with super().open(name) as part:
            if _declares_entities(part):
                raise zipfile.BadZipFile("a part declares entities")
        return super().open(name, *arguments, **options)


def _declares_entities(part: IO[bytes]) -> bool:
    found: list[bool] = []
    parser = expat.ParserCreate()
    parser.EntityDeclHandler = lambda *_: found.append(True)
    parser.StartElementHandler = lambda *_: found.append(False)
    with suppress(expat.ExpatError):  # an image, or damage that openpyxl will meet too
        size = 1024
        while not found and (chunk := part.read(size := 2 * size)):
            parser.Parse(chunk)
    return any(found)


def _rows(path: Path, values: Iterable[Sequence[object]], limit: int) -> list[list[str]]:
    """Without the empty cells at their ends, and the empty rows below them."""
    rows: list[list[str]] = []
    height = width = cells = characters = 0
    for row in values:
        texts = [_text(value) for value in row] if row.count(None) < len(row) else []
        while texts and not texts[-1]:
            texts.pop()
        rows.append(texts)
        height, width = len(rows) if texts else height, max(width, len(texts))
        cells, characters = cells + len(row), characters + sum(map(len, texts))
        if len(rows) > MOST_ROWS or max(cells, height * width) > MOST_CELLS:
            raise OnnxcovError(
                f"{path}: spans more than the limit of {MOST_ROWS:,} rows or {MOST_CELLS:,} cells; "
                "delete the stray ones"
            )
        if characters + height * width > limit:
            raise OnnxcovError(f"{path}: its sheet is larger than the limit of {limit >> 20} MB as CSV")
    return rows[:height]


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def workbook_bytes(header: Sequence[str], rows: Sequence[Sequence[object]]) -> bytes:
    """One sheet, in which text is text, even where it looks like a formula."""
    import pandas

    if len(rows) >= MOST_ROWS:
        raise OnnxcovError(f"{len(rows):,} rows are more than a workbook holds; write CSV")
    cells = [
        [printable(c)[:MOST_CHARACTERS] if isinstance(c, str) else c for c in row] for row in (header, *rows)
    ]
    with pandas.ExcelWriter(content := io.BytesIO(), engine="openpyxl") as writer:
        frame = pandas.DataFrame(cells[1:], columns=cells[0], dtype=object)
        frame.to_excel(writer, sheet_name=_CREATOR, index=False, freeze_panes=(1, 0))
        writer.book.properties.creator = _CREATOR
        for column in writer.sheets[_CREATOR].columns:
            for cell in column:
                cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type
            width = max(len(str(cell.value or "")) for cell in column)
            writer.sheets[_CREATOR].column_dimensions[column[0].column_letter].width = min(width + 2, 60)
    return content.getvalue()


def is_own_workbook(path: Path) -> bool:
    """Whether `workbook_bytes` wrote it, and no spreadsheet has saved it since."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        core, application = (archive.open(f"docProps/{part}.xml").read(1 << 16) for part in ("core", "app"))
        is_ours = re.search(f"creator[^>]*>{_CREATOR}<".encode(), core) and b"Openpyxl" in application
        return bool(is_ours) and b"lastModifiedBy" not in core
    return False
