"""ONNX Runtime's layer normalisations, fused with the additions before them."""

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import widen
from onnxcov.executor.kernels.normalization import layer_normalization, simplified_layer_normalization
from onnxcov.executor.kernels.quantization import dequantize_linear
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("com.microsoft.SkipLayerNormalization")
def skip_layer_normalization(
    x: Array,
    skip: Array,
    gamma: Array,
    beta: Array | None = None,
    bias: Array | None = None,
    *,
    epsilon: float = 1e-12,
) -> tuple[Array, ...]:
    total = _total(x, skip, bias)
    y, mean, inverse = layer_normalization(total, gamma, beta, epsilon=epsilon)
    return y.astype(x.dtype, copy=False), mean, inverse, total.astype(x.dtype, copy=False)


@kernel("com.microsoft.SkipSimplifiedLayerNormalization")
def skip_simplified_layer_normalization(
    x: Array, skip: Array, gamma: Array, bias: Array | None = None, *, epsilon: float = 1e-12
) -> tuple[Array, ...]:
    total = _total(x, skip, bias)
    y, inverse = simplified_layer_normalization(total, gamma, epsilon=epsilon)
    return y, np.zeros_like(inverse), inverse, total.astype(x.dtype, copy=False)


@kernel("com.microsoft.EmbedLayerNormalization")
def embed_layer_normalization(
    input_ids: Array,
    segment_ids: Array | None,
    word_embedding: Array,
    position_embedding: Array,
    segment_embedding: Array | None,
    gamma: Array,
    beta: Array,
    mask: Array | None = None,
    position_ids: Array | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
) -> tuple[Array, Array, Array]:
    """The second output counts the tokens of each sequence that the mask keeps."""
    positions = np.arange(input_ids.shape[1]) if position_ids is None else position_ids
    segments = (
        None if segment_ids is None or segment_embedding is None else _rows(segment_embedding, segment_ids)
    )
    total = _total(_rows(word_embedding, input_ids), _rows(position_embedding, positions), segments)
    y, _, _ = layer_normalization(total, gamma, beta, epsilon=epsilon)
    lengths = np.zeros(len(input_ids)) if mask is None else (mask == 1).sum(axis=1)
    return y.astype(gamma.dtype, copy=False), lengths.astype(np.int32), total.astype(gamma.dtype, copy=False)


@kernel("com.microsoft.QEmbedLayerNormalization")
def quantized_embed_layer_normalization(
    input_ids: Array, segment_ids: Array | None, *inputs: Array, epsilon: float = 1e-12
) -> tuple[Array, Array]:
    """After the ids come the five weights, the mask, the weights' scales and their zero points."""
    word, position, segment, gamma, beta = (
        weight if weight is None else dequantize_linear(weight, scale, zero_point)
        for weight, scale, zero_point in zip(inputs[:5], inputs[6:11], inputs[11:], strict=True)
    )
    return embed_layer_normalization(
        input_ids, segment_ids, word, position, segment, gamma, beta, inputs[5], epsilon=epsilon
    )[:2]


def _rows(table: Array, ids: Array) -> Array:
    if ((ids < 0) | (ids >= len(table))).any():
        raise InvalidError(f"an id lies outside an embedding of {len(table)} rows")
    return table[ids]


def _total(first: Array, second: Array, third: Array | None) -> Array:
    total = widen(first) + widen(second)
    return total if third is None else total + widen(third)
