"""The report's charts as pictures."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from onnxcov.base.wording import counted, share
from onnxcov.coverage.checking import Check
from onnxcov.render.figures import BLUE, GREEN, GREY, ORANGE, chart, label
from onnxcov.render.hist_chart import hist_chart
from onnxcov.render.plan_chart import plan_chart
from onnxcov.render.report.answer import find_answer
from onnxcov.render.report.contents import Report
from onnxcov.render.report.trend import Trend

_LIGHT_BLUE = "#93b4f5"
_COLOURS = (BLUE, ORANGE, GREEN, "#9333ea", "#db2777", "#0891b2", GREY, "black")


def report_chart(report: Report, name: str) -> Figure:
    """`curve`, `hist`, `backends` or `trend`."""
    if name == "backends":
        return backends_chart(report.best_first)
    if name == "trend" and report.trend:
        return trend_chart(report.trend)
    return curve_chart(report) if name == "curve" else hist_chart(report.bars, report.total)


def curve_chart(report: Report) -> Figure:
    """The plan's chart, with the report's answer as its title and as a ring on the line."""
    work = report.work
    figure, plan, answer = plan_chart(work, label(report.title, 170)), work.plan, find_answer(work)
    [axes] = figure.axes
    spent = float(plan.steps[answer.steps - 1].spent) if answer.steps else 0
    height = float(100 * answer.weight / plan.total_weight)
    axes.scatter([spent], [height], s=70, color="white", edgecolor="black", zorder=5, clip_on=False)
    return figure


def backends_chart(checks: Sequence[Check]) -> Figure:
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


def trend_chart(trend: Trend) -> Figure:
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
