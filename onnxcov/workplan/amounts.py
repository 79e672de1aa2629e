"""Files that give a number for each name: a sheet of two columns, or a YAML or JSON mapping."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.sheets import Columns, Row, decimal_point_in, read_sheet
from onnxcov.planning.records import exact
from onnxcov.workplan.names import TREE_SUFFIXES

MAX_AMOUNT = 10**12
DECIMALS = 9


def read_amounts(path: Path, columns: Columns, key_of: Callable[[str, Row], str]) -> dict[str, Fraction]:
    """The second column's numbers in the file's order, under the keys that `key_of` makes of the first."""
    name_column, number_column = columns
    amounts: dict[str, Fraction] = {}
    rows = list(_rows(path, columns))
    if len(rows) > 1 and rows[-1].text(name_column).lower().rstrip(":") == "total":
        rows.pop()
    for row in rows:
        if not (name := row.text(name_column)):
            raise row.error(f"the {name_column} cell is empty; fill it in or remove the row")
        if not row.text(number_column):
            raise row.error(f"no {number_column} for {name}; write rows as {name_column},{number_column}")
        amount = round(exact(row.amount(number_column)), DECIMALS)
        if amount > MAX_AMOUNT:
            raise row.error(f"{number_column} is above the limit of {MAX_AMOUNT:,}")
        if amounts.setdefault(key_of(name, row), amount) != amount:
            raise row.error(f"{name} is listed before with another {number_column}; keep one")
    if not amounts:
        raise OnnxcovError(f"{path}: holds no rows; write them as {name_column},{number_column}")
    return amounts


def _rows(path: Path, columns: Columns) -> Iterator[Row]:
    if path.suffix.lower() not in TREE_SUFFIXES:
        yield from read_sheet(path, read_text(path), columns, needs_header=False)
        return
    from onnxcov.base.yaml_files import read_yaml

    pairs = read_yaml(path).pairs()
    point = decimal_point_in([number.text(list(columns)[1]) for _, number in pairs])
    for pair in pairs:
        cells = {column: node.text(column) for column, node in zip(columns, pair, strict=True)}
        yield Row(path, pair[0].line, cells, has_decimal_point=lambda _column: point)
