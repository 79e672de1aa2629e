"""A badge for a README."""

from onnxcov.base.wording import counted, share
from onnxcov.render.plan_summary import noun_for_steps, weight_share
from onnxcov.render.report.answer import find_answer, round_share, start_name
from onnxcov.render.report.contents import Report
from onnxcov.render.report.templating import fill

_COLOURS = ((90, "#1a7f37"), (75, "#5f7a00"), (50, "#9a6700"), (0, "#cf222e"))
_NEUTRAL = "#2563eb"


def badge_svg(report: Report) -> str:
    """The coverage of what the plan starts from; where that is nothing, the plan's answer."""
    work, plan = report.work, report.work.plan
    unread, changed = len(report.census.failed), len(report.changed)
    if start_name(work):
        value = (
            f"{weight_share(plan, plan.ready_weight)} by weight"
            if work.weighted
            else share(len(plan.ready), plan.total)
        )
        certain = 100 * plan.ready_weight / plan.total_weight * (plan.total - changed) / (plan.total + unread)
        colour = next(colour for least, colour in _COLOURS if certain >= least)
    else:
        answer = find_answer(work)
        value = f"{round_share(work, answer.weight)} with {counted(answer.steps, noun_for_steps(work))}"
        colour = _NEUTRAL
    value += f", {counted(unread, 'file')} unread" * bool(unread) + f", {changed:,} changed" * bool(changed)
    return fill("badge.svg", name="ONNX coverage", value=value, colour=colour)
