"""`onnxcov plan`."""

import os
from pathlib import Path

from onnxcov.cli.options import plot_option, verb, with_same
from onnxcov.cli.output import CONSOLE, Destination, note, suggest
from onnxcov.commands.plan import BackendPlanOptions, PlanRequest, plan
from onnxcov.render.plan import render_plan


@verb("plan", PlanRequest)
@plot_option
def command(request: PlanRequest, out: Destination, plot: Path | None) -> None:
    """Find which operators to write, and in which order.

    With no --target, --budget or --expect, it ranks all of them.

    \b
    Example:
      onnxcov plan --target 90%
      onnxcov plan --budget 10 --have Conv,Relu --weight-by family
      onnxcov plan --aim flops --target 99%
      onnxcov plan --backend ours.yaml --target 90% --plot curve.png
    """
    # The planner's matrices are small, so more threads only wait for each other, at length on a busy machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    work = plan(request, CONSOLE)
    if plot:
        from onnxcov.render.charts import plan_chart, save

        save(plan_chart(work), plot)
        note(f"Wrote {plot}")
    out.emit(render_plan(work, out.format))
    if work.census.caveat:
        note(work.census.caveat)
    order = work.plan.order_proof
    if order and not order.proven and not work.plan.timed_out and request.time_limit is None:
        note("The order had a brief search; --time-limit 30 gives it a longer one.")
    if work.settings.goal is None and order and work.plan.steps:
        note("One order cannot be the best at every share; --target finds the least work for one share.")
    if request.aim == "flops":
        suggest("onnxcov check MODEL --backend B", "for the partitions that a backend with these would leave")
    else:
        suggest(with_same(BackendPlanOptions, "roadmap"), "for what each kernel must handle")
