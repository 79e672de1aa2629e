"""The coverage curve: the share of models that run after each step."""

import textwrap
from fractions import Fraction

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from onnxcov.planning.plans import WorkPlan
from onnxcov.planning.solver.records import Plan
from onnxcov.render.figures import BLUE, GREEN, GREY, ORANGE, chart, label
from onnxcov.render.plan_summary import headline, noun_for_steps

_COLOURS = {"optimal": BLUE, "greedy": GREEN, "frequency": ORANGE}


def plan_chart(work: WorkPlan, title: str = "") -> Figure:
    """Each strategy that the plan holds, and its frontier if it has one and every step costs the same."""
    request, has_costs = work.settings, work.settings.costs is not None
    with chart() as (figure, axes):
        for strategy, plan in work.plans.items():
            _draw_plan(axes, plan, is_chosen=strategy == request.strategy)
        if work.frontier and not has_costs:
            sizes = [point.size for point in work.frontier]
            shares = [_percent(work.plan, point.weight) for point in work.frontier]
            proven = all(point.proof.proven for point in work.frontier)
            name = f"best {'possible' if proven else 'found'} at each size"
            axes.plot(sizes, shares, ".", color="black", markersize=3.5, label=name, zorder=4, clip_on=False)
        if request.target is not None:
            target = float(100 * request.target)
            axes.axhline(target, color=GREY, linestyle=":", linewidth=1.2, label=f"target {target:g}%")
        axes.set_xlim(0, max(1, axes.get_xlim()[1]))
        axes.set_ylim(0, 102)
        axes.grid(axis="y", alpha=0.25)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter())
        written = f"{noun_for_steps(work)}s {'added' if work.had_ops else 'written'}"
        axes.set_xlabel("cost spent" if has_costs else written)
        axes.set_ylabel("models covered, by weight" if work.weighted else "models covered")
        corpus = f"\nCorpus: {label(work.census.title, 80)}" if work.census.title else ""
        # Matplotlib's own wrapping reads `$` as mathematics, whatever it is told.
        axes.set_title(textwrap.fill(title or headline(work), 88) + corpus, fontsize=10.5)
        figure.legend(loc="outside lower center", ncols=5, frameon=False, columnspacing=1.4)
    return figure


def _draw_plan(axes: Axes, plan: Plan, *, is_chosen: bool) -> None:
    axes.plot(
        [0, *(float(step.spent) for step in plan.steps)],
        [_percent(plan, weight) for weight in (plan.ready_weight, *(step.weight for step in plan.steps))],
        drawstyle="steps-post",
        color=_COLOURS[plan.strategy],
        linewidth=2.2 if is_chosen else 1.2,
        marker="o",
        markevery=[-1],
        markersize=5,
        label=plan.strategy,
        zorder=3 if is_chosen else 2,
        clip_on=False,
    )


def _percent(plan: Plan, weight: Fraction) -> float:
    return float(100 * weight / plan.total_weight)
