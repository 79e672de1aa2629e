"""Opening a census by the name that `--census` takes: a shipped one, what `scan` wrote, or a CSV."""

import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.sheets import CENSUS_COLUMNS, SHEET_SUFFIXES, Row, read_sheet
from onnxcov.census import store
from onnxcov.census.freshness import without_outdated_results
from onnxcov.census.records import Census, Model, Occurrence, Use
from onnxcov.census.shipped import SHIPPED, shipped_census
from onnxcov.operators.names import split_operator
from onnxcov.operators.resolver import resolve

DEFAULT_CENSUS = "onnxcov.db"

MAX_SHEET_BYTES = 512 << 20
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


def load_census(source: str | Path = DEFAULT_CENSUS, *, versions: bool = True) -> Census:
    """The census in a file that `scan` wrote, in a CSV of counts, or one of `SHIPPED` by its name.

    A CSV's schema versions are looked up in onnx, which is slow to import, unless `versions` is false.
    """
    if source in SHIPPED:
        return shipped_census(str(source))
    path = Path(source)
    if not path.is_file():
        cause = "a folder, not a census" if path.is_dir() else "no such census"
        raise OnnxcovError(f"{path}: {cause}; make one with `onnxcov scan DIR`")
    is_sheet = path.suffix.lower() in SHEET_SUFFIXES
    census = _read_counts(path, versions=versions) if is_sheet else store.read(path)
    if not census.models:
        raise OnnxcovError(f"{path}: the census holds no models; fill it with `onnxcov scan DIR`")
    return without_outdated_results(census)


def _read_counts(path: Path, *, versions: bool) -> Census:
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
    for row in read_sheet(path, read_text(path, MAX_SHEET_BYTES), CENSUS_COLUMNS, _OPTIONAL):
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
