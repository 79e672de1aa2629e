"""`onnxcov lower`."""

import shlex

from onnxcov.base.wording import did_you_mean, some_of
from onnxcov.cli.options import verb
from onnxcov.cli.output import CONSOLE, Destination, note, suggest
from onnxcov.commands.lower import LowerRequest, lower
from onnxcov.render.lower import render_lower
from onnxcov.verification.lowering import LowerResult


@verb("lower", LowerRequest)
def command(request: LowerRequest, out: Destination) -> int:
    """Rewrite a model in the operators that a backend has.

    Both models are then run, to check that their outputs are the same.
    Only what the backend lacks is folded or lowered; --fold also folds the rest. It exits 1 if something
    remains, or if the outputs differ or could not be compared. The original is never changed.

    \b
    Example:
      onnxcov lower model.onnx --backend nnapi -o phone.onnx
      onnxcov lower model.onnx --backend ours.yaml -o fixed.onnx --fold static --dim batch=1
    """
    result = lower(request, CONSOLE)
    out.emit(render_lower(result, out.format))
    for name in sorted(request.dims.keys() - result.rewritten.dimensions):
        hint = did_you_mean(name, result.rewritten.dimensions)
        note(f"--dim {name} changed nothing: the model has no free dimension of that name{hint}")
    if result.written:
        note(f"Wrote {some_of([str(path) for path in result.written])}")
    suggest(*_next_step(result, request.backend))
    return 0 if result.holds else 1


def _next_step(result: LowerResult, backend: str) -> tuple[str, str]:
    if not result.written:
        return "scan and verify the original", "to tell whether the kernels or the rewrite are at fault"
    on_result = f"{shlex.quote(str(result.written[0]))} --backend {shlex.quote(backend)}"
    if not result.check.covered:
        if result.rewritten.again_helps:
            again = shlex.quote(str(result.written[0].with_stem(f"{result.written[0].stem}-2")))
            return f"onnxcov lower {on_result} -o {again}", "as more types are now known"
        if result.rewritten.static_helps:
            return "add --fold static with --dim NAME=N", "to remove more by fixing the sizes of the inputs"
        return f"onnxcov check {on_result}", "to count the partitions"
    if result.outcome and result.outcome.status != "verified":
        return "give --inputs or --dim to compare the outputs, or --no-compare to take the file unproven", ""
    return f"onnxcov check {on_result}", ""
