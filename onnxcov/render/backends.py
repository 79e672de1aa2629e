"""Profiles as people read them: the list of built-in ones, and one in full."""

from collections.abc import Iterator, Sequence

from onnxcov.base.wording import counted
from onnxcov.commands.backends import status_counts, supported_count
from onnxcov.profiles.profile import Profile
from onnxcov.profiles.sheet import COLUMNS, sheet_rows
from onnxcov.profiles.writer import profile_data, profile_text
from onnxcov.render.tables import Cell, as_json, bullets, table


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
    rows = [row for op in ops for row in sheet_rows(op, profile.ops[op])]
    if output_format == "csv":
        return table("csv", COLUMNS, rows)
    used = [column for column in range(len(COLUMNS)) if column < 2 or any(row[column] for row in rows)]
    grid = table(output_format, [COLUMNS[c] for c in used], [[row[c] for c in used] for row in rows])
    return bullets(_head(profile), output_format) + "\n" + grid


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
    yield summary(profile)
