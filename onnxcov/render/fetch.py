"""What a fetch needs, and what it brought."""

from collections import Counter
from dataclasses import asdict

from onnxcov.base.wording import byte_size, counted
from onnxcov.commands.fetch import FetchResult
from onnxcov.render.tables import as_json, as_lines, table

_WORDS = {"fetched": "fetched", "missing": "to fetch", "present": "already there", "failed": "failed"}


def render_fetch(result: FetchResult, output_format: str) -> str:
    outcomes, estimate = result.outcomes, result.estimate
    if output_format == "json":
        models = [asdict(outcome) for outcome in outcomes]
        return as_json(
            {"total": len(outcomes), "needed": estimate.bytes, "fits": estimate.spare >= 0, "models": models}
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
