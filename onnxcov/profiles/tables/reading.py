"""Reading a file: find its shape, pick one of its tables, and make the profile."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.wording import some_of
from onnxcov.profiles.profile import Profile
from onnxcov.profiles.spans import Span
from onnxcov.profiles.tables.assembly import assemble
from onnxcov.profiles.tables.build_config import find_build_config
from onnxcov.profiles.tables.checklist import find_checklist
from onnxcov.profiles.tables.claims import Log, NoTableError, Overrides, Table
from onnxcov.profiles.tables.columns import names_column
from onnxcov.profiles.tables.grid import find_grids
from onnxcov.profiles.tables.kernel_list import find_kernel_lists
from onnxcov.profiles.tables.macro_header import find_macro_lists
from onnxcov.profiles.tables.matrix import find_matrices
from onnxcov.profiles.tables.prose import opset_bounds
from onnxcov.profiles.tables.prose_lists import find_prose_lists
from onnxcov.profiles.tables.python_dicts import find_python_dicts
from onnxcov.profiles.tables.source import Source

MAX_TABLE_BYTES = 2 << 20

Shape = Callable[[Source], list[Table]]
"""Gives the tables of its shape in a file, or none if the file has another shape."""

# The first shape that finds a table reads the file.
SHAPES: tuple[Shape, ...] = (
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
class Reading:
    profile: Profile
    notes: tuple[str, ...]
    """What was inferred."""
    warnings: tuple[str, ...]
    """What is in doubt."""


def read_table(path: Path, name: str | None = None, overrides: Overrides = _INFER_ALL) -> Reading:
    """The profile that a published table describes. `name` picks one of several in the file."""
    return parse_table(path, read_text(path), name, overrides)


def parse_table(path: Path, text: str, name: str | None = None, overrides: Overrides = _INFER_ALL) -> Reading:
    if len(text) > MAX_TABLE_BYTES:
        raise OnnxcovError(f"{path}: larger than the limit of {MAX_TABLE_BYTES >> 20} MB for a table")
    try:
        return _read(Source(path, text, overrides), name)
    except OnnxcovError as error:
        if str(error).startswith(str(path)):
            raise
        raise type(error)(f"{path}: {error}") from None


def _read(source: Source, name: str | None) -> Reading:
    tables = next(filter(None, (find(source) for find in SHAPES)), [])
    if not tables:
        raise NoTableError(
            "found no table of ONNX operators; it takes Markdown, reStructuredText, HTML, CSV, "
            "an ONNX Runtime build config, Python dictionaries or a C header of X-macros"
        )
    _check_columns(source)
    tables = _named_apart(tables)
    table = _pick(tables, name, source.path)
    log = Log()
    log.note(f"shape: {table.shape}")
    for other in tables:
        if other is not table:
            log.note("also in the file, to pick with FILE#NAME", other.name)
    claims = table.read(log)
    if not claims:
        raise NoTableError("its table names no operator; give the column with --column operator=HEADING")
    if meaning := source.overrides.versions:
        claims = [replace(claim, meaning=meaning) for claim in claims]
    ops = assemble(claims, log)
    opsets = _opsets(table, source.overrides, log)
    picked = f"#{table.name}" if name else ""
    profile = Profile(source.path.stem + picked, ops, source=source.path.name + picked, opsets=opsets)
    return Reading(profile, log.notes, log.warnings)


def _check_columns(source: Source) -> None:
    layouts = source.layouts if source.overrides.columns else ()
    columns = [(heading, column) for layout in layouts for column, heading in enumerate(layout.headings)]
    for key in source.overrides.columns:
        if not any(names_column(key, *column) for column in columns):
            headings = some_of([*dict.fromkeys(heading for heading, _ in columns if heading)], 12)
            raise OnnxcovError(f"--column: no column is called {key!r}; it has {headings or 'no headings'}")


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
            or [table for table in tables if wanted in table.name.lower() and not table.aside]
            or [table for table in tables if wanted in table.name.lower()]
        )
    elif all(table.own_layers for table in tables):
        raise OnnxcovError(
            "lists the backend's own layers, not ONNX operators; "
            f"to take their names for ONNX's, write '{path}#{tables[0].name}'"
        )
    else:
        fitting = [table for table in tables if not table.aside] or [t for t in tables if not t.own_layers]
    if len(fitting) == 1:
        return fitting[0]
    choices = fitting or tables
    cause = f"holds {len(fitting)} tables" if fitting else f"has no table called {name!r}"
    raise OnnxcovError(
        f"{cause}; pick one of {some_of([table.name for table in choices], 20)}, "
        f"as in '{path}#{choices[0].name}'"
    )


def _opsets(table: Table, overrides: Overrides, log: Log) -> dict[str, Span]:
    low, high = table.opsets
    if high:
        log.note(f"opsets {low} to {high}, from the columns")
    elif overrides.min_opset is None or overrides.max_opset is None:
        low, high = opset_bounds(table.prose, log)
    return overrides.opsets(low, high)
