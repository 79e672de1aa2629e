"""The report as one HTML page that needs no other file, and its badge. Templates escape all text."""

from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from itertools import count
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from onnxcov.base.wording import counted, printable, share, some_of
from onnxcov.planning.plans import WorkPlan
from onnxcov.render.conform import remarks
from onnxcov.render.plan import (
    comparison,
    effort_axis,
    figure,
    frontier_name,
    models_and_share,
    noun_for_steps,
    weight_share,
)
from onnxcov.render.report.summary import MOST_GAINS, changes, findings, limits, round_share, title
from onnxcov.render.report.trust import corpus_shares, trust
from onnxcov.render.roadmap import facts, lowerings, models_caption, used_by
from onnxcov.reporting.contents import Report
from onnxcov.reporting.history import Trend
from onnxcov.reporting.what_if import what_if_data

Point = tuple[float, float]
"""From the left and from the bottom, as percentages of a box, so that a chart fits any width."""

_PACKAGE = "onnxcov.render.report"
_BADGE_COLOURS = ((90, "#1a7f37"), (75, "#5f7a00"), (50, "#9a6700"), (0, "#cf222e"))
_FLOORS = (0, 60, 80, 96)
"""Where the curve may begin, so that a backend's last few percent can be seen."""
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
    floor: int = 0
    """The percentage at the bottom of the box."""


def page_html(report: Report) -> str:
    return _template("page.html").render(
        report=report,
        work=report.work,
        title=title(report),
        limits=limits(report),
        curve=_curve_plot(report.work, report.answer.steps),
        trend=report.trend and _trend_plot(report.trend),
        flags=report.work.settings.rewriting.flags,
        gains=report.gains[:MOST_GAINS],
        data=what_if_data(report),
        version=version("onnxcov"),
    )


def badge_svg(report: Report) -> str:
    """The coverage of what the plan starts from; where that is nothing, the plan's answer."""
    work, plan, answer = report.work, report.work.plan, report.answer
    if report.start:
        by_weight = f"{weight_share(plan, plan.ready_weight)} by weight"
        value = by_weight if work.weighted else share(len(plan.ready), plan.total)
        colour = next(colour for least, colour in _BADGE_COLOURS if 100 * report.certain_share >= least)
    else:
        value = f"{round_share(work, answer.weight)} with {counted(answer.steps, noun_for_steps(work))}"
        colour = "#2563eb"
    unread, changed = len(report.census.failed), len(report.changed)
    value += f", {counted(unread, 'file')} unread" * bool(unread) + f", {changed:,} changed" * bool(changed)
    return _template("badge.svg").render(name="ONNX coverage", value=value, colour=colour)


def _template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(number="{:,}".format, counted=counted, share=share, some_of=some_of)
    wording = (
        changes,
        comparison,
        corpus_shares,
        facts,
        figure,
        findings,
        lowerings,
        models_caption,
        noun_for_steps,
        remarks,
        trust,
        used_by,
        weight_share,
    )
    environment.globals.update({function.__name__: function for function in wording}, inline=_inline)
    return environment.get_template(name)


def _inline(name: str) -> Markup:
    """One of our own style sheets or scripts, as it is."""
    return Markup((files(_PACKAGE) / "static" / name).read_text(encoding="utf-8"))


def _curve_plot(work: WorkPlan, marked_step: int) -> Plot:
    plan, frontier = work.plan, work.frontier or ()
    width = max([*(float(other.cost) for other in work.plans.values()), *(p.size for p in frontier)]) or 1
    floor = max(level for level in _FLOORS if level <= work.percent(plan.ready_weight))

    def scaled(points: Sequence[Point]) -> list[Point]:
        return [(round(100 * x / width, 2), round(100 * (y - floor) / (100 - floor), 2)) for x, y in points]

    chosen = scaled(work.curve(plan))
    lines = [
        Line(f"the plan ({plan.strategy})", f"{_STRATEGY_STYLES[plan.strategy]} chosen", _stairs(chosen))
    ]
    for other in (other for other in reversed(list(work.plans.values())) if other is not plan):
        points = scaled(work.curve(other))
        name = f"{other.strategy} order{' (the same)' * (points == chosen)}"
        lines.append(Line(name, _STRATEGY_STYLES[other.strategy], _stairs(points)))
    if frontier:
        dots = _dots(scaled([(point.size, work.percent(point.weight)) for point in frontier]))
        lines.append(
            Line(f"the {frontier_name(frontier)}", "frontier" + " dense" * (len(frontier) > 30), dots=dots)
        )
    stride = _round_stride(width / 7, whole=work.settings.costs is None)
    ticks = [(100 * tick * stride / width, f"{tick * stride:,g}") for tick in range(int(width / stride) + 1)]
    readings = [(across, _step_caption(work, steps)) for steps, (across, _) in enumerate(chosen)]
    return Plot(lines, ticks, effort_axis(work), readings, chosen[marked_step], marked_step, floor)


def _trend_plot(trend: Trend) -> Plot:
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
        when = f"{run.label}, {run.date[:10]}" if run.label else run.name
        readings.append((across(place), f"{when}, of {counted(run.total, 'model')}: {figures}"))
    return Plot(
        lines, [(across(place), name) for place, name in trend.ticks(4)], "runs", readings, None, last
    )


def _step_caption(work: WorkPlan, steps: int) -> str:
    plan = work.plan
    if not steps:
        return f"At the start: {models_and_share(work, len(plan.ready))}"
    step = plan.steps[steps - 1]
    cost = "" if work.settings.costs is None else f", cost {figure(step.spent)}"
    weight = f", {weight_share(plan, step.weight)} by weight" if work.weighted else ""
    return f"Step {steps} adds {step.unit}{cost}: {models_and_share(work, step.covered, weight)}"


def _stairs(points: Sequence[Point]) -> str:
    return f"M0 {100 - points[0][1]:g}" + "".join(f"H{x:g}V{100 - y:g}" for x, y in points[1:])


def _dots(points: Sequence[Point]) -> str:
    """Strokes of almost no length, whose round ends stay round however the box is stretched."""
    return "".join(f"M{x:g} {100 - y:g}h.001" for x, y in points)


def _round_stride(least: float, *, whole: bool) -> float:
    """1, 2 or 5 times a power of ten."""
    strides = (digit * 10.0**power for power in count(0 if whole else -9) for digit in (1, 2, 5))
    return next(stride for stride in strides if stride >= least)
