"""Which row of a grid is its header, and which role each column has, by heading and by content."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from onnxcov.base.sheets import HEADER_WITHIN_ROWS
from onnxcov.base.wording import some_of
from onnxcov.operators.resolver import KNOWN
from onnxcov.profiles.tables.cells import (
    could_be_types,
    is_known,
    parse_names,
    parse_type,
    parse_versions,
    says_nothing,
)
from onnxcov.profiles.tables.documents import Grid, Row, is_negative, make_grid
from onnxcov.profiles.tables.entries import ImportLog, Overrides, TableError, one_line
from onnxcov.profiles.tables.marks import Mark, could_be_marks, parse_mark, says_no, says_unlimited

_SAMPLE_ROWS = 400
_NUMBER = "(?:opset|version)"

# The first pattern that fits a heading is its hint.
_HINTS = {
    "restriction": r"limit|restrict|constraint|caveat|condition|known issue|限制|约束|规格|"
    r"(?:not |un)support\w* (?:feature|attr|param|case|option)",
    "remark": r"\bnotes?\b|comment|remark|备注|注释|注意",
    "domain": r"domain|namespace",
    "defined": r"since.?version|defined|introduced|spec\w* version",
    "lowest": rf"(?:min|lowest|first|from|start)\w*\W.*{_NUMBER}|{_NUMBER}\W(?:min|from|start)",
    "highest": rf"(?:max|highest|last|end|up to)\w*\W.*{_NUMBER}|{_NUMBER}\W(?:max|to|end)",
    "versions": r"op ?set|version",
    "operator": r"\bop(?:erators?|erations?|s|name|type)?\b|\blayers?\b|\bnodes?\b|^name$|^onnx$|算子",
    "types": r"types?\b|precision",
    "status": r"support|status|implement|\bstate\b|\bdone\b|available|result|支持|状态",
}
_OPSET_HEADING = re.compile(r"(?:op ?set|v)?[ -]?(\d{1,2})")
_OPERATOR_HEADING = re.compile(r"(?:onnx )?op(?:erator)?(?:[ _]?(?:type|name))?", re.IGNORECASE)
_SCHEMA_HEADING = re.compile(r"inputs|outputs|default|attr\d+")
_DESCRIPTION = re.compile(r"descri|detail|explan|说明|描述")
# Headings that plainly ask something else than whether a row is supported.
_OTHER_QUESTION = re.compile(
    r"categor|group|class|kind|famil|section|priorit|owner|assign|author|link|url|\bdoc|source|\bfile|\bdate"
    r"|\bcount\b|models|^(?:no|id|#|index|s\. ?no)\W*$|序号|编号|类别|分类|功能"
)
_SCHEME = re.compile(r"\b(?:[aw]\d+[aw][a-z]*\d+|[a-tv-z]int\d+|qdq|qoperator)\b|quanti[sz]|\bquant\b|量化")
_PERCENT = re.compile(r"[\d.,]+ ?%")
_PLAIN_MARKS = {Mark("full"), Mark("no")}
_MOST_STATES, _LONGEST_STATE = 8, 30


@dataclass(frozen=True)
class Layout:
    title: str
    headings: Row
    roles: tuple[str, ...]
    """Beside those that a user can give: `lowest` and `highest` (the two ends of a range), `type` (marks
    under a type's name) and `opset` (marks under an opset's number)."""
    rows: tuple[Row, ...]
    is_catalogue: bool = False
    intro: str = ""
    comments: tuple[int, ...] = ()
    """The ignored columns of words, which may yet say that a row is not supported."""
    unread: tuple[int, ...] = ()
    """The ignored columns that may be a status in words that we do not know."""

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
        return find_layout(make_grid(grid.title, _stacked(headings, rows, period), grid.intro), overrides)
    sample = [row for row in rows[:_SAMPLE_ROWS] if parse_names(row[operator])]
    roles = [
        "operator"
        if column == operator
        else role or _role(heading, [row[column] for row in sample], overrides)
        for column, (heading, role) in enumerate(zip(headings, stated, strict=True))
    ]
    if _compares_schemes(headings, roles, f"{grid.title} {grid.intro}"):
        roles = ["status" if role == "type" else role for role in roles]
    is_catalogue = not {"status", "type", "opset"} & set(roles) and _describes_schemas(headings)
    taken = set(stated) - {"ignore"}  # a role that the user gives to one column, no other has
    inferred = ("ignore" if role in taken else role for role in _settled(roles, is_catalogue))
    roles = [role or guess for role, guess in zip(stated, inferred, strict=True)]
    ignored = [c for c, role in enumerate(roles) if role == "ignore" and not stated[c] and not is_catalogue]
    comments = [
        c for c in ignored if hint(headings[c]) == "remark" or _DESCRIPTION.search(headings[c].lower())
    ]
    unread = [c for c in ignored if c not in comments and _may_be_status(headings[c], [r[c] for r in sample])]
    unread = [] if "status" in stated else unread
    return Layout(
        grid.title, headings, tuple(roles), rows, is_catalogue, grid.intro, tuple(comments), tuple(unread)
    )


def require_status(layout: Layout, log: ImportLog) -> None:
    """To be listed is to be supported only where no column may say otherwise."""
    for column in layout.unread:
        label, key = layout.label(column), shlex.quote(layout.headings[column] or str(column + 1))
        if not layout.columns("status", "type"):
            values = dict.fromkeys(one_line(row[column])[:_LONGEST_STATE] for row in layout.rows)
            raise TableError(
                f"{label!r} ({some_of([*filter(None, values)])}) may say which operators are supported; run "
                f"onnxcov backends import TABLE with --column status={key} or with --column ignore={key}"
            )
        log.warn("columns that may also give a status are ignored, until --column names one", label)


def _may_be_status(heading: str, cells: Sequence[str]) -> bool:
    """Whether some rows have marks, or most share a few short values."""
    values = {cell.lower() for cell in cells if not cell.startswith(("#", "//"))}
    filled = {value for value in values if not says_nothing(value)}
    if hint(heading) not in ("", "operator", "types") or 3 * sum(map(is_known, filled)) >= len(filled):
        return False
    if any(says_no(value) or parse_mark(value) in _PLAIN_MARKS for value in filled):
        return True
    if _OTHER_QUESTION.search(heading.lower()):
        return False
    short = Counter(cell for cell in cells if len(cell) <= _LONGEST_STATE)
    most = 3 if hint(heading) else _MOST_STATES  # a column of the backend's layers repeats some, too
    are_few = 5 * sum(count for _, count in short.most_common(most)) > 4 * len(cells)
    may_repeat = len(values) < len(cells) or (len(cells) <= 3 and not hint(heading))
    return (len(values) > 1 and are_few and may_repeat) or all(map(_PERCENT.fullmatch, filled))


def _compares_schemes(headings: Row, roles: Sequence[str], above: str) -> bool:
    """Beside `A8W8`, `BF16` is one more way to convert a float model, and not a type that it must have."""
    rivals = [heading for heading, role in zip(headings, roles, strict=True) if role == "status"]
    if rivals:
        return any(_SCHEME.search(heading.lower().replace("_", " ")) for heading in rivals)
    return bool(
        re.search(r"quanti[sz]ation (?:scheme|type|mode|format)|量化(?:方案|方式|类型|模式)", above.lower())
    )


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
    best: tuple[bool, int, int] | None = None
    for column, heading in enumerate(headings):
        cells = {row[column] for row in rows[:_SAMPLE_ROWS] if row[column]}
        names = [found[0] for found in map(parse_names, cells) if found]
        known = [name for name in names if name.op in KNOWN or "." in name.op.strip("0123456789.")]
        is_named = hint(heading) == "operator"
        if stated[column] or hint(heading) == "domain" or not known:
            continue
        if is_named or (3 * len(known) >= len(cells) and any(name.op in KNOWN for name in known)):
            exact = sum(name.op.endswith(name.written) or "." in name.op for name in known)
            score = (len(known) + exact) * (1 + is_named + ("onnx" in heading.lower()))
            # The backend's own layers may have more of ONNX's names than the column that is headed so.
            is_onnx = "onnx" in heading.lower() and 2 * len(known) > len(cells)
            best = max(best or (False, 0, 0), (is_onnx, score, -column))
    return -best[2] if best else None


def _period(rows: Sequence[Row], operator: int) -> int:
    """The width of a list that goes on at its own right, as in print; else 0."""
    columns = [{row[column] for row in rows} - {""} for column in range(len(rows[0]))]
    lists = [
        column
        for column, cells in enumerate(columns)
        if column == operator or (5 * len(cells & KNOWN) > 4 * len(cells) and not cells & columns[operator])
    ]
    period = lists[1] - lists[0] if len(lists) > 1 else 0
    return (
        period if period and lists == list(range(lists[0], len(columns), period)) and lists[0] < period else 0
    )


def _stacked(headings: Row, rows: Sequence[Row], period: int) -> list[Row]:
    """The lists one below the other. If only some are headed "Unsupported", a new column says which."""
    starts = range(0, len(headings), period)
    lacking = {start: is_negative(" ".join(headings[start : start + period])) for start in starts}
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
    if worded := _role_of_words(heading, filled):
        return worded
    if heading_types(heading) and (could_be_marks(cells, overrides.marks) or not filled):
        return "type"
    if is_negative(heading) and not could_be_marks(cells, overrides.marks) and filled:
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
    if role != "status" and any(map(says_unlimited, filled)):
        return "restriction"
    return "status" if role == "status" else "ignore"


def _role_of_words(heading: str, filled: Sequence[str]) -> str:
    """For a heading that settles the role, unless the column holds only yes and no."""
    role = hint(heading)
    describes = not role and _DESCRIPTION.search(heading.lower())
    if (role == "remark" or describes) and set(map(parse_mark, filled)) == _PLAIN_MARKS:
        return "status"
    if describes and any(map(says_no, filled)):
        return "restriction" if any(map(says_unlimited, filled)) else "ignore"
    return role if role in ("restriction", "remark", "domain", "defined") else ""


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
