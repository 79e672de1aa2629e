"""The coverage curve: the share of models that run after each step."""

import textwrap
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from onnxcov.planning.plans import WorkPlan
from onnxcov.render.figures import BLUE, GREEN, GREY, ORANGE, chart, label
from onnxcov.render.plan import effort_axis, frontier_name, headline

_COLOURS = {"optimal": BLUE, "greedy": GREEN, "frequency": ORANGE}
_STAIRS: dict[str, Any] = {
    "drawstyle": "steps-post",
    "marker": "o",
    "markevery": [-1],
    "markersize": 5,
    "clip_on": False,
}


def plan_chart(work: WorkPlan, title: str = "", ringed_step: int | None = None) -> Figure:
    """Each strategy that the plan holds, and its frontier if it has one and every step costs the same."""
    settings, has_costs = work.settings, work.settings.costs is not None
    with chart() as (figure, axes):
        for strategy, plan in work.plans.items():
            is_chosen = strategy == settings.strategy
            line: dict[str, Any] = {
                "color": _COLOURS[strategy],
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
        axes.set_ylabel("models covered, by weight" if work.weighted else "models covered")
        corpus = f"\nCorpus: {label(work.census.title, 80)}" if work.census.title else ""
        # Matplotlib's own wrapping reads `$` as mathematics, whatever it is told.
        axes.set_title(textwrap.fill(title or headline(work), 88) + corpus, fontsize=10.5)
        figure.legend(loc="outside lower center", ncols=5, frameon=False, columnspacing=1.4)
    if ringed_step is not None:
        spent, height = work.curve(work.plan)[ringed_step]
        axes.scatter([spent], [height], s=70, color="white", edgecolor="black", zorder=5, clip_on=False)
    return figure
