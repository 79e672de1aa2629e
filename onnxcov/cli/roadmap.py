"""`onnxcov roadmap`."""

from onnxcov.cli.options import verb, with_same
from onnxcov.cli.output import CONSOLE, Destination, note, suggest
from onnxcov.commands.plan import BackendPlanOptions
from onnxcov.commands.roadmap import RoadmapRequest, roadmap


@verb("roadmap", RoadmapRequest, ("text", "markdown", "json", "csv", "c", "ort"), {"markdown": "checklist"})
def command(request: RoadmapRequest, out: Destination) -> None:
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

    result = roadmap(request, CONSOLE)
    out.emit(render_roadmap(result, out.format))
    if all(model.detail == "counts" for model in result.work.census.models):
        note("This census holds no types or attribute values. For those, scan the models: onnxcov scan DIR")
    if any(model.path and not model.verification for model in result.work.covered_models):
        suggest(with_same(BackendPlanOptions, "verify"), "to run the models on these kernels alone")
    else:
        suggest(f"{with_same(BackendPlanOptions, 'report')} -o report", "for a page to pin up")
