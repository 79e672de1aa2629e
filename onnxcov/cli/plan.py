"""`onnxcov plan`."""

from pathlib import Path

import click

from onnxcov.cli.corpus import Corpus, corpus_options
from onnxcov.cli.options import format_option, output_option, plot_option
from onnxcov.cli.output import emit, note, suggest
from onnxcov.cli.plan_hints import PlanningCommand, with_same_plan
from onnxcov.cli.plan_options import PlanOptions, plan_options
from onnxcov.render.plan import render_plan


@click.command("plan", cls=PlanningCommand)
@plan_options
@click.option("--frontier", is_flag=True, help="Give the most models that any N operators cover, for each N.")
@corpus_options
@plot_option
@format_option()
@output_option
def command(
    planning: PlanOptions,
    frontier: bool,
    corpus: Corpus,
    plot: Path | None,
    output_format: str,
    output: Path | None,
) -> None:
    """Find which operators to write, and in which order.

    With neither --target nor --budget, it ranks all of them.

    \b
    Example:
      onnxcov plan --target 90%
      onnxcov plan --budget 10 --have Conv,Relu --weight-by family
      onnxcov plan --backend ours.yaml --target 90% --plot curve.png
    """
    census = corpus.load(zoo_fallback=True, versions=planning.needs_versions)
    work = planning.plan(census, compare=True, frontier=frontier)
    if plot:
        from onnxcov.render.figures import save
        from onnxcov.render.plan_chart import plan_chart

        save(plan_chart(work), plot)
        note(f"Wrote {plot}")
    emit(render_plan(work, output_format), output)
    if census.caveat:
        note(census.caveat)
    order = work.plan.order_proof
    if order and not order.proven and not work.plan.timed_out and planning.time_limit is None:
        note("The order had a brief search; --time-limit 30 gives it a longer one.")
    if work.request.goal is None and order and work.plan.steps:
        note("One order cannot be the best at every share; --target finds the least work for one share.")
    suggest(with_same_plan("roadmap"), "for what each kernel must handle")
