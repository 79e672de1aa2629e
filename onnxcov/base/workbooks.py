"""Excel workbooks. pandas and openpyxl are imported only when one is read or written."""

import io
import re
import warnings
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.wording import printable

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
MOST_ROWS, MOST_CHARACTERS, MOST_CELLS = 1_048_576, 32_767, 20_000_000
"""The first two are Excel's own limits, on a sheet and on a cell."""
_XML_FOR_TEXT = 10
_CREATOR = "onnxcov"


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def sheet_as_csv(path: Path, limit: int) -> str:
    """The sheet that the workbook opens on, as Excel would save it. `limit` is on that text."""
    import pandas

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _XML_FOR_TEXT * limit:
                raise OnnxcovError(
                    f"{path}: unpacks to more than the limit of {_XML_FOR_TEXT * limit >> 20} MB"
                )
        # It warns of styles and extensions that it leaves out.
        with warnings.catch_warnings(action="ignore"), pandas.ExcelFile(path, engine="openpyxl") as workbook:
            sheet: Any = workbook.book.active
            if (sheet.max_row or 0) * (sheet.max_column or 0) > MOST_CELLS:
                raise OnnxcovError(
                    f"{path}: spans more than the limit of {MOST_CELLS:,} cells; delete the stray ones"
                )
            frame = pandas.read_excel(workbook, sheet.title, header=None, dtype=str, na_filter=False)
    except (OnnxcovError, MemoryError):
        raise
    except OSError as error:
        raise OnnxcovError(f"{path}: {cause_of(error)}") from None
    except Exception:  # zipfile's, the XML parser's and openpyxl's have no common base
        raise OnnxcovError(
            f"{path}: not a workbook that can be read; save it again, without a password"
        ) from None
    return str(frame.to_csv(header=False, index=False, lineterminator="\n"))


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
