"""Matrix products and convolutions of quantised tensors.

Integer products go through BLAS in float64, which holds their sums exactly. Where the specification
leaves the order of the float32 steps open, it is ONNX Runtime's: another order rounds some values to the
neighbouring integer, and such differences add up through a network.
"""

import numpy as np

from onnxcov.executor.kernels._arrays import widen
from onnxcov.executor.kernels._windows import Ints, per_channel
from onnxcov.executor.kernels.convolution import conv
from onnxcov.executor.kernels.matmul import matmul
from onnxcov.executor.kernels.quantization import dynamic_quantize_linear, quantize_linear, saturated
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


def centred(x: Array, zero_point: Array | None) -> Array:
    y = x.astype(np.float64)
    if zero_point is not None:
        y -= zero_point.astype(np.float64).reshape(() if zero_point.size == 1 else zero_point.shape)
    return y


def _wrapped(sums: Array) -> Array:
    return sums.astype(np.int64).astype(np.int32)


def requantized(sums: Array, factor: Array, zero_point: Array) -> Array:
    steps = sums.astype(np.float32) * factor
    if "int" not in zero_point.dtype.name:
        return quantize_linear(steps, np.ones((), np.float32), zero_point)
    return saturated(np.rint(steps) + zero_point.reshape(()), zero_point.dtype)


def _by_row(values: Array) -> Array:
    """A vector of scales or zero points for a left operand has one for each row."""
    return values.reshape(()) if values.size == 1 else values[:, None] if values.ndim == 1 else values


@kernel("MatMulInteger")
def matmul_integer(
    a: Array, b: Array, a_zero_point: Array | None = None, b_zero_point: Array | None = None
) -> Array:
    return _wrapped(_product(a, b, a_zero_point, b_zero_point))


def _product(a: Array, b: Array, a_zero: Array | None, b_zero: Array | None) -> Array:
    return matmul(centred(a, None if a_zero is None else _by_row(a_zero)), centred(b, b_zero))


@kernel("QLinearMatMul")
def qlinear_matmul(
    a: Array,
    a_scale: Array,
    a_zero_point: Array,
    b: Array,
    b_scale: Array,
    b_zero_point: Array,
    y_scale: Array,
    y_zero_point: Array,
) -> Array:
    factor = _by_row(widen(a_scale)) * widen(b_scale) / _by_row(widen(y_scale))
    return requantized(_product(a, b, a_zero_point, b_zero_point), factor, y_zero_point)


@kernel("ConvInteger")
def conv_integer(
    x: Array,
    w: Array,
    x_zero_point: Array | None = None,
    w_zero_point: Array | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    """Centring first makes the padding count as the zero point."""
    w = centred(w, None if w_zero_point is None else per_channel(w_zero_point, w.ndim + 1))
    sums = conv(
        centred(x, x_zero_point),
        w,
        auto_pad=auto_pad,
        dilations=dilations,
        group=group,
        kernel_shape=kernel_shape,
        pads=pads,
        strides=strides,
    )
    return _wrapped(sums)


@kernel("QLinearConv")
def qlinear_conv(
    x: Array,
    x_scale: Array,
    x_zero_point: Array,
    w: Array,
    w_scale: Array,
    w_zero_point: Array,
    y_scale: Array,
    y_zero_point: Array,
    b: Array | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    sums = conv_integer(
        x,
        w,
        x_zero_point,
        w_zero_point,
        auto_pad=auto_pad,
        dilations=dilations,
        group=group,
        kernel_shape=kernel_shape,
        pads=pads,
        strides=strides,
    )
    if b is not None:
        sums += per_channel(b, x.ndim)
    return requantized(sums, per_channel(x_scale * w_scale / y_scale, x.ndim), y_zero_point)


@kernel("com.microsoft.QGemm")
def qgemm(
    a: Array,
    a_scale: Array,
    a_zero_point: Array,
    b: Array,
    b_scale: Array,
    b_zero_point: Array,
    c: Array | None = None,
    y_scale: Array | None = None,
    y_zero_point: Array | None = None,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Array:
    sums = _product(a.T if transA else a, b.T if transB else b, a_zero_point, b_zero_point)
    if c is not None:
        sums += c
    factor = alpha * a_scale * b_scale
    if y_scale is None or y_zero_point is None:
        return sums.astype(np.float32) * factor
    return requantized(sums, factor / y_scale, y_zero_point)


@kernel("com.microsoft.MatMulIntegerToFloat")
def matmul_integer_to_float(
    a: Array,
    b: Array,
    a_scale: Array,
    b_scale: Array,
    a_zero_point: Array | None = None,
    b_zero_point: Array | None = None,
    bias: Array | None = None,
) -> Array:
    y = _product(a, b, a_zero_point, b_zero_point).astype(np.float32) * (widen(a_scale) * widen(b_scale))
    return (y if bias is None else y + bias).astype(a_scale.dtype, copy=False)


@kernel("com.microsoft.DynamicQuantizeMatMul")
def dynamic_quantize_matmul(
    a: Array, b: Array, b_scale: Array, b_zero_point: Array | None = None, bias: Array | None = None
) -> Array:
    a, a_scale, a_zero_point = dynamic_quantize_linear(a)
    return matmul_integer_to_float(a, b, a_scale, b_scale, a_zero_point, b_zero_point, bias)
