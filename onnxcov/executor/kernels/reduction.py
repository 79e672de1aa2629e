"""Reductions and running totals. `axes` was an attribute before it became an input."""

from collections.abc import Callable
from typing import Any

import numpy as np

from onnxcov.executor.kernels._arrays import Ints, along, ints, mean_over, positive_axis, widened
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


def _axes(axes: Ints | None, noop_with_empty_axes: int) -> tuple[int, ...] | None:
    """NumPy's `axis`: None for all of them, and the empty tuple for none."""
    chosen = () if axes is None else tuple(ints(axes))
    return chosen if chosen or noop_with_empty_axes else None


def _extremes(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The least and the greatest value of a type, which are the maximum and minimum of nothing."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (False, True) if dtype.kind == "b" else (-np.inf, np.inf)


@kernel("ReduceSum")
@widened
def reduce_sum(
    x: Array, axes: Ints | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Array:
    return np.sum(x, _axes(axes, noop_with_empty_axes), keepdims=bool(keepdims))


@kernel("ReduceMean")
@widened
def reduce_mean(
    x: Array, axes: Ints | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Array:
    return mean_over(x, _axes(axes, noop_with_empty_axes), bool(keepdims))


@kernel("ReduceProd")
@widened
def reduce_prod(
    x: Array, axes: Ints | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Array:
    return np.prod(x, _axes(axes, noop_with_empty_axes), keepdims=bool(keepdims))


@kernel("ReduceMax")
@widened
def reduce_max(
    x: Array, axes: Ints | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Array:
    return np.max(
        x, _axes(axes, noop_with_empty_axes), keepdims=bool(keepdims), initial=_extremes(x.dtype)[0]
    )


@kernel("ReduceMin")
@widened
def reduce_min(
    x: Array, axes: Ints | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Array:
    return np.min(
        x, _axes(axes, noop_with_empty_axes), keepdims=bool(keepdims), initial=_extremes(x.dtype)[1]
    )


@kernel("ReduceL1")
@widened
def reduce_l1(
    x: Array, axes: Ints | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Array:
    return np.sum(np.abs(x), _axes(axes, noop_with_empty_axes), keepdims=bool(keepdims))


@kernel("ReduceL2")
@widened
def reduce_l2(
    x: Array, axes: Ints | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Array:
    return np.sqrt(np.sum(x * x, _axes(axes, noop_with_empty_axes), keepdims=bool(keepdims)))


@kernel("ReduceSumSquare")
@widened
def reduce_sum_square(
    x: Array, axes: Ints | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Array:
    return np.sum(x * x, _axes(axes, noop_with_empty_axes), keepdims=bool(keepdims))


@kernel("ReduceLogSum")
@widened
def reduce_log_sum(
    x: Array, axes: Ints | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Array:
    return np.log(np.sum(x, _axes(axes, noop_with_empty_axes), keepdims=bool(keepdims)))


@kernel("ReduceLogSumExp")
@widened
def reduce_log_sum_exp(
    x: Array, axes: Ints | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Array:
    over = _axes(axes, noop_with_empty_axes)
    x = x.astype(np.float64) if x.dtype.kind in "iu" else x
    peak = np.max(x, over, keepdims=True, initial=-np.inf)
    peak = np.where(np.isfinite(peak), peak, 0)  # taken out so that exp cannot overflow
    result = np.log(np.sum(np.exp(x - peak), over, keepdims=True)) + peak
    return result if keepdims else np.squeeze(result, over)


@kernel("ArgMax")
def arg_max(x: Array, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Array:
    return _position(np.argmax, x, axis, keepdims, select_last_index)


@kernel("ArgMin")
def arg_min(x: Array, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Array:
    return _position(np.argmin, x, axis, keepdims, select_last_index)


def _position(find: Callable[..., Array], x: Array, axis: int, keepdims: int, last: int) -> Array:
    found = find(np.flip(x, axis) if last else x, axis, keepdims=bool(keepdims)).astype(np.int64)
    return x.shape[axis] - 1 - found if last else found


@kernel("CumSum")
@widened
def cum_sum(x: Array, axis: Array, *, exclusive: int = 0, reverse: int = 0) -> Array:
    return _accumulate(np.add, x, axis.item(), exclusive, reverse)


@kernel("CumProd")
@widened
def cum_prod(x: Array, axis: Array, *, exclusive: int = 0, reverse: int = 0) -> Array:
    return _accumulate(np.multiply, x, axis.item(), exclusive, reverse)


def _accumulate(combine: np.ufunc, x: Array, axis: int, exclusive: int, reverse: int) -> Array:
    axis = positive_axis(axis, x.ndim)
    result = combine.accumulate(np.flip(x, axis) if reverse else x, axis)
    if exclusive:
        result = np.roll(result, 1, axis)
        result[along(axis, slice(1))] = combine.identity
    return np.flip(result, axis) if reverse else result
