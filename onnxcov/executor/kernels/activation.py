"""Activation functions."""

import math
from collections.abc import Sequence

import numpy as np

from onnxcov.executor.kernels._arrays import choose, in_blocks, widened
from onnxcov.executor.kernels.unary import erf
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("Relu")
def relu(x: Array) -> Array:
    if x.dtype == np.float32:
        return x.clip(0, np.inf)  # three times as fast as np.maximum with a number
    return np.maximum(x, x.dtype.type(0))


@kernel("LeakyRelu")
@widened
def leaky_relu(x: Array, *, alpha: float = 0.01) -> Array:
    if 0 < alpha <= 1:
        return np.maximum(x, alpha * x)  # many times faster than np.where
    return np.maximum(x, 0) + alpha * np.minimum(x, 0)


@kernel("ThresholdedRelu")
@widened
def thresholded_relu(x: Array, *, alpha: float = 1.0) -> Array:
    return np.where(x > alpha, x, 0)


@kernel("Clip", until=6)
@widened
def clip_6(x: Array, *, min: float = -3.4028234663852886e38, max: float = 3.4028234663852886e38) -> Array:
    return np.clip(x, min, max)


@kernel("Clip", since=11)
@widened
def clip(x: Array, low: Array | None = None, high: Array | None = None) -> Array:
    bounds = [None if bound is None else bound.reshape(()) for bound in (low, high)]
    return np.clip(x, bounds[0], bounds[1]) if low is not None or high is not None else x


@kernel("Elu")
@widened
def elu(x: Array, *, alpha: float = 1.0) -> Array:
    return np.where(x < 0, alpha * np.expm1(x), x)


@kernel("Celu")
@widened
def celu(x: Array, *, alpha: float = 1.0) -> Array:
    return np.maximum(x, 0) + np.minimum(alpha * np.expm1(x / alpha), 0)


@kernel("Selu", until=1)
def selu_1(x: Array, *, alpha: float = 1.6732, gamma: float = 1.0507) -> Array:
    return selu(x, alpha=alpha, gamma=gamma)


@kernel("Selu", since=6)
@widened
def selu(x: Array, *, alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323) -> Array:
    return gamma * elu(x, alpha=alpha)


@kernel("Sigmoid")
@widened
def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))  # an overflow to infinity gives the right 0


@kernel("HardSigmoid")
@widened
def hard_sigmoid(x: Array, *, alpha: float = 0.2, beta: float = 0.5) -> Array:
    return np.clip(alpha * x + beta, 0, 1)


@kernel("HardSwish")
@widened
def hard_swish(x: Array) -> Array:
    return x * hard_sigmoid(x, alpha=1 / 6)


@kernel("Swish")
@widened
def swish(x: Array, *, alpha: float = 1.0) -> Array:
    return x * sigmoid(alpha * x)


@kernel("Softplus")
@widened
def softplus(x: Array) -> Array:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


@kernel("Softsign")
@widened
def softsign(x: Array) -> Array:
    return x / (1 + np.abs(x))


@kernel("Mish")
@widened
def mish(x: Array) -> Array:
    return x * np.tanh(softplus(x))


@kernel("Shrink")
@widened
def shrink(x: Array, *, bias: float = 0.0, lambd: float = 0.5) -> Array:
    return np.where(x < -lambd, x + bias, np.where(x > lambd, x - bias, 0))


@kernel("Gelu")
@kernel("com.microsoft.Gelu")
@widened
def gelu(x: Array, *, approximate: str = "none") -> Array:
    return in_blocks(choose("approximate", approximate, {"none": _gelu_by_erf, "tanh": _gelu_by_tanh}), x)


def _gelu_by_erf(x: Array) -> Array:
    return 0.5 * x * (1 + erf(x * math.sqrt(0.5)))


def _gelu_by_tanh(x: Array) -> Array:
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


@kernel("com.microsoft.BiasGelu")
@widened
def bias_gelu(x: Array, bias: Array) -> Array:
    return gelu(x + bias)


@kernel("com.microsoft.FastGelu")
@widened
def fast_gelu(x: Array, bias: Array | None = None) -> Array:
    return gelu(x if bias is None else x + bias, approximate="tanh")


@kernel("com.microsoft.QuickGelu")
def quick_gelu(x: Array, *, alpha: float = 1.702) -> Array:
    return swish(x, alpha=alpha)


# The rest were experimental operators. ONNX has dropped their schemas, but old models still hold them.


@kernel("Scale")
@widened
def scaled(x: Array, *, scale: float = 1.0) -> Array:
    return scale * x


@kernel("Affine")
@widened
def affine(x: Array, *, alpha: float = 1.0, beta: float = 0.0) -> Array:
    return alpha * x + beta


@kernel("ImageScaler")
@widened
def image_scaler(x: Array, *, bias: Sequence[float] = (0.0,), scale: float = 1.0) -> Array:
    return scale * x + np.array(bias, x.dtype).reshape(-1, 1, 1)


@kernel("ParametricSoftplus")
@widened
def parametric_softplus(x: Array, *, alpha: float, beta: float) -> Array:
    return alpha * softplus(beta * x)


@kernel("ScaledTanh")
@widened
def scaled_tanh(x: Array, *, alpha: float, beta: float) -> Array:
    return alpha * np.tanh(beta * x)
