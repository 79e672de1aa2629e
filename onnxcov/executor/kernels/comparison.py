"""Comparisons, and choosing by their result. `broadcast` and `axis` exist only before opset 7."""

import numpy as np

from onnxcov.executor.kernels._broadcasting import operands
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("Equal")
def equal(a: Array, b: Array, *, broadcast: int = 0, axis: int | None = None) -> Array:
    return np.equal(*operands(a, b, broadcast, axis))


@kernel("Greater")
def greater(a: Array, b: Array, *, broadcast: int = 0, axis: int | None = None) -> Array:
    return np.greater(*operands(a, b, broadcast, axis))


@kernel("Less")
def less(a: Array, b: Array, *, broadcast: int = 0, axis: int | None = None) -> Array:
    return np.less(*operands(a, b, broadcast, axis))


@kernel("GreaterOrEqual")
def greater_equal(a: Array, b: Array) -> Array:
    return np.greater_equal(*operands(a, b))


@kernel("LessOrEqual")
def less_equal(a: Array, b: Array) -> Array:
    return np.less_equal(*operands(a, b))


@kernel("Where")
def where(condition: Array, x: Array, y: Array) -> Array:
    return np.where(condition, *operands(x, y))
