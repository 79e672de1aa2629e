"""`onnxcov component`."""

import shlex

from onnxcov.cli.options import verb
from onnxcov.cli.output import CONSOLE, Destination, suggest
from onnxcov.commands.component import ComponentRequest, component


@verb("component", ComponentRequest)
def command(request: ComponentRequest, out: Destination) -> int:
    """Write a small test model for an operator or a chain of them.

    It comes with inputs and expected outputs.

    \b
    Example:
      onnxcov component Conv -o cases --opset 11 --attr strides=2,2
      onnxcov component Conv BatchNormalization Relu -o cases
      onnxcov component --all -o cases
    """
    from onnxcov.render.component import render_components

    result = component(request, CONSOLE)
    out.emit(render_components(result, out.format))
    suggest(f"onnxcov conform --cases {shlex.quote(str(result.folder))} --on RUNTIME", "to run it on yours")
    return 1 if result.statuses["failed"] else 0
