"""Normalisations. Statistics of 16-bit values are taken in `float`, and the variance from deviations."""

from collections.abc import Sequence

from onnx import TensorProto

from onnxcov.rewriting.registry import rule
from onnxcov.rewriting.rules.activation import axes_from
from onnxcov.rewriting.sketch import Sketch
from onnxcov.rewriting.values import HALVES, Value, require


@rule("BatchNormalization")
def batch_normalization(
    g: Sketch,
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
    wide = "float" if x.dtype in HALVES else x.dtype

    def widened(operand: Value) -> Value:
        return operand if operand.dtype == wide else g.cast(operand, wide)

    def fitted(by_channel: Value) -> Value:
        return _by_channel(g, by_channel if x.dtype == wide else g.cast(by_channel, x.dtype), x.rank)

    deviation = g.op("Sqrt", g.op("Add", widened(variance), g.number(epsilon, wide)))
    factor = g.op("Div", widened(scale), deviation)
    offset = g.op("Sub", widened(bias), g.op("Mul", widened(mean), factor))
    return g.op("Add", g.op("Mul", x, fitted(factor)), fitted(offset))


@rule("InstanceNormalization")
def instance_normalization(g: Sketch, x: Value, scale: Value, bias: Value, *, epsilon: float) -> Value:
    require(x.rank > 2)
    normal = standardized(g, x, g.dtype, list(range(2, x.rank)), epsilon)[0]
    return g.op("Add", g.op("Mul", normal, _by_channel(g, scale, x.rank)), _by_channel(g, bias, x.rank))


@rule("LayerNormalization")
def layer_normalization(
    g: Sketch,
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
    g: Sketch,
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
    g: Sketch, x: Value, dtype: str, axes: Sequence[int], epsilon: float, centred: bool = True
) -> tuple[Value, Value, Value]:
    """In `dtype`; then the mean and the standard deviation, in the type that they were taken in."""
    is_half = dtype in HALVES
    x = g.cast(x, "float") if is_half else x
    mean = g.reduce("ReduceMean", x, axes)
    x = g.op("Sub", x, mean) if centred else x
    variance = g.reduce("ReduceMean", g.op("Mul", x, x), axes)
    deviation = g.op("Sqrt", g.op("Add", variance, g.number(epsilon, "float" if is_half else dtype)))
    normal = g.op("Div", x, deviation)
    return g.cast(normal, dtype) if is_half else normal, mean, deviation


def _by_channel(g: Sketch, values: Value, rank: int) -> Value:
    return g.op("Reshape", values, g.ints(-1, *[1] * (rank - 2))) if rank > 2 else values
