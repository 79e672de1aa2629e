"""What is said only of a plan that aims at FLOPs."""

from collections.abc import Iterator
from typing import Any

from onnxcov.base.wording import counted, share, some_of
from onnxcov.planning.plans import WorkPlan


def flops_lines(work: WorkPlan) -> Iterator[str]:
    for number, step in enumerate(work.plan.steps, 1):
        yield f"with {number} ops we offload {share(float(step.weight), 1, 2)} of FLOPs by adding {step.unit}"


def flops_summary(work: WorkPlan) -> Iterator[str]:
    plan, known = work.plan, len(work.with_flops)
    mean = f"the {'weighted ' * work.weighted}mean over {counted(known, 'model')}"
    yield (
        f"That share is of FLOPs, as {mean}, and not of models: the plan covers {plan.covered:,} of "
        f"{plan.total:,} whole ({share(plan.covered, plan.total)})."
    )
    if known < plan.total:
        yield f"Left out, as their FLOPs are unknown or none: {counted(plan.total - known, 'model')}."
    if work.start_names:
        ready = share(float(plan.ready_weight), 1)
        yield f"Offloaded already, by {' and '.join(work.start_names)}: {ready} of FLOPs."
    if work.settings.require:
        yield f"Required, and covered: {counted(work.required, 'model')}."
    if work.settings.rewriting.lower and work.lowered_with_flops:
        yield f"Lowered, not written: {some_of(work.lowered_with_flops, 30)}."


def flops_data(work: WorkPlan) -> dict[str, Any]:
    return {
        "flops_offloaded": float(work.plan.weight),
        "already_offloaded": float(work.plan.ready_weight),
        "with_flops": len(work.with_flops),
    }
