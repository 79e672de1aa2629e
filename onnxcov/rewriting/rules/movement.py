"""Operators that move elements."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from onnxcov.rewriting.builder import Builder, Value, require
from onnxcov.rewriting.registry import rule

FIRST_OPSET_WITH_RESIZE = 10
_END = 2**31 - 1


@rule("Split")
def split_by_sizes(g: Builder, x: Value, split: Sequence[int] | Value, *, axis: int = 0) -> list[Value]:
    count = _count_of_parts(g)

    def bound(parts: int) -> int | Value:
        if isinstance(split, Value):
            return g.precompute(lambda sizes: [sizes.reshape(count)[:parts].sum()], split, shape=[1])
        require(len(split) == count)
        return sum(split[:parts])

    return _parts(g, x, [bound(parts) for parts in range(count + 1)], axis)


@rule("Split")
def split_evenly(g: Builder, x: Value, *, axis: int = 0, num_outputs: int = 0) -> list[Value]:
    """The last part is the smaller one, and `Slice` stops at the end by itself."""
    count = _count_of_parts(g)
    require(num_outputs in (0, count))
    length = g.slice(g.op("Shape", x), axis, axis + 1 or _END)
    part = g.op("Div", g.op("Add", length, g.ints(count - 1)), g.ints(count))
    inner = [part if parts == 1 else g.op("Mul", part, g.ints(parts)) for parts in range(1, count)]
    return _parts(g, x, [0, *inner, length], axis)


def _count_of_parts(g: Builder) -> int:
    require(g.use.outputs)
    return len(g.use.outputs or ())


def _parts(g: Builder, x: Value, bounds: Sequence[int | Value], axis: int) -> list[Value]:
    return [g.slice(x, start, end, axis) for start, end in pairwise(bounds)]


@rule("GatherND")
def gather_nd(g: Builder, data: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    """The indexed axes become one, and each index an offset along it."""
    require(batch_dims == 0)
    sizes, depth = g.op("Shape", data), g.slice(g.op("Shape", indices), -1, _END)
    indexed, rest = g.slice(sizes, 0, depth), g.slice(sizes, depth, _END)
    padded = g.op("Concat", indexed, g.ints(*[1] * data.rank), axis=0)
    products = [g.ints(1)]
    for axis in reversed(range(data.rank)):
        products.insert(0, g.op("Mul", products[0], g.slice(padded, axis, axis + 1)))
    strides = g.slice(g.op("Concat", *products[1:], axis=0), 0, depth)
    is_negative = g.cast(g.op("Less", indices, g.number(0, "int64")), "int64")
    from_start = g.op("Add", indices, g.op("Mul", is_negative, indexed))
    offsets = g.reduce("ReduceSum", g.op("Mul", from_start, strides), [indices.rank - 1], keepdims=0)
    return g.op("Gather", g.reshape(data, g.op("Concat", products[0], rest, axis=0)), offsets)


class _Size(NamedTuple):
    """That of an axis of the input, or 1 without an axis, times one number and over another."""

    axis: int | None
    times: int = 1
    over: int = 1


def _blocks(op: str, block: int, mode: str) -> tuple[list[_Size], list[int], list[_Size]]:
    """The shape of rank 6 that has axes for the blocks, their new order, and the shape of the result."""
    require(mode in ("DCR", "CRD") and 0 < block < 1 << 16)
    batch, side = _Size(0), _Size(None, block)
    if op == "SpaceToDepth":
        rows, columns = _Size(2, over=block), _Size(3, over=block)
        result = [batch, _Size(1, block**2), rows, columns]
        order = [0, 3, 5, 1, 2, 4] if mode == "DCR" else [0, 1, 3, 5, 2, 4]
        return [batch, _Size(1), rows, side, columns, side], order, result
    channels = _Size(1, over=block**2)
    result = [batch, channels, _Size(2, block), _Size(3, block)]
    if mode == "DCR":
        return [batch, side, side, channels, _Size(2), _Size(3)], [0, 3, 4, 1, 5, 2], result
    return [batch, channels, side, side, _Size(2), _Size(3)], [0, 1, 4, 2, 5, 3], result


@rule("DepthToSpace", "SpaceToDepth")
def move_blocks_of_known_shape(g: Builder, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    def resized(value: Value, sizes: list[_Size]) -> Value:
        def compute(shape: Any) -> list[int]:
            return [(1 if axis is None else shape[axis]) * times // over for axis, times, over in sizes]

        return g.reshape_precomputed(value, compute, x.shape, rank=len(sizes))

    blocks, order, result = _blocks(g.use.op, blocksize, mode)
    return resized(g.op("Transpose", resized(x, blocks), perm=order), result)


@rule("DepthToSpace", "SpaceToDepth")
def move_blocks(g: Builder, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    shape = g.op("Shape", x)

    def resized(value: Value, sizes: list[_Size]) -> Value:
        axes, times, over = zip(*sizes, strict=True)
        picked = (g.ints(1) if axis is None else g.slice(shape, axis, axis + 1) for axis in axes)
        larger = g.op("Mul", g.op("Concat", *picked, axis=0), g.ints(*times))
        return g.reshape(value, g.op("Div", larger, g.ints(*over)))

    blocks, order, result = _blocks(g.use.op, blocksize, mode)
    return resized(g.op("Transpose", resized(x, blocks), perm=order), result)


@rule("Upsample")
def upsample(g: Builder, x: Value, scales: Any, *, mode: str = "nearest") -> Value:
    """No opset has both operators, so an older model moves up to the first that has `Resize`."""
    require(g.opset >= 7 and mode in ("nearest", "linear"))
    g.opset = max(g.opset, FIRST_OPSET_WITH_RESIZE)
    factors = scales if isinstance(scales, Value) else g.number(scales, "float")
    if g.opset == FIRST_OPSET_WITH_RESIZE:
        return g.op("Resize", x, factors, mode=mode)
    whole = g.number(np.zeros(0), "float") if g.opset < 13 else None
    sampling = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return g.op("Resize", x, whole, factors, mode=mode, **sampling)
