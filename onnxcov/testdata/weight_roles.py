"""What values suit a stored tensor, going by the nodes that read it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from onnx import ModelProto, NodeProto, TensorProto

from onnxcov.graph.walker import int_attribute
from onnxcov.testdata.usage import Usages

Dims = tuple[int, ...]

CODE_SPREAD = 1 / 7
"""The standard deviation of quantised weights, as a share of their range. Real ones are bell-shaped."""
_MOST_STEPS = 200

_CARRIERS = {
    *("Cast", "CastLike", "Identity", "QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"),
    *("Transpose", "Reshape", "Squeeze", "Unsqueeze", "Expand", "Slice", "Split", "Gather", "GatherND"),
}


def _places(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SUMS_ROWS = _places(
    "MatMul:1 FusedMatMul:1 MatMulInteger:1 MatMulIntegerToFloat:1 DynamicQuantizeMatMul:1 QLinearMatMul:3 "
    "Attention:1 QAttention:1 DynamicQuantizeLSTM:1 DynamicQuantizeLSTM:2 Gemm:1 FusedGemm:1"
)
_SUMS_COLUMNS = _places(
    "MatMul:0 MatMulInteger:0 Gemm:0 Einsum:0 Einsum:1 LSTM:1 LSTM:2 GRU:1 GRU:2 RNN:1 RNN:2"
)
_FILTERS = _places("Conv:1 FusedConv:1 ConvInteger:1 QLinearConv:3 DeformConv:1 CausalConvWithState:1")
_NEAR_ONE = _places(
    "BatchNormalization:1 BatchNormalization:4 InstanceNormalization:1 GroupNormalization:1 GroupNorm:1 "
    "LayerNormalization:1 RMSNormalization:1 SimplifiedLayerNormalization:1 SkipLayerNormalization:2 "
    "SkipSimplifiedLayerNormalization:2 EmbedLayerNormalization:5 Sqrt:0 Log:0 Reciprocal:0 Div:1 Mod:1"
)
_TABLES = _places(
    "Gather:0 GatherND:0 EmbedLayerNormalization:2 EmbedLayerNormalization:3 EmbedLayerNormalization:4 "
    "RotaryEmbedding:1 RotaryEmbedding:2 RotaryEmbedding:3 GroupQueryAttention:7 GroupQueryAttention:8"
)
_PACKED = _places("MatMulNBits:1 QMoE:2 QMoE:5 QMoE:8 GatherBlockQuantized:0")
_ZERO_POINTS = _places(
    "QuantizeLinear:2 DequantizeLinear:2 MatMulInteger:2 MatMulInteger:3 ConvInteger:2 ConvInteger:3 "
    "MatMulNBits:3 QMoE:11 QMoE:12 QMoE:13 GatherBlockQuantized:3 QLinearConv:5 QLinearMatMul:5 "
    "DynamicQuantizeMatMul:3 MatMulIntegerToFloat:5"
)
# The position of the quantised weight that each scale is for.
_SCALES = {
    "QuantizeLinear:1": 0,
    "DequantizeLinear:1": 0,
    "MatMulNBits:2": 1,
    "GatherBlockQuantized:2": 0,
    "QMoE:3": 2,
    "QMoE:6": 5,
    "QMoE:9": 8,
    "QLinearConv:4": 3,
    "QLinearMatMul:4": 3,
    "DynamicQuantizeMatMul:2": 1,
    "MatMulIntegerToFloat:3": 1,
    "QAttention:4": 1,
    "MatMulBnb4:2": 1,
}
_PARAMETERS = _places("Resize:1 Resize:2 Upsample:1 Range:0 Range:1 Range:2 Pow:1 Clip:1 Clip:2")
_BIASES = _places("QLinearConv:8 QGemm:6 DequantizeLinear:0")


@dataclass(frozen=True)
class Role:
    kind: Literal["values", "zero point", "indices", "parameter"] = "values"
    """No values can stand in for a `parameter`, such as a shape."""
    mean: float = 0.0
    spread: float = 0.1
    """The standard deviation of floats."""
    bits: int = 0
    """Of each code, where several are packed into a byte."""
    bound: int = 0
    """Indices are below it."""
    zero_point: str = ""
    """The tensor that says which code stands for 0."""


class Roles:
    """Those of a prepared model's tensors."""

    def __init__(self, model: ModelProto) -> None:
        self._graph = Usages(model)

    def of(self, name: str, tensor: TensorProto) -> Role:
        uses = list(self._uses(name, tuple(tensor.dims)))
        for node, position, _ in uses:
            place = f"{node.op_type}:{position}"
            if place in _ZERO_POINTS:
                return Role("zero point", bits=_packed_bits(node))
            if place in _PACKED:
                return Role(bits=_packed_bits(node))
            if place in _SCALES or self._scales_a_product(node, position):
                scale = self._scale(node, _SCALES.get(place))
                return Role(mean=scale, spread=scale / 8)
        if tensor.data_type in (TensorProto.INT32, TensorProto.INT64):
            return self._of_integers(uses)
        if any(f"{n.op_type}:{at}" in _PARAMETERS for n, at in self._graph.readers.get(name, ())):
            return Role("parameter")
        if fan_in := max((_fan_in(*use) for use in uses), default=0):
            return Role(spread=fan_in**-0.5, zero_point=self._zero_point(name))
        places = {f"{node.op_type}:{position}" for node, position, _ in uses}
        if places & _TABLES:
            return Role(spread=0.5, zero_point=self._zero_point(name))
        is_vector = math.prod(tensor.dims) == max(tensor.dims, default=1)
        if places & {*_NEAR_ONE, "Pow:0"} or (is_vector and places & {"Mul:0", "Mul:1"}):
            return Role(mean=1.0, spread=0.15)
        return Role(spread=0.1 if is_vector else min(0.1, max(tensor.dims) ** -0.5))

    def _uses(self, name: str, dims: Dims) -> Iterator[tuple[NodeProto, int, Dims]]:
        """Each node that gets the tensor's values, with the position, and its sizes as transposed by then."""
        queue = [(name, dims)]
        for value, sizes in queue:
            for node, position in self._graph.readers.get(value, ()):
                yield node, position, sizes
                if position == 0 and node.op_type in _CARRIERS and len(queue) < _MOST_STEPS:
                    outputs = node.output if node.op_type == "Split" else node.output[:1]
                    queue += [(output, _moved(node, sizes)) for output in outputs]

    def _of_integers(self, uses: list[tuple[NodeProto, int, Dims]]) -> Role:
        if any(f"{node.op_type}:{position}" in _BIASES for node, position, _ in uses):
            return Role("indices", bound=100)
        bounds = [self._graph.indexed_size(node, position) for node, position, _ in uses]
        bound = min(filter(None, bounds), default=0)
        return Role("indices", bound=bound) if bound else Role("parameter")

    def _scales_a_product(self, node: NodeProto, position: int) -> bool:
        """Dynamic quantisation multiplies a weight's scale by that of the activations."""
        if node.op_type != "Mul" or len(node.input) != 2:
            return False
        maker = self._graph.makers.get(node.input[1 - position])
        return maker is not None and maker.op_type == "DynamicQuantizeLinear"

    def _scale(self, node: NodeProto, position: int | None) -> float:
        """That which gives the codes at `position` the spread of a float weight."""
        if position is None or position >= len(node.input):
            return 1e-3
        if (codes := self._graph.tensors.get(node.input[position])) is None:
            return 0.05  # of activations
        is_narrow = codes.data_type in (TensorProto.INT4, TensorProto.UINT4)
        bits, dims = 4 if is_narrow else _packed_bits(node) or 8, tuple(codes.dims)
        if node.op_type in ("MatMulNBits", "MatMulBnb4"):
            fan_in = int_attribute(node, "K")
        elif node.op_type == "QMoE":
            fan_in = (1, *dims)[-1] * 8 // bits
        else:
            fan_in = max((_fan_in(*use) for use in self._uses(node.input[position], dims)), default=0)
        spread = float(fan_in**-0.5) if fan_in > 0 else 0.5
        return spread if node.op_type == "MatMulBnb4" else spread / (CODE_SPREAD * (1 << bits))

    def _zero_point(self, name: str) -> str:
        """Of a quantised weight, also one that is gathered or transposed first."""
        for node, position, _ in self._uses(name, ()):
            at = position + 2
            if f"{node.op_type}:{at}" in _ZERO_POINTS and at < len(node.input):
                return str(node.input[at])
        return ""


def _packed_bits(node: NodeProto) -> int:
    if node.op_type not in ("MatMulNBits", "QMoE", "GatherBlockQuantized"):
        return 0
    bits = int_attribute(node, "expert_weight_bits" if node.op_type == "QMoE" else "bits", 4)
    return bits if bits in (2, 4) else 8


def _moved(node: NodeProto, dims: Dims) -> Dims:
    if node.op_type != "Transpose":
        return dims
    order = next((list(a.ints) for a in node.attribute if a.name == "perm"), [1, 0])
    swaps_last = order[-2:] == [len(order) - 1, len(order) - 2]
    return (*dims[:-2], *dims[:-3:-1]) if swaps_last else dims


def _fan_in(node: NodeProto, position: int, dims: Dims) -> int:
    """How many of the tensor's values go into each sum; 0 if the node does not sum over it."""
    place = f"{node.op_type}:{position}"
    if len(dims) < 2:
        return 0
    if place in _SUMS_ROWS:
        return dims[-1] if int_attribute(node, "transB") else dims[-2]
    if place == "ConvTranspose:1":
        return math.prod(dims) // max(dims[1] * int_attribute(node, "group", 1), 1)
    return math.prod(dims[1:]) if place in _FILTERS else dims[-1] if place in _SUMS_COLUMNS else 0
