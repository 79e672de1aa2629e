"""The general shape: grids whose columns have roles. This module decides which backends a file holds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from onnxcov.operators.resolver import KNOWN
from onnxcov.profiles.tables.cells import says_nothing
from onnxcov.profiles.tables.claims import Claim, Log, Table
from onnxcov.profiles.tables.columns import Layout
from onnxcov.profiles.tables.documents import Row
from onnxcov.profiles.tables.grid_rows import read_rows
from onnxcov.profiles.tables.names import parse_names
from onnxcov.profiles.tables.prose import footnotes, heads_own_layers, is_side_matter
from onnxcov.profiles.tables.source import Source

_OPERAND = re.compile(r"input|output|weight|bias|activation|attribute", re.IGNORECASE)
# A heading of these words alone names no backend, and so heads the column that decides.
_PLAIN_WORD = re.compile(
    r"is|onnx|(?:import|pars|support|implement)\w*|status|state|done|available|opsets?|versions?|inclusive"
)


def find_grids(source: Source) -> list[Table]:
    shape = f"a grid in {source.document.markup}"
    parts: dict[str, list[Layout]] = defaultdict(list)
    read = partial(_read, source)
    tables = []
    has_onnx = not all(map(_has_foreign_names, source.layouts))
    for layout in source.layouts:
        is_own = heads_own_layers(layout.subject) or (has_onnx and _has_foreign_names(layout))
        for column, view, aside in _views(layout):
            if is_own or is_side_matter(view.subject):
                name = f"{view.title} {column}".strip()
                tables.append(Table(name, shape, partial(read, [view]), True, own_layers=is_own))
            elif aside:
                tables.append(Table(column or view.title, shape, partial(read, [view]), True))
            else:
                parts[column].append(view)
    found = []
    for column, views in parts.items():
        together = _share_no_operators(views)
        if together:
            name = column or (views[0].title if len(views) == 1 else "all")
            found.append(Table(name, shape, partial(read, views)))
        for view in views if len(views) > 1 else ():
            name = f"{view.title} {column}".strip()
            found.append(Table(name, shape, partial(read, [view]), aside=together))
    return [replace(table, prose=source.document.prose) for table in found + tables]


def _has_foreign_names(layout: Layout) -> bool:
    """Whether most names are not ONNX's, in a table that does not say that they are."""
    if (
        "onnx" in layout.subject.lower()
        or "domain" in layout.roles
        or "." in layout.title.strip("0123456789. ")
    ):
        return False
    ops = {name.op for row in layout.rows for name in parse_names(layout.cell(row, "operator"))}
    foreign = {op for op in ops - KNOWN if "." not in op}
    return len(foreign) > 2 and 2 * len(foreign) > len(ops)


def _views(layout: Layout) -> Iterator[tuple[str, Layout, bool]]:
    """The layout once for each column that could decide: its heading, and whether it is a side matter."""
    role = next((role for role in ("status", "versions") if len(layout.columns(role)) > 1), "types")
    rivals = layout.columns(role)
    if len(rivals) < 2 or (role == "types" and any(_OPERAND.search(layout.headings[c]) for c in rivals)):
        yield "", layout, False
        return
    deciding = next((column for column in rivals if _is_plain(layout.headings[column])), None)
    for column in rivals:
        roles = ("ignore" if r == role and other != column else r for other, r in enumerate(layout.roles))
        view = replace(layout, roles=tuple(roles))
        if role == "types":
            view = replace(view, rows=tuple(_with_gap_refused(row, column, rivals) for row in view.rows))
        yield "" if column == deciding else layout.label(column), view, deciding not in (None, column)


def _with_gap_refused(row: Row, column: int, rivals: Sequence[int]) -> Row:
    """A device that has no types where another has some lacks the operator."""
    if says_nothing(row[column]) and not all(says_nothing(row[other]) for other in rivals):
        return (*row[:column], "not supported", *row[column + 1 :])
    return row


def _is_plain(heading: str) -> bool:
    return bool(heading) and all(map(_PLAIN_WORD.fullmatch, re.findall(r"\w+", heading.lower())))


def _share_no_operators(layouts: Sequence[Layout]) -> bool:
    """Whether they are sections of one list. A few operators may stand in two sections."""
    if len(layouts) == 1:
        return True
    seen: set[tuple[str, str]] = set()
    for layout in layouts:
        names = {
            (layout.cell(row, "domain"), name.op)
            for row in layout.rows
            for name in parse_names(layout.cell(row, "operator"))
        }
        if 2 * len(names & seen) >= min(len(names), len(seen)) > 0:
            return False
        seen |= names
    return True


def _read(source: Source, layouts: Sequence[Layout], log: Log) -> list[Claim]:
    for number, layout in enumerate(layouts if len(layouts) > 1 else (), 1):
        log.note("tables read as parts of one list (FILE#NAME picks one)", layout.title or f"table {number}")
    notes = footnotes(source.document.prose)
    return [claim for layout in layouts for claim in read_rows(layout, source.overrides, notes, log)]
