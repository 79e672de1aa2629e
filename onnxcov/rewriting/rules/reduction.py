"""Reductions and global pools."""

import math
from typing import Any

from onnxcov.rewriting.builder import FLOATS, Axes, Builder, Value, require
from onnxcov.rewriting.registry import rule

_POOLS = {"GlobalAveragePool": "ReduceMean", "GlobalMaxPool": "ReduceMax"}
_WIDE = ("float", "double")  # in 16 bits, a sum overflows long before its mean or its root does
_END = 2**31 - 1


@rule(*_POOLS)
def global_pool(g: Builder, x: Value) -> Value:
    require(x.rank > 2)
    return g.reduce(_POOLS[g.use.op], x, list(range(2, x.rank)))


@rule(*_POOLS)
def global_pool_of_any_rank(g: Builder, x: Value) -> Value:
    require(x.known_rank is None)
    pooled, sizes = g.reduce(_POOLS[g.use.op], g.op("Flatten", x, axis=2), [1]), g.op("Shape", x)
    ones = g.op("Add", g.op("Mul", g.slice(sizes, 2, _END), g.ints(0)), g.ints(1))
    return g.reshape(pooled, g.op("Concat", g.slice(sizes, 0, 2), ones, axis=0))


@rule("ReduceMean", "ReduceSum")
def by_count(
    g: Builder, x: Value, axes: Axes = None, *, keepdims: int, noop_with_empty_axes: int = 0
) -> Value:
    def count(shape: Any, axes: Any) -> int:
        reduced = shape if axes is None or not len(axes) else shape[sorted({a % len(shape) for a in axes})]
        if not all(reduced):
            raise ValueError("there is no mean of no values")
        return math.prod(reduced)

    require(g.dtype in _WIDE and not noop_with_empty_axes)
    terms = g.precompute(count, x.shape, axes, dtype=g.dtype, shape=[])
    if g.use.op == "ReduceMean":
        return g.op("Div", g.reduce("ReduceSum", x, axes, keepdims), terms)
    return g.op("Mul", g.reduce("ReduceMean", x, axes, keepdims), terms)


@rule("ReduceMin")
def minimum(
    g: Builder, x: Value, axes: Axes = None, *, keepdims: int, noop_with_empty_axes: int = 0
) -> Value:
    require(g.dtype in FLOATS and not noop_with_empty_axes)
    return g.op("Neg", g.reduce("ReduceMax", g.op("Neg", x), axes, keepdims))


@rule("ReduceL1", "ReduceL2", "ReduceSumSquare")
def norm(g: Builder, x: Value, axes: Axes = None, *, keepdims: int) -> Value:
    """For the versions that have no usable function body."""
    require(g.dtype in _WIDE if g.use.op == "ReduceL2" else (g.use.opset or 0) < 18)
    terms = g.op("Abs", x) if g.use.op == "ReduceL1" else g.op("Mul", x, x)
    total = g.reduce("ReduceSum", terms, axes, keepdims)
    return g.op("Sqrt", total) if g.use.op == "ReduceL2" else total
