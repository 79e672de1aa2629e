"""Charts as pictures. Only a command that draws one imports this, as matplotlib is slow to load."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter, StrMethodFormatter

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import followed, write_file
from onnxcov.base.wording import counted, printable, share
from onnxcov.census.counting import CostBar, CostMeasure, Measure, OperatorCount
from onnxcov.planning.plans import WorkPlan
from onnxcov.render.plan import effort_axis, frontier_name, headline

if TYPE_CHECKING:
    from onnxcov.coverage.checking import Check
    from onnxcov.reporting.history import Trend

MOST_COST_BARS = 30
MOST_BARS = 120
BLUE, ORANGE, GREEN, GREY = "#2563eb", "#d97706", "#059669", "#6b7280"
_LIGHT_BLUE = "#93b4f5"
_COLOURS = (BLUE, ORANGE, GREEN, "#9333ea", "#db2777", "#0891b2", GREY, "black")
_STRATEGY_COLOURS = {"optimal": BLUE, "greedy": GREEN, "frequency": ORANGE}
_STAIRS: dict[str, Any] = {
    "drawstyle": "steps-post",
    "marker": "o",
    "markevery": [-1],
    "markersize": 5,
    "clip_on": False,
}
_UNDATED = {"png": {"Software": None}, "svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


@contextmanager
def chart(height: float = 4.5) -> Iterator[tuple[Figure, Axes]]:
    """A figure to draw on inside the block, where `$` in a label is plain text. The height is in inches."""
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 10, "axes.titlelocation": "left"}):
        figure = Figure(figsize=(8, height), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_axisbelow(True)
        yield figure, axes


def label(text: str, most: int = 44) -> str:
    """Untrusted text, cut to fit a chart."""
    text = printable(text)
    return text if len(text) <= most else "…" + text[1 - most :]


def image(figure: Figure, kind: str) -> bytes:
    """The figure as `png`, `svg` or `pdf`; the same figure gives the same bytes."""
    buffer = io.BytesIO()
    style = matplotlib.rc_context({"svg.hashsalt": "onnxcov", "svg.fonttype": "none"})
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format=kind, dpi=130, metadata=_UNDATED[kind])
    return buffer.getvalue()


def save(figure: Figure, path: Path) -> None:
    kind = path.suffix.lower().lstrip(".")
    if kind not in _UNDATED:
        raise OnnxcovError(f"{path}: cannot draw that kind of file; end the name in .png, .svg or .pdf")
    write_file(followed(path), image(figure, kind))


def hist_chart(bars: Sequence[OperatorCount], total: int, by: Measure = "models") -> Figure:
    shown = bars[:MOST_BARS]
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


def cost_chart(bars: Sequence[CostBar], total: int, by: CostMeasure) -> Figure:
    """Operators that cost nothing are left out."""
    shown = [bar for bar in bars if bar.length(by) != 0][:MOST_COST_BARS]
    with chart(height=1.5 + 0.2 * len(shown)) as (figure, axes):
        drawn = axes.barh(range(len(shown)), [float(bar.length(by) or 0) for bar in shown], color=BLUE)
        axes.bar_label(drawn, [bar.figure(by) for bar in shown], padding=3, fontsize=8)
        axes.set_yticks(range(len(shown)), [label(bar.op) for bar in shown], fontsize=9)
        axes.set_ylim(len(shown) - 0.3, -0.7)
        axes.margins(x=0.3)  # room for the figures
        axes.tick_params(axis="y", length=0)
        axes.xaxis.set_major_locator(MaxNLocator(nbins=6, integer=True))
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.set_xlabel(f"{'FLOPs' if by == 'flops' else 'bytes read and written'} in one run of each model")
        part = f"The {len(shown)} costliest of " if len(shown) < len(bars) else ""
        axes.set_title(f"{part}{counted(len(bars), 'operator')} in {counted(total, 'model')}")
    return figure


def backends_chart(checks: Sequence["Check"]) -> Figure:
    total, places = checks[0].total, range(len(checks))
    plain = [100 * (check.covered - check.with_caveats) / total for check in checks]
    caveats = [100 * check.with_caveats / total for check in checks]
    with chart(height=1.5 + 0.3 * len(checks)) as (figure, axes):
        axes.barh(places, plain, 0.65, color=BLUE, label="covered")
        ends = axes.barh(places, caveats, 0.65, left=plain, color=_LIGHT_BLUE, label="covered, with caveats")
        figures = [f"{check.covered:,} ({share(check.covered, total)})" for check in checks]
        axes.bar_label(ends, figures, padding=4, fontsize=9)
        axes.set_yticks(places, [label(check.profile.name, 32) for check in checks])
        axes.set_ylim(len(checks) - 0.4, -0.6)
        axes.set_xlim(0, 122)  # room for the figures
        axes.set_xticks(range(0, 101, 25))
        axes.spines["bottom"].set_bounds(0, 100)
        axes.xaxis.set_major_formatter(PercentFormatter())
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x", alpha=0.25)
        axes.set_title(f"Models covered, of {total:,}")
        if any(caveats):
            figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def trend_chart(trend: "Trend") -> Figure:
    with chart() as (figure, axes):
        lines = []
        for series, colour in zip(trend.series, _COLOURS, strict=False):
            places, shares = zip(*trend.shares(series), strict=True)
            size = 5 if len(trend.runs) <= 40 else 2
            lines += axes.plot(places, shares, "o-", color=colour, markersize=size, clip_on=False)
        ticks = trend.ticks(6)
        axes.set_xticks([place for place, _ in ticks], [label(name, 12) for _, name in ticks], fontsize=9)
        axes.set_ylim(0, 102)
        axes.yaxis.set_major_formatter(PercentFormatter())
        axes.grid(axis="y", alpha=0.25)
        axes.set_ylabel("models covered")
        axes.set_title(f"Coverage over {counted(len(trend.runs), 'run')}")
        names = [label(series.name, 20) for series in trend.series]
        figure.legend(lines, names, loc="outside lower center", ncols=4, frameon=False)
    return figure


def plan_chart(work: WorkPlan, title: str = "", ringed_step: int | None = None) -> Figure:
    """Each strategy that the plan holds, and its frontier if it has one and every step costs the same."""
    settings, has_costs = work.settings, work.settings.costs is not None
    with chart() as (figure, axes):
        for strategy, plan in work.plans.items():
            is_chosen = strategy == settings.strategy
            line: dict[str, Any] = {
                "color": _STRATEGY_COLOURS[strategy],
                "linewidth": 2.2 if is_chosen else 1.2,
                "zorder": 2 + is_chosen,
            }
            axes.plot(*zip(*work.curve(plan), strict=True), label=strategy, **line, **_STAIRS)
        if work.frontier and not has_costs:
            sizes = [point.size for point in work.frontier]
            shares = [work.percent(point.weight) for point in work.frontier]
            name = frontier_name(work.frontier)
            axes.plot(sizes, shares, ".", color="black", markersize=3.5, label=name, zorder=4, clip_on=False)
        if settings.target is not None:
            target = float(100 * settings.target)
            axes.axhline(target, color=GREY, linestyle=":", linewidth=1.2, label=f"target {target:g}%")
        axes.set_xlim(0, max(1, axes.get_xlim()[1]))
        axes.set_ylim(0, 102)
        axes.grid(axis="y", alpha=0.25)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter())
        axes.set_xlabel(effort_axis(work))
        measure = "FLOPs offloaded" if settings.aim == "flops" else "models covered"
        axes.set_ylabel(measure + ", by weight" * work.weighted)
        corpus = f"\nCorpus: {label(work.census.title, 80)}" if work.census.title else ""
        # Matplotlib's own wrapping reads `$` as mathematics, whatever it is told.
        axes.set_title(textwrap.fill(title or headline(work), 88) + corpus, fontsize=10.5)
        figure.legend(loc="outside lower center", ncols=5, frameon=False, columnspacing=1.4)
    if ringed_step is not None:
        spent, height = work.curve(work.plan)[ringed_step]
        axes.scatter([spent], [height], s=70, color="white", edgecolor="black", zorder=5, clip_on=False)
    return figure
