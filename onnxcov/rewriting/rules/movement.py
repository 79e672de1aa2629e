"""Operators that move elements."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from onnxcov.rewriting.registry import rule
from onnxcov.rewriting.sketch import Sketch
from onnxcov.rewriting.values import Value, require

FIRST_OPSET_WITH_RESIZE = 10
_END = 2**31 - 1


@rule("Split")
def split_by_sizes(g: Sketch, x: Value, split: Sequence[int] | Value, *, axis: int = 0) -> list[Value]:
    def bound(parts: int) -> int | Value:
        if isinstance(split, Value):
            return g.ahead(lambda sizes: [sizes[:parts].sum()], split, shape=[1])
        return sum(split[:parts])

    return _parts(g, x, [bound(parts) for parts in range(_count_of_parts(g) + 1)], axis)


@rule("Split")
def split_evenly(g: Sketch, x: Value, *, axis: int = 0, num_outputs: int = 0) -> list[Value]:
    """The last part is the smaller one, and `Slice` stops at the end by itself."""
    count = _count_of_parts(g)
    require(num_outputs in (0, count))
    length = g.slice(g.op("Shape", x), axis, axis + 1 or _END)
    part = g.op("Div", g.op("Add", length, g.ints(count - 1)), g.ints(count))
    inner = [part if parts == 1 else g.op("Mul", part, g.ints(parts)) for parts in range(1, count)]
    return _parts(g, x, [0, *inner, length], axis)


def _count_of_parts(g: Sketch) -> int:
    require(g.use.outputs)
    return len(g.use.outputs or ())


def _parts(g: Sketch, x: Value, bounds: Sequence[int | Value], axis: int) -> list[Value]:
    return [g.slice(x, start, end, axis) for start, end in pairwise(bounds)]


@rule("GatherND")
def gather_nd(g: Sketch, data: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    """The indexed axes become one, and each index an offset along it."""
    require(batch_dims == 0)
    sizes, depth = g.op("Shape", data), g.slice(g.op("Shape", indices), -1, _END)
    indexed, rest = g.slice(sizes, 0, depth), g.slice(sizes, depth, _END)
    strides = [g.ints(1)]
    for axis in range(data.rank - 1, 0, -1):
        strides.insert(0, g.op("Mul", strides[0], g.slice(sizes, axis, axis + 1)))
    in_elements = g.slice(g.op("Concat", *strides, axis=0), 0, depth)
    in_rows = g.op("Div", in_elements, g.slice(in_elements, -1, _END))
    is_negative = g.cast(g.op("Less", indices, g.number(0, "int64")), "int64")
    from_start = g.op("Add", indices, g.op("Mul", is_negative, indexed))
    offsets = g.reduce("ReduceSum", g.op("Mul", from_start, in_rows), [indices.rank - 1], keepdims=0)
    return g.op("Gather", g.op("Reshape", data, g.op("Concat", g.ints(-1), rest, axis=0)), offsets)


@rule("DepthToSpace")
def depth_to_space(g: Sketch, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    require(mode in ("DCR", "CRD"))
    sizes = g.op("Shape", x)
    channels = [blocksize, blocksize, -1] if mode == "DCR" else [-1, blocksize, blocksize]
    blocks = g.op("Reshape", x, g.op("Concat", g.ints(0, *channels), g.slice(sizes, 2, 4), axis=0))
    moved = g.op("Transpose", blocks, perm=[0, 3, 4, 1, 5, 2] if mode == "DCR" else [0, 1, 4, 2, 5, 3])
    larger = g.op("Mul", g.slice(sizes, 2, 4), g.ints(blocksize))
    return g.op("Reshape", moved, g.op("Concat", g.ints(0, 0), larger, axis=0))


@rule("SpaceToDepth")
def space_to_depth(g: Sketch, x: Value, *, blocksize: int) -> Value:
    smaller = g.op("Div", g.slice(g.op("Shape", x), 2, 4), g.ints(blocksize))
    rows, columns, block = g.slice(smaller, 0, 1), g.slice(smaller, 1, 2), g.ints(blocksize)
    blocks = g.op("Reshape", x, g.op("Concat", g.ints(0, 0), rows, block, columns, block, axis=0))
    moved = g.op("Transpose", blocks, perm=[0, 3, 5, 1, 2, 4])
    return g.op("Reshape", moved, g.op("Concat", g.ints(0, -1), smaller, axis=0))


@rule("Upsample")
def upsample(g: Sketch, x: Value, scales: Any, *, mode: str = "nearest") -> Value:
    """No opset has both operators, so an older model moves up to the first that has `Resize`."""
    require(g.opset >= 7 and mode in ("nearest", "linear"))
    g.opset = max(g.opset, FIRST_OPSET_WITH_RESIZE)
    factors = scales if isinstance(scales, Value) else g.number(scales, "float")
    if g.opset == FIRST_OPSET_WITH_RESIZE:
        return g.op("Resize", x, factors, mode=mode)
    whole = g.number(np.zeros(0), "float") if g.opset < 13 else None
    sampling = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return g.op("Resize", x, whole, factors, mode=mode, **sampling)
