"""`onnxcov roadmap`."""

from pathlib import Path

import click
from click.core import ParameterSource

from onnxcov.cli.corpus import Corpus, corpus_options
from onnxcov.cli.kit_options import KitOptions, kit_options, write_kit
from onnxcov.cli.options import format_option, output_option
from onnxcov.cli.output import emit, note
from onnxcov.cli.plan_hints import PlanningCommand, with_same_plan
from onnxcov.cli.plan_options import PlanOptions, plan_options

_FORMAT_OF_SUFFIX = {".md": "markdown", ".json": "json", ".csv": "csv", ".h": "c", ".config": "ort"}


@click.command("roadmap", cls=PlanningCommand)
@plan_options
@corpus_options
@kit_options
@format_option("text", "markdown", "json", "csv", "c", "ort")
@output_option
def command(
    planning: PlanOptions, corpus: Corpus, kit: KitOptions, output_format: str, output: Path | None
) -> None:
    """Turn a plan into milestones, with what each kernel must handle.

    The format c is a header of X-macro lists, and ort is ONNX Runtime's reduced-build config. Without
    --format, a file that ends in .md, .json, .csv, .h or .config gets the format of that name.

    \b
    Example:
      onnxcov roadmap --target 90% -o ROADMAP.md
      onnxcov roadmap --backend ours.yaml --budget 10
      onnxcov roadmap --target 90% --format c -o ops.h
      onnxcov roadmap --target 90% --kit kit
    """
    from onnxcov.render.roadmap import render_roadmap
    from onnxcov.workplan.roadmap import make_roadmap

    if (
        output
        and click.get_current_context().get_parameter_source("output_format") is ParameterSource.DEFAULT
    ):
        output_format = _FORMAT_OF_SUFFIX.get(output.suffix.lower(), output_format)
    work = planning.plan(corpus.load(zoo_fallback=True))
    roadmap = make_roadmap(work)
    emit(render_roadmap(roadmap, output_format), output)
    write_kit(kit, roadmap)
    if any(model.path for model in work.covered_models):
        note(f"Next, to run the covered models on these kernels alone: {with_same_plan('verify')}")
    elif all(model.detail == "counts" for model in work.census.models):
        note("This census holds no types or attribute values. For those, scan the models: onnxcov scan DIR")
