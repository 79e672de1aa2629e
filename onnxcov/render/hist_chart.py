"""The histogram of operators as a chart."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from onnxcov.base.wording import counted
from onnxcov.census.counting import Bar, Measure
from onnxcov.render.figures import BLUE, chart, label

MOST_BARS = 120


def hist_chart(bars: Sequence[Bar], total: int, by: Measure = "models", most: int = MOST_BARS) -> Figure:
    shown = bars[:most]
    with chart(height=1.5 + 0.2 * len(shown)) as (figure, axes):
        drawn = axes.barh(range(len(shown)), [bar.length(by) for bar in shown], color=BLUE)
        axes.bar_label(drawn, [f"{bar.length(by):,}" for bar in shown], padding=3, fontsize=8)
        axes.set_yticks(range(len(shown)), [label(bar.op) for bar in shown], fontsize=9)
        axes.set_ylim(len(shown) - 0.3, -0.7)
        axes.margins(x=0.09)
        axes.tick_params(axis="y", length=0)
        axes.xaxis.set_major_locator(MaxNLocator(nbins=6, integer=True))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set_xlabel("models that use the operator" if by == "models" else "nodes")
        part = f"The {len(shown)} most used of " if len(shown) < len(bars) else ""
        axes.set_title(f"{part}{counted(len(bars), 'operator')} in {counted(total, 'model')}")
    return figure
