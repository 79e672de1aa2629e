"""The general shape: grids whose columns have roles. This module decides which backends a file holds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from onnxcov.backends.tables.claims import Claim, Log, Overrides, Table
from onnxcov.backends.tables.columns import Layout
from onnxcov.backends.tables.grid_rows import read_rows
from onnxcov.backends.tables.names import parse_names
from onnxcov.backends.tables.source import Source

_OTHER_FRAMEWORK = re.compile(r"caffe|torch|tensorflow|tflite|darknet|keras|paddle|mxnet", re.IGNORECASE)
# A heading of these words alone names no backend, and so heads the column that decides.
_PLAIN_WORD = re.compile(
    r"is|onnx|(?:import|pars|support|implement)\w*|status|state|done|available|opsets?|versions?|inclusive"
)


def find_grids(source: Source) -> list[Table]:
    shape = f"a grid in {source.document.markup}"
    parts: dict[str, list[Layout]] = defaultdict(list)
    tables = []
    for layout in source.layouts:
        for column, view, aside in _views(layout):
            if aside or _is_of_another_framework(view):
                tables.append(
                    Table(column or view.title, shape, partial(_read, [view], source.overrides), True)
                )
            else:
                parts[column].append(view)
    found = []
    for column, views in parts.items():
        together = _share_no_operators(views)
        if together:
            name = column or (views[0].title if len(views) == 1 else "all")
            found.append(Table(name, shape, partial(_read, views, source.overrides)))
        for view in views if len(views) > 1 else ():
            name = f"{view.title} {column}".strip()
            found.append(Table(name, shape, partial(_read, [view], source.overrides), aside=together))
    return [replace(table, prose=source.document.prose) for table in found + tables]


def _views(layout: Layout) -> Iterator[tuple[str, Layout, bool]]:
    """The layout once for each column that could decide: its heading, and whether it is a side matter."""
    role = "status" if len(layout.columns("status")) > 1 else "versions"
    rivals = layout.columns(role)
    if len(rivals) < 2:
        yield "", layout, False
        return
    deciding = next((column for column in rivals if _is_plain(layout.headings[column])), None)
    for column in rivals:
        roles = ("ignore" if r == role and other != column else r for other, r in enumerate(layout.roles))
        view = replace(layout, roles=tuple(roles))
        yield "" if column == deciding else layout.label(column), view, deciding not in (None, column)


def _is_plain(heading: str) -> bool:
    return bool(heading) and all(map(_PLAIN_WORD.fullmatch, re.findall(r"\w+", heading.lower())))


def _is_of_another_framework(layout: Layout) -> bool:
    words = f"{layout.title} {layout.cell(layout.headings, 'operator')}"
    return bool(_OTHER_FRAMEWORK.search(words)) and "onnx" not in words.lower()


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


def _read(layouts: Sequence[Layout], overrides: Overrides, log: Log) -> list[Claim]:
    for number, layout in enumerate(layouts if len(layouts) > 1 else (), 1):
        log.note("tables read as parts of one list (FILE#NAME picks one)", layout.title or f"table {number}")
    return [claim for layout in layouts for claim in read_rows(layout, overrides, log)]
