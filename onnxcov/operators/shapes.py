"""The shapes of an operator's outputs, given those of its inputs.

Small integer tensors carry their values along, since they become the shapes of later nodes. A rule raises
one of `RULE_ERRORS` where it lacks something or the node is wrong. Operators without a rule are left to onnx.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import ceil, prod
from typing import Any, NamedTuple

from onnxcov.operators.families import FAMILIES

Shape = tuple[int, ...]
RULE_ERRORS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class Tensor(NamedTuple):
    shape: Shape
    values: tuple[Any, ...] | None = None
    """Its elements in row-major order, if they are few and known."""


class Call(NamedTuple):
    """A node at given sizes."""

    op: str
    attributes: Mapping[str, Any]
    inputs: Sequence[Any]
    """A `Tensor` each, or None where its shape is unknown or it is left out."""
    types: Sequence[str | None]
    """Of the inputs; empty for one that is left out."""
    outputs: int

    def has(self, place: int) -> bool:
        return place < len(self.types) and self.types[place] != ""

    def shape(self, place: int = 0) -> Shape:
        shape: Shape = self.inputs[place][0]
        return shape

    def numbers(self, place: int, name: str = "") -> tuple[Any, ...]:
        """An input's values, which older opsets give as the attribute `name`. Empty if there is neither."""
        return tuple(self.inputs[place][1] if self.has(place) else self.attributes.get(name, ()))

    def axis(self, default: int = 0, name: str = "axis") -> int:
        return _axis(self.attributes.get(name, default), len(self.shape()))


_LISTS = ("axes", "dilations", "ends", "kernel_shape", "pads", "perm", "qkv_hidden_sizes", "shape", "split")
_KINDS: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys((*_LISTS, "starts", "strides"), tuple),
    **dict.fromkeys(("auto_pad", "equation"), str),
    "value": (int, float),
}
"""Of the attributes that rules read. Any other is a whole number."""


def usable(attributes: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """None in place of a value of the wrong kind, which a rule might multiply into a text or a long list."""
    return {
        name: value
        if isinstance(value, _KINDS.get(name, int))
        and (type(value) is not tuple or all(type(item) is int for item in value))
        else None
        for name, value in attributes
    }


Rule = Callable[[Call], Sequence[Shape | None]]
RULES: dict[str, Rule] = {}


def operators(names: str) -> list[str]:
    """`ms.` stands for `com.microsoft.`, and a word in lower case for the members of that family."""
    words = names.replace("ms.", "com.microsoft.").split()
    return [op for op, family in FAMILIES.items() if family in words] + [w for w in words if not w.islower()]


TYPED_AS = {
    **dict.fromkeys(operators("ms.EmbedLayerNormalization ms.GatherBlockQuantized ms.QAttention"), 2),
    **dict.fromkeys(operators("ms.MatMulIntegerToFloat ms.QLinearConcat ms.QuantizeLinear"), 2),
    "com.microsoft.DequantizeLinear": 1,
    "com.microsoft.QEmbedLayerNormalization": 8,
    "com.microsoft.QGemm": 8,
}
"""For an operator with a rule and no schema: the input whose type its outputs have, if not the first."""


def _rule(names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(operators(names), rule))
        return rule

    return register


def _axis(axis: int, rank: int) -> int:
    return range(rank)[axis]


def _with(shape: Shape, axis: int, *sizes: int) -> Shape:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def broadcast(*shapes: Shape) -> Shape:
    longest: Shape = max(shapes, key=len)
    result = list(longest)
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = size
            elif size not in (1, result[axis]):
                raise ValueError("the shapes do not broadcast")
    return tuple(result)


@_rule("""unary activation softmax cast Identity CumSum Trilu Scatter ScatterElements ScatterND TensorScatter
    BatchNormalization GroupNormalization InstanceNormalization LayerNormalization LpNormalization LRN
    RMSNormalization SimplifiedLayerNormalization RotaryEmbedding QuantizeLinear DequantizeLinear
    ms.RotaryEmbedding ms.QuantizeLinear ms.DequantizeLinear ms.QLinearSigmoid ms.QLinearLeakyRelu
    ms.QLinearSoftmax ms.GroupNorm""")
def _same(call: Call) -> list[Shape]:
    return [call.shape()]


del RULES["GeGLU"], RULES["SwiGLU"]
RULES["Dropout"] = lambda call: [call.shape()] * 2
RULES["DynamicQuantizeLinear"] = lambda call: [call.shape(), (), ()]
RULES["Size"] = lambda call: [()]
RULES["ConstantOfShape"] = lambda call: [call.numbers(0)]
RULES["Expand"] = lambda call: [broadcast(call.shape(), call.numbers(1))]
RULES["GatherElements"] = lambda call: [call.shape(1)]
RULES["com.microsoft.QLinearAdd"] = RULES["com.microsoft.QLinearMul"] = lambda call: [
    broadcast(call.shape(), call.shape(3))
]


@_rule("binary comparison variadic")
def _elementwise(call: Call) -> list[Shape]:
    if call.attributes.get("broadcast"):  # before opset 7
        return [call.shape()]
    return [broadcast(*[shape for shape, _ in call.inputs])]


def read_sizes(call: Call) -> Shape:
    """What `Shape` gives."""
    return call.shape()[call.attributes.get("start", 0) : call.attributes.get("end")]


RULES["Shape"] = lambda call: [(len(read_sizes(call)),)]


@_rule("Reshape")
def _reshape(call: Call) -> list[Shape]:
    shape, keeps_zero = call.shape(), call.attributes.get("allowzero")
    sizes = [size if size or keeps_zero else shape[at] for at, size in enumerate(call.numbers(1, "shape"))]
    if -1 in sizes:
        sizes[sizes.index(-1)] = prod(shape) // -prod(sizes)
    if prod(sizes) != prod(shape):
        raise ValueError("another number of elements")
    return [tuple(sizes)]


@_rule("Flatten")
def _flatten(call: Call) -> list[Shape]:
    shape, axis = call.shape(), call.attributes.get("axis", 1)
    return [(prod(shape[:axis]), prod(shape[axis:]))]


@_rule("Squeeze")
def _squeeze(call: Call) -> list[Shape]:
    shape = call.shape()
    axes = [_axis(axis, len(shape)) for axis in call.numbers(1, "axes")]
    return [tuple([size for at, size in enumerate(shape) if (at not in axes if axes else size != 1)])]


@_rule("Unsqueeze")
def _unsqueeze(call: Call) -> list[Shape]:
    sizes, axes = list(call.shape()), call.numbers(1, "axes")
    for axis in sorted([_axis(axis, len(sizes) + len(axes)) for axis in axes]):
        sizes.insert(axis, 1)
    return [tuple(sizes)]


@_rule("Transpose")
def _transpose(call: Call) -> list[Shape]:
    shape, order = call.shape(), call.attributes.get("perm")
    return [tuple([shape[axis] for axis in order]) if order else shape[::-1]]


@_rule("Concat")
def _concat(call: Call) -> list[Shape]:
    shapes = [shape for shape, _ in call.inputs]
    shapes = [shape for shape in shapes if shape != (0,)] or shapes  # PyTorch's empty tensor joins any rank
    axis = _axis(call.attributes.get("axis", 1), len(shapes[0]))
    return [_with(shapes[0], axis, sum([shape[axis] for shape in shapes]))]


@_rule("Split")
def _split(call: Call) -> list[Shape]:
    shape, axis = call.shape(), call.axis()
    part = -(-shape[axis] // call.outputs)
    sizes = call.numbers(1, "split") or [min(part, shape[axis] - part * at) for at in range(call.outputs)]
    return [_with(shape, axis, size) for size in sizes]


def slices(call: Call) -> tuple[slice, ...]:
    """What `Slice` takes along each axis."""
    starts, ends = call.numbers(1, "starts"), call.numbers(2, "ends")
    axes, steps = call.numbers(3, "axes") or range(len(starts)), call.numbers(4) or [1] * len(starts)
    taken = [slice(None)] * len(call.shape())
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        taken[axis] = slice(start, end, step)
    return tuple(taken)


@_rule("Slice")
def _slice(call: Call) -> list[Shape]:
    return [tuple([len(range(size)[part]) for size, part in zip(call.shape(), slices(call), strict=True)])]


RULES["Gather"] = lambda call: [_with(call.shape(), call.axis(), *call.shape(1))]


@_rule("GatherND")
def _gather_nd(call: Call) -> list[Shape]:
    *outer, depth = call.shape(1)
    return [(*outer, *call.shape()[call.attributes.get("batch_dims", 0) + depth :])]


@_rule("Range")
def _range(call: Call) -> list[Shape]:
    (start,), (limit,), (step,) = map(call.numbers, range(3))
    return [(max(ceil((limit - start) / step), 0),)]


@_rule(" ".join(op for op in FAMILIES if op.startswith("Reduce")))
def _reduce(call: Call) -> list[Shape]:
    shape = call.shape()
    axes = [_axis(axis, len(shape)) for axis in call.numbers(1, "axes")]
    if not axes and not call.attributes.get("noop_with_empty_axes"):
        axes = list(range(len(shape)))
    keeps = call.attributes.get("keepdims", 1)
    return [tuple([1 if at in axes else size for at, size in enumerate(shape) if keeps or at not in axes])]


def second_factor(call: Call) -> Shape:
    """The shape of a product's second matrix, or of a convolution's weights."""
    return call.shape(3 if "QLinear" in call.op or call.op.endswith("QGemm") else 1)


@_rule("""MatMul Gemm MatMulInteger QLinearMatMul ms.FusedGemm ms.QGemm ms.FusedMatMul ms.TransposeMatMul
    ms.DynamicQuantizeMatMul ms.MatMulIntegerToFloat""")
def _matmul(call: Call) -> list[Shape | None]:
    if call.attributes.get("transBatchA") or call.attributes.get("transBatchB"):
        return [None]
    a, b = call.shape(), second_factor(call)
    if call.op.endswith("Gemm") and len(a) > 2:  # as the first opsets allowed
        a = (a[0], prod(a[1:]))
    rows = a[-1:] if call.attributes.get("transA") else a[-2:-1]
    columns = b[-2:-1] if call.attributes.get("transB") else b[-1:] if len(b) > 1 else ()
    return [(*broadcast(a[:-2], b[:-2]), *rows, *columns)]


@_rule("ms.MatMulNBits ms.MatMulBnb4")
def _packed_matmul(call: Call) -> list[Shape]:
    return [(*call.shape()[:-1], call.attributes["N"])]


def _window(call: Call, kernel: Shape) -> list[int]:
    """The sizes after the channels."""
    attributes, rank, found = call.attributes, len(kernel), []
    strides, dilations = (attributes.get(name, (1,) * rank) for name in ("strides", "dilations"))
    pads = attributes.get("pads", (0,) * 2 * rank)
    for at, size in enumerate(call.shape()[2:]):
        room = size + pads[at] + pads[at + rank] - dilations[at] * (kernel[at] - 1) - 1
        if str(attributes.get("auto_pad")).startswith("SAME"):
            room = size - 1
        is_partial = attributes.get("ceil_mode") and room % strides[at]
        steps = room // strides[at] + 1
        found.append(steps + bool(is_partial and steps * strides[at] < size + pads[at]))
    return found


@_rule("Conv ConvInteger QLinearConv ms.FusedConv")
def _conv(call: Call) -> list[Shape]:
    weights = second_factor(call)
    return [(call.shape()[0], weights[0], *_window(call, weights[2:]))]


@_rule("MaxPool AveragePool LpPool ms.QLinearAveragePool")
def _pool(call: Call) -> list[Shape]:
    if call.attributes.get("channels_last"):
        return []
    return [(*call.shape()[:2], *_window(call, call.attributes["kernel_shape"]))] * 2


@_rule("GlobalAveragePool GlobalMaxPool GlobalLpPool ms.QLinearGlobalAveragePool")
def _global_pool(call: Call) -> list[Shape]:
    shape = call.shape()
    ones = (1,) * (len(shape) - 2)
    return [(shape[0], *ones, shape[-1]) if call.attributes.get("channels_last") else (*shape[:2], *ones)]


@_rule("ms.QLinearConcat")
def _quantized_concat(call: Call) -> Sequence[Shape | None]:
    return _concat(call._replace(inputs=call.inputs[2::3]))


@_rule("ms.SkipLayerNormalization ms.SkipSimplifiedLayerNormalization")
def _skip_normalization(call: Call) -> list[Shape]:
    shape = call.shape()
    return [shape, (*shape[:-1], 1), (*shape[:-1], 1), shape]


@_rule("ms.EmbedLayerNormalization ms.QEmbedLayerNormalization")
def _embed_normalization(call: Call) -> list[Shape]:
    shape = (*call.shape(), call.shape(2)[1])
    return [shape, shape[:1], shape]


@_rule("ms.GatherBlockQuantized")
def _gather_quantized(call: Call) -> list[Shape]:
    table = call.shape()
    if call.types[0] == "uint8":  # several numbers in each byte
        table = (*table[:-1], table[-1] * 8 // call.attributes.get("bits", 4))
    return [_with(table, call.axis(0, "gather_axis"), *call.shape(1))]


@_rule("CausalConvWithState ms.CausalConvWithState")
def _causal_conv(call: Call) -> list[Shape]:
    return [call.shape(), (*call.shape()[:-1], call.shape(1)[-1] - 1)]


@_rule("ms.GroupQueryAttention")
def _group_query_attention(call: Call) -> list[Shape]:
    batch, length, width = call.shape()
    heads, shared = call.attributes["num_heads"], call.attributes["kv_num_heads"]
    size = width // (heads if call.has(1) else heads + 2 * shared)
    cache = (batch, shared, length + (call.shape(3)[2] if call.has(3) else 0), size)
    return [(batch, length, heads * size), cache, cache]


@_rule("ms.MultiHeadAttention")
def _multi_head_attention(call: Call) -> list[Shape]:
    """With query, key and value apart."""
    (batch, length, width), key, value = map(call.shape, range(3))
    heads, total = call.attributes["num_heads"], key[-2] + (call.shape(6)[2] if call.has(6) else 0)
    size = value[-1] // heads if len(value) == 3 else value[-1]
    return [(batch, length, heads * size), (batch, heads, total, width // heads), (batch, heads, total, size)]


@_rule("ms.Attention ms.QAttention")
def _projecting_attention(call: Call) -> list[Shape]:
    widths = call.attributes.get("qkv_hidden_sizes") or [call.shape(1)[1] // 3]
    batch, length, _ = call.shape()
    heads, past = call.attributes["num_heads"], 4 if call.op.endswith(".Attention") else 8
    total = length + (call.shape(past)[3] if call.has(past) else 0)
    return [(batch, length, widths[-1]), (2, batch, heads, total, widths[-1] // heads)]
