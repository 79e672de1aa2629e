"""`onnxcov ops`."""

from onnxcov.base.wording import counted
from onnxcov.cli.options import verb
from onnxcov.cli.output import CONSOLE, Destination, note, suggest
from onnxcov.commands.ops import OpsRequest, ops


@verb("ops", OpsRequest)
def command(request: OpsRequest, out: Destination) -> None:
    """List ONNX's operators by opset, or show one in full.

    \b
    Example:
      onnxcov ops --opset 17 --backend tensorrt
      onnxcov ops Conv
    """
    from onnxcov.render.ops import render_ops

    result = ops(request, CONSOLE)
    out.emit(render_ops(result, out.format))
    if not result.in_full:
        versions = counted(sum(len(entry.versions) for entry in result.entries), "version")
        note(f"{counted(len(result.entries), 'operator')} in {versions}.")
        suggest("onnxcov ops Conv", "for one in full")
        return
    if not result.used:
        note("For its use in real models, pass --census zoo or run `onnxcov scan DIR`.")
    elif result.used.census.caveat:
        note(result.used.census.caveat)
    if (entry := result.entries[0]).versions:
        opset = f" --opset {request.opset}" if request.opset else ""
        suggest(f"onnxcov component {entry.op}{opset} -o cases", "for a test model")
