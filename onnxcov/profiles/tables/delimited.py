"""A spreadsheet saved as delimited text."""

from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.sheets import SEPARATORS, first_rows, split_rows
from onnxcov.profiles.tables.documents import Document, make_grid
from onnxcov.profiles.tables.names import is_known

DELIMITED = "delimited text"
_SAMPLE_ROWS = 200


def parse_delimited(path: Path, text: str) -> Document | None:
    """The sheet, under the separator that sets most operator names apart."""
    scores = {separator: _score(path, text, separator) for separator in SEPARATORS}
    separator = max(scores, key=scores.__getitem__)
    if not scores[separator]:
        return None
    rows = [cells for _, cells in split_rows(path, text, separator)]
    is_remark = [cells[0].startswith("#") and not any(cells[1:]) for cells in rows]
    grid = make_grid("", [cells for cells, remark in zip(rows, is_remark, strict=True) if not remark])
    lone_cells = (filled[0] for cells in rows if len(filled := [cell for cell in cells if cell]) == 1)
    return Document(DELIMITED, (grid,), tuple(lone_cells))


def _score(path: Path, text: str, separator: str) -> int:
    try:
        sample = [cells for _, cells in first_rows(split_rows(path, text, separator), _SAMPLE_ROWS)]
    except OnnxcovError:  # a quote that only this separator leaves open
        return 0
    split = [cells for cells in sample if len(cells) > 1]
    return sum(1 + any(map(is_known, cells)) for cells in split)
