"""Normalisation: the operators differ in the axes that their statistics are taken over."""

import numpy as np

from onnxcov.executor.errors import InvalidError, UnsupportedError
from onnxcov.executor.kernels._arrays import dtype_of, mean_over, positive_axis, widen, widened
from onnxcov.executor.kernels._windows import per_channel
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array

Axes = tuple[int, ...]


def _standardized(x: Array, axes: Axes, epsilon: float) -> tuple[Array, Array, Array]:
    """A new array of mean 0 and variance 1, with the mean and the inverse deviation that x had."""
    mean = mean_over(x, axes)
    y = x - mean
    inverse = _inverse_rms(y, axes, epsilon)
    y *= inverse
    return y, mean, inverse


def _inverse_rms(x: Array, axes: Axes, epsilon: float) -> Array:
    return 1 / np.sqrt(mean_over(np.square(x), axes) + epsilon)


def _axes_from(axis: int, x: Array) -> Axes:
    return tuple(range(positive_axis(axis, x.ndim), x.ndim))


def _scaled(y: Array, scale: Array, bias: Array | None) -> Array:
    """In place: y is the caller's own array."""
    y *= scale
    if bias is not None:
        y += bias
    return y


@kernel("BatchNormalization", since=14)
def batch_normalization(
    x: Array,
    scale: Array,
    bias: Array,
    mean: Array,
    var: Array,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> tuple[Array, ...]:
    if not training_mode:
        return (_batch_normalized(x, scale, bias, mean, var, epsilon),)
    axes = (0, *range(2, x.ndim))
    centre = mean_over(widen(x), axes)
    batch_mean, batch_var = centre.ravel(), mean_over(np.square(widen(x) - centre), axes).ravel()
    return (
        _batch_normalized(x, scale, bias, batch_mean, batch_var, epsilon),
        (widen(mean) * momentum + batch_mean * (1 - momentum)).astype(mean.dtype),
        (widen(var) * momentum + batch_var * (1 - momentum)).astype(var.dtype),
    )


@kernel("BatchNormalization", until=13)
def batch_normalization_by_outputs(
    x: Array,
    scale: Array,
    bias: Array,
    mean: Array,
    var: Array,
    *,
    epsilon: float = 1e-5,
    is_test: int = 0,
    momentum: float = 0.9,
    spatial: int = 1,
    output_count: int = 1,
) -> tuple[Array, ...]:
    """A node with one output is in inference mode, and uses the stored statistics alone.

    With `spatial=0` they are given for each cell, not for each channel, which shows in their shape.
    """
    if output_count > 1 and not is_test:
        raise UnsupportedError("training mode before opset 14")
    return (_batch_normalized(x, scale, bias, mean, var, epsilon),)


def _batch_normalized(x: Array, scale: Array, bias: Array, mean: Array, var: Array, epsilon: float) -> Array:
    factor = widen(scale) / np.sqrt(widen(var) + epsilon)
    shift = widen(bias) - widen(mean) * factor
    shape = factor.shape + (1,) * (x.ndim - 1 - factor.ndim)
    y = widen(x) * factor.reshape(shape)
    y += shift.reshape(shape)
    return y.astype(x.dtype, copy=False)


@kernel("InstanceNormalization")
@widened
def instance_normalization(x: Array, scale: Array, bias: Array, *, epsilon: float = 1e-5) -> Array:
    y, _, _ = _standardized(x, _axes_from(2, x), epsilon)
    return _scaled(y, per_channel(scale, x.ndim), per_channel(bias, x.ndim))


@kernel("GroupNormalization")
@widened
def group_normalization(
    x: Array, scale: Array, bias: Array, *, num_groups: int, epsilon: float = 1e-5, stash_type: int = 1
) -> Array:
    """Version 18 has a scale and a bias for each group; later ones have them for each channel."""
    channels = x.shape[1]
    if num_groups < 1 or channels % num_groups:
        raise InvalidError(f"{channels} channels do not divide into {num_groups} groups")
    y, _, _ = _standardized(x.reshape(len(x), num_groups, -1), (2,), epsilon)
    scale, bias = (
        per_channel(np.repeat(values, channels // len(values)), x.ndim) for values in (scale, bias)
    )
    return _scaled(y.reshape(x.shape), scale, bias)


@kernel("LayerNormalization")
def layer_normalization(
    x: Array,
    scale: Array,
    bias: Array | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> tuple[Array, Array, Array]:
    y, mean, inverse = _standardized(widen(x), _axes_from(axis, x), epsilon)
    y = _scaled(y, widen(scale), None if bias is None else widen(bias))
    stash = dtype_of(stash_type)
    return y.astype(x.dtype, copy=False), mean.astype(stash), inverse.astype(stash)


@kernel("RMSNormalization")
def rms_normalization(
    x: Array, scale: Array, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Array:
    return simplified_layer_normalization(x, scale, axis=axis, epsilon=epsilon, stash_type=stash_type)[0]


@kernel("SimplifiedLayerNormalization")
def simplified_layer_normalization(
    x: Array, scale: Array, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> tuple[Array, Array]:
    """ONNX Runtime's RMSNormalization, which it keeps in the default domain."""
    x = widen(x)
    inverse = _inverse_rms(x, _axes_from(axis, x), epsilon)
    y = _scaled(x * inverse, widen(scale), None)
    return y.astype(scale.dtype, copy=False), inverse.astype(dtype_of(stash_type))


@kernel("LpNormalization")
@widened
def lp_normalization(x: Array, *, axis: int = -1, p: int = 2) -> Array:
    if p not in (1, 2):
        raise InvalidError(f"p must be 1 or 2, not {p}")
    norm = np.linalg.norm(x, p, axis, keepdims=True)
    return x / np.where(norm == 0, 1, norm)


@kernel("LRN")
@widened
def lrn(x: Array, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0) -> Array:
    squares = np.square(x)
    total = squares.copy()
    for distance in range(1, min(size // 2 + 1, x.shape[1])):
        total[:, :-distance] += squares[:, distance:]
        if distance <= (size - 1) // 2:  # an even window reaches one channel less far back
            total[:, distance:] += squares[:, :-distance]
    total *= alpha / size
    total += bias
    total **= -beta
    total *= x
    return total
