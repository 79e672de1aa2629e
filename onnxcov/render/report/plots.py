"""The page's line charts, as percentages of a box, so that they fit any width and keep their text's size."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from onnxcov.base.wording import counted, share
from onnxcov.planning.plans import WorkPlan
from onnxcov.planning.solver.records import Plan
from onnxcov.render.plan_summary import figure, noun_for_steps, weight_share
from onnxcov.render.report.answer import find_answer
from onnxcov.render.report.trend import Trend, run_name

Point = tuple[float, float]
"""From the left and from the bottom."""

_STRATEGY_STYLES = {"optimal": "tone-0", "frequency": "tone-1", "greedy": "tone-2"}


class Line(NamedTuple):
    name: str
    style: str
    path: str = ""
    dots: str = ""


class Plot(NamedTuple):
    lines: Sequence[Line]
    ticks: Sequence[tuple[float, str]]
    across: str
    """What the horizontal axis counts."""
    readings: Sequence[tuple[float, str]]
    """What the pointer or the arrow keys read out at each place."""
    mark: Point | None = None
    first_reading: int = -1


def curve_plot(work: WorkPlan) -> Plot:
    plan, answer = work.plan, find_answer(work)
    frontier = work.frontier or ()
    ends = [*(float(other.cost) for other in work.plans.values()), *(point.size for point in frontier)]
    width = max(ends) or 1

    def at(spent: Fraction | int, weight: Fraction) -> Point:
        return round(100 * float(spent) / width, 2), round(float(100 * weight / plan.total_weight), 2)

    def corners(other: Plan) -> list[Point]:
        return [at(0, other.ready_weight), *(at(step.spent, step.weight) for step in other.steps)]

    lines = [
        Line(
            f"the plan ({plan.strategy})", f"{_STRATEGY_STYLES[plan.strategy]} chosen", _stairs(corners(plan))
        )
    ]
    lines += [
        Line(
            f"{strategy} order{' (the same)' * (corners(other) == corners(plan))}",
            _STRATEGY_STYLES[strategy],
            _stairs(corners(other)),
        )
        for strategy, other in reversed(list(work.plans.items()))
        if other is not plan
    ]
    if frontier:
        best = "possible" if all(point.proof.proven for point in frontier) else "found"
        dots = _dots([at(point.size, point.weight) for point in frontier])
        style = "frontier dense" if len(frontier) > 30 else "frontier"
        lines.append(Line(f"the best {best} at each size", style, dots=dots))
    written = f"{noun_for_steps(work)}s {'added' if work.had_ops else 'written'}"
    stride = _round_stride(width / 7, whole=work.settings.costs is None)
    return Plot(
        lines,
        [(100 * tick * stride / width, f"{tick * stride:,g}") for tick in range(int(width / stride) + 1)],
        written if work.settings.costs is None else "cost spent",
        [(across, _reading(work, steps)) for steps, (across, _) in enumerate(corners(plan))],
        corners(plan)[answer.steps],
        answer.steps,
    )


def trend_plot(trend: Trend) -> Plot:
    last = len(trend.runs) - 1

    def across(place: int) -> float:
        return round(100 * place / last, 2) if last else 50

    lines = []
    for number, series in enumerate(trend.series):
        points = [(across(place), round(percent, 2)) for place, percent in trend.shares(series)]
        path = "M" + "L".join(f"{x:g} {100 - y:g}" for x, y in points)
        lines.append(
            Line(series.name, f"tone-{number} chosen", path, _dots(points if last < 40 else points[-1:]))
        )
    readings = []
    for place, run in enumerate(trend.runs):
        counts = ((series.name, series.counts[place]) for series in trend.series)
        figures = ", ".join(f"{name} {n:,} ({share(n, run.total)})" for name, n in counts if n is not None)
        when = f"{run.label}, {run.date[:10]}" if run.label else run_name(run)
        readings.append((across(place), f"{when}, of {counted(run.total, 'model')}: {figures}"))
    return Plot(
        lines, [(across(place), name) for place, name in trend.ticks(4)], "runs", readings, None, last
    )


def _reading(work: WorkPlan, steps: int) -> str:
    plan = work.plan
    if not steps:
        return f"At the start: {counted(len(plan.ready), 'model')} ({share(len(plan.ready), plan.total)})"
    step = plan.steps[steps - 1]
    cost = "" if work.settings.costs is None else f", cost {figure(step.spent)}"
    weight = f", {weight_share(plan, step.weight)} by weight" if work.weighted else ""
    covered = f"{counted(step.covered, 'model')} ({share(step.covered, plan.total)}{weight})"
    return f"Step {steps} adds {step.unit}{cost}: {covered}"


def _stairs(points: Sequence[Point]) -> str:
    return f"M0 {100 - points[0][1]:g}" + "".join(f"H{x:g}V{100 - y:g}" for x, y in points[1:])


def _dots(points: Sequence[Point]) -> str:
    """Strokes of almost no length, whose round ends stay round however the box is stretched."""
    return "".join(f"M{x:g} {100 - y:g}h.001" for x, y in points)


def _round_stride(least: float, *, whole: bool) -> float:
    """1, 2 or 5 times a power of ten."""
    strides = (digit * 10.0**power for power in count(0 if whole else -9) for digit in (1, 2, 5))
    return next(stride for stride in strides if stride >= least)
