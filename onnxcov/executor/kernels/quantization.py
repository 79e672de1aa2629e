"""Between real numbers and quantised ones: real = (quantised - zero point) * scale."""

import math
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import dtype_of, positive_axis, widen
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("QuantizeLinear")
@kernel("com.microsoft.QuantizeLinear")
def quantize_linear(
    x: Array,
    scale: Array,
    zero_point: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Array:
    if zero_point is None:
        zero_point = np.zeros((), dtype_of(output_dtype) if output_dtype else np.uint8)
    elif output_dtype and dtype_of(output_dtype) != zero_point.dtype:
        raise InvalidError(f"output_dtype is not the zero point's type, {zero_point.dtype}")
    exact = dtype_of(precision) if precision else np.result_type(widen(scale), np.float32)
    steps = widen(x.astype(exact, copy=False) / _spread(scale.astype(exact), x, axis, block_size))
    offset = _spread(zero_point.astype(np.float32), x, axis, block_size)
    if integer_range(zero_point.dtype):
        return rounded(steps, offset, zero_point.dtype)
    steps = np.where(offset == 0, steps, steps + offset)  # adding 0 would lose the sign of -0
    if saturate:
        largest = float(ml_dtypes.finfo(zero_point.dtype).max)  # type: ignore[no-untyped-call]
        steps = np.clip(steps, -largest, largest)
    return steps.astype(zero_point.dtype)


@cache
def integer_range(dtype: np.dtype[Any]) -> tuple[int, int] | None:
    """The least and the greatest value, or None for a type that is no integer."""
    if "int" not in dtype.name:
        return None
    limits = ml_dtypes.iinfo(dtype)  # type: ignore[no-untyped-call]
    return int(limits.min), int(limits.max)


def rounded(steps: Array, offset: Array | int, dtype: np.dtype[Any]) -> Array:
    """The nearest integers plus `offset`, within the type's range. It writes to `steps`, the caller's own.

    NaN becomes the lowest number, as in ONNX Runtime; the specification is silent.
    """
    low, high = map(steps.dtype.type, integer_range(dtype) or ())
    steps = np.asarray(steps)
    np.rint(steps, out=steps)
    if np.count_nonzero(offset):
        steps += offset
    steps.clip(low, high, out=steps)
    if math.isnan(steps.max(initial=low)):
        np.fmax(steps, low, out=steps)
    return steps.astype(dtype)


def centred(x: Array, zero_point: Array | None, dtype: type[np.floating] = np.float32) -> Array:
    """A new array of floats: `x` less its zero point."""
    y = x.astype(dtype)
    if zero_point is not None and np.count_nonzero(offset := zero_point.astype(dtype)):
        y -= offset.reshape(()) if offset.size == 1 else offset
    return y


@kernel("DequantizeLinear")
@kernel("com.microsoft.DequantizeLinear")
def dequantize_linear(
    x: Array,
    scale: Array,
    zero_point: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Array:
    y = centred(x, None if zero_point is None else _spread(zero_point, x, axis, block_size))
    y *= _spread(scale.astype(np.float32), x, axis, block_size)
    return y.astype(dtype_of(output_dtype) if output_dtype else scale.dtype, copy=False)


def _spread(values: Array, x: Array, axis: int, block_size: int) -> Array:
    """A scale or zero point for the tensor, for each slice or for each block, to broadcast against x."""
    if values.size == 1:
        return values.reshape(())
    axis = positive_axis(axis, x.ndim)
    length = x.shape[axis]
    if not block_size and values.shape == (length,):
        return values.reshape(-1, *[1] * (x.ndim - axis - 1))
    if block_size > 0 and values.shape == (*x.shape[:axis], -(-length // block_size), *x.shape[axis + 1 :]):
        return values.take(np.arange(length) // block_size, axis)
    raise InvalidError(f"a scale or zero point of shape {values.shape} does not fit axis {axis} of {x.shape}")


@kernel("DynamicQuantizeLinear")
def dynamic_quantize_linear(x: Array) -> tuple[Array, Array, Array]:
    """The range always holds 0, so that 0 is exact. An input of only zeros gets a scale of 1."""
    low, high = x.min(initial=0), x.max(initial=0)
    scale = np.array((high - low) / 255 if high != low else 1, np.float32)
    zero_point = rounded(-low / scale, 0, np.dtype(np.uint8))
    return quantize_linear(x, scale, zero_point), scale, zero_point
