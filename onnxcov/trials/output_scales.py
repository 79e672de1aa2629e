"""The sizes of the tensors that an output was put together from, such as boxes and scores."""

import numpy as np
from onnx import ModelProto, NodeProto

from onnxcov.executor.interpreter import run_node
from onnxcov.executor.values import Array, Value
from onnxcov.graph.prepare import opsets_of
from onnxcov.trials.comparison import Scales, is_float, local_scales

_MOVERS = frozenset(
    (
        "Concat",
        "Flatten",
        "Gather",
        "Identity",
        "Reshape",
        "Slice",
        "Split",
        "Squeeze",
        "Transpose",
        "Unsqueeze",
    )
)


def only_moves(node: NodeProto) -> bool:
    """Whether its outputs are copies of values of its inputs."""
    return not node.domain and node.op_type in _MOVERS


class OutputScales:
    """An observer that moves each value's scale along with it, from a `Concat` to the model's outputs."""

    def __init__(self, model: ModelProto) -> None:
        self._opsets = opsets_of(model)
        self._scales: dict[str, Array] = {}
        self._wanted = {output.name for output in model.graph.output}
        for node in reversed(model.graph.node):
            if self._leads_out(node):
                self._wanted.update(node.input)

    def __call__(self, node: NodeProto, inputs: list[Value], outputs: list[Value]) -> None:
        joined = node.op_type == "Concat" or any(name in self._scales for name in node.input)
        if not joined or not self._leads_out(node) or not _holds_floats(outputs[0]):
            return
        scales = [
            self.of(name)(value).astype(np.float64) if _holds_floats(value) else value
            for name, value in zip(node.input, inputs, strict=True)
        ]
        moved = scales if node.op_type == "Cast" else run_node(node, scales, self._opsets)
        self._scales.update(zip(node.output, moved, strict=True))

    def of(self, name: str) -> Scales:
        known = self._scales.get(name)
        return lambda array: (
            known if known is not None and known.shape == array.shape else local_scales(array)
        )

    def _leads_out(self, node: NodeProto) -> bool:
        keeps_sizes = only_moves(node) or (node.domain, node.op_type) == ("", "Cast")
        return keeps_sizes and not self._wanted.isdisjoint(node.output)


def _holds_floats(value: Value) -> bool:
    return isinstance(value, np.ndarray) and is_float(value.dtype)
