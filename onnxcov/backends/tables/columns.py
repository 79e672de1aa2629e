"""Which row of a grid is its header, and which role each column has, by heading and by content."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from onnxcov.backends.tables.cells import could_be_types, parse_type, parse_versions, says_nothing
from onnxcov.backends.tables.claims import Overrides
from onnxcov.backends.tables.documents import Grid, Row, make_grid, one_line
from onnxcov.backends.tables.marks import could_be_marks, parse_mark
from onnxcov.backends.tables.names import is_known, known_operators, parse_names
from onnxcov.backends.tables.prose import speaks_of_lack
from onnxcov.base.sheets import HEADER_WITHIN_ROWS
from onnxcov.base.wording import some_of

_SAMPLE_ROWS = 400
_NUMBER = "(?:opset|version)"

# The first pattern that fits a heading is its hint.
_HINTS = {
    "restriction": r"limit|restrict|constraint|caveat|condition|known issue|限制|约束|"
    r"(?:not |un)support\w* (?:feature|attr|param|case|option)",
    "remark": r"\bnotes?\b|comment|remark|备注",
    "domain": r"domain|namespace",
    "defined": r"since.?version|defined|introduced|spec\w* version",
    "lowest": rf"(?:min|lowest|first|from|start)\w*\W.*{_NUMBER}|{_NUMBER}\W(?:min|from|start)",
    "highest": rf"(?:max|highest|last|end|up to)\w*\W.*{_NUMBER}|{_NUMBER}\W(?:max|to|end)",
    "versions": r"op ?set|version",
    "operator": r"\bop(?:erators?|erations?|s|name|type)?\b|\blayers?\b|\bnodes?\b|^name$|^onnx$|算子",
    "types": r"types?\b|precision",
    "status": r"support|status|implement|\bstate\b|\bdone\b|available|result|支持",
}
_OPSET_HEADING = re.compile(r"(?:op ?set|v)?[ -]?(\d{1,2})")
_OPERATOR_HEADING = re.compile(r"(?:onnx )?op(?:erator)?(?:[ _]?(?:type|name))?", re.IGNORECASE)
_SCHEMA_HEADING = re.compile(r"inputs|outputs|default|attr\d+")


@dataclass(frozen=True)
class Layout:
    title: str
    headings: Row
    roles: tuple[str, ...]
    """Beside those that a user can give: `lowest` and `highest` (the two ends of a range), `type` (marks
    under a type's name) and `opset` (marks under an opset's number)."""
    rows: tuple[Row, ...]
    is_catalogue: bool = False
    lead: str = ""

    def columns(self, *roles: str) -> list[int]:
        return [column for column, role in enumerate(self.roles) if role in roles]

    def cell(self, row: Row, role: str) -> str:
        return row[self.roles.index(role)] if role in self.roles else ""

    def label(self, column: int) -> str:
        return self.headings[column] or f"column {column + 1}"

    @property
    def subject(self) -> str:
        """The words that say which operators these are."""
        return f"{self.title} {self.cell(self.headings, 'operator')}".strip()

    def description(self) -> str:
        used = ", ".join(f"{self.label(c)} = {role}" for c, role in enumerate(self.roles) if role != "ignore")
        ignored = some_of(list(dict.fromkeys(map(self.label, self.columns("ignore")))))
        return f"{used}; ignored: {ignored}" if ignored else used


def find_layout(grid: Grid, overrides: Overrides) -> Layout | None:
    """The grid's layout, or None if it does not list operators."""
    if not grid.rows:
        return None
    start = _first_body_row(grid.rows)
    header = _header_row(grid.rows[:start])
    above = grid.rows[header] if header is not None else ("",) * len(grid.rows[0])
    headings = tuple(one_line(cell)[:100] for cell in above)
    rows = tuple(row for row in grid.rows[0 if header is None else header + 1 :] if not _heads(row, above))
    stated = [stated_role(overrides, heading, column) for column, heading in enumerate(headings)]
    operator = stated.index("operator") if "operator" in stated else _operator_column(headings, rows, stated)
    if operator is None or not rows:
        return None
    if period := _period(rows, operator):
        return find_layout(make_grid(grid.title, _stacked(headings, rows, period), grid.lead), overrides)
    sample = [row for row in rows[:_SAMPLE_ROWS] if parse_names(row[operator])]
    roles = [
        "operator"
        if column == operator
        else role or _role(heading, [row[column] for row in sample], overrides)
        for column, (heading, role) in enumerate(zip(headings, stated, strict=True))
    ]
    is_catalogue = not {"status", "type", "opset"} & set(roles) and _describes_schemas(headings)
    taken = set(stated) - {"ignore"}  # a role that the user gives to one column, no other has
    inferred = ("ignore" if role in taken else role for role in _settled(roles, is_catalogue))
    roles = [role or guess for role, guess in zip(stated, inferred, strict=True)]
    return Layout(grid.title, headings, tuple(roles), rows, is_catalogue, grid.lead)


def stated_role(overrides: Overrides, heading: str, column: int) -> str:
    return next((role for key, role in overrides.columns.items() if names_column(key, heading, column)), "")


def names_column(key: str, heading: str, column: int) -> bool:
    return key.lower() == heading.lower() or key == str(column + 1)


def hint(heading: str) -> str:
    text = heading[:100].lower().replace("_", " ")
    return next((role for role, pattern in _HINTS.items() if re.search(pattern, text)), "")


def heading_opset(heading: str) -> int | None:
    found = _OPSET_HEADING.fullmatch(heading.lower().replace("_", " "))
    return int(found[1]) or None if found else None


def heading_types(heading: str) -> tuple[str, ...]:
    words = [word for word in re.findall(r"\w+", heading) if hint(word) != "status"]
    return tuple(name for word in words for name in parse_type(word)) if all(map(parse_type, words)) else ()


def _heads(row: Row, header: Row) -> bool:
    """Whether the row repeats the header, perhaps in other words, or is a rule below it."""
    repeats = any(_OPERATOR_HEADING.fullmatch(cell) for cell in row[:2])
    return row == header or (repeats and not any(map(is_known, row))) or not "".join(row).strip("-=: ")


def _first_body_row(rows: Sequence[Row]) -> int:
    """The first row that names a known operator, and is no header with a column called `Size` or `Max`."""
    for index, row in enumerate(rows[:HEADER_WITHIN_ROWS]):
        if any(map(is_known, row)) and ((index > 0 and _is_header(rows[index - 1])) or not _is_header(row)):
            return index
    return HEADER_WITHIN_ROWS


def _is_header(row: Row) -> bool:
    return sum(map(bool, row)) > 1 and any(hint(cell) == "operator" for cell in row if len(cell) < 20)


def _header_row(rows: Sequence[Row]) -> int | None:
    """The row that reads most like headings. A title fills fewer cells, and comes earlier."""

    def rank(index: int) -> tuple[bool, int, int, int]:
        row = rows[index]
        hints = {
            hint(cell) for cell in row if (len(cell) < 40 and not parse_mark(cell)) or hint(cell) == "status"
        }
        filled = sum(map(bool, row))
        return filled > 1 and "operator" in hints, filled > 1 and len(hints - {""}), filled, -index

    best = max(range(len(rows)), key=rank, default=None)
    if best is None or (not any(map(hint, rows[best])) and any(map(parse_mark, rows[best]))):
        return None
    return best


def _operator_column(headings: Row, rows: Sequence[Row], stated: Sequence[str]) -> int | None:
    best: tuple[float, int] | None = None
    for column, heading in enumerate(headings):
        cells = {row[column] for row in rows[:_SAMPLE_ROWS] if row[column]}
        names = [found[0] for found in map(parse_names, cells) if found]
        known = [
            name for name in names if name.op in known_operators() or "." in name.op.strip("0123456789.")
        ]
        is_named = hint(heading) == "operator"
        if stated[column] or hint(heading) == "domain" or not known:
            continue
        if is_named or (3 * len(known) >= len(cells) and any(name.op in known_operators() for name in known)):
            exact = sum(name.op.endswith(name.written) or "." in name.op for name in known)
            score = (len(known) + exact) * (1 + is_named + ("onnx" in heading.lower()))
            best = max(best or (0, 0), (score, -column))
    return -best[1] if best else None


def _period(rows: Sequence[Row], operator: int) -> int:
    """The width of a list that goes on at its own right, as in print; else 0."""
    columns = [{row[column] for row in rows} - {""} for column in range(len(rows[0]))]
    lists = [
        column
        for column, cells in enumerate(columns)
        if column == operator
        or (5 * len(cells & known_operators()) > 4 * len(cells) and not cells & columns[operator])
    ]
    period = lists[1] - lists[0] if len(lists) > 1 else 0
    return (
        period if period and lists == list(range(lists[0], len(columns), period)) and lists[0] < period else 0
    )


def _stacked(headings: Row, rows: Sequence[Row], period: int) -> list[Row]:
    """The lists one below the other. If only some are headed "Unsupported", a new column says which."""
    starts = range(0, len(headings), period)
    lacking = {start: speaks_of_lack(" ".join(headings[start : start + period])) for start in starts}
    differ = len(set(lacking.values())) > 1
    stacked = [(*headings[:period], *["Status"] * differ)]
    for start in starts:
        parts = (row[start : start + period] for row in rows)
        mark = ["no" if lacking[start] else "yes"] * differ
        stacked += [(*part, *[""] * (period - len(part)), *mark) for part in parts if any(part)]
    return stacked


def _role(heading: str, cells: Sequence[str], overrides: Overrides) -> str:
    role = hint(heading)
    filled = [cell for cell in cells if not says_nothing(cell)]
    if heading_opset(heading):
        return "opset"
    if role in ("restriction", "remark", "domain", "defined"):
        return role
    if heading_types(heading) and (could_be_marks(cells, overrides.marks) or not filled):
        return "type"
    if speaks_of_lack(heading) and not could_be_marks(cells, overrides.marks) and filled:
        return "restriction"  # the types or versions that it does not have
    versions = [cell for cell in filled if parse_versions(cell)]
    if role in ("lowest", "highest", "versions") and _are_releases(heading, filled):
        return "ignore"
    if role in ("lowest", "highest", "versions") and versions:
        return role
    if could_be_marks(cells, overrides.marks) and (filled or role == "status"):
        return "status"
    # Bare numbers under another heading may be anything, such as priorities.
    if 2 * len(versions) > len(filled) and (role == "status" or any("+" in cell for cell in versions)):
        return "versions"
    if could_be_types(filled) or (role == "types" and any(could_be_types([cell]) for cell in filled)):
        return "types"
    return "status" if role == "status" else "ignore"


def _are_releases(heading: str, cells: Sequence[str]) -> bool:
    """`5.1` is a release of the backend. `13.0` may be an opset that has been through a spreadsheet."""
    names_product = not re.fullmatch(r"(?:onnx |supported |op\w* )*versions?|.*op ?set.*", heading.lower())
    release = r"v?\d+\.\d" if names_product else r"v?\d+\.(?:[1-9]|0\.\d)"
    return 4 * sum(bool(re.match(release, cell[:20])) for cell in cells) > len(cells)


def _describes_schemas(headings: Row) -> bool:
    return len({heading.lower() for heading in headings if _SCHEMA_HEADING.fullmatch(heading.lower())}) > 2


def _settled(roles: Sequence[str], is_catalogue: bool) -> list[str]:
    """Roles that depend on the other columns: remarks count as restrictions where no column holds those."""
    if is_catalogue:
        return [role if role in ("operator", "domain") else "ignore" for role in roles]
    instead = {"defined": "ignore", "remark": "ignore" if "restriction" in roles else "restriction"}
    return [instead.get(role, role) for role in roles]
