"""What a verification found."""

from onnxcov.base.wording import counted
from onnxcov.commands.verify import VerifyResult
from onnxcov.render.tables import as_json, as_lines, markdown_text, table
from onnxcov.verification.records import STATUSES


def render_verify(result: VerifyResult, output_format: str) -> str:
    if output_format == "json":
        return as_json(_data(result))
    outcomes = result.outcomes
    results = sorted(outcomes.items())
    if output_format == "csv":
        rows = ((name, o.status, str(o.weak).lower(), o.reason, " ".join(o.kernels)) for name, o in results)
        return table("csv", ("model", "status", "weak", "reason", "kernels"), rows)
    results.sort(key=lambda pair: STATUSES.index(pair[1].status))  # what needs attention ends up in view
    if output_format == "markdown":
        cells = ((name, o.status, len(o.kernels), o.reason) for name, o in results)
        listing = table("markdown", ("model", "status", "kernels", "reason"), cells)
        return f"{listing}\n{markdown_text(_summary(result))}\n"
    width = max((len(outcome.status) for outcome in outcomes.values()), default=0)
    lines = [f"{o.status:{width}}  {name}: {o.reason}" for name, o in results]
    return as_lines([*lines, _summary(result)])


def _data(result: VerifyResult) -> dict[str, object]:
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
        for name, outcome in sorted(result.outcomes.items())
    ]
    return {
        **({"runtime": result.runtime} if result.runtime else {}),
        "total": len(result.census.models),
        "covered": len(models),
        "statuses": result.statuses,
        "models": models,
        "unseen": result.unseen,
    }


def _summary(result: VerifyResult) -> str:
    (_, verified), *others = result.statuses.items()
    models = counted(len(result.outcomes), "covered model" if result.uncovered else "model")
    weak = f" ({result.weakly_verified:,} on weak evidence)" * bool(result.weakly_verified)
    on = f" on {result.runtime}" * bool(result.runtime)
    parts = [
        f"{verified:,} of {models} verified{on}{weak}",
        *(f"{n:,} {status}" for status, n in others if n),
    ]
    kernels = f"; {counted(len(result.kernels), 'kernel')} ran" * (not result.runtime)
    rest = f" The plan leaves out {result.uncovered:,} of {len(result.census.models):,}."
    return f"{', '.join(parts)}{kernels}.{rest * bool(result.uncovered)}"
