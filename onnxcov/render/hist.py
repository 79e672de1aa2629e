"""The histogram of operators."""

from onnxcov.base.wording import share
from onnxcov.census.counting import CostBar, OperatorCount
from onnxcov.commands.hist import CostResult, HistResult
from onnxcov.render.scan import render_failures
from onnxcov.render.tables import as_json, as_lines, table

_SHORTEST_FULL_BAR = 10


def render_hist(result: HistResult | CostResult, output_format: str, width: int = 100) -> str:
    if isinstance(result, CostResult):
        return _render_costs(result, output_format, width)
    bars, total, by = result.bars, len(result.census.models), result.by
    if bars is None:
        return render_failures(result.census.failed, output_format)
    if output_format == "json":
        return as_json(
            {"total": total, "ops": [bar._asdict() | {"nodes": bar.nodes or None} for bar in bars]}
        )
    if output_format != "text":
        return table(
            output_format, OperatorCount._fields, [(bar.op, bar.models, bar.nodes or None) for bar in bars]
        )
    rows = [(f"'{bar.op}'", bar.length(by)) for bar in bars]
    most = max((length for _, length in rows), default=1)
    # At most one mark for each model or node, and fewer where the fullest line would not fit.
    scale = min([1.0] + [(width - len(f"{name}  {length}")) / length for name, length in rows])
    scale = max(scale, min(1.0, _SHORTEST_FULL_BAR / most))
    return as_lines(f"{name} {'#' * max(1, int(length * scale + 1e-9))} {length}" for name, length in rows)


def _render_costs(result: CostResult, output_format: str, width: int) -> str:
    census, by, bars = result
    if output_format == "json":
        return as_json({"total": len(census.models), "ops": [bar._asdict() for bar in bars]})
    if output_format != "text":
        return table(output_format, CostBar._fields, bars)
    lengths = [bar.length(by) or 0 for bar in bars]
    rows = [
        (f"'{bar.op}'", length, bar.figure(by) + (f" ({share(length, sum(lengths))})" if length else ""))
        for bar, length in zip(bars, lengths, strict=True)
    ]
    room = min((width - len(f"{name}  {figure}") for name, length, figure in rows if length), default=0)
    scale = max(_SHORTEST_FULL_BAR, room) / max([1, *lengths])
    return as_lines(
        f"{name} {'#' * max(1, int(length * scale))} {figure}" if length else f"{name} {figure}"
        for name, length, figure in rows
    )
