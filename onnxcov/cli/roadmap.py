"""`onnxcov roadmap`."""

from pathlib import Path

import click
from click.core import ParameterSource

from onnxcov.cli.corpus import Corpus, corpus_options
from onnxcov.cli.options import format_option, output_option
from onnxcov.cli.output import emit, note
from onnxcov.cli.plan_options import PlanOptions, plan_options

_FORMAT_OF_SUFFIX = {".md": "markdown", ".json": "json", ".csv": "csv", ".h": "c", ".config": "ort"}


@click.command("roadmap")
@plan_options
@corpus_options
@format_option("text", "markdown", "json", "csv", "c", "ort")
@output_option
def command(planning: PlanOptions, corpus: Corpus, output_format: str, output: Path | None) -> None:
    """Turn a plan into milestones, with what each kernel must handle.

    The format c is a header of X-macro lists, and ort is ONNX Runtime's reduced-build config. Without
    --format, a file that ends in .md, .json, .csv, .h or .config gets the format of that name.

    \b
    Example:
      onnxcov roadmap --target 90% -o ROADMAP.md
      onnxcov roadmap --backend ours.yaml --budget 10
      onnxcov roadmap --target 90% --format c -o ops.h
    """
    from onnxcov.render.roadmap import render_roadmap
    from onnxcov.workplan.roadmap import make_roadmap

    if (
        output
        and click.get_current_context().get_parameter_source("output_format") is ParameterSource.DEFAULT
    ):
        output_format = _FORMAT_OF_SUFFIX.get(output.suffix.lower(), output_format)
    work = planning.plan(corpus.load(zoo_fallback=True))
    emit(render_roadmap(make_roadmap(work), output_format), output)
    if any(model.path for model in work.covered_models):
        note("Next: onnxcov verify, with the same options, runs the covered models on these kernels alone.")
    elif all(model.detail == "counts" for model in work.census.models):
        note("This census holds no types or attribute values. For those, scan the models: onnxcov scan DIR")
