"""What a fetch needs, and what it brought."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from onnxcov.base.wording import byte_size, counted
from onnxcov.render.tables import as_json, as_lines, table

if TYPE_CHECKING:
    from onnxcov.sources.fetching import Outcome
    from onnxcov.sources.needs import Needs

_WORDS = {"fetched": "fetched", "missing": "to fetch", "present": "already there", "failed": "failed"}


def needs_line(needs: Needs, folder: Path) -> str:
    """How many bytes are needed, and whether they fit."""
    lacking = sum(bool(need.missing) for need in needs.needs)
    if not lacking:
        return "Nothing to download"
    unknown = sum(size is None for size in needs.missing.values())
    more = f" and {counted(unknown, 'file')} of unknown size" if unknown else ""
    wanted = f"{counted(lacking, 'model needs', 'models need')} {byte_size(needs.bytes)}{more}"
    if needs.max_size is not None and needs.bytes > needs.max_size:
        return f"{wanted}, more than --max-size {byte_size(needs.max_size)}"
    verdict = "which fits" if needs.spare >= 0 else "which does not fit"
    return f"{wanted}, {verdict}: {folder} has {byte_size(needs.free)} free"


def render_fetch(outcomes: Sequence[Outcome], needs: Needs, output_format: str) -> str:
    if output_format == "json":
        models = [asdict(outcome) for outcome in outcomes]
        return as_json(
            {"total": len(outcomes), "needed": needs.bytes, "fits": needs.spare >= 0, "models": models}
        )
    if output_format != "text":
        rows = ((o.name, o.status, o.size, o.needed, o.location, o.reason) for o in outcomes)
        return table(output_format, ("model", "status", "size", "needed", "location", "reason"), rows)
    missing = [outcome for outcome in outcomes if outcome.status == "missing"]
    lines = [f"{byte_size(outcome.needed):>8}  {outcome.name}" for outcome in missing]
    lines += [f"failed {outcome.name}: {outcome.reason}" for outcome in outcomes if outcome.reason]
    statuses = Counter[str](outcome.status for outcome in outcomes)
    parts = [f"{statuses[status]:,} {word}" for status, word in _WORDS.items() if statuses[status]]
    return as_lines([*lines, f"{counted(len(outcomes), 'model')}: {', '.join(parts)}"])
