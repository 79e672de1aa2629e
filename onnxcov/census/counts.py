"""A census from a CSV of operator counts."""

import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from onnxcov.base.files import read_text
from onnxcov.base.sheets import CENSUS_COLUMNS, Row, read_sheet
from onnxcov.census.records import Census, Model, Occurrence, Use
from onnxcov.operators.names import split_operator
from onnxcov.operators.resolver import resolve

MAX_BYTES = 512 << 20
_OPTIONAL = {
    "count": ("counts", "nodes", "node count", "occurrences"),
    "opset": (),
    "family": (),
    "group": (),
}
# What a spreadsheet or pandas writes in place of a name would pass for one.
_OPERATOR = re.compile(
    r"(?!(?:(?:sub)?total|nan|none|null)$)(?:[\w.:/-]+[.:])?[^\W\d][\w-]*", re.IGNORECASE | re.ASCII
)


def read_counts(path: Path, *, versions: bool) -> Census:
    @cache
    def use_of(text: str, opset: int | None) -> Use:
        op = resolve(text)
        if opset is None or split_operator(op)[0]:  # the column is the default domain's opset
            return Use(op)
        if not versions:
            return Use(op, opset)
        from onnxcov.operators.schemas import schema_version

        return Use(op, opset, schema_version(op, opset))

    nodes: defaultdict[str, Counter[Use]] = defaultdict(Counter)
    first_rows: dict[str, Row] = {}
    for row in read_sheet(path, read_text(path, MAX_BYTES), CENSUS_COLUMNS, _OPTIONAL):
        name, op = row.filled("model"), row.filled("op")
        if not _OPERATOR.fullmatch(op):
            raise row.error(f"{op[:80]!r} is not an operator; write one a row, as Conv or com.microsoft.Gelu")
        first_rows.setdefault(name, row)
        if count := row.whole("count") if "count" in row.cells and row.filled("count") else 1:
            nodes[name][use_of(op, row.whole("opset") if row.text("opset") else None)] += count
    models = tuple(
        Model(
            name,
            tuple(Occurrence(*item) for item in sorted(nodes[name].items(), key=lambda item: item[0].op)),
            family=row.text("family"),
            group=row.text("group"),
        )
        for name, row in sorted(first_rows.items())
    )
    return Census(models, title=path.name)
