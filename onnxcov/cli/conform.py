"""`onnxcov conform`."""

import shlex

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.outputs import is_same_file
from onnxcov.base.wording import counted
from onnxcov.cli.options import FORMATS, verb
from onnxcov.cli.output import CONSOLE, Destination, note, suggest
from onnxcov.commands.conform import ConformRequest, conform
from onnxcov.render.conform import render_conform

MOST_REGRESSIONS_SHOWN = 20


@verb("conform", ConformRequest, (*FORMATS, "junit"))
def command(request: ConformRequest, out: Destination) -> int:
    """Measure runtimes on one-operator cases cut from the models.

    It exits 1 if a case fails, crashes or hangs, if a model or case is left out, or if a runtime passes none.
    An operator that a runtime says it lacks is skipped. With --baseline, only what got worse counts.

    \b
    Example:
      onnxcov conform --on onnxruntime openvino reference
      onnxcov conform --on my_backend --save-profile measured.yaml
      onnxcov conform --on './my-runtime --serve' --cases kit/milestone_01
    """
    is_baseline = bool(out.path and request.baseline and is_same_file(out.path, request.baseline))
    if is_baseline and out.format != "json":
        raise OnnxcovError(f"only JSON can replace the baseline {out.path}; give -o another name")
    result = conform(request, CONSOLE)
    if is_baseline and not result.passed:
        note(f"{out.path} is left as it was, since it is the baseline of a gate that failed.")
        out = Destination(out.format)
    out.emit(render_conform(result, out.format))
    for target, column in zip(request.targets, result.matrix.columns, strict=True):
        if kept := [problem.folder for problem in column.problems if problem.folder]:
            again = target.rerun(kept[0]) + request.rerun_options
            note(f"{column.name}: {counted(len(kept), 'failure')}. Run one: {again}")
        elif not column.total.passed:
            note(f"{column.name} passed no case: {column.problems[0].reason}")
    if (worse := result.regressions) is not None:
        for runtime, subject, change in worse[:MOST_REGRESSIONS_SHOWN]:
            note(f"Worse{f' on {runtime}' * bool(runtime)}: {subject}: {change[:200]}")
        note(f"{counted(len(worse), 'regression')} since the baseline.")
    if profile := request.profile_path(request.targets[0]):
        suggest(
            request.command(f"check --backend {shlex.quote(str(profile))}"), "for the models that it covers"
        )
    else:
        suggest("add --save-profile measured.yaml", "for a profile that check and plan take")
    return 0 if result.passed else 1
