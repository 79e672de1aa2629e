"""ONNX Runtime's QLinear operators that multiply no matrices. The order of the float32 steps is its own."""

import math

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._windows import Ints, patches, slide_over
from onnxcov.executor.kernels.activation import sigmoid
from onnxcov.executor.kernels.pooling import cells_averaged
from onnxcov.executor.kernels.quantization import centred, dequantize_linear, quantize_linear, rounded
from onnxcov.executor.kernels.quantized import requantized
from onnxcov.executor.kernels.softmax import softmax, softmax_11
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


def _zero(zero_point: Array | None, like: Array) -> Array:
    return np.zeros((), like.dtype) if zero_point is None else zero_point.reshape(())


def _fused(a: Array, b: Array, c: Array) -> Array:
    """a * b + c in float32, rounded once as a processor's fused multiply-add is."""
    return np.asarray(a.astype(np.float64) * b + c, np.float32)


@kernel("com.microsoft.QLinearAdd")
def qlinear_add(
    a: Array,
    a_scale: Array,
    a_zero_point: Array | None,
    b: Array,
    b_scale: Array,
    b_zero_point: Array | None,
    c_scale: Array,
    c_zero_point: Array | None = None,
) -> Array:
    a_ratio, b_ratio = (a_scale / c_scale).reshape(()), (b_scale / c_scale).reshape(())
    offset = _zero(c_zero_point, a) - _fused(
        a_ratio, _zero(a_zero_point, a), b_ratio * _zero(b_zero_point, b)
    )
    return rounded(_fused(a, a_ratio, _fused(b, b_ratio, offset)), 0, a.dtype)


@kernel("com.microsoft.QLinearMul")
def qlinear_mul(
    a: Array,
    a_scale: Array,
    a_zero_point: Array | None,
    b: Array,
    b_scale: Array,
    b_zero_point: Array | None,
    c_scale: Array,
    c_zero_point: Array | None = None,
) -> Array:
    products = centred(a, a_zero_point) * centred(b, b_zero_point)
    return rounded(products * (a_scale * b_scale / c_scale).reshape(()) + _zero(c_zero_point, a), 0, a.dtype)


@kernel("com.microsoft.QLinearSigmoid")
def qlinear_sigmoid(
    x: Array, x_scale: Array, x_zero_point: Array | None, y_scale: Array, y_zero_point: Array | None = None
) -> Array:
    return quantize_linear(
        sigmoid(dequantize_linear(x, x_scale, x_zero_point)), y_scale, _zero(y_zero_point, x)
    )


@kernel("com.microsoft.QLinearLeakyRelu")
def qlinear_leaky_relu(
    x: Array,
    x_scale: Array,
    x_zero_point: Array | None,
    y_scale: Array,
    y_zero_point: Array | None = None,
    *,
    alpha: float = 0.01,
) -> Array:
    real = dequantize_linear(x, x_scale, x_zero_point)
    return quantize_linear(np.where(real < 0, alpha * real, real), y_scale, _zero(y_zero_point, x))


@kernel("com.microsoft.QLinearSoftmax")
def qlinear_softmax(
    x: Array,
    x_scale: Array,
    x_zero_point: Array | None,
    y_scale: Array,
    y_zero_point: Array,
    *,
    opset: int,
    axis: int = -1,
) -> Array:
    """`opset` says which Softmax is meant. ONNX Runtime multiplies by a whole number for 1 / y_scale."""
    shares = (softmax if opset >= 13 else softmax_11)(dequantize_linear(x, x_scale, x_zero_point), axis=axis)
    return requantized(shares, np.floor(1 / y_scale), y_zero_point)


@kernel("com.microsoft.QLinearConcat")
def qlinear_concat(y_scale: Array, y_zero_point: Array, *inputs: Array, axis: int) -> Array:
    """The inputs come in threes: a tensor, its scale and its zero point."""
    if not inputs or len(inputs) % 3:
        raise InvalidError("each tensor needs a scale and a zero point")
    parts = [dequantize_linear(*inputs[first : first + 3]) for first in range(0, len(inputs), 3)]
    return quantize_linear(np.concatenate(parts, axis), y_scale, y_zero_point)


@kernel("com.microsoft.QLinearWhere")
def qlinear_where(
    condition: Array,
    x: Array,
    x_scale: Array,
    x_zero_point: Array,
    y: Array,
    y_scale: Array,
    y_zero_point: Array,
    z_scale: Array,
    z_zero_point: Array,
) -> Array:
    sides = dequantize_linear(x, x_scale, x_zero_point), dequantize_linear(y, y_scale, y_zero_point)
    return quantize_linear(np.where(condition, *sides), z_scale, z_zero_point)


@kernel("com.microsoft.QLinearGlobalAveragePool")
def qlinear_global_average_pool(
    x: Array,
    x_scale: Array,
    x_zero_point: Array | None,
    y_scale: Array,
    y_zero_point: Array | None,
    *,
    channels_last: int = 0,
) -> Array:
    axes = tuple(range(1, x.ndim - 1) if channels_last else range(2, x.ndim))
    cells = math.prod(x.shape[axis] for axis in axes)
    sums = centred(x, x_zero_point, np.float64).sum(axes, keepdims=True)
    return requantized(sums, x_scale / (y_scale * cells), _zero(y_zero_point, x))


@kernel("com.microsoft.QLinearAveragePool")
def qlinear_average_pool(
    x: Array,
    x_scale: Array,
    x_zero_point: Array | None,
    y_scale: Array,
    y_zero_point: Array | None = None,
    *,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    channels_last: int = 0,
    count_include_pad: int = 0,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    channels = -1 if channels_last else 1
    real = np.moveaxis(dequantize_linear(x, x_scale, x_zero_point), channels, 1)
    slides = slide_over(real.shape[2:], kernel_shape, strides, None, pads, auto_pad, ceil_mode)
    if all(slide.taps == slide.size == slide.padded_size for slide in slides):
        return qlinear_global_average_pool(
            x, x_scale, x_zero_point, y_scale, y_zero_point, channels_last=channels_last
        )
    # Means often fall halfway between two integers, so even the order of the additions shows.
    windows = patches(real, slides, fill=0)
    sums = sum(windows[:, :, *tap] for tap in np.ndindex(*kernel_shape))
    means = sums / cells_averaged(slides, count_include_pad).astype(np.float32)
    y = rounded(means / y_scale + _zero(y_zero_point, x), 0, x.dtype)
    return np.moveaxis(y, 1, channels)
