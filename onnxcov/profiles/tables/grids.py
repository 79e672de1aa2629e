"""The general format, a grid whose columns have roles: which backends it holds, and what its rows say."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from onnxcov.operators.resolver import KNOWN
from onnxcov.profiles.spans import Span
from onnxcov.profiles.tables.cells import (
    Name,
    allows_all,
    parse_names,
    parse_spans,
    parse_versions,
    read_names,
    read_types,
    says_no_limit,
    says_nothing,
)
from onnxcov.profiles.tables.columns import Layout, heading_types, require_status
from onnxcov.profiles.tables.documents import (
    Row,
    footnotes,
    introduces_unsupported,
    is_negative,
    is_own_layers_heading,
    is_secondary_table,
    lists_unsupported,
    lone_cell,
)
from onnxcov.profiles.tables.entries import (
    ImportLog,
    Overrides,
    Status,
    Table,
    TableEntry,
    VersionKind,
    one_line,
)
from onnxcov.profiles.tables.marks import Mark, parse_mark, read_marks, says_no
from onnxcov.profiles.tables.table_file import TableFile

_OPERAND = re.compile(r"input|output|weight|bias|activation|attribute", re.IGNORECASE)
# A heading of these words alone names no backend, and so heads the column that decides.
_PLAIN_WORD = re.compile(
    r"is|onnx|(?:import|pars|support|implement)\w*|status|state|done|available|opsets?|versions?|inclusive"
)

_DOMAIN = re.compile(r"\b(?:ai\.onnx|com|org)(?:\.[a-z]\w*)+")
_DOMAIN_BANNER = re.compile(r"(?:operator )?domain:? *([\w.]*)", re.IGNORECASE)
_LABELS = ("function", "functions", "summary", "total", "totals", "count", "coverage")
_OPPOSITE: Mapping[Status, Status] = {"full": "no", "no": "full", "partial": "partial"}
_DECIDING = ("status", "versions", "lowest", "highest", "type")


def find_grids(file: TableFile) -> list[Table]:
    form = f"a grid in {file.document.markup}"
    parts: dict[str, list[Layout]] = defaultdict(list)
    read = partial(_read_grids, file)
    tables = []
    has_onnx = not all(map(_has_foreign_names, file.layouts))
    for layout in file.layouts:
        is_own = is_own_layers_heading(layout.subject) or (has_onnx and _has_foreign_names(layout))
        for column, view, secondary in _views(layout):
            if is_own or is_secondary_table(view.subject):
                name = f"{view.title} {column}".strip()
                tables.append(Table(name, form, partial(read, [view]), True, own_layers=is_own))
            elif secondary:
                tables.append(Table(column or view.title, form, partial(read, [view]), True))
            else:
                parts[column].append(view)
    found = []
    for column, views in parts.items():
        if together := len(views) == 1 or _share_no_operators(views):
            name = column or (views[0].title if len(views) == 1 else "all")
            found.append(Table(name, form, partial(read, views)))
        for view in views if len(views) > 1 else ():
            name = f"{view.title} {column}".strip()
            found.append(Table(name, form, partial(read, [view]), secondary=together))
    return [replace(table, prose=file.document.prose) for table in found + tables]


def _operators(layout: Layout) -> set[tuple[str, str]]:
    cells = ((layout.cell(row, "domain"), layout.cell(row, "operator")) for row in layout.rows)
    return {(domain, name.op) for domain, cell in cells for name in parse_names(cell)}


def _has_foreign_names(layout: Layout) -> bool:
    """Whether most names are not ONNX's, in a table that does not say that they are."""
    has_domain = "domain" in layout.roles or "." in layout.title.strip("0123456789. ")
    if has_domain or "onnx" in layout.subject.lower():
        return False
    ops = {op for _, op in _operators(layout)}
    foreign = {op for op in ops - KNOWN if "." not in op}
    return len(foreign) > 2 and 2 * len(foreign) > len(ops)


def _views(layout: Layout) -> Iterator[tuple[str, Layout, bool]]:
    """The layout once for each column that could decide: its heading, and whether it is secondary."""
    role = next((role for role in ("status", "versions") if len(layout.columns(role)) > 1), "types")
    columns = layout.columns(role)
    if len(columns) < 2 or (role == "types" and any(_OPERAND.search(layout.headings[c]) for c in columns)):
        yield "", layout, False
        return
    deciding = next((column for column in columns if _is_plain(layout.headings[column])), None)
    typed = [role == "types" and not all(says_nothing(row[c]) for c in columns) for row in layout.rows]
    for column in columns:
        roles = ("ignore" if r == role and other != column else r for other, r in enumerate(layout.roles))
        view = replace(layout, roles=tuple(roles))
        if role == "types":
            view = replace(view, rows=tuple(map(partial(_with_gap_unsupported, column), view.rows, typed)))
        yield "" if column == deciding else layout.label(column), view, deciding not in (None, column)


def _with_gap_unsupported(column: int, row: Row, has_types: bool) -> Row:
    """A device that has no types where another has some lacks the operator."""
    if has_types and says_nothing(row[column]):
        return (*row[:column], "not supported", *row[column + 1 :])
    return row


def _is_plain(heading: str) -> bool:
    return bool(heading) and all(map(_PLAIN_WORD.fullmatch, re.findall(r"\w+", heading.lower())))


def _share_no_operators(layouts: Sequence[Layout]) -> bool:
    """Whether they are sections of one list. A few operators may stand in two sections."""
    seen: set[tuple[str, str]] = set()
    for layout in layouts:
        names = _operators(layout)
        if 2 * len(names & seen) >= min(len(names), len(seen)) > 0:
            return False
        seen |= names
    return True


def _read_grids(file: TableFile, layouts: Sequence[Layout], log: ImportLog) -> list[TableEntry]:
    for number, layout in enumerate(layouts if len(layouts) > 1 else (), 1):
        log.note("tables read as parts of one list (FILE#NAME picks one)", layout.title or f"table {number}")
    notes = footnotes(file.document.prose)
    return [entry for layout in layouts for entry in _read_rows(layout, file.overrides, notes, log)]


def _read_rows(
    layout: Layout, overrides: Overrides, notes: Mapping[str, str], log: ImportLog
) -> list[TableEntry]:
    log.note(f"columns: {layout.description()}")
    require_status(layout, log)
    rows = list(_operator_rows(layout, log))
    marked = layout.columns("status", "type")
    marks = read_marks((row[column] for _, _, row in rows for column in marked), overrides.marks, log)
    signs = (sign for _, _, row in rows for column in marked for sign in marks[row[column]].footnotes)
    log.spend(sum(len(notes.get(sign, "")) for sign in signs))
    marks = {
        cell: mark._replace(remark=mark.remark or " ".join(filter(None, map(notes.get, mark.footnotes))))
        for cell, mark in marks.items()
    }
    if says_no(heading := layout.cell(layout.headings, "status")):
        log.note(f"a yes under {heading!r} means not supported")
        marks = {cell: mark._replace(status=_OPPOSITE[mark.status]) for cell, mark in marks.items()}
    unmarked = _unmarked(layout, log)
    entries = [
        _with_versions(_entry(name, row, layout, marks, unmarked, log), name, domain, row, layout, log)
        for name, domain, row in rows
    ]
    if "status" not in layout.roles and (lacking := _rows_labelled_unsupported(layout)):
        log.note("rows below a label such as 'Not supported' count as not supported")
        entries = [
            TableEntry(entry.op, "no") if row in lacking else entry
            for entry, (_, _, row) in zip(entries, rows, strict=True)
        ]
    kind = overrides.versions or _version_kind(entries, rows, layout, log)
    return [replace(entry, version_kind=kind) for entry in entries]


def banner_domain(row: Row) -> str | None:
    """The domain of the rows below, if this row announces one."""
    label = lone_cell(row)
    if found := _DOMAIN_BANNER.fullmatch(one_line(label)):
        return found[1] or "ai.onnx"
    return label if label == "ai.onnx" or _DOMAIN.fullmatch(label) else None


def _operator_rows(layout: Layout, log: ImportLog) -> Iterator[tuple[Name, str, Row]]:
    """Each operator with the domain that the table gives it and its row; labels and totals are left out."""
    section = found[0] if (found := _DOMAIN.search(layout.title)) else ""
    for row in _joined(layout):
        if (announced := banner_domain(row)) is not None:
            section = announced
            continue
        cell = layout.cell(row, "operator")
        domain = layout.cell(row, "domain")
        domain = section if says_nothing(domain) else "".join(domain.split())
        domain = "ai.onnx" if domain.lower().strip("()\"'") in ("default", "onnx", "ai.onnx") else domain
        by_domain = parse_versions(layout.cell(row, "versions")) or {}
        log.spend(len(cell) * len(by_domain))
        names = [(name, each) for each in by_domain or [""] for name in read_names(cell, each or domain, log)]
        log.spend(len(names) * (len(row) + sum(map(len, row))), items=len(names))
        is_label = cell.lower().strip(":") in _LABELS or (lone_cell(row) and layout.columns(*_DECIDING))
        is_unknown = all(name.op not in KNOWN and "." not in name.op for name, _ in names)
        if is_unknown and is_label:
            log.note("rows taken for labels or totals", one_line(cell))
        elif not names:
            log.warn("rows skipped, as they name no operator", one_line(cell) or one_line(" ".join(row)))
        else:
            yield from ((name, each, row) for name, each in names)


def _joined(layout: Layout) -> list[Row]:
    """The rows. One without an operator goes on from the row above, as under a merged cell."""
    operator = layout.roles.index("operator")
    inherited = layout.columns("operator", "domain", "status")
    own = layout.columns("versions", "lowest", "highest", "types", "type")
    groups: list[list[Row]] = []
    for row in layout.rows:
        if row[operator] or not groups or banner_domain(row):
            groups.append([row])
        elif any(row[column] for column in own):
            above = groups[-1][0]
            groups.append([tuple(c or (above[i] if i in inherited else "") for i, c in enumerate(row))])
        else:
            groups[-1].append(row)
    words = layout.columns("restriction")
    return [
        tuple(
            "\n".join(cells).strip() if i in words else cells[0]
            for i, cells in enumerate(zip(*group, strict=True))
        )
        for group in groups
    ]


def _rows_labelled_unsupported(layout: Layout) -> set[Row]:
    """Those from a row that only says "Not supported" to the next that only says "Supported"."""
    found, is_lacking = set(), False
    for row in _joined(layout):
        if re.search("support|implement|支持", label := lone_cell(row), re.IGNORECASE):
            is_lacking = introduces_unsupported(label)
        elif is_lacking:
            found.add(row)
    return found


def _unmarked(layout: Layout, log: ImportLog) -> Mark:
    """What it means to be listed, where no column gives the status."""
    if layout.is_catalogue:
        log.warn("this is a catalogue of operator schemas, with no word on support; all count as supported")
    elif not layout.columns("status", "type") and lists_unsupported(layout.subject, layout.intro, log):
        log.note(f"operators listed under {layout.intro or layout.subject!r} count as not supported")
        return Mark("no")
    elif not layout.columns(*_DECIDING):
        log.note("no column gives a status: to be listed is to be supported")
    return Mark("full")


def _entry(
    name: Name, row: Row, layout: Layout, marks: Mapping[str, Mark], unmarked: Mark, log: ImportLog
) -> TableEntry:
    mark = marks[layout.cell(row, "status")] if "status" in layout.roles else unmarked
    ticks = {
        column: marks[row[column]] for column in layout.columns("type") if marks[row[column]].status != "no"
    }
    remarks = list(_remarks(row, layout))
    words = [mark.remark, *(row[c] for c in (*layout.columns("restriction", "types"), *layout.comments))]
    if mark.status != "no" and any(says_no(text, name.written) for text in words):
        log.note("not supported, by the words in their rows", name.op)
        mark = Mark("no")
    if "status" not in layout.roles:
        mark = Mark("no") if "type" in layout.roles and not ticks else mark
        remarks = [remark for remark in remarks if parse_mark(remark) != Mark("full")]
    if mark.status == "no":
        return TableEntry(
            name.op,
            "no",
            restriction=f"{name.written} is not supported." if name.one_rank else "",
            untested=mark.untested,
        )
    types, sentence = read_types(layout.cell(row, "types"), log)
    types = tuple(sorted({t for column in ticks for t in heading_types(layout.headings[column])})) or types
    given = [mark, *ticks.values()]
    restriction = "\n".join(filter(None, dict.fromkeys([*(m.remark for m in given), sentence, *remarks])))
    is_partial = restriction or any(m.status == "partial" for m in given)
    return TableEntry(name.op, "partial" if is_partial else "full", types=types, restriction=restriction)


def _remarks(row: Row, layout: Layout) -> Iterator[str]:
    for column in layout.columns("restriction"):
        if not says_no_limit(row[column]):
            heading = layout.headings[column]
            yield f"{heading}: {row[column]}" if is_negative(heading) else row[column]


def _with_versions(
    entry: TableEntry, name: Name, domain: str, row: Row, layout: Layout, log: ImportLog
) -> TableEntry:
    if name.version:
        return replace(entry, spans=name.spans)
    low, high = (parse_spans(layout.cell(row, role)) for role in ("lowest", "highest"))
    if low or high:
        span = Span(low[0].low if low else 1, high[-1].high if high else None)
        if span.holds(span.low):
            return replace(entry, spans=(span,))
        log.warn("ranges that end before they start are left unchecked", name.op)
    cell = layout.cell(row, "versions")
    if by_domain := parse_versions(cell):
        return replace(entry, spans=by_domain[domain])
    mark = parse_mark(cell)
    if says_nothing(cell) or (mark and mark.status == "no") or says_no(cell):
        versions_decide = layout.columns("versions", "lowest") and not layout.columns("status", "type")
        return TableEntry(name.op, "no") if versions_decide or says_no(cell) else entry
    if entry.status == "no" or allows_all(cell) or mark == Mark("full"):
        return entry
    log.warn("versions given in words are carried as restrictions", f"{name.op} {one_line(cell)!r}")
    return replace(entry, status="partial", restriction=f"{entry.restriction}\nVersions: {cell}")


def _version_kind(
    entries: Sequence[TableEntry], rows: Sequence[tuple[Name, str, Row]], layout: Layout, log: ImportLog
) -> VersionKind:
    """What the version numbers mean, from how they are written and whether the schemas have them."""
    spans = [(entry.op, span) for entry in entries for span in entry.spans or ()]
    if not spans or any(name.version for name, _, _ in rows):
        return "schema"
    from onnxcov.operators.schemas import all_schemas

    only_ends = bool(layout.columns("highest")) and not layout.columns("lowest")
    starts = [
        any(schema.since_version == (span.high if only_ends else span.low) for schema in all_schemas()[op])
        for op, span in spans
        if op in all_schemas()
    ]
    are_schema_versions = 20 * sum(starts) >= 19 * len(starts)
    if only_ends and are_schema_versions:
        return "schema"  # the last opset that changed the operator, which serves until the next change
    if layout.columns("lowest", "highest") or any(span.low != span.high for _, span in spans):
        if are_schema_versions and all(domain for _, domain, _ in rows):
            log.note("the ranges are by domain and start at schema versions, as kernel registrations do")
            return "schema"
        return "opset"
    operators = {entry.op for entry in entries}
    if are_schema_versions and len(spans) <= len(entries) and 10 * len(operators) < 9 * len(entries):
        return "schema"  # one row for each version
    if not any(re.search("defined", heading, re.I) for heading in layout.headings):
        log.warn(
            "a lone version number may mean that version alone or also later ones; --versions settles it"
        )
    return "since"
