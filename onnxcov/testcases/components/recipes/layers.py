"""The layers of networks: products, windows, normalisation, recurrence and quantisation."""

from collections.abc import Sequence
from math import prod

import numpy as np

from onnxcov.executor.values import Array
from onnxcov.operators.catalogue import element_types
from onnxcov.operators.dtypes import numpy_type
from onnxcov.operators.types import ELEMENT_TYPES
from onnxcov.testcases.components.recipes.registry import (
    IMAGES,
    SOME_AXES,
    TWO_AXES,
    Slot,
    axis_of,
    need,
    node,
    recipe,
)
from onnxcov.testcases.components.records import Operands, WrongRank
from onnxcov.testcases.components.values import converted
from onnxcov.testdata.comparison import is_float

_WIDTH = 6
_SCALE = np.array(1 / 32, np.float32)


def _window(slot: Slot, side: int) -> list[int]:
    axes = slot.x.ndim - 2
    for name, count in (("kernel_shape", 1), ("strides", 1), ("dilations", 1), ("pads", 2)):
        found = len(slot.get(name, [0] * axes * count))
        if found != axes * count:
            raise WrongRank(f"{name} needs {axes * count} numbers for {axes} spatial axes, not {found}")
    return list(slot.get("kernel_shape", [min(side, size) for size in slot.x.shape[2:]]))


def _filters(slot: Slot) -> tuple[list[int], int, int]:
    """The kernel's shape, and the channels into and out of one group."""
    group, channels = slot.get("group", 1), slot.x.shape[1]
    need(group > 0 and channels % group == 0, f"group must divide the {channels} channels")
    return _window(slot, 3), channels // group, max(4 // group, 1)


@recipe("Conv", IMAGES)
def conv(slot: Slot) -> Operands:
    kernel, inward, outward = _filters(slot)
    maps = outward * slot.get("group", 1)
    weights = slot.weights(maps, inward, *kernel, summed=inward * prod(kernel))
    return node(slot.x, weights, slot.weights(maps), kernel_shape=kernel)


@recipe("ConvTranspose", IMAGES)
def conv_transpose(slot: Slot) -> Operands:
    kernel, inward, outward = _filters(slot)
    weights = slot.weights(slot.x.shape[1], outward, *kernel, summed=inward * prod(kernel))
    bias = slot.weights(outward * slot.get("group", 1))
    strides = (
        [extra + 1 for extra in slot.given["output_padding"]] if "output_padding" in slot.given else None
    )
    return node(slot.x, weights, bias, kernel_shape=kernel, strides=strides)


def _places(slot: Slot, image: Sequence[int], kernel: Sequence[int]) -> list[int]:
    """How many windows fit along each axis."""
    axes = len(image)
    pads = np.reshape(slot.get("pads", [0] * 2 * axes), (2, axes)).sum(0)
    reach = (np.array(kernel) - 1) * slot.get("dilations", 1) + 1
    places = (np.array(image) + pads - reach) // slot.get("strides", 1) + 1
    need(places.min() > 0, "the window is larger than the image")
    return [int(count) for count in places]


@recipe("DeformConv", IMAGES)
def deform_conv(slot: Slot) -> Operands:
    x, weights, bias = conv(slot).inputs
    kernel = weights.shape[2:]
    shifts = slot.get("offset_group", 1) * prod(kernel) * 2
    offsets = slot.weights(len(x), shifts, *_places(slot, x.shape[2:], kernel))
    return node(x, weights, offsets, bias, kernel_shape=kernel)


@recipe("Col2Im", (3,))
def col2im(slot: Slot) -> Operands:
    if slot.before:
        return node(slot.x, image_shape=slot.x.shape[1:], block_shape=[slot.x.shape[1], 1])
    image, block = slot.get("image_shape", [6, 7]), slot.get("block_shape", [2, 3])
    columns = slot.data(2, 2 * prod(block), prod(_places(slot, image, block)))
    return node(columns, image_shape=image, block_shape=block)


@recipe("MaxPool AveragePool LpPool", IMAGES)
def pool(slot: Slot) -> Operands:
    kernel = _window(slot, 3 if "pads" in slot.given else 2)
    return node(slot.x, kernel_shape=kernel, strides=[2] * len(kernel))


@recipe("GlobalAveragePool GlobalMaxPool GlobalLpPool", IMAGES)
def whole_image(slot: Slot) -> Operands:
    return node(slot.x)


@recipe("MeanVarianceNormalization", IMAGES)
def mean_variance(slot: Slot) -> Operands:
    """The checker expands its body without the default of `axes`, and fails."""
    return node(slot.x, axes=[0, *range(2, slot.x.ndim)])


@recipe("MaxUnpool", IMAGES)
def max_unpool(slot: Slot) -> Operands:
    """Each value goes to some place in its own window."""
    kernel = _window(slot, 2)
    need(not any(slot.get("pads", ())), "onnxcov makes it without pads only")
    strides, (batch, channel, *places) = slot.get("strides", kernel), np.indices(slot.x.shape)
    axes = list(zip(slot.x.shape[2:], places, kernel, strides, strict=True))
    sizes = [(size - 1) * stride + side for size, _, side, stride in axes]
    spots = [at * stride + slot.indices(min(side, stride), *at.shape) for _, at, side, stride in axes]
    indices = np.ravel_multi_index((batch, channel, *spots), (*slot.x.shape[:2], *sizes))
    return node(slot.x, indices.astype(np.int64), kernel_shape=kernel, strides=strides)


@recipe("GridSample", (4, 5))
def grid_sample(slot: Slot) -> Operands:
    """Some points lie outside, so that padding matters, and none halfway between two pixels."""
    axes = slot.x.ndim - 2
    grid = slot.source.uniform(-1.2, 1.2, (len(slot.x), *(5, 3, 2)[:axes], axes))
    return node(slot.x, grid.astype(slot.x.dtype if is_float(slot.x.dtype) else np.float32))


@recipe("RoiAlign", (4,))
def roi_align(slot: Slot) -> Operands:
    height, width = slot.x.shape[2:]
    boxes = np.array([[0, 0, 0.75, 0.75], [0.125, 0.25, 0.625, 0.875]]) * [width, height, width, height]
    return node(slot.x, boxes, np.array([len(slot.x) - 1, 0]), output_height=3, output_width=2)


@recipe("MaxRoiPool", (4,))
def max_roi_pool(slot: Slot) -> Operands:
    height, width = slot.x.shape[2:]
    boxes = np.array([[0, 0, 0, width - 1, height - 1], [0, 1, 1, width // 2 + 1, height // 2 + 1]])
    return node(slot.x, boxes, pooled_shape=[2, 2])


@recipe("MatMul", SOME_AXES)
def matmul(slot: Slot) -> Operands:
    inner = slot.x.shape[-1]
    return node(slot.x, slot.weights(inner, _WIDTH, summed=inner))


@recipe("Gemm", (2,))
def gemm(slot: Slot) -> Operands:
    inner = slot.x.shape[0 if slot.get("transA", 0) else 1]
    shape = (_WIDTH, inner) if slot.get("transB", 0) else (inner, _WIDTH)
    weights = slot.weights(*shape, summed=inner)
    return node(slot.x, weights, slot.weights(_WIDTH), broadcast=1 if slot.version < 7 else None)


@recipe("Einsum", (3, 2, 4, 1, 5))
def einsum(slot: Slot) -> Operands:
    outer = "abcd"[: slot.x.ndim - 1]
    equation = slot.get("equation", f"{outer}i,ij->{outer}j").replace(" ", "")
    first, *others = equation.partition("->")[0].split(",")
    front, dots, back = first.partition("...")
    spare = slot.x.ndim - len(front + back)
    need(spare >= 0 if dots else spare == 0, f"{first} does not name {slot.x.ndim} axes")
    sizes = dict(zip(front + "." * spare + back, slot.x.shape, strict=True))
    shapes = ([sizes.setdefault(letter, _WIDTH) for letter in term.replace("...", "")] for term in others)
    return node(slot.x, *(slot.weights(*shape, summed=_WIDTH) for shape in shapes), equation=equation)


@recipe("BatchNormalization", (*IMAGES, 2))
def batch_normalization(slot: Slot) -> Operands:
    shape = slot.x.shape[1:2] if slot.get("spatial", 1) else slot.x.shape[1:]
    return node(
        *(slot.x, slot.positive(*shape), slot.weights(*shape), slot.weights(*shape), slot.positive(*shape)),
        outputs=3 if slot.get("training_mode", 0) else 1,
        is_test=1 if slot.version < 7 else None,
        consumed_inputs=[0, 0, 0, 1, 1] if slot.version == 1 else None,
    )


@recipe("InstanceNormalization GroupNormalization", IMAGES)
def by_channel(slot: Slot) -> Operands:
    channels = slot.x.shape[1]
    groups = (1 if channels % 2 else 2) if slot.op == "GroupNormalization" else None
    return node(slot.x, slot.positive(channels), slot.weights(channels), num_groups=groups)


@recipe("LayerNormalization RMSNormalization", SOME_AXES)
def by_layer(slot: Slot) -> Operands:
    shape = slot.x.shape[axis_of(slot, -1) :]
    return node(
        slot.x, slot.positive(*shape), slot.weights(*shape) if slot.op == "LayerNormalization" else None
    )


@recipe("LRN", (4,))
def lrn(slot: Slot) -> Operands:
    """The default alpha changes the input by less than any tolerance."""
    return node(slot.x, size=3, alpha=0.25)


@recipe("RNN GRU LSTM", (3,))
def recurrent(slot: Slot) -> Operands:
    hidden, features = slot.get("hidden_size", 5), slot.x.shape[2]
    rows = hidden * {"RNN": 1, "GRU": 3, "LSTM": 4}[slot.op]
    ways = 2 if slot.get("direction", "") == "bidirectional" else 1
    return node(
        slot.x,
        slot.weights(ways, rows, features, summed=features),
        slot.weights(ways, rows, hidden, summed=hidden),
        slot.weights(ways, 2 * rows),
        outputs=1 if slot.after else len(slot.schema.outputs),
        hidden_size=hidden,
    )


@recipe("Attention", (4, 3))
def attention(slot: Slot) -> Operands:
    """With heads among the attributes, the operands have rank 3."""
    x, heads = slot.x, slot.get("q_num_heads", slot.get("kv_num_heads", 2))
    if x.ndim == 4:
        need("q_num_heads" not in slot.given and "kv_num_heads" not in slot.given, "heads go with rank 3")
        shape = (*x.shape[:2], _WIDTH, x.shape[3])
        return node(x, slot.weights(*shape), slot.data(*shape))
    need(heads > 0 and x.shape[2] % heads == 0, f"the heads must divide the {x.shape[2]} features")
    shape = (x.shape[0], _WIDTH, x.shape[2] // heads * slot.get("kv_num_heads", heads))
    return node(x, slot.weights(*shape), slot.data(*shape), q_num_heads=heads, kv_num_heads=heads)


def _zero_point(element: str, shape: tuple[int, ...] = ()) -> Array:
    return np.full(shape, {"uint8": 128, "int8": -3, "uint4": 8}.get(element, 0)).astype(numpy_type(element))


def _scales(slot: Slot) -> Array:
    """One for the tensor, or with `axis` or `block_size` one for each slice or block."""
    if block := slot.get("block_size", 0):
        axis = axis_of(slot, 1)
        shape = [-(-size // block) if index == axis else size for index, size in enumerate(slot.x.shape)]
    else:
        shape = [slot.x.shape[axis_of(slot, 1)]] if "axis" in slot.given else []
    return np.asarray(_SCALE * 2.0 ** slot.indices(3, *shape) if shape else _SCALE, np.float32)


@recipe("QuantizeLinear")
def quantize(slot: Slot) -> Operands:
    made = element_types(slot.schema.outputs[0])
    code = slot.get("output_dtype", 0)
    need(0 <= code <= len(ELEMENT_TYPES), f"{code} is no element type")
    element = ELEMENT_TYPES[code - 1] if code else slot.dtype if slot.dtype in made else "uint8"
    scales = _scales(slot) * (16 if element[-1] in "24" else 1)
    scales = np.asarray(scales * 64 if "int" in slot.element else scales)
    if "float" in slot.element and slot.element in element_types(slot.schema.inputs[1]):
        scales = converted(scales, slot.element)
    return node(slot.x, scales, _zero_point(element, scales.shape))


@recipe("DequantizeLinear")
def dequantize(slot: Slot) -> Operands:
    if slot.before and (last := slot.before[-1]).op in ("QuantizeLinear", "DynamicQuantizeLinear"):
        return node(slot.x, *(last.inputs if last.op == "QuantizeLinear" else last.outputs)[1:])
    scales = _scales(slot)
    return node(_filling(slot), scales, _zero_point(slot.element, scales.shape))


def _filling(slot: Slot) -> Array:
    """Fresh 8-bit data fills its type, as quantised data does."""
    if slot.before or slot.element not in ("int8", "uint8"):
        return slot.x
    return slot.indices(256, *slot.x.shape).astype(np.uint8).view(slot.x.dtype)


@recipe("ConvInteger QLinearConv", IMAGES)
@recipe("MatMulInteger QLinearMatMul", TWO_AXES)
def integer_product(slot: Slot) -> Operands:
    shape: tuple[int, ...] = (slot.x.shape[-1], _WIDTH)
    if "Conv" in slot.op:
        kernel, inward, outward = _filters(slot)
        shape = (outward * slot.get("group", 1), inward, *kernel)
    x, zero = _filling(slot), _zero_point(slot.element)
    if slot.before and (last := slot.before[-1]).op.endswith("QuantizeLinear"):
        zero = (last.outputs if last.op.startswith("Dynamic") else last.inputs)[2]
    # Seven bits, so that kernels which add pairs of products in 16 bits do not saturate.
    weights, weight_zero = (
        converted(slot.indices(64, *shape), slot.element),
        converted(np.array(32), slot.element),
    )
    if slot.op.endswith("Integer"):
        return node(x, weights, zero, weight_zero)
    return node(x, _SCALE, zero, weights, np.array(0.007, np.float32), weight_zero, _SCALE, zero)
