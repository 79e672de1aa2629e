"""Profiles as people read them: the list of built-in ones, and one in full."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from onnxcov.base.wording import counted, some_of
from onnxcov.commands.backends import status_counts, supported_count
from onnxcov.profiles.constraints.values import Attributes, OperandTypes, Types
from onnxcov.profiles.profile import Profile, Support
from onnxcov.profiles.sheet import COLUMNS, sheet_rows
from onnxcov.profiles.variant import Variant
from onnxcov.profiles.writer import profile_data, profile_text
from onnxcov.render.limits import front_end_lines, limit_words
from onnxcov.render.tables import Cell, as_json, bullets, table

if TYPE_CHECKING:
    from onnxcov.profiles.tables import ImportedProfile

_SHOWN = ("op", "status", "versions", "opsets", "types", "attributes", "limits", "restriction", "note")


def render_listing(profiles: Sequence[Profile], output_format: str) -> str:
    """A profile without operators is made from an installed program when it is used, and has no count."""
    header = ["name", "operators", "date", "title", "source"]
    rows: list[list[Cell]] = [
        [p.name, supported_count(p) or None, p.date, p.title, p.source] for p in profiles
    ]
    if output_format == "json":
        return as_json({"backends": [dict(zip(header, row, strict=True)) for row in rows]})
    shown = len(header) - (output_format == "text")  # sources are too long for a terminal
    return table(output_format, header[:shown], [row[:shown] for row in rows])


def render_profile(profile: Profile, output_format: str) -> str:
    if output_format == "json":
        return as_json(profile_data(profile))
    if output_format == "yaml":
        return profile_text(profile)
    ops = sorted(profile.ops, key=lambda op: ("." in op, op))  # the default domain first
    if output_format == "csv":
        return table("csv", COLUMNS, [row for op in ops for row in sheet_rows(op, profile.ops[op])])
    rows = [row for op in ops for row in _rows(op, profile.ops[op])]
    used = [name for name in _SHOWN if name in COLUMNS[:2] or any(row[name] for row in rows)]
    grid = table(output_format, used, [[row[name] for name in used] for row in rows])
    return bullets(_head(profile), output_format) + "\n" + grid


def _rows(op: str, support: Support) -> Iterator[dict[str, str]]:
    """Those of the CSV, with words in place of its YAML."""
    for row, variant in zip(
        sheet_rows(op, support), [*support.variants, *support.failed] or [Variant()], strict=True
    ):
        cells = dict(zip(COLUMNS, row, strict=True))
        shown = {Types.key, OperandTypes.key, *([Attributes.key] if cells["attributes"] else [])}
        yield cells | {"limits": limit_words(c for c in variant.constraints if c.key not in shown)}


def clause_lines(reading: "ImportedProfile") -> Iterator[str]:
    """What became of a table's restrictions. Operators that share a clause share a line."""
    ops = defaultdict(list)
    for clause in reading.clauses:
        ops[clause.words, clause.limit].append(clause.op)
    if read := sum(bool(clause.limit) for clause in reading.clauses):
        yield f"limits read from {counted(read, 'clause')} (--keep-words reads none):"
    for (words, limit), same in ops.items():
        if limit:
            yield f"  {some_of(same)}: {words!r} -> {limit}"
    if left := [clause.op for clause in reading.clauses if not clause.limit]:
        yield f"{counted(len(left), 'clause')} carried as words: {some_of(list(dict.fromkeys(left)), 8)}"


def summary(profile: Profile) -> str:
    """`196 operators: 110 full, 40 partial, 46 no`."""
    counts = status_counts(profile)
    parts = (f"{counts[s]:,} {s}" for s in ("full", "partial", "no", "untested") if counts[s])
    return f"{counted(len(profile.ops), 'operator')}: {', '.join(parts)}"


def _head(profile: Profile) -> Iterator[str]:
    yield f"{profile.name}: {profile.title}" if profile.title else profile.name
    if origin := ", ".join(filter(None, (profile.source, profile.date))):
        yield f"Source: {origin}"
    for domain, span in profile.opsets.items():
        yield f"Opsets{f' of {domain}' if domain else ''}: {span}"
    if profile.falls_back:
        yield "What it lacks runs on the CPU: covered means fully offloaded."
    if profile.measured:
        yield "Measured: whatever is not listed here is untested, and does not count as supported."
    if profile.qdq:
        yield "QDQ: a node between DequantizeLinear and QuantizeLinear runs in the quantised type."
    yield from front_end_lines(profile.front_end)
    if profile.also:
        yield f"Also done: {', '.join(unit.name for unit in sorted(profile.also))}"
    yield summary(profile)
