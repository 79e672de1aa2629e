"""Tensors made from attributes and from a few numbers."""

import math
from collections.abc import Sequence

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import check_size, dtype_of, filled, ints, widen
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("Constant")
def constant(
    *,
    value: Array | None = None,
    sparse_value: Array | None = None,
    value_float: float | None = None,
    value_floats: Sequence[float] | None = None,
    value_int: int | None = None,
    value_ints: Sequence[int] | None = None,
    value_string: str | None = None,
    value_strings: Sequence[str] | None = None,
) -> Array:
    others = (sparse_value, value_float, value_floats, value_int, value_ints, value_string, value_strings)
    if value is not None and sparse_value is None and others.count(None) == len(others):
        return value  # half of an export's nodes can be these
    forms = [
        (None, value, sparse_value),
        (np.float32, value_float, value_floats),
        (np.int64, value_int, value_ints),
        (object, value_string, value_strings),
    ]
    given = [np.asarray(form, dtype) for dtype, *pair in forms for form in pair if form is not None]
    if len(given) != 1:
        raise InvalidError(f"it has {len(given)} values, not one")
    return given[0]


@kernel("ConstantOfShape")
def constant_of_shape(shape: Array, *, value: Array | None = None) -> Array:
    if value is None:
        return filled(ints(shape), None, np.dtype(np.float32))
    return filled(ints(shape), value.reshape(()), value.dtype)


@kernel("EyeLike")
def eye_like(x: Array, *, dtype: int | None = None, k: int = 0) -> Array:
    rows, columns = x.shape
    return np.eye(rows, columns, k, x.dtype if dtype is None else dtype_of(dtype))


@kernel("OneHot")
def one_hot(indices: Array, depth: Array, values: Array, *, axis: int = -1) -> Array:
    size = int(depth.item())
    check_size((max(indices.size, 1), size), values.dtype)
    whole = indices.astype(np.int64)
    hot = np.where(whole < 0, whole + size, whole)[..., None] == np.arange(size)
    return np.where(np.moveaxis(hot, -1, axis), values[1:2], values[:1])


@kernel("Range")
def arange(start: Array, limit: Array, delta: Array, *, stash_type: int = 1) -> Array:
    first, end, step = (widen(number).item() for number in (start, limit, delta))
    if step == 0:
        raise InvalidError("delta is 0")
    count = max(-((first - end) // step) if isinstance(step, int) else math.ceil((end - first) / step), 0)
    check_size((count,), start.dtype)
    is_half = widen(start).dtype != start.dtype
    return (first + np.arange(count, dtype=dtype_of(stash_type) if is_half else None) * step).astype(
        start.dtype
    )
