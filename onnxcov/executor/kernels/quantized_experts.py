"""ONNX Runtime's mixture of experts: each token goes through the few small networks that score highest."""

import numpy as np

from onnxcov.executor.errors import InvalidError, UnsupportedError
from onnxcov.executor.kernels._activations import Activation
from onnxcov.executor.kernels._arrays import widen
from onnxcov.executor.kernels.activation import gelu, sigmoid
from onnxcov.executor.kernels.quantized_blocks import matmul_nbits
from onnxcov.executor.kernels.softmax import softmax
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array

_ACTIVATIONS: dict[str, Activation] = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: gelu(x, approximate="tanh"),
    "silu": lambda x: x * sigmoid(x),
    "identity": lambda x: x,
}


@kernel("com.microsoft.QMoE")
def quantized_experts(
    x: Array,
    router_probs: Array,
    fc1_weights: Array,
    fc1_scales: Array,
    fc1_bias: Array | None,
    fc2_weights: Array,
    fc2_scales: Array,
    fc2_bias: Array | None = None,
    fc3_weights: Array | None = None,
    fc3_scales: Array | None = None,
    fc3_bias: Array | None = None,
    fc1_zero_points: Array | None = None,
    fc2_zero_points: Array | None = None,
    fc3_zero_points: Array | None = None,
    router_weights: Array | None = None,
    *,
    accuracy_level: int = 0,
    activation_alpha: float = 1.0,
    activation_beta: float = 0.0,
    activation_type: str = "relu",
    block_size: int = 0,
    expert_weight_bits: int = 4,
    k: int = 1,
    normalize_routing_weights: int = 0,
    quant_type: str = "int",
    swiglu_fusion: int = 0,
    swiglu_limit: float = np.inf,
    swiglu_limit_after_activation: int = 0,
    use_sparse_mixer: int = 0,
    weights_prepacked: int = -1,
) -> Array:
    """Despite its name, `router_probs` holds logits. With `swiglu`, gates and values alternate in FC1."""
    if quant_type != "int" or weights_prepacked == 1 or fc3_weights is not None:
        raise UnsupportedError("float or prepacked weights, and a separate FC3")
    if use_sparse_mixer or swiglu_limit_after_activation:
        raise UnsupportedError("use_sparse_mixer and swiglu_limit_after_activation")
    if activation_type not in _ACTIVATIONS and (activation_type, swiglu_fusion) != ("swiglu", 1):
        raise UnsupportedError(f"the activation {activation_type!r} with swiglu_fusion={swiglu_fusion}")
    tokens = widen(x).reshape(-1, x.shape[-1])
    if router_probs.shape != (len(tokens), len(fc1_weights)) or not 0 < k <= len(fc1_weights):
        raise InvalidError(f"router_probs of shape {router_probs.shape} cannot pick {k} experts a token")

    def project(rows: Array, expert: int, *stacked: Array | None) -> Array:
        weights, scales, zero_points, bias = (None if each is None else each[expert] for each in stacked)
        assert weights is not None and scales is not None
        if zero_points is not None and scales.ndim == 1:
            raise UnsupportedError("zero points without blocks")
        width = rows.shape[1]
        sizes = {"K": width, "N": len(weights), "block_size": block_size if scales.ndim > 1 else width}
        return matmul_nbits(rows, weights, scales, zero_points, None, bias, bits=expert_weight_bits, **sizes)

    def activate(inner: Array) -> Array:
        if activation_type != "swiglu":
            return _ACTIVATIONS[activation_type](inner)
        gate = np.minimum(inner[:, ::2], swiglu_limit)
        value = np.clip(inner[:, 1::2], -swiglu_limit, swiglu_limit)
        return gate * sigmoid(activation_alpha * gate) * (value + activation_beta)

    chosen, shares = _routed(widen(router_probs), router_weights, k, bool(normalize_routing_weights))
    y = np.zeros_like(tokens)
    for expert in np.unique(chosen):
        rows, ranks = np.nonzero(chosen == expert)
        inner = activate(project(tokens[rows], expert, fc1_weights, fc1_scales, fc1_zero_points, fc1_bias))
        outer = project(inner, expert, fc2_weights, fc2_scales, fc2_zero_points, fc2_bias)
        y[rows] += shares[rows, ranks, None] * outer
    return y.reshape(x.shape).astype(x.dtype, copy=False)


def _routed(logits: Array, weights: Array | None, k: int, normalize: bool) -> tuple[Array, Array]:
    """Each token's experts, and their shares in its result."""
    chosen = np.argsort(-logits, axis=1, kind="stable")[:, :k]
    if weights is None:  # on the CPU, these add up to 1 whatever `normalize` says
        return chosen, softmax(np.take_along_axis(logits, chosen, 1), axis=1)
    shares = np.take_along_axis(widen(weights), chosen, 1)
    return chosen, shares / shares.sum(axis=1, keepdims=True) if normalize else shares
