"""The arithmetic that a node does and the memory that it touches, from its shapes.

A multiply-add is two FLOPs, in integers too. A bias is free, as the sum starts from it.
"""

import re
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from onnxcov.operators.shapes import Call, Shape, operators, second_factor
from onnxcov.operators.types import ELEMENT_TYPES

Outputs = Sequence[Any]
"""A `Shape` each, or None."""

VIEWS = frozenset(operators("shape Constant"))
"""These need not touch the elements."""
NO_ARITHMETIC = frozenset(
    operators("""shape movement cast Constant ConstantOfShape EyeLike OneHot Compress Gather GatherElements
    GatherND NonZero Scatter ScatterElements ScatterND TensorScatter Col2Im sequence If Loop Scan""")
)
_READ_WHAT_THEY_GIVE = frozenset(operators("Gather GatherElements GatherND Slice ms.GatherBlockQuantized"))
_SOFTMAX = 3  # an exponential, a sum and a division

_PER_OUTPUT = {
    1: "unary activation binary comparison Range Resize Upsample ms.QLinearAdd ms.QLinearMul ms.QLinearConcat"
    " ms.QLinearSigmoid ms.QLinearLeakyRelu",
    2: "BatchNormalization QuantizeLinear DequantizeLinear ms.QuantizeLinear ms.DequantizeLinear ms.BiasGelu"
    " ms.GatherBlockQuantized",
    _SOFTMAX: "softmax ms.QLinearSoftmax RotaryEmbedding ms.RotaryEmbedding",
    4: "RMSNormalization SimplifiedLayerNormalization LpNormalization DynamicQuantizeLinear",
    5: "ms.SkipSimplifiedLayerNormalization",
    7: "LayerNormalization InstanceNormalization GroupNormalization ms.GroupNorm",
    8: "ms.SkipLayerNormalization GridSample",
    9: "ms.EmbedLayerNormalization ms.QEmbedLayerNormalization",
}
_BITS = {
    **{name: int(found[0]) for name in ELEMENT_TYPES if (found := re.search(r"\d+", name))},
    "float": 32,
    "double": 64,
    "bool": 8,
}


def _per_output(count: int) -> Callable[[Call, Outputs], int]:
    return lambda call, outputs: count * prod(outputs[0])


def _matmul(call: Call, outputs: Outputs) -> int:
    a = call.shape()
    depth = a[-2] if call.attributes.get("transA") else prod(a[1:]) if call.op.endswith("Gemm") else a[-1]
    return 2 * _size(outputs[0]) * depth


def _einsum(call: Call, outputs: Outputs) -> int:
    """Of one or two operands. For more, the order of the products decides."""
    terms = call.attributes["equation"].replace(" ", "").partition("->")[0].split(",")
    sizes: dict[object, int] = {}
    for term, (shape, _) in zip(terms, call.inputs[:2], strict=True):
        first, _, last = term.partition("...")
        labels = [*first, *range(len(first) + len(last) - len(shape), 0), *last]
        for label, size in zip(labels, shape, strict=True):
            sizes[label] = max(size, sizes.get(label, 0))
    every = prod(sizes.values())
    return len(terms) * every if every > _size(outputs[0]) else (len(terms) - 1) * every


def _attend(queries: int, keys: int, key_size: int, value_size: int) -> int:
    """`queries` counts every batch and head. A causal mask saves nothing, as in the unfused graph."""
    return queries * keys * (2 * key_size + _SOFTMAX + 2 * value_size)


def _attention(call: Call, outputs: Outputs) -> int:
    query, keys = call.shape(), call.shape(1)[-2] + (call.shape(4)[2] if call.has(4) else 0)
    heads = call.attributes["q_num_heads"] if len(query) == 3 else 1
    return _attend(prod(query[:-1]) * heads, keys, query[-1] // heads, outputs[0][-1] // heads)


def _fused_attention(call: Call, outputs: Outputs) -> int:
    """ONNX Runtime's, whose second output is the cache of keys."""
    (batch, length, width), (*_, keys, size) = outputs[:2]
    heads = call.attributes["num_heads"]
    projections = 2 * batch * length * prod(call.shape(1)) if len(outputs[1]) == 5 else 0
    return projections + _attend(batch * length * heads, keys, size, width // heads)


def _recurrent(call: Call, outputs: Outputs) -> int:
    return 2 * prod(call.shape()[:2]) * (prod(call.shape(1)) + prod(call.shape(2)))


def _size(shape: Shape) -> int:
    return prod(shape)


_RULES: dict[str, Callable[[Call, Outputs], int]] = {
    **{names: _per_output(count) for count, names in _PER_OUTPUT.items()},
    "variadic": lambda call, outputs: (len(call.inputs) - 1) * _size(outputs[0]),
    "reduction TopK GlobalAveragePool GlobalMaxPool GlobalLpPool ms.QLinearGlobalAveragePool": (
        lambda call, outputs: prod(call.shape())
    ),
    "MaxPool AveragePool LpPool ms.QLinearAveragePool": (
        lambda call, outputs: _size(outputs[0]) * _size(call.attributes["kernel_shape"])
    ),
    "LRN": lambda call, outputs: _size(outputs[0]) * (2 * int(call.attributes["size"]) + 3),
    """MatMul Gemm MatMulInteger QLinearMatMul ms.FusedGemm ms.QGemm ms.FusedMatMul ms.TransposeMatMul
    ms.DynamicQuantizeMatMul ms.MatMulIntegerToFloat ms.MatMulNBits ms.MatMulBnb4""": _matmul,
    "Conv ConvInteger QLinearConv DeformConv CausalConvWithState ms.FusedConv ms.CausalConvWithState": (
        lambda call, outputs: 2 * _size(outputs[0]) * prod(second_factor(call)[1:])
    ),
    "ConvTranspose": lambda call, outputs: 2 * prod(call.shape()) * prod(call.shape(1)[1:]),
    "Einsum": _einsum,
    "Attention": _attention,
    "ms.Attention ms.QAttention ms.MultiHeadAttention ms.GroupQueryAttention": _fused_attention,
    "recurrent": _recurrent,
}
_FLOPS = {op: rule for names, rule in _RULES.items() for op in operators(names)}


def flops_of(call: Call, outputs: Outputs) -> int:
    """It raises one of `RULE_ERRORS` where the count is unknown."""
    return 0 if call.op in NO_ARITHMETIC else _FLOPS[call.op](call, outputs)


def tensor_bytes(shape: Shape, element: str | None) -> int | None:
    return -(-prod(shape) * _BITS[element] // 8) if element in _BITS else None


def bytes_of(call: Call, outputs: Outputs, output_types: Sequence[str | None]) -> int:
    """Each input read once and each output written once. It raises as `flops_of` does."""
    if call.op in VIEWS or call.op in ("If", "Loop", "Scan"):  # whose nodes count for themselves
        return 0
    read = [prod(call.shape(at)) * _BITS[name or ""] for at, name in enumerate(call.types) if name != ""]
    if call.op in _READ_WHAT_THEY_GIVE:
        read[0] = min(read[0], prod(outputs[0]) * _BITS[call.types[0] or ""])
    written = [prod(outputs[at]) * _BITS[name or ""] for at, name in enumerate(output_types) if name != ""]
    return -(-sum(read + written) // 8)
