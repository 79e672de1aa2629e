"""A census from a sheet: counts, with a row for each operator of a model, or a survey, with one a model."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from onnxcov.base.files import read_text
from onnxcov.base.sheets import CENSUS_COLUMNS, SURVEY_COLUMNS, Columns, NoHeaderError, Row, read_sheet
from onnxcov.census.records import Census, Model, Occurrence, Use
from onnxcov.operators.names import split_operator
from onnxcov.operators.resolver import resolve

MAX_SHEET_BYTES = 512 << 20
_OF_MODEL: Columns = {"opset": (), "family": (), "group": ()}
_OF_COUNTS = {"count": ("counts", "nodes", "node count", "occurrences"), **_OF_MODEL}
OF_SURVEY = {"variant": ("quantization", "quantisation", "precision", "dtype"), **_OF_MODEL}
# What a spreadsheet or pandas writes in place of a name would pass for one.
_OPERATOR = re.compile(
    r"(?!(?:(?:sub)?total|nan|none|null)$)(?:[\w.:/-]+[.:])?[^\W\d][\w-]*", re.IGNORECASE | re.ASCII
)
_LISTED = re.compile(r"""[^\s,;|'"()[\]{}]+""")
"""One name of a list, also as Python or JSON writes it."""

UseOf = Callable[[str, int | None], Use]
"""From an operator as it is written, and the default domain's opset."""


def read_sheet_census(path: Path, *, versions: bool) -> Census:
    @cache
    def use_of(text: str, opset: int | None) -> Use:
        op = resolve(text)
        if opset is None or split_operator(op)[0]:
            return Use(op)
        if not versions:
            return Use(op, opset)
        from onnxcov.operators.schemas import schema_version

        return Use(op, opset, schema_version(op, opset))

    text = read_text(path, MAX_SHEET_BYTES)
    try:
        models = _counted(read_sheet(path, text, CENSUS_COLUMNS, _OF_COUNTS), use_of)
    except NoHeaderError as error:
        try:
            rows = read_sheet(path, text, SURVEY_COLUMNS, OF_SURVEY)
        except NoHeaderError:
            raise NoHeaderError(f"{error}, nor with {', '.join(SURVEY_COLUMNS)}") from None
        models = [model for _, model in surveyed(rows, use_of)]
    return Census(tuple(sorted(models, key=lambda model: model.name)), title=path.name)


def surveyed(rows: Iterable[Row], use_of: UseOf) -> Iterator[tuple[Row, Model]]:
    """A model's variants are its family. `nodes` is 0, as a survey does not count them."""
    seen: dict[str, Model] = {}

    @cache
    def occurrences(cell: str, opset: int | None) -> tuple[Occurrence, ...] | str:
        """Or else the text that is no operator."""
        names = _LISTED.findall(cell) or [cell]
        wrong = next((name for name in names if not _OPERATOR.fullmatch(name)), None)
        uses = () if wrong else sorted({use_of(name, opset) for name in names}, key=lambda use: use.op)
        return wrong or tuple(Occurrence(use, nodes=0) for use in uses)

    for row in _without_totals(rows, "ops"):
        name, variant = row.filled("model"), row.text("variant")
        if isinstance(found := occurrences(row.filled("ops"), _opset(row)), str):
            raise row.error(f"{found[:80]!r} is not an operator; list them as Conv, com.microsoft.Gelu")
        model = Model(
            f"{name}/{variant}" if variant else name,
            found,
            family=row.text("family") or (name if "variant" in row.cells else ""),
            group=row.text("group") or variant,
        )
        if (earlier := seen.setdefault(model.name, model)) is model:
            yield row, model
        elif earlier.occurrences != found:
            raise row.error(f"{model.name} is listed before with other operators; add a column named variant")


def _counted(rows: Iterable[Row], use_of: UseOf) -> list[Model]:
    nodes: defaultdict[str, Counter[Use]] = defaultdict(Counter)
    first_rows: dict[str, Row] = {}
    for row in _without_totals(rows, "op"):
        name, op = row.filled("model"), row.filled("op")
        if not _OPERATOR.fullmatch(op):
            raise row.error(f"{op[:80]!r} is not an operator; write one a row, as Conv or com.microsoft.Gelu")
        first_rows.setdefault(name, row)
        if count := row.whole("count") if "count" in row.cells and row.filled("count") else 1:
            nodes[name][use_of(op, _opset(row))] += count
    return [
        Model(
            name,
            tuple(Occurrence(*item) for item in sorted(nodes[name].items(), key=lambda item: item[0].op)),
            family=row.text("family"),
            group=row.text("group"),
        )
        for name, row in first_rows.items()
    ]


def _without_totals(rows: Iterable[Row], operators: str) -> Iterator[Row]:
    return (row for row in rows if row.text(operators) or not row.says_total("model"))


def _opset(row: Row) -> int | None:
    return row.whole("opset") if row.text("opset") else None
