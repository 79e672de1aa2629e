"""Operators that read or change a shape and move no data."""

import math

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import Ints, ints, positive_axis, widen
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array, Draws, Value


@kernel("Identity")
def identity(x: Value) -> Value:
    return x


@kernel("Shape")
def shape_of(x: Array, *, start: int = 0, end: int | None = None) -> Array:
    return np.array(x.shape[start:end], np.int64)


@kernel("Size")
def size_of(x: Array) -> Array:
    return np.array(x.size, np.int64)


@kernel("Reshape")
def reshape(x: Array, shape: Ints, *, allowzero: int = 0) -> Array:
    sizes = [x.shape[i] if size == 0 and not allowzero else size for i, size in enumerate(ints(shape))]
    if min(sizes, default=0) < -1:
        raise InvalidError(f"shape {sizes} has a size below -1")
    return x.reshape(sizes)


@kernel("Flatten")
def flatten(x: Array, *, axis: int = 1) -> Array:
    axis = axis if axis == x.ndim else positive_axis(axis, x.ndim)
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


@kernel("Squeeze")
def squeeze(x: Array, axes: Ints | None = None) -> Array:
    chosen = () if axes is None else tuple({positive_axis(axis, x.ndim) for axis in ints(axes)})
    return np.squeeze(x, chosen or None)


@kernel("Unsqueeze")
def unsqueeze(x: Array, axes: Ints) -> Array:
    shape, added = list(x.shape), ints(axes)
    places = {positive_axis(axis, x.ndim + len(added)) for axis in added}
    if len(places) != len(added):
        raise InvalidError(f"axes {added} name one axis twice")
    for place in sorted(places):
        shape.insert(place, 1)
    return x.reshape(shape)


@kernel("Dropout", until=7)
def dropout_7(x: Array, *, is_test: int = 0, ratio: float = 0.5) -> tuple[Array, Array]:
    """Always inference: exporters of the time left `is_test` unset, and runtimes ignore it."""
    return x, np.broadcast_to(x.dtype.type(1), x.shape)


@kernel("Dropout", since=10)
def dropout(
    x: Array,
    ratio: Array | float | None = 0.5,
    training_mode: Array | None = None,
    *,
    seed: int | None = None,
    draws: Draws,
) -> tuple[Array, Array]:
    if training_mode is None or not training_mode.item():
        return x, np.broadcast_to(np.True_, x.shape)
    share = 0.5 if ratio is None else float(np.asarray(ratio).item())
    kept = draws(seed).uniform(size=x.shape) >= share
    return (widen(x) * kept / (1 - share)).astype(x.dtype), kept
