"""What a verification found."""

from collections import Counter
from collections.abc import Mapping

from onnxcov.base.wording import counted
from onnxcov.commands.verify import VerifyResult
from onnxcov.render.tables import as_json, as_lines, markdown_text, table
from onnxcov.verify.records import STATUSES, Outcome


def render_verify(result: VerifyResult, output_format: str) -> str:
    outcomes, total, unseen = result.outcomes, len(result.census.models), result.unseen
    if output_format == "json":
        return as_json({**verify_data(outcomes, total), "unseen": unseen})
    results = sorted(outcomes.items())
    if output_format == "csv":
        rows = ((name, o.status, str(o.weak).lower(), o.reason, " ".join(o.kernels)) for name, o in results)
        return table("csv", ("model", "status", "weak", "reason", "kernels"), rows)
    results.sort(key=lambda pair: STATUSES.index(pair[1].status))  # what needs attention ends up in view
    if output_format == "markdown":
        cells = ((name, o.status, len(o.kernels), o.reason) for name, o in results)
        listing = table("markdown", ("model", "status", "kernels", "reason"), cells)
        return f"{listing}\n{markdown_text(summary(outcomes, total))}\n"
    width = max((len(outcome.status) for outcome in outcomes.values()), default=0)
    lines = [f"{o.status:{width}}  {name}: {o.reason}" for name, o in results]
    return as_lines([*lines, summary(outcomes, total)])


def verify_data(outcomes: Mapping[str, Outcome], total: int) -> dict[str, object]:
    counts = Counter(outcome.status for outcome in outcomes.values())
    models = [
        {
            "name": name,
            "status": outcome.status,
            "kernels": outcome.kernels,
            "reason": outcome.reason,
            "weak": outcome.weak,
            "each_node": outcome.each_node,
            "accumulated_rounding": outcome.accumulated_rounding,
            "node": outcome.node or None,
            "inputs": outcome.inputs,
            "changed": outcome.changed,
        }
        for name, outcome in sorted(outcomes.items())
    ]
    statuses = {status: counts[status] for status in STATUSES}
    return {"total": total, "covered": len(outcomes), "statuses": statuses, "models": models}


def summary(outcomes: Mapping[str, Outcome], total: int) -> str:
    counts = Counter(outcome.status for outcome in outcomes.values())
    weak = sum(outcome.weak for outcome in outcomes.values() if outcome.status == "verified")
    kernels = {op for outcome in outcomes.values() for op in outcome.kernels}
    noun = "model" if len(outcomes) == total else "covered model"
    parts = [
        f"{counts['verified']:,} of {counted(len(outcomes), noun)} verified"
        + (f" ({weak:,} on weak evidence)" if weak else ""),
        *(f"{counts[status]:,} {status}" for status in STATUSES[1:] if counts[status]),
    ]
    uncovered = (
        f" The plan leaves out {total - len(outcomes):,} of {total:,}." if total > len(outcomes) else ""
    )
    return f"{', '.join(parts)}; {counted(len(kernels), 'kernel')} ran.{uncovered}"
