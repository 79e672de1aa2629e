"""`onnxcov roadmap`."""

from pathlib import Path

import click

from onnxcov.cli.corpus import Corpus, corpus_options
from onnxcov.cli.kit_options import KitOptions, kit_options, write_kit
from onnxcov.cli.options import format_option, output_option
from onnxcov.cli.output import emit, note, suggest
from onnxcov.cli.plan_hints import PlanningCommand, with_same_plan
from onnxcov.cli.plan_options import PlanOptions, plan_options


@click.command("roadmap", cls=PlanningCommand)
@plan_options
@corpus_options
@kit_options
@format_option("text", "markdown", "json", "csv", "c", "ort")
@output_option
def command(
    planning: PlanOptions, corpus: Corpus, kit: KitOptions, output_format: str, output: Path | None
) -> None:
    """Turn a plan into milestones: what each kernel must handle.

    The format c (.h) is a header of X-macro lists, and ort (.config) is ONNX Runtime's reduced-build config.

    \b
    Example:
      onnxcov roadmap --target 90% -o ROADMAP.md
      onnxcov roadmap --backend ours.yaml --budget 10
      onnxcov roadmap --target 90% --format c -o ops.h
      onnxcov roadmap --target 90% --kit kit
    """
    from onnxcov.render.roadmap import render_roadmap
    from onnxcov.workplan.roadmap import make_roadmap

    work = planning.plan(corpus.load(zoo_fallback=True))
    roadmap = make_roadmap(work)
    emit(render_roadmap(roadmap, output_format), output)
    write_kit(kit, roadmap)
    if all(model.detail == "counts" for model in work.census.models):
        note("This census holds no types or attribute values. For those, scan the models: onnxcov scan DIR")
    if any(model.path and not model.verification for model in work.covered_models):
        suggest(with_same_plan("verify"), "to run the models on these kernels alone")
    else:
        suggest(f"{with_same_plan('report')} -o report", "for a page to pin up")
