"""Reading a file: find its format, pick one of its tables, and make the profile."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.messages import one_short_line
from onnxcov.base.wording import some_of
from onnxcov.profiles.profile import Profile
from onnxcov.profiles.spans import Span
from onnxcov.profiles.tables.build_config import find_build_config
from onnxcov.profiles.tables.columns import names_column
from onnxcov.profiles.tables.documents import opset_bounds
from onnxcov.profiles.tables.entries import (
    Allowance,
    ImportLog,
    NoTableError,
    Overrides,
    Table,
    TableError,
    assemble,
)
from onnxcov.profiles.tables.grids import find_grids
from onnxcov.profiles.tables.limits.restrictions import Clause, with_limits
from onnxcov.profiles.tables.source_code import find_macro_lists, find_python_dicts
from onnxcov.profiles.tables.table_file import TableFile
from onnxcov.profiles.tables.text_lists import find_checklist, find_prose_lists
from onnxcov.profiles.tables.version_grids import find_kernel_lists, find_matrices

MAX_TABLE_BYTES = 2 << 20

# Each gives the tables of one format. The first that finds any reads the file.
FORMATS: tuple[Callable[[TableFile], list[Table]], ...] = (
    find_build_config,
    find_python_dicts,
    find_macro_lists,
    find_checklist,
    find_prose_lists,
    find_kernel_lists,
    find_matrices,
    find_grids,
)

_INFER_ALL = Overrides()


@dataclass(frozen=True)
class ImportedProfile:
    profile: Profile
    notes: tuple[str, ...]
    """What was inferred."""
    warnings: tuple[str, ...]
    """What is in doubt."""
    clauses: tuple[Clause, ...] = ()
    """Of the restrictions, each with the limit that it was read as."""


def read_table(path: Path, name: str | None = None, overrides: Overrides = _INFER_ALL) -> ImportedProfile:
    """The profile that a published table describes. `name` picks one of several in the file."""
    return parse_table(path, read_text(path), name, overrides)


def parse_table(
    path: Path, text: str, name: str | None = None, overrides: Overrides = _INFER_ALL
) -> ImportedProfile:
    if len(text) > MAX_TABLE_BYTES:
        raise OnnxcovError(f"{path}: larger than the limit of {MAX_TABLE_BYTES >> 20} MB for a table")
    try:
        return _read(TableFile(path, text, overrides, Allowance(len(text))), name)
    except TableError as error:
        raise type(error)(f"{path}: {one_short_line(str(error))}") from None


def _read(file: TableFile, name: str | None) -> ImportedProfile:
    tables = next(filter(None, (find(file) for find in FORMATS)), [])
    if not tables:
        raise NoTableError(
            "found no table of ONNX operators; it takes Markdown, reStructuredText, HTML, CSV, "
            "an ONNX Runtime build config, Python dictionaries or a C header of X-macros"
        )
    _check_columns(file)
    tables = _named_apart(tables)
    table = _pick(tables, name, file.path)
    log = ImportLog(file.allowance)
    log.note(f"format: {table.format}")
    for other in tables:
        if other is not table:
            log.note("also in the file, to pick with FILE#NAME", other.name)
    entries = table.read(log)
    if not entries:
        raise NoTableError("its table names no operator; give the column with --column operator=HEADING")
    if meaning := file.overrides.versions:
        entries = [replace(entry, version_kind=meaning) for entry in entries]
    ops, clauses = with_limits(assemble(entries, log), file.overrides.keep_words)
    opsets = _opsets(table, file.overrides, log)
    picked = f"#{table.name}" if name else ""
    profile = Profile(file.path.stem + picked, ops, source=file.path.name + picked, opsets=opsets)
    return ImportedProfile(profile, log.notes, log.warnings, clauses)


def _check_columns(file: TableFile) -> None:
    layouts = file.layouts if file.overrides.columns else ()
    columns = [(heading, column) for layout in layouts for column, heading in enumerate(layout.headings)]
    for key in file.overrides.columns:
        if not any(names_column(key, *column) for column in columns):
            headings = some_of([*dict.fromkeys(heading for heading, _ in columns if heading)], 12)
            raise TableError(f"--column: no column is called {key!r}; it has {headings or 'no headings'}")


def _named_apart(tables: Sequence[Table]) -> list[Table]:
    """A table that has no name of its own goes by its number."""
    uses = Counter(table.name.lower() for table in tables)
    return [
        table if table.name and uses[table.name.lower()] == 1 else replace(table, name=str(number))
        for number, table in enumerate(tables, 1)
    ]


def _pick(tables: Sequence[Table], name: str | None, path: Path) -> Table:
    """The table with that name or number, or the only one whose name holds it."""
    if name:
        wanted = name.strip().lower()
        fitting = (
            [table for table in tables if table.name.lower() == wanted]
            or [table for number, table in enumerate(tables, 1) if str(number) == wanted]
            or [table for table in tables if wanted in table.name.lower() and not table.secondary]
            or [table for table in tables if wanted in table.name.lower()]
        )
    elif all(table.own_layers for table in tables):
        raise TableError(
            "lists the backend's own layers, not ONNX operators; "
            f"to take their names for ONNX's, write '{path}#{tables[0].name}'"
        )
    else:
        fitting = [table for table in tables if not table.secondary] or [
            t for t in tables if not t.own_layers
        ]
    if len(fitting) == 1:
        return fitting[0]
    choices = fitting or tables
    cause = f"holds {len(fitting)} tables" if fitting else f"has no table called {name!r}"
    raise TableError(
        f"{cause}; pick one of {some_of([table.name for table in choices], 20)}, "
        f"as in '{path}#{choices[0].name}'"
    )


def _opsets(table: Table, overrides: Overrides, log: ImportLog) -> dict[str, Span]:
    low, high = table.opsets
    if high:
        log.note(f"opsets {low} to {high}, from the columns")
    elif overrides.min_opset is None or overrides.max_opset is None:
        low, high = opset_bounds(table.prose, log)
    return overrides.opsets(low, high)
