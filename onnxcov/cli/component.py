"""`onnxcov component`."""

import shlex

from onnxcov.cli.options import verb
from onnxcov.cli.output import CONSOLE, Destination, suggest
from onnxcov.commands.component import ComponentRequest, ComponentResult, PartList, component


@verb("component", ComponentRequest)
def command(request: ComponentRequest, out: Destination) -> int:
    """Write a small test model for an operator, or a ready-made part.

    It comes with inputs and expected outputs. Several operators make a chain. A part is pre- or
    post-processing, which --before and --after join onto a model.

    \b
    Example:
      onnxcov component Conv -o cases --opset 11 --attr strides=2,2
      onnxcov component Conv BatchNormalization Relu -o cases
      onnxcov component --all -o cases
      onnxcov component --list
      onnxcov component normalize-imagenet --before resnet.onnx -o out
      onnxcov component yolov8 --after detector.onnx -b tensorrt -o out
    """
    from onnxcov.render.component import render_components

    result = component(request, CONSOLE)
    out.emit(render_components(result, out.format))
    if isinstance(result, PartList):
        if not result.with_options:
            suggest("onnxcov component --list PART", "for a part's options")
        return 0
    if isinstance(result, ComponentResult) or result.made.verdict.status == "verified":
        suggest(
            f"onnxcov conform --cases {shlex.quote(str(result.folder))} --on RUNTIME", "to run it on yours"
        )
    return int(bool(result.statuses["failed"]) if isinstance(result, ComponentResult) else not result.holds)
