"""Arithmetic and logic on two tensors. `broadcast` and `axis` exist only before opset 7."""

import numpy as np

from onnxcov.executor.kernels._arrays import choose, widened
from onnxcov.executor.kernels._broadcasting import align, operands, same_type
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("Add")
def add(a: Array, b: Array, *, broadcast: int = 0, axis: int | None = None) -> Array:
    return np.add(*operands(a, b, broadcast, axis))


@kernel("Sub")
def sub(a: Array, b: Array, *, broadcast: int = 0, axis: int | None = None) -> Array:
    return np.subtract(*operands(a, b, broadcast, axis))


@kernel("Mul")
def mul(a: Array, b: Array, *, broadcast: int = 0, axis: int | None = None) -> Array:
    return np.multiply(*operands(a, b, broadcast, axis))


@kernel("Div")
def div(a: Array, b: Array, *, broadcast: int = 0, axis: int | None = None) -> Array:
    a, b = operands(a, b, broadcast, axis)
    if a.dtype.kind in "iu":
        return (a - np.fmod(a, b)) // b  # ONNX rounds towards zero, NumPy down
    return a / b


@kernel("Mod")
def mod(a: Array, b: Array, *, fmod: int = 0) -> Array:
    return (np.fmod if fmod else np.mod)(*operands(a, b))


@kernel("Pow")
@widened
def power(x: Array, y: Array, *, broadcast: int = 0, axis: int | None = None) -> Array:
    y = align(x, y, broadcast, axis)
    if y.ndim == 0 and y.item() in (2, 3):  # the usual exponents, and far faster as products
        return x * x if y.item() == 2 else x * x * x
    if x.dtype.kind == "i" and y.dtype.kind in "iu" and (y >= 0).all():
        return np.power(x, y.astype(x.dtype))  # exact, also past 2**53
    return np.power(x.astype(np.float64) if x.dtype.kind == "i" else x, y)


@kernel("PRelu", until=6)
def prelu_6(x: Array, slope: Array) -> Array:
    """Here a vector of slopes has one for each channel."""
    per_channel = slope.ndim == 1 and x.ndim > 1 and slope.size == x.shape[1]
    return prelu(x, align(x, slope, per_channel, 1))


@kernel("PRelu", since=7)
def prelu(x: Array, slope: Array) -> Array:
    same_type(x, slope)
    if x.dtype == np.float32 and np.isfinite(slope).all():
        return x.clip(0, np.inf) + slope * x.clip(-np.inf, 0)  # several times faster than np.where
    return np.where(x < 0, x * slope, x)


@kernel("And")
def logical_and(a: Array, b: Array, *, broadcast: int = 0, axis: int | None = None) -> Array:
    return np.logical_and(*operands(a, b, broadcast, axis))


@kernel("Or")
def logical_or(a: Array, b: Array, *, broadcast: int = 0, axis: int | None = None) -> Array:
    return np.logical_or(*operands(a, b, broadcast, axis))


@kernel("Xor")
def logical_xor(a: Array, b: Array, *, broadcast: int = 0, axis: int | None = None) -> Array:
    return np.logical_xor(*operands(a, b, broadcast, axis))


@kernel("BitwiseAnd")
def bitwise_and(a: Array, b: Array) -> Array:
    return np.bitwise_and(*operands(a, b))


@kernel("BitwiseOr")
def bitwise_or(a: Array, b: Array) -> Array:
    return np.bitwise_or(*operands(a, b))


@kernel("BitwiseXor")
def bitwise_xor(a: Array, b: Array) -> Array:
    return np.bitwise_xor(*operands(a, b))


@kernel("BitShift")
def bit_shift(x: Array, y: Array, *, direction: str) -> Array:
    return choose("direction", direction, {"LEFT": np.left_shift, "RIGHT": np.right_shift})(*operands(x, y))
