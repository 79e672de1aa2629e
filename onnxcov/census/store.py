"""The census file: SQLite, changed only in whole transactions, with no secret in it."""

import json
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, replace
from itertools import groupby, islice
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.privacy import last_part_if_absolute, without_folders, without_secrets
from onnxcov.census.columns import as_tuples, packed, records_from
from onnxcov.census.records import Census, Failure, Model, Named, Occurrence, Use, Verification
from onnxcov.operators.roles import DEQUANTIZE
from onnxcov.sources.records import Addresses

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"oxcv")
LOCK_WAIT_SECONDS = 120

_TABLES = {
    "about": "(title TEXT NOT NULL, caveat TEXT NOT NULL)",
    "models": """(id INTEGER PRIMARY KEY, name TEXT NOT NULL, detail TEXT NOT NULL, location TEXT NOT NULL,
        member TEXT NOT NULL, size INTEGER, stamp TEXT NOT NULL, family TEXT NOT NULL,
        "group" TEXT NOT NULL, weight REAL)""",
    "uses": "(id INTEGER PRIMARY KEY, op TEXT NOT NULL, opset INTEGER, version INTEGER, facts TEXT NOT NULL)",
    "occurrences": """(model INTEGER NOT NULL, use INTEGER NOT NULL, nodes INTEGER NOT NULL,
        place TEXT NOT NULL)""",
    "failures": "(name TEXT NOT NULL, reason TEXT NOT NULL, location TEXT NOT NULL)",
    "verifications": """(model TEXT PRIMARY KEY, status TEXT NOT NULL, reason TEXT NOT NULL,
        kernels TEXT NOT NULL, weak INTEGER NOT NULL)""",
}
_RESULT_COLUMNS = """(location TEXT NOT NULL, member TEXT NOT NULL, runtime TEXT NOT NULL,
    status TEXT NOT NULL, reason TEXT NOT NULL, weak INTEGER NOT NULL, UNIQUE (location, member, runtime))"""
# An older file may lack these.
_LATER_TABLES = {
    "fields": "(record TEXT NOT NULL, name TEXT NOT NULL, choices TEXT NOT NULL, picks TEXT NOT NULL)",
    "runtime_results": _RESULT_COLUMNS,
    "seeded_results": _RESULT_COLUMNS,
    "dims": "(model INTEGER NOT NULL, name TEXT NOT NULL, size INTEGER NOT NULL)",
    "external_data": "(model INTEGER NOT NULL, path TEXT NOT NULL, stamp TEXT NOT NULL)",
    "addresses": """(model INTEGER NOT NULL, mirrors TEXT NOT NULL, test_data TEXT NOT NULL, size INTEGER,
        sha256 TEXT NOT NULL)""",
    "set_aside": """(location TEXT NOT NULL, member TEXT NOT NULL, stamp TEXT NOT NULL,
        external_data TEXT NOT NULL, status TEXT NOT NULL, reason TEXT NOT NULL, kernels TEXT NOT NULL,
        weak INTEGER NOT NULL)""",
}
_TITLE_SEPARATOR = re.compile(r"(, | \+ | and [\d,]+ more)")
_MODEL_COLUMNS = ("name", "detail", "location", "member", "size", "stamp", "family", "group", "weight")
_OWN_COLUMNS = 3
"""So many fields of a `Use` or an `Occurrence` have a column. Each later one is a row of `fields`."""


def read(path: Path) -> Census:
    with _transaction(path, "BEGIN") as db:
        return _read(db, path)


def read_operators(path: Path) -> list[list[str]]:
    """The operators of each model that has any, without the time that records take to build."""
    with _transaction(path, "BEGIN") as db:
        ops = {str(key): op for key, op in db.execute("SELECT id, op FROM uses")}
        rows = db.execute("SELECT group_concat(use) FROM occurrences GROUP BY model")
        return [list(map(ops.__getitem__, uses.split(","))) for (uses,) in rows]


def update(path: Path, change: Callable[[Census], Census]) -> Census:
    """Replace the census by `change` of it, with no other writer in between. Makes the file if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _transaction(path, "BEGIN IMMEDIATE") as db:
        census = public_census(change(_read(db, path)))
        is_upgrade = _version(db) == 1
        _write(db, census)
        if is_upgrade:  # its free pages may hold passwords
            db.commit()
            db.execute("VACUUM")
    return census


def save_verifications(path: Path, results: Mapping[str, Verification]) -> None:
    """Keep each named model's result on its runtime. It lasts until the file or its weights change."""
    with _transaction(path, "BEGIN") as db:
        is_old = not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'seeded_results'").fetchone()
    if is_old:
        update(path, lambda census: census)
    with _transaction(path, "BEGIN IMMEDIATE") as db:
        for name, result in results.items():
            for place in db.execute("SELECT location, member FROM models WHERE name = ?", (name,)).fetchall():
                public = replace(result, reason=_public_reason(result.reason, place[0]))
                if result.runtime or result.seeded_weights:
                    _write_runtime_results(db, [(place, public)])
                else:
                    _write_verifications(db, {name: public})


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def _transaction(path: Path, begin: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path.absolute(), LOCK_WAIT_SECONDS, isolation_level=None)) as db, db:
            db.execute("PRAGMA trusted_schema = OFF")
            db.execute("PRAGMA secure_delete = ON")
            db.execute(begin)
            yield db
    except sqlite3.Error as error:
        raise _explained(path, error) from None


def _explained(path: Path, error: sqlite3.Error) -> OnnxcovError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_NOTADB:
        return _not_a_census(path)
    if code == sqlite3.SQLITE_CORRUPT:
        return _damaged(path, str(error))
    if code == sqlite3.SQLITE_READONLY:
        return OnnxcovError(
            f"{path}: the census is read-only; make it writable, or name another with --census"
        )
    if code == sqlite3.SQLITE_CANTOPEN and path.exists() and not os.access(path, os.R_OK):
        return OnnxcovError(f"{path}: no permission to read the census")
    return OnnxcovError(f"{path}: cannot use the census: {error}")


def _damaged(path: Path, how: str) -> OnnxcovError:
    return OnnxcovError(f"{path}: the census is damaged ({how}); delete it and scan again")


def _not_a_census(path: Path) -> OnnxcovError:
    return OnnxcovError(f"{path}: not an onnxcov census; name another file with --census")


def _read(db: sqlite3.Connection, path: Path) -> Census:
    names = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    if not names:
        return Census((), path=path)
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise _not_a_census(path)
    if (version := _version(db)) > FORMAT_VERSION:
        raise OnnxcovError(f"{path}: census format {version} is from a newer onnxcov; upgrade onnxcov")
    try:
        tables = _TABLES | {name: columns for name, columns in _LATER_TABLES.items() if name in names}
        _check_types(db, tables)
        return public_census(_read_tables(db, path, tables))
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise _damaged(path, repr(error)) from None


def _check_types(db: sqlite3.Connection, tables: Mapping[str, str]) -> None:
    """SQLite lets any column hold any value."""
    for table, definition in tables.items():
        columns = re.findall(r'([\w"]+) (TEXT|INTEGER|REAL)', definition)
        wrong = " OR ".join(f"typeof({name}) NOT IN ('{kind.lower()}', 'null')" for name, kind in columns)
        if db.execute(f"SELECT 1 FROM {table} WHERE {wrong}").fetchone():
            raise TypeError(f"a value in {table}")


def _read_tables(db: sqlite3.Connection, path: Path, tables: Collection[str]) -> Census:
    def rows(table: str, order: str = "rowid") -> Iterable[Any]:
        return db.execute(f"SELECT * FROM {table} ORDER BY {order}") if table in tables else ()

    uses, occurrences = _read_occurrences(list(rows("uses")), list(rows("occurrences")), list(rows("fields")))
    results = {name: _result(*row) for name, *row in rows("verifications")}
    external = defaultdict(list)
    for model, name, stamp in rows("external_data"):
        external[model].append((name, stamp))
    dims = defaultdict(list)
    for model, name, size in rows("dims"):
        dims[model].append((name, size))
    addresses = {
        model: Addresses(_texts(mirrors), _texts(test_data), size, sha256)
        for model, mirrors, test_data, size, sha256 in rows("addresses")
    }
    models = tuple(
        Model(
            name,
            occurrences.get(key, ()),
            **dict(zip(_MODEL_COLUMNS[1:], row, strict=True)),
            verification=results.get(name),
            external=tuple(external.get(key, ())),
            dims=tuple(dims.get(key, ())),
            addresses=addresses.get(key),
        )
        for key, name, *row in rows("models", "name")
    )
    if any(use.quantized is None and use.inputs for use in uses):
        models = tuple(map(_with_no_groups, models))
    failed = tuple(Failure(*row) for row in rows("failures", "name"))
    title, caveat = db.execute("SELECT * FROM about").fetchone()
    set_aside = [_set_aside(*row) for row in rows("set_aside")]
    on_runtimes, seeded = (
        _runtime_results(rows(table, "runtime"), table == "seeded_results")
        for table in ("runtime_results", "seeded_results")
    )

    def with_results(model: Model) -> Model:
        place = model.location, model.member
        if place not in on_runtimes and place not in seeded:
            return model
        return replace(
            model, on_runtimes=on_runtimes.get(place, ()), with_seeded_weights=seeded.get(place, ())
        )

    return Census(
        tuple(map(with_results, models)), failed, title, caveat, path, tuple(map(with_results, set_aside))
    )


def _runtime_results(rows: Iterable[Any], seeded: bool) -> dict[tuple[str, str], tuple[Verification, ...]]:
    found: defaultdict[tuple[str, str], tuple[Verification, ...]] = defaultdict(tuple)
    for location, member, runtime, status, reason, weak in rows:
        found[location, member] += (Verification(status, reason, (), bool(weak), runtime, seeded),)
    return found


def _read_occurrences(
    use_rows: Sequence[Any], rows: Sequence[Any], fields: Sequence[Any]
) -> tuple[list[Use], dict[int, tuple[Occurrence, ...]]]:
    """The distinct uses, and each model's occurrences."""
    if not rows:
        return [], {}
    keys, *columns, facts = zip(*use_rows, strict=True)
    uses = records_from(Use, columns, [row[1:] for row in fields if row[0] == "use"])
    # Format 1 has a use's later fields beside it.
    uses = [
        use if more == "{}" else use._replace(**_fields(more, Use._fields))
        for use, more in zip(uses, facts, strict=True)
    ]
    models, picked, nodes, places = (list(map(itemgetter(at), rows)) for at in range(4))
    shared = dict(zip(places, places, strict=True))  # exports of one family repeat their node names
    by_key = dict(zip(keys, uses, strict=True))
    columns = [tuple(map(by_key.__getitem__, picked)), tuple(nodes), tuple(map(shared.__getitem__, places))]
    found = iter(records_from(Occurrence, columns, [row[1:] for row in fields if row[0] == "occurrence"]))
    occurrences: dict[int, tuple[Occurrence, ...]] = {}
    for model, run in groupby(models):
        occurrences[model] = occurrences.get(model, ()) + tuple(islice(found, len(list(run))))
    return uses, occurrences


def _with_no_groups(model: Model) -> Model:
    """Format 1 records no QDQ groups, but a model that dequantises nothing has none."""
    if not DEQUANTIZE.isdisjoint(found.use.op for found in model.occurrences):
        return model
    ungrouped = (
        o._replace(use=o.use._replace(quantized=())) if o.use.inputs else o for o in model.occurrences
    )
    return replace(model, occurrences=tuple(ungrouped))


def _fields(facts: str, known: Collection[str]) -> dict[str, Any]:
    return {name: as_tuples(value) for name, value in json.loads(facts).items() if name in known}


def _texts(stored: str) -> tuple[str, ...]:
    return tuple(map(str, json.loads(stored)))


def _set_aside(location: str, member: str, stamp: str, files: str, *row: Any) -> Model:
    external = tuple((str(name), str(changed)) for name, changed in json.loads(files))
    result = _result(*row) if row[0] else None
    return Model(
        "", (), location=location, member=member, stamp=stamp, verification=result, external=external
    )


def _result(status: str, reason: str, kernels: str, weak: int) -> Verification:
    return Verification(status, reason, _texts(kernels), bool(weak))


def _write(db: sqlite3.Connection, census: Census) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for table, columns in (_TABLES | _LATER_TABLES).items():
        db.execute(f"DROP TABLE IF EXISTS {table}")
        db.execute(f"CREATE TABLE {table} {columns}")
    db.execute("CREATE INDEX model_names ON models (name)")
    db.execute("INSERT INTO about VALUES (?, ?)", (census.title, census.caveat))
    db.executemany("INSERT INTO failures VALUES (?, ?, ?)", map(astuple, census.failed))
    db.executemany(
        "INSERT INTO models VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        ((key, *attrgetter(*_MODEL_COLUMNS)(model)) for key, model in enumerate(census.models)),
    )
    _write_occurrences(db, census.models)
    db.executemany(
        "INSERT INTO dims VALUES (?, ?, ?)",
        ((key, *dim) for key, model in enumerate(census.models) for dim in model.dims),
    )
    db.executemany(
        "INSERT INTO external_data VALUES (?, ?, ?)",
        ((key, *file) for key, model in enumerate(census.models) for file in model.external),
    )
    db.executemany(
        "INSERT INTO addresses VALUES (?, ?, ?, ?, ?)",
        (
            (key, json.dumps(its.mirrors), json.dumps(its.test_data), *its[2:])
            for key, model in enumerate(census.models)
            if (its := model.addresses)
        ),
    )
    db.executemany(
        "INSERT INTO set_aside VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (
                m.location,
                m.member,
                m.stamp,
                json.dumps(m.external),
                *_result_row(m.verification or Verification("")),
            )
            for m in census.set_aside
            if m.has_results
        ),
    )
    everyone = (*census.set_aside, *census.models)
    _write_runtime_results(
        db,
        (
            ((m.location, m.member), each)
            for m in everyone
            for each in (*m.on_runtimes, *m.with_seeded_weights)
        ),
    )
    _write_verifications(db, {m.name: m.verification for m in census.models if m.verification})


def _write_occurrences(db: sqlite3.Connection, models: Sequence[Model]) -> None:
    occurrences = [each for model in models for each in model.occurrences]
    keys: dict[Use, int] = {}
    uses, nodes, places = (list(map(itemgetter(at), occurrences)) for at in range(3))
    objects = dict(zip(map(id, uses), uses, strict=True))  # a use is slow to hash, and most are shared
    key_of = {address: keys.setdefault(use, len(keys)) for address, use in objects.items()}
    owners = [key for key, model in enumerate(models) for _ in model.occurrences]
    db.executemany(
        "INSERT INTO occurrences VALUES (?, ?, ?, ?)",
        zip(owners, map(key_of.__getitem__, map(id, uses)), nodes, places, strict=True),
    )
    db.executemany(
        "INSERT INTO uses VALUES (?, ?, ?, ?, '{}')",
        ((key, *use[:_OWN_COLUMNS]) for use, key in keys.items()),
    )
    db.executemany("INSERT INTO fields VALUES ('use', ?, ?, ?)", packed(list(keys), _OWN_COLUMNS))
    db.executemany("INSERT INTO fields VALUES ('occurrence', ?, ?, ?)", packed(occurrences, _OWN_COLUMNS))


def _write_verifications(db: sqlite3.Connection, results: Mapping[str, Verification]) -> None:
    db.executemany(
        "INSERT OR REPLACE INTO verifications VALUES (?, ?, ?, ?, ?)",
        ((name, *_result_row(result)) for name, result in results.items()),
    )


def _write_runtime_results(
    db: sqlite3.Connection, results: Iterable[tuple[tuple[str, str], Verification]]
) -> None:
    """Each by its model's location and member, which also finds a model that is set aside."""
    for place, each in results:
        table = "seeded_results" if each.seeded_weights else "runtime_results"
        row = (*place, each.runtime, each.status, each.reason, each.weak)
        db.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?, ?, ?, ?)", row)


def _result_row(result: Verification) -> tuple[str, str, str, bool]:
    return result.status, result.reason, json.dumps(result.kernels), result.weak


def public_census(census: Census) -> Census:
    """In order of name, with no secret anywhere and no absolute path but in a location."""
    taken = {record.name for records in (census.models, census.failed) for record in records}
    models = (_public_model(_renamed(model, taken)) for model in census.models)
    failed = (_public_failure(_renamed(failure, taken)) for failure in census.failed)
    return replace(
        census,
        models=tuple(sorted(models, key=lambda model: model.name)),
        failed=tuple(sorted(failed, key=lambda failure: failure.name)),
        title="".join(map(last_part_if_absolute, _TITLE_SEPARATOR.split(without_secrets(census.title)))),
    )


def _public_reason(reason: str, location: str) -> str:
    folders = [Path(location).parent] if reason and Path(location).is_absolute() else []
    return without_secrets(without_folders(reason, *folders))


def _renamed(record: Named, taken: set[str]) -> Named:
    name = without_secrets(last_part_if_absolute(record.name))
    if name == record.name:
        return record
    plain, number = name, 1
    while name in taken:
        number += 1
        name = f"{number}/{plain}"
    taken.add(name)
    return replace(record, name=name)


def _public_model(model: Model) -> Model:
    if result := model.verification:
        result = replace(result, reason=_public_reason(result.reason, model.location))
    location = without_secrets(model.location)
    if (location, result) == (model.location, model.verification):
        return model
    return replace(model, location=location, verification=result)


def _public_failure(failure: Failure) -> Failure:
    reason = _public_reason(failure.reason, failure.location)
    return replace(failure, reason=reason, location=without_secrets(failure.location))
