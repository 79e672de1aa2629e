"""The corpora that ship with onnxcov. Their censuses are read-only, and packed so as to open quickly."""

import gzip
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from onnxcov.base.files import write_file
from onnxcov.census import store
from onnxcov.census.columns import packed, records_from
from onnxcov.census.records import Census, Detail, Dims, Model, Occurrence, Use

ZOO, HUB, MODERN = SHIPPED = ("zoo", "hub", "modern")
DATA = Path(__file__).absolute().parent.parent / "data"
ZOO_PATH = DATA / "zoo.db"
GRAPHS = DATA / MODERN
"""An archive for each model of `modern`, with its graph."""

_Record = TypeVar("_Record")


class _Row(NamedTuple):
    """A packed model. It has no stamp, so an install does not count as a change to its file."""

    occurrences: int
    """The number of its list of them."""
    name: str
    detail: Detail
    location: str
    """From `GRAPHS`, for a model that is a `member` of an archive there."""
    member: str
    size: int | None
    family: str
    group: str
    dims: Dims
    weight: int | None
    """Its repository's downloads, which count only when asked for."""


@cache
def shipped_census(name: str) -> Census:
    """One of `SHIPPED`. It has no `path`, so no result is written into the package."""
    return replace(store.read(ZOO_PATH), path=None) if name == ZOO else read_packed(packed_path(name))


def operator_sets(name: str) -> list[list[str]]:
    """The operators of each model of one of `SHIPPED`, in a fraction of the time that its census takes."""
    if name == ZOO:
        return store.read_operators(ZOO_PATH)
    tables = _tables(packed_path(name))
    ([ops], _), (uses, _), ([lists], _) = tables["uses"], tables["occurrences"], tables["models"]
    op_of = list(map(ops.__getitem__, uses))
    sets = [list(dict.fromkeys(map(op_of.__getitem__, each))) for each in tables["lists"]]
    return list(map(sets.__getitem__, lists))


def is_shipped_graph(model: Model) -> bool:
    """Such a model has no weights, so it runs with seeded ones unasked."""
    return model.path is not None and model.path.is_relative_to(GRAPHS)


def hub_downloads() -> dict[str, Fraction]:
    """For each model of `hub`, an equal share of its repository's downloads in a month."""
    rows = _rows(_tables(packed_path(HUB)))
    exports = Counter(row.family for row in rows)
    return {row.name: Fraction(row.weight or 0, exports[row.family]) for row in rows}


def packed_path(name: str) -> Path:
    return DATA / f"{name}.json.gz"


def write_packed(census: Census, path: Path) -> None:
    """Compressed JSON, field by field, with no use or list of occurrences twice."""
    lists = _numbered(model.occurrences for model in census.models)
    occurrences = _numbered(found for each in lists for found in each)
    uses = _numbered(found.use for found in occurrences)
    rows = [
        _Row(lists[m.occurrences], *(getattr(m, name) for name in _Row._fields[1:])) for m in census.models
    ]
    tables = {
        "title": census.title,
        "caveat": census.caveat,
        "uses": [[[use.op for use in uses]], list(packed(list(uses), 1))],
        "occurrences": [[uses[found.use] for found in occurrences], list(packed(list(occurrences), 1))],
        "lists": [[occurrences[found] for found in each] for each in lists],
        "models": [[[row.occurrences for row in rows]], list(packed(rows, 1))],
    }
    write_file(path, gzip.compress(json.dumps(tables, separators=(",", ":")).encode(), mtime=0))


def read_packed(path: Path) -> Census:
    tables = _tables(path)
    uses = records_from(Use, *tables["uses"])
    numbers, fields = tables["occurrences"]
    occurrences = records_from(Occurrence, [[uses[number] for number in numbers]], fields)
    lists = [tuple(map(occurrences.__getitem__, each)) for each in tables["lists"]]
    models = (
        Model(
            row.name,
            lists[row.occurrences],
            row.detail,
            str(GRAPHS / row.location) if row.member else row.location,
            row.member,
            row.size,
            family=row.family,
            group=row.group,
            dims=row.dims,
        )
        for row in _rows(tables)
    )
    return Census(tuple(models), title=tables["title"], caveat=tables["caveat"])


def _numbered(records: Iterable[_Record]) -> dict[_Record, int]:
    return {record: number for number, record in enumerate(dict.fromkeys(records))}


def _tables(path: Path) -> Any:
    return json.loads(gzip.decompress(path.read_bytes()))


def _rows(tables: Any) -> list[_Row]:
    return records_from(_Row, *tables["models"])
