"""The rows of one grid as claims."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from onnxcov.operators.resolver import KNOWN
from onnxcov.profiles.spans import Span
from onnxcov.profiles.tables.cells import (
    parse_spans,
    parse_versions,
    read_types,
    says_anything,
    says_no_limit,
    says_nothing,
)
from onnxcov.profiles.tables.claims import Claim, Log, Meaning, Overrides, Status
from onnxcov.profiles.tables.columns import Layout, heading_types, require_status
from onnxcov.profiles.tables.documents import Row, one_line
from onnxcov.profiles.tables.marks import Mark, parse_mark, read_marks
from onnxcov.profiles.tables.names import Name, read_names
from onnxcov.profiles.tables.prose import announces_lack, lists_lack, speaks_of_lack
from onnxcov.profiles.tables.remarks import refuses

_DOMAIN = re.compile(r"\b(?:ai\.onnx|com|org)(?:\.[a-z]\w*)+")
_DOMAIN_BANNER = re.compile(r"(?:operator )?domain:? *([\w.]*)", re.IGNORECASE)
_LABELS = ("function", "functions", "summary", "total", "totals", "count", "coverage")
_OPPOSITE: Mapping[Status, Status] = {"full": "no", "no": "full", "partial": "partial"}
_DECIDING = ("status", "versions", "lowest", "highest", "type")


def read_rows(layout: Layout, overrides: Overrides, notes: Mapping[str, str], log: Log) -> list[Claim]:
    log.note(f"columns: {layout.description()}")
    require_status(layout, log)
    rows = list(_operator_rows(layout, log))
    marked = layout.columns("status", "type")
    marks = read_marks((row[column] for _, _, row in rows for column in marked), overrides.marks, log)
    marks = {
        cell: mark._replace(remark=mark.remark or " ".join(filter(None, map(notes.get, mark.footnotes))))
        for cell, mark in marks.items()
    }
    if refuses(heading := layout.cell(layout.headings, "status")):
        log.note(f"a yes under {heading!r} means not supported")
        marks = {cell: mark._replace(status=_OPPOSITE[mark.status]) for cell, mark in marks.items()}
    unmarked = _unmarked(layout, log)
    claims = [
        _with_versions(_claim(name, row, layout, marks, unmarked, log), name, domain, row, layout, log)
        for name, domain, row in rows
    ]
    if "status" not in layout.roles and (lacking := _rows_labelled_lacking(layout)):
        log.note("rows below a label such as 'Not supported' count as not supported")
        claims = [
            Claim(claim.op, "no") if row in lacking else claim
            for claim, (_, _, row) in zip(claims, rows, strict=True)
        ]
    meaning = overrides.versions or _meaning(claims, rows, layout, log)
    return [replace(claim, meaning=meaning) for claim in claims]


def banner_domain(row: Row) -> str | None:
    """The domain of the rows below, if this row announces one."""
    filled = [cell for cell in row if cell]
    if len(filled) != 1:
        return None
    if found := _DOMAIN_BANNER.fullmatch(one_line(filled[0])):
        return found[1] or "ai.onnx"
    return filled[0] if filled[0] == "ai.onnx" or _DOMAIN.fullmatch(filled[0]) else None


def _operator_rows(layout: Layout, log: Log) -> Iterator[tuple[Name, str, Row]]:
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
        names = [(name, each) for each in by_domain or [""] for name in read_names(cell, each or domain, log)]
        is_alone = sum(map(bool, row)) == 1
        is_unknown = all(name.op not in KNOWN and "." not in name.op for name, _ in names)
        if is_unknown and (cell.lower().strip(":") in _LABELS or (is_alone and layout.columns(*_DECIDING))):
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


def _rows_labelled_lacking(layout: Layout) -> set[Row]:
    """Those from a row that only says "Not supported" to the next that only says "Supported"."""
    found, is_lacking = set(), False
    for row in _joined(layout):
        filled = [cell for cell in row if cell]
        if len(filled) == 1 and re.search("support|implement|支持", filled[0], re.IGNORECASE):
            is_lacking = announces_lack(filled[0])
        elif is_lacking:
            found.add(row)
    return found


def _unmarked(layout: Layout, log: Log) -> Mark:
    """What it means to be listed, where no column gives the status."""
    if layout.is_catalogue:
        log.warn("this is a catalogue of operator schemas, with no word on support; all count as supported")
    elif not layout.columns("status", "type") and lists_lack(layout.subject, layout.lead, log):
        log.note(f"operators listed under {layout.lead or layout.subject!r} count as not supported")
        return Mark("no")
    elif not layout.columns(*_DECIDING):
        log.note("no column gives a status: to be listed is to be supported")
    return Mark("full")


def _claim(
    name: Name, row: Row, layout: Layout, marks: Mapping[str, Mark], unmarked: Mark, log: Log
) -> Claim:
    mark = marks[layout.cell(row, "status")] if "status" in layout.roles else unmarked
    ticks = {
        column: marks[row[column]] for column in layout.columns("type") if marks[row[column]].status != "no"
    }
    remarks = list(_remarks(row, layout))
    words = [mark.remark, *(row[c] for c in (*layout.columns("restriction", "types"), *layout.comments))]
    if mark.status != "no" and any(refuses(text, name.written) for text in words):
        log.note("not supported, by the words in their rows", name.op)
        mark = Mark("no")
    if "status" not in layout.roles:
        mark = Mark("no") if "type" in layout.roles and not ticks else mark
        remarks = [remark for remark in remarks if parse_mark(remark) != Mark("full")]
    if mark.status == "no":
        return Claim(name.op, "no", restriction=f"{name.written} is not supported." if name.one_rank else "")
    types, sentence = read_types(layout.cell(row, "types"), log)
    types = tuple(sorted({t for column in ticks for t in heading_types(layout.headings[column])})) or types
    given = [mark, *ticks.values()]
    restriction = " ".join(filter(None, dict.fromkeys([*(m.remark for m in given), sentence, *remarks])))
    is_partial = restriction or any(m.status == "partial" for m in given)
    return Claim(name.op, "partial" if is_partial else "full", types=types, restriction=restriction)


def _remarks(row: Row, layout: Layout) -> Iterator[str]:
    for column in layout.columns("restriction"):
        if not says_no_limit(row[column]):
            heading = layout.headings[column]
            yield one_line(f"{heading}: {row[column]}" if speaks_of_lack(heading) else row[column])


def _with_versions(claim: Claim, name: Name, domain: str, row: Row, layout: Layout, log: Log) -> Claim:
    if name.version:
        return replace(claim, spans=name.spans)
    low, high = (parse_spans(layout.cell(row, role)) for role in ("lowest", "highest"))
    if low or high:
        span = Span(low[0].low if low else 1, high[-1].high if high else None)
        if span.holds(span.low):
            return replace(claim, spans=(span,))
        log.warn("ranges that end before they start are left unchecked", name.op)
    cell = layout.cell(row, "versions")
    if by_domain := parse_versions(cell):
        return replace(claim, spans=by_domain[domain])
    mark = parse_mark(cell)
    if says_nothing(cell) or (mark and mark.status == "no") or refuses(cell):
        versions_decide = layout.columns("versions", "lowest") and not layout.columns("status", "type")
        return Claim(name.op, "no") if versions_decide or refuses(cell) else claim
    if claim.status == "no" or says_anything(cell) or mark == Mark("full"):
        return claim
    log.warn("versions given in words are carried as restrictions", f"{name.op} {one_line(cell)!r}")
    return replace(claim, status="partial", restriction=one_line(f"{claim.restriction} Versions: {cell}"))


def _meaning(
    claims: Sequence[Claim], rows: Sequence[tuple[Name, str, Row]], layout: Layout, log: Log
) -> Meaning:
    """What the version numbers mean, from how they are written and whether the schemas have them."""
    spans = [(claim.op, span) for claim in claims for span in claim.spans or ()]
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
    operators = {claim.op for claim in claims}
    if are_schema_versions and len(spans) <= len(claims) and 10 * len(operators) < 9 * len(claims):
        return "schema"  # one row for each version
    if not any(re.search("defined", heading, re.I) for heading in layout.headings):
        log.warn(
            "a lone version number may mean that version alone or also later ones; --versions settles it"
        )
    return "since"
