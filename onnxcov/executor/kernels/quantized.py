"""Matrix products and convolutions of quantised tensors.

Integer products go through BLAS in float32, in parts so short that no sum is rounded. Where the specification
leaves the order of the float32 steps open, it is ONNX Runtime's: another order rounds some values to the
neighbouring integer, and such differences add up through a network.
"""

import math
from collections.abc import Callable

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import widen
from onnxcov.executor.kernels._windows import Ints, per_channel
from onnxcov.executor.kernels.convolution import check_filters, conv
from onnxcov.executor.kernels.matmul import matmul
from onnxcov.executor.kernels.quantization import (
    centred,
    dynamic_quantize_linear,
    integer_range,
    quantize_linear,
    rounded,
)
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array

EXACT_IN_FLOAT32 = 1 << 24
"""float32 holds every whole number up to this."""


def _reach(x: Array, zero_point: Array | None) -> float:
    """How far from the zero point the type lets a value lie. No bound holds whole numbers in a float type."""
    if not (limits := integer_range(x.dtype)):
        return math.inf
    zeros = [0] if zero_point is None or not zero_point.size else [zero_point.min(), zero_point.max()]
    return max(abs(limit - int(zero)) for limit in limits for zero in zeros)


def _summed_exactly(
    sum_over: Callable[[slice, type[np.floating]], Array], length: int, largest_term: float
) -> Array:
    """Sums of `length` terms, as int32. `sum_over` gives those of a slice of the terms, in a float type."""
    longest = int(EXACT_IN_FLOAT32 / max(largest_term, 1))
    if not longest:
        sums = sum_over(slice(None), np.float64)
        return sums if math.isinf(largest_term) else sums.astype(np.int64).astype(np.int32)
    step = math.ceil(length / math.ceil(length / longest)) if length else 1  # parts of one size
    sums = sum_over(slice(step), np.float32).astype(np.int32)
    for start in range(step, length, step):
        sums += sum_over(slice(start, start + step), np.float32).astype(np.int32)
    return sums


def requantized(sums: Array, factor: Array, zero_point: Array) -> Array:
    steps = sums.astype(np.float32) * factor
    if not integer_range(zero_point.dtype):
        return quantize_linear(steps, np.ones((), np.float32), zero_point)
    return rounded(steps, zero_point.astype(np.float32).reshape(()), zero_point.dtype)


def _by_row(values: Array) -> Array:
    """A vector of scales or zero points for a left operand has one for each row."""
    return values.reshape(()) if values.size == 1 else values[:, None] if values.ndim == 1 else values


@kernel("MatMulInteger")
def matmul_integer(
    a: Array, b: Array, a_zero_point: Array | None = None, b_zero_point: Array | None = None
) -> Array:
    depth, a_zero_point = a.shape[-1], None if a_zero_point is None else _by_row(a_zero_point)
    if depth != b.shape[-2:][0]:
        raise InvalidError(f"A of shape {a.shape} cannot be multiplied by B of shape {b.shape}")

    def sum_over(part: slice, dtype: type[np.floating]) -> Array:
        rows = b[part] if b.ndim == 1 else b[..., part, :]
        return matmul(centred(a[..., part], a_zero_point, dtype), centred(rows, b_zero_point, dtype))

    return _summed_exactly(sum_over, depth, _reach(a, a_zero_point) * _reach(b, b_zero_point))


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
    return requantized(matmul_integer(a, b, a_zero_point, b_zero_point), factor, y_zero_point)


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
    check_filters(x, w, kernel_shape, group, channels=w.shape[1] * group)
    w_zero_point = None if w_zero_point is None else per_channel(w_zero_point, w.ndim + 1)
    groups = x.reshape(len(x), group, w.shape[1], *x.shape[2:])

    def sum_over(channels: slice, dtype: type[np.floating]) -> Array:
        filters = centred(w[:, channels], w_zero_point, dtype)
        images = centred(groups[:, :, channels], x_zero_point, dtype)
        images = images.reshape(len(x), group * filters.shape[1], *x.shape[2:])
        return conv(
            images, filters, auto_pad=auto_pad, dilations=dilations, group=group, pads=pads, strides=strides
        )

    largest = _reach(x, x_zero_point) * _reach(w, w_zero_point) * math.prod(w.shape[2:])
    return _summed_exactly(sum_over, w.shape[1], largest)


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
    sums = matmul_integer(a.T if transA else a, b.T if transB else b, a_zero_point, b_zero_point)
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
    sums = matmul_integer(a, b, a_zero_point, b_zero_point)
    y = sums.astype(np.float32) * (widen(a_scale) * widen(b_scale))
    return (y if bias is None else y + bias).astype(a_scale.dtype, copy=False)


@kernel("com.microsoft.DynamicQuantizeMatMul")
def dynamic_quantize_matmul(
    a: Array, b: Array, b_scale: Array, b_zero_point: Array | None = None, bias: Array | None = None
) -> Array:
    a, a_scale, a_zero_point = dynamic_quantize_linear(a)
    return matmul_integer_to_float(a, b, a_scale, b_scale, a_zero_point, b_zero_point, bias)
