"""Normalisations. Statistics of 16-bit values are taken in `float`, and the variance from deviations."""

from collections.abc import Sequence

from onnx import TensorProto

from onnxcov.rewriting.builder import FLOATS_16, Builder, Value, require
from onnxcov.rewriting.registry import rule
from onnxcov.rewriting.rules.activation import axes_from


@rule("BatchNormalization")
def batch_normalization(
    g: Builder,
    x: Value,
    scale: Value,
    bias: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float,
    momentum: float,
) -> Value:
    """Not in training, where a node sets `training_mode` or has more outputs."""
    require(g.use.outputs and not any(g.use.outputs[1:]) and x.rank >= 2)
    scale, bias, mean, variance = (
        operand if operand.dtype == x.dtype else g.cast(operand, x.dtype)
        for operand in (scale, bias, mean, variance)
    )
    factor = g.op("Div", scale, g.op("Sqrt", g.op("Add", variance, g.number(epsilon, x.dtype))))
    # The mean goes first: folded into the bias, a large one would cancel the digits of a small spread.
    centred = g.op("Add", x, _by_channel(g, g.op("Neg", mean), x.rank))
    return _scaled_by_channel(g, centred, factor, bias, x.rank)


@rule("GroupNormalization")
def group_normalization(
    g: Builder, x: Value, scale: Value, bias: Value, *, num_groups: int, epsilon: float, stash_type: int = 1
) -> Value:
    """Before version 21, the scale and the bias are by group."""
    require(x.rank >= 2 and num_groups > 0 and stash_type == TensorProto.FLOAT)
    sizes, groups = g.op("Shape", x), g.ints(num_groups)
    parts = g.slice(sizes, 0, 1), groups, g.op("Div", g.slice(sizes, 1, 2), groups), g.slice(sizes, 2, x.rank)
    grouped = g.reshape(x, g.op("Concat", *parts, axis=0))
    normal = standardized(g, grouped, g.dtype, list(range(2, x.rank + 1)), epsilon)[0]
    if (g.use.opset or 0) < 21:
        return g.reshape(_scaled_by_channel(g, normal, scale, bias, x.rank + 1), sizes)
    return _scaled_by_channel(g, g.reshape(normal, sizes), scale, bias, x.rank)


@rule("MeanVarianceNormalization")
def mean_variance_normalization(g: Builder, x: Value, *, axes: Sequence[int]) -> Value:
    require(9 <= (g.use.opset or 0) < 29)
    centred = g.op("Sub", x, g.reduce("ReduceMean", x, axes))
    deviation = g.op("Sqrt", g.reduce("ReduceMean", g.op("Mul", centred, centred), axes))
    return g.op("Div", centred, g.op("Add", deviation, g.number(1e-9)))


@rule("InstanceNormalization")
def instance_normalization(g: Builder, x: Value, scale: Value, bias: Value, *, epsilon: float) -> Value:
    require(x.rank > 2)
    normal = standardized(g, x, g.dtype, list(range(2, x.rank)), epsilon)[0]
    return _scaled_by_channel(g, normal, scale, bias, x.rank)


@rule("LayerNormalization")
def layer_normalization(
    g: Builder,
    x: Value,
    scale: Value,
    bias: Value | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = TensorProto.FLOAT,
) -> list[Value]:
    """ONNX Runtime has had it in the default domain since before opset 17."""
    require(stash_type == TensorProto.FLOAT)
    dtype = x.known_type or scale.dtype
    require(scale.dtype == dtype)
    normal, mean, deviation = standardized(g, x, dtype, axes_from(g, x, axis), epsilon)
    y = g.op("Mul", normal, scale)
    y = g.op("Add", y, bias) if bias else y
    return [y] if dtype == "double" else [y, mean, g.op("Reciprocal", deviation)]


@rule("RMSNormalization", "SimplifiedLayerNormalization")
def rms_normalization(
    g: Builder,
    x: Value,
    scale: Value,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = TensorProto.FLOAT,
) -> Value:
    require(stash_type == TensorProto.FLOAT and x.dtype == scale.dtype)
    normal = standardized(g, x, x.dtype, axes_from(g, x, axis), epsilon, centred=False)[0]
    return g.op("Mul", normal, scale)


def standardized(
    g: Builder, x: Value, dtype: str, axes: Sequence[int], epsilon: float, centred: bool = True
) -> tuple[Value, Value, Value]:
    """In `dtype`; then the mean and the standard deviation, in the type that they were taken in."""
    is_half = dtype in FLOATS_16
    x = g.cast(x, "float") if is_half else x
    mean = g.reduce("ReduceMean", x, axes)
    x = g.op("Sub", x, mean) if centred else x
    variance = g.reduce("ReduceMean", g.op("Mul", x, x), axes)
    deviation = g.op("Sqrt", g.op("Add", variance, g.number(epsilon, "float" if is_half else dtype)))
    normal = g.op("Div", x, deviation)
    return g.cast(normal, dtype) if is_half else normal, mean, deviation


def _scaled_by_channel(g: Builder, x: Value, scale: Value, bias: Value, rank: int) -> Value:
    return g.op("Add", g.op("Mul", x, _by_channel(g, scale, rank)), _by_channel(g, bias, rank))


def _by_channel(g: Builder, values: Value, rank: int) -> Value:
    return g.op("Reshape", values, g.ints(-1, *[1] * (rank - 2))) if rank > 2 else values
