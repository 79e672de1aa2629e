"""Activations, in forms that neither overflow nor lose small values."""

from typing import Any

from onnxcov.rewriting.builder import FLOATS, Builder, Value, require
from onnxcov.rewriting.registry import rule


@rule("Relu")
def relu_by_max(g: Builder, x: Value) -> Value:
    return g.op("Max", x, g.number(0))


@rule("Relu")
def relu_by_clip(g: Builder, x: Value) -> Value:
    return _clipped(g, x, 0.0, float("inf") if g.opset < 11 else None)


@rule("Clip")
def clip(g: Builder, x: Value, min: Any = None, max: Any = None) -> Value:
    for op, bound in (("Max", min), ("Min", max)):
        if bound is not None:
            x = g.op(op, x, bound if isinstance(bound, Value) else g.number(bound))
    return x


@rule("LeakyRelu")
def leaky_relu(g: Builder, x: Value, *, alpha: float) -> Value:
    return g.op("PRelu", x, g.number(alpha))


@rule("PRelu")
def prelu(g: Builder, x: Value, slope: Value) -> Value:
    require(g.dtype in FLOATS)
    below = g.op("Relu", g.op("Neg", x))
    return g.op("Add", g.op("Relu", x), g.op("Mul", below, g.op("Neg", slope)))


@rule("Celu")
def celu(g: Builder, x: Value, *, alpha: float) -> Value:
    require(alpha > 0)
    return g.op("Mul", g.op("Elu", g.op("Div", x, g.number(alpha))), g.number(alpha))


@rule("HardSigmoid")
def hard_sigmoid(g: Builder, x: Value, *, alpha: float, beta: float) -> Value:
    return _clipped(g, g.op("Add", g.op("Mul", x, g.number(alpha)), g.number(beta)), 0.0, 1.0)


@rule("Sigmoid")
def sigmoid(g: Builder, x: Value) -> Value:
    """Where the exponential overflows, the result is the zero that it should be."""
    return g.op("Reciprocal", g.op("Add", g.op("Exp", g.op("Neg", x)), g.number(1)))


@rule("Softplus")
def softplus(g: Builder, x: Value) -> Value:
    """What is lost in adding 1 is added back after the logarithm. Far below zero, that is all there is."""
    small, one = g.op("Exp", g.op("Neg", g.op("Abs", x))), g.number(1)
    rounded = g.op("Add", small, one)
    lost = g.op("Sub", small, g.op("Sub", rounded, one))
    return g.op("Add", g.op("Relu", x), g.op("Add", g.op("Log", rounded), lost))


@rule("Softmax", "LogSoftmax")
def softmax(g: Builder, x: Value, *, axis: int) -> Value:
    """Before version 13, it works over all the axes from `axis` on."""
    axes = [axis] if (g.use.opset or 0) >= 13 else axes_from(g, x, axis)
    return _softmax_over(g, x, axes)


@rule("Softmax", "LogSoftmax")
def softmax_of_any_rank(g: Builder, x: Value, *, axis: int) -> Value:
    """Transformers of opset 11 count the axis from the front, after shapes that hide the rank."""
    require(x.known_rank is None and 0 <= axis < 64 and 10 <= (g.use.opset or 0) < 13)
    return g.reshape(_softmax_over(g, g.op("Flatten", x, axis=axis), [1]), g.op("Shape", x))


def _softmax_over(g: Builder, x: Value, axes: list[int]) -> Value:
    shifted = g.op("Sub", x, g.reduce("ReduceMax", x, axes))
    powers = g.op("Exp", shifted)
    total = g.reduce("ReduceSum", powers, axes)
    return g.op("Div", powers, total) if g.use.op == "Softmax" else g.op("Sub", shifted, g.op("Log", total))


def axes_from(g: Builder, x: Value, axis: int) -> list[int]:
    """The axis and all after it. Counting from the end needs no rank, and opset 11."""
    if axis < 0 and g.opset >= 11:
        require(axis > -64)
        return list(range(axis, 0))
    require(-x.rank <= axis < x.rank)
    return list(range(axis % x.rank, x.rank))


def _clipped(g: Builder, x: Value, low: float, high: float | None) -> Value:
    if g.opset < 11:
        return g.op("Clip", x, min=low, max=high)
    return g.op("Clip", x, g.number(low), None if high is None else g.number(high))
