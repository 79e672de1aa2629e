"""`onnxcov conform`."""

import shlex

from onnxcov.base.wording import counted
from onnxcov.cli.options import FORMATS, verb
from onnxcov.cli.output import CONSOLE, Destination, note, suggest
from onnxcov.commands.conform import ConformRequest, conform
from onnxcov.render.conform import render_conform


@verb("conform", ConformRequest, (*FORMATS, "junit"))
def command(request: ConformRequest, out: Destination) -> int:
    """Measure runtimes on one-operator cases cut from the models.

    It exits 1 if a case fails, crashes or hangs, if a model or case is left out, or if a runtime passes none.
    An operator that a runtime says it lacks is skipped.

    \b
    Example:
      onnxcov conform --on onnxruntime openvino reference
      onnxcov conform --on my_backend --save-profile measured.yaml
      onnxcov conform --on './my-runtime --serve' --cases kit/milestone_01
    """
    from onnxcov.conformance.reporting import rerun

    result = conform(request, CONSOLE)
    out.emit(render_conform(result, out.format))
    for target, column in zip(request.targets, result.matrix.columns, strict=True):
        if kept := [problem.folder for problem in column.problems if problem.folder]:
            again = rerun(target, kept[0], request.rerun_options)
            note(f"{column.name}: {counted(len(kept), 'failure')}. Run one: {again}")
        elif not column.total.passed:
            note(f"{column.name} passed no case: {column.problems[0].reason}")
    if profile := request.profile_path(request.targets[0]):
        suggest(
            request.command(f"check --backend {shlex.quote(str(profile))}"), "for the models that it covers"
        )
    else:
        suggest("add --save-profile measured.yaml", "for a profile that check and plan take")
    return 0 if result.passed else 1
