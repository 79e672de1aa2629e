"""The histogram of operators."""

from collections.abc import Sequence

from onnxcov.census.histogram import Bar, Measure
from onnxcov.render.tables import as_json, as_lines, table

_SHORTEST_FULL_BAR = 10


def render_hist(bars: Sequence[Bar], total: int, by: Measure, output_format: str, width: int) -> str:
    if output_format == "json":
        return as_json({"total": total, "ops": [bar._asdict() for bar in bars]})
    if output_format != "text":
        return table(output_format, Bar._fields, bars)
    rows = [(f"'{bar.op}'", bar.length(by)) for bar in bars]
    most = max((length for _, length in rows), default=1)
    # At most one mark for each model or node, and fewer where the fullest line would not fit.
    scale = min([1.0] + [(width - len(f"{name}  {length}")) / length for name, length in rows])
    scale = max(scale, min(1.0, _SHORTEST_FULL_BAR / most))
    return as_lines(f"{name} {'#' * max(1, int(length * scale + 1e-9))} {length}" for name, length in rows)
