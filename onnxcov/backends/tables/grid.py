"""The general shape: grids whose columns have roles. This module decides which backends a file holds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from onnxcov.backends.tables.claims import Claim, Log, Table
from onnxcov.backends.tables.columns import Layout
from onnxcov.backends.tables.grid_rows import read_rows
from onnxcov.backends.tables.names import parse_names
from onnxcov.backends.tables.prose import footnotes, is_side_matter
from onnxcov.backends.tables.source import Source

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
    for layout in source.layouts:
        for column, view, aside in _views(layout):
            if aside or is_side_matter(view.subject):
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
        yield "" if column == deciding else layout.label(column), view, deciding not in (None, column)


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
