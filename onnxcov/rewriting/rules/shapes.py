"""Operators that only give a tensor another shape or name. Steps on shapes fold where the shape is known."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from onnxcov.rewriting.builder import UNKNOWN, Axes, Builder, Source, Value, require
from onnxcov.rewriting.registry import rule

_END = 2**31 - 1


@rule("Identity")
def copy_by_cast(g: Builder, x: Value) -> Value:
    """Only for an output of a graph that some node has to make. Any other `Identity` vanishes."""
    return g.cast(x, x.dtype)


@rule("Identity")
def copy_by_reshape(g: Builder, x: Value) -> Value:
    return g.op("Reshape", x, g.ints(*[0] * x.rank))


@rule("Identity")
def copy_by_mul(g: Builder, x: Value) -> Value:
    return g.op("Mul", x, g.number(1, x.dtype))


@rule("Dropout")
def dropout(
    g: Builder, x: Value, ratio: Any = None, training: Value | None = None, *, seed: int = 0, is_test: int = 1
) -> Value:
    require(is_test and (training is None or g.use.scalar == 0))
    return x


@rule("Cast")
def cast_to_own_type(g: Builder, x: Value, *, to: int, saturate: int = 1, round_mode: str = "") -> Value:
    require(g.use.outputs == (x.dtype,) and not x.dtype.startswith("float8"))  # those saturate
    return x


@rule("CastLike")
def cast_like(g: Builder, x: Value, like: Value) -> Value:
    return g.cast(x, like.known_type or g.unknown_type())


@rule("Flatten")
def flatten_known_shape(g: Builder, x: Value, *, axis: int) -> Value:
    return g.reshape_precomputed(
        x, lambda shape: [math.prod(shape[:axis]), math.prod(shape[axis:])], x.shape, rank=2
    )


@rule("Flatten")
def flatten_to_row(g: Builder, x: Value, *, axis: int) -> Value:
    require(axis == 0 or (axis < 0 and axis == -x.rank))
    return g.op("Reshape", x, g.ints(1, -1))


@rule("Flatten")
def flatten_by_batch(g: Builder, x: Value, *, axis: int) -> Value:
    """Where only the batch is free. A width of -1 could not be inferred from an empty batch."""
    require(g.use.scalar and axis in (1, 1 - x.rank) and axis and x.shape.when != "never")
    one_batch = Source("batch_shape", x.name, "constant")
    return g.op("Reshape", x, g.precompute(lambda shape: [0, math.prod(shape[1:])], one_batch, shape=[2]))


@rule("Flatten")
def flatten(g: Builder, x: Value, *, axis: int) -> Value:
    require(axis is not UNKNOWN or g.opset >= 10)
    sizes = g.op("Shape", x)
    rows, columns = (g.reduce("ReduceProd", g.slice(sizes, *part), [0]) for part in ((0, axis), (axis, _END)))
    return g.reshape(x, g.op("Concat", rows, columns, axis=0))


@rule("Squeeze")
def squeeze_known_shape(g: Builder, x: Value, axes: Axes = None) -> Value:
    def squeezed(shape: Any, axes: Any) -> Any:
        return np.delete(shape, shape == 1 if axes is None or not np.size(axes) else np.array(axes, int))

    return g.reshape_precomputed(x, squeezed, x.shape, axes)


@rule("Squeeze")
def squeeze_by_gather(g: Builder, x: Value, *, axes: Sequence[int]) -> Value:
    require(len(axes))
    for axis in sorted({axis if axis >= 0 else axis + x.rank for axis in axes}, reverse=True):
        x = g.op("Gather", x, g.number(0, "int64"), axis=axis)
    return x


@rule("Squeeze")
def squeeze(g: Builder, x: Value, axes: Axes) -> Value:
    rank = x.rank

    def kept(axes: Any) -> Any:
        if not np.size(axes):
            raise ValueError("without axes, the rank depends on the sizes")
        return np.delete(np.arange(rank), np.array(axes, int))

    if rank == 1:
        return g.op("Reshape", x, g.precompute(kept, axes))
    return g.reshape(x, g.op("Gather", g.op("Shape", x), g.precompute(kept, axes)))


@rule("Unsqueeze")
def unsqueeze_known_shape(g: Builder, x: Value, axes: Axes) -> Value:
    return g.reshape_precomputed(x, lambda shape, axes: _spread(shape, axes, 1), x.shape, axes)


@rule("Unsqueeze")
def unsqueeze_by_transpose(g: Builder, x: Value, *, axes: Sequence[int]) -> Value:
    """New axes at the end leave every size in its place, where `Reshape` can copy it."""
    longer = g.op("Reshape", x, g.ints(*[0] * x.rank, *[1] * len(axes)))
    require(all(-x.rank - len(axes) <= axis < x.rank + len(axes) for axis in axes))
    order = _spread(range(x.rank), axes, -1)
    order[order < 0] = range(x.rank, order.size)
    return longer if all(np.diff(order) > 0) else g.op("Transpose", longer, perm=order.tolist())


@rule("Unsqueeze")
def unsqueeze(g: Builder, x: Value, axes: Axes) -> Value:
    if (rank := x.rank) < 2:
        return g.op("Reshape", x, g.precompute(lambda axes: _spread([-1] * rank, axes, 1), axes))
    picks = g.precompute(lambda axes: _spread(range(rank), axes, rank), axes)
    sizes_and_one = g.op("Concat", g.op("Shape", x), g.ints(1), axis=0)
    return g.reshape(x, g.op("Gather", sizes_and_one, picks))


def _spread(items: Sequence[int], axes: Any, filler: int) -> Any:
    """The items, with the filler at the new axes."""
    spread = np.full(len(items) + np.size(axes), filler)
    spread[np.delete(np.arange(spread.size), np.array(axes, int))] = items
    return spread


@rule("Size")
def size(g: Builder, x: Value) -> Value:
    return g.reduce("ReduceProd", g.op("Shape", x), [0], keepdims=0)


@rule("ConstantOfShape")
def constant_of_shape(g: Builder, shape: Value, *, value: object = None) -> Value:
    if value is None:
        return g.op("Expand", g.number(0, "float"), shape)
    if not isinstance(value, Value):
        return g.op("Expand", g.number(UNKNOWN), shape)
    return g.op(
        "Expand", g.precompute(lambda one: one.reshape(()), value, dtype=value.dtype, shape=[]), shape
    )
