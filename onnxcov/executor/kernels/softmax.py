"""Softmax and its kin. Before opset 13, all the axes from `axis` on count as one."""

import math

import numpy as np

from onnxcov.executor.kernels._arrays import positive_axis, widened
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("Softmax", since=13)
@widened
def softmax(x: Array, *, axis: int = -1) -> Array:
    powers = _below_peak(x, axis)
    np.exp(powers, out=powers)  # in place, as attention scores are the largest tensors of many models
    powers /= powers.sum(axis, keepdims=True)
    return powers


@kernel("LogSoftmax", since=13)
@widened
def log_softmax(x: Array, *, axis: int = -1) -> Array:
    shifted = _below_peak(x, axis)
    # The peak's own 1 stays out of the sum, where it would swallow the smallest terms.
    below = shifted != 0
    others = (np.exp(shifted) * below).sum(axis, keepdims=True)
    ties = (~below).sum(axis, x.dtype, keepdims=True) - 1
    return shifted - np.log1p(others + ties)


@kernel("Hardmax", since=13)
def hardmax(x: Array, *, axis: int = -1) -> Array:
    result = np.zeros_like(x)
    if x.size:
        np.put_along_axis(result, np.argmax(x, axis, keepdims=True), 1, axis)
    return result


@kernel("Softmax", until=12)
def softmax_11(x: Array, *, axis: int = 1) -> Array:
    return softmax(_as_rows(x, axis)).reshape(x.shape)


@kernel("LogSoftmax", until=12)
def log_softmax_11(x: Array, *, axis: int = 1) -> Array:
    return log_softmax(_as_rows(x, axis)).reshape(x.shape)


@kernel("Hardmax", until=12)
def hardmax_11(x: Array, *, axis: int = 1) -> Array:
    return hardmax(_as_rows(x, axis)).reshape(x.shape)


def _below_peak(x: Array, axis: int) -> Array:
    """`x` less its maximum, so that `exp` cannot overflow."""
    return x - x.max(axis, keepdims=True, initial=-np.inf)


def _as_rows(x: Array, axis: int) -> Array:
    axis = positive_axis(axis, x.ndim)
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))
