"""By how much the outputs of a node or a model may differ."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from onnx import ModelProto, NodeProto

from onnxcov.executor.interpreter import Executor, run_node
from onnxcov.executor.program import Observer
from onnxcov.executor.values import Array, Value
from onnxcov.graph.prepare import opsets_of
from onnxcov.graph.walker import NodeKey, int_attribute, needed_names, node_key, subgraphs, walk
from onnxcov.operators.families import family_of
from onnxcov.testdata.comparison import (
    BY_TYPE,
    Scales,
    Tolerance,
    is_float,
    local_scales,
    narrowest,
    tensors_in,
    type_or_shape_difference,
)

_MOVERS = (
    *("Concat", "Gather", "Identity", "Slice", "Split", "Transpose"),
    *("Flatten", "Reshape", "Squeeze", "Unsqueeze"),
)
GATES = ("Gelu", "BiasGelu", "FastGelu", "QuickGelu", "Swish")
"""Each multiplies its input by a Sigmoid, Tanh or Erf of it."""
_QUANTISERS = ("QuantizeLinear", "DynamicQuantizeLinear", "QGemm")
# These round their activations to 8 bits inside, which is the precision of bfloat16.
_EIGHT_BITS_INSIDE = ("DynamicQuantizeLSTM", "DynamicQuantizeMatMul")
_MATMULNBITS_PRECISIONS = {2: "float16", 3: "bfloat16", 4: "bfloat16"}  # by accuracy_level


def node_tolerances(node: NodeProto, inputs: Sequence[Value], outputs: Sequence[Value]) -> list[Tolerance]:
    """One for each output, where both sides ran the node on the same inputs."""
    types = {array.dtype.name for value in (*inputs, *outputs) for array in tensors_in(value)}
    precision = narrowest({*types, _inner_precision(node)})
    rounds = node.op_type in _QUANTISERS or node.op_type.startswith("QLinear")
    return [
        Tolerance(precision, 1.0 if rounds and output is not None and not is_float(output.dtype) else 0.0)
        for output in outputs
    ]


class ToleranceTracker:
    """An observer that learns from a run what the model's outputs may differ by."""

    def __init__(self) -> None:
        self.precision = "float64"
        """The narrowest type of the whole run."""
        self._precisions: dict[str, str] = {}  # that of all that each value was computed from
        self.steps: dict[str, float] = {}
        self.random: dict[NodeKey, NodeProto] = {}
        self._sizes: dict[int, int] = {}

    @property
    def bytes_made(self) -> int:
        """What all the values would take if none were freed; a loop's body counts once."""
        return sum(self._sizes.values())

    def __call__(self, node: NodeProto, inputs: list[Value], outputs: list[Value]) -> None:
        self._sizes[id(node)] = sum(array.nbytes for value in outputs for array in tensors_in(value))
        sources = [*node.input, *(output.name for _, graph in subgraphs(node) for output in graph.output)]
        inherited = [self._precisions.get(name, "") for name in sources if name]
        for name, tolerance in zip(node.output, node_tolerances(node, inputs, outputs), strict=True):
            self._precisions[name] = narrowest([*inherited, tolerance.precision])
            self.precision = narrowest([self.precision, tolerance.precision])
            if tolerance.step:
                self.steps[name] = tolerance.step
        if node.op_type == "DequantizeLinear" and node.input[0] in self.steps and inputs[1].size:
            self.steps[node.output[0]] = float(np.abs(inputs[1]).max())
        if is_random(node, inputs):
            self.random[node_key(node)] = node

    def tolerance(self, output: str) -> Tolerance:
        return Tolerance(self._precisions.get(output, self.precision), self.steps.get(output, 0.0))


def accumulates(node: NodeProto) -> bool:
    return node.op_type in ("Add", "Sub") or family_of(node.op_type) in ("reduction", "pooling", "variadic")


def terms_summed(node: NodeProto, inputs: Sequence[Value], output: Value) -> int:
    """How many values go into each mean, variance or sum that the node takes over its first input."""
    if not inputs or not isinstance(data := inputs[0], np.ndarray) or not isinstance(output, np.ndarray):
        return 1
    family = family_of(node.op_type)
    if family in ("reduction", "pooling"):
        return data.size // max(output.size, 1)
    if family == "softmax":
        return math.prod(data.shape[int_attribute(node, "axis", -1) :][:1])
    if node.op_type == "InstanceNormalization":
        return math.prod(data.shape[2:])
    if node.op_type == "GroupNormalization":
        return math.prod(data.shape[1:]) // max(int_attribute(node, "num_groups", 1), 1)
    if node.op_type in ("LayerNormalization", "RMSNormalization"):
        return math.prod(data.shape[int_attribute(node, "axis", -1) :])
    return 1


def mixes(node: NodeProto) -> bool:
    """Whether each result sums the same terms at full size, as in a Fourier transform, even if it is zero."""
    return not node.domain and node.op_type in ("DFT", "STFT")


def without_gate_error(node: NodeProto, inputs: Sequence[Value], actual: Value, expected: Value) -> Value:
    """`actual`, but as expected where it differs by no more than an approximated gate times the input.

    Far below zero the result is tiny, and that error is not.
    """
    if node.op_type not in GATES or type_or_shape_difference(actual, expected):
        return actual
    size = sum(np.abs(each.astype(np.float64)) for each in inputs if each is not None)
    with np.errstate(all="ignore"):
        is_near = np.abs(actual - expected) < BY_TYPE.bounds(expected).absolute * size
    return np.where(is_near & np.isfinite(size), expected, actual)


def is_random(node: NodeProto, inputs: Sequence[Value]) -> bool:
    """Whether the node draws random values. ONNX names no generator, so runtimes need not agree on them."""
    if node.op_type == "Dropout":
        _, ratio, training, *_ = (*inputs, None, None)
        return training is not None and bool(training) and (ratio is None or bool(ratio))
    return family_of(node.op_type) == "random"


def is_unordered(node: NodeProto) -> bool:
    """Whether ONNX leaves the order of the node's results open."""
    return node.op_type == "TopK" and any(a.name == "sorted" and not a.i for a in node.attribute)


def in_one_order(node: NodeProto, result: Value) -> Value:
    """One of the node's results, so that it can be compared with another runtime's."""
    if not is_unordered(node) or not isinstance(result, np.ndarray):
        return result
    axis = int_attribute(node, "axis", -1)
    return np.sort(result, axis) if -result.ndim <= axis < result.ndim else result


def holds_any(node: NodeProto, wanted: Collection[NodeKey]) -> bool:
    """Whether the node is one of these, or has one in a subgraph."""
    inner = (site.node for _, graph in subgraphs(node) for site in walk(graph))
    return bool(wanted) and any(node_key(each) in wanted for each in (node, *inner))


def depending_on(model: ModelProto, sources: Collection[NodeKey]) -> set[str]:
    """The main graph's values that depend on these nodes."""
    reached: set[str] = set()
    for node in model.graph.node if sources else ():
        if holds_any(node, sources) or not reached.isdisjoint(needed_names(node)):
            reached.update(node.output)
    return reached


def _inner_precision(node: NodeProto) -> str:
    if node.op_type == "MatMulNBits":
        level = int_attribute(node, "accuracy_level")
        return _MATMULNBITS_PRECISIONS.get(level, "")
    if node.domain == "ai.onnx.ml":  # their coefficients are float32, whatever the input's type
        return "float32"
    return "bfloat16" if node.op_type in _EIGHT_BITS_INSIDE else ""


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


def observer_of(executor: Executor, tracker: ToleranceTracker, scales: OutputScales) -> Observer:
    """For the executor's run, to fill both in."""

    def observe(node: NodeProto, inputs: list[Value], outputs: list[Value]) -> None:
        tracker(node, inputs, outputs)
        if executor.is_top_level(node):
            scales(node, inputs, outputs)

    return observe


def _holds_floats(value: Value) -> bool:
    return isinstance(value, np.ndarray) and is_float(value.dtype)
