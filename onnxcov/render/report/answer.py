"""The one sentence that a report opens with."""

import math
from fractions import Fraction
from typing import NamedTuple

from onnxcov.base.wording import counted, share
from onnxcov.planning.plans import WorkPlan
from onnxcov.render.plan_summary import noun_for_steps

USUAL_TARGET = Fraction(90, 100)
"""The point of a whole ranking that is given as its answer."""


class Answer(NamedTuple):
    """The point of the plan that answers what was asked."""

    steps: int
    covered: int
    weight: Fraction


def find_answer(work: WorkPlan) -> Answer:
    """A plan's end; in a whole ranking, the first step to reach 90%, unless the start has reached it."""
    plan = work.plan
    wanted = USUAL_TARGET * plan.total_weight
    if work.settings.goal is None and plan.ready_weight < wanted:
        for number, step in enumerate(plan.steps, 1):
            if step.weight >= wanted:
                return Answer(number, step.covered, step.weight)
    return Answer(len(plan.steps), plan.covered, plan.weight)


def start_name(work: WorkPlan) -> str:
    """What the plan builds on, or nothing."""
    backend, have = work.settings.backend, "what you have" if work.settings.have else ""
    return " with ".join(filter(None, [backend.name if backend else "", have]))


def answer_sentence(work: WorkPlan) -> str:
    """Such as `52 operators run 90% of 2,190 models`."""
    answer, noun = find_answer(work), noun_for_steps(work)
    is_one = answer.steps == 1
    if not (start := start_name(work)):
        return f"{counted(answer.steps, noun)} run{'s' * is_one} {_of_the_models(work, answer.weight)}"
    now = f"{start if work.settings.backend else start.capitalize()} runs "
    now += _of_the_models(work, work.plan.ready_weight)
    if not answer.steps:
        return now
    more = counted(answer.steps, f"more {noun}")
    return f"{now}; {more} make{'s' * is_one} it {round_share(work, answer.weight)}"


def round_share(work: WorkPlan, weight: Fraction) -> str:
    """Rounded down to a whole number, except where that would hide the target or all that there is."""
    exact, target = weight / work.plan.total_weight, work.settings.target or 0
    whole = Fraction(math.floor(100 * exact), 100)
    if whole < exact and (not whole or whole < target <= exact):
        return share(float(exact), 1)
    return f"{100 * whole}%"


def shortcut(work: WorkPlan) -> str:
    """A ranking serves every size at once, so a set that is chosen for 90% alone may be smaller."""
    if work.settings.goal is not None:
        return ""
    wanted = USUAL_TARGET * work.plan.total_weight
    least = next((point.size for point in work.frontier or () if point.weight >= wanted), math.inf)
    if work.plan.ready_weight >= wanted or least >= find_answer(work).steps:
        return ""
    effort = counted(int(least), noun_for_steps(work))
    return f"This order has the least wait overall. For 90% alone, {effort} will do: --target 90% names them."


def _of_the_models(work: WorkPlan, weight: Fraction) -> str:
    models = counted(work.plan.total, "model")
    if work.weighted:
        return f"{round_share(work, weight)} of {models} by weight"
    if weight == work.plan.total_weight:
        return "the model" if work.plan.total == 1 else f"all {models}"
    return f"{round_share(work, weight) if weight else 'none'} of {models}"
