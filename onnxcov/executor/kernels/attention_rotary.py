"""Rotary position embedding: pairs of features, turned by an angle that grows with the position."""

import numpy as np

from onnxcov.executor.errors import InvalidError, UnsupportedError
from onnxcov.executor.kernels._arrays import widened
from onnxcov.executor.kernels._heads import in_heads, merged
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@widened
def rotated(x: Array, cos: Array, sin: Array, *, interleaved: int) -> Array:
    """Turns pairs of features by angles given as (batch, position, pair). Features beyond them stay."""
    pairs = cos.shape[-1]
    first, second = (
        (np.s_[0 : 2 * pairs : 2], np.s_[1 : 2 * pairs : 2])
        if interleaved
        else (np.s_[:pairs], np.s_[pairs : 2 * pairs])
    )
    cos, sin, y = cos[:, None], sin[:, None], x.copy()
    y[..., first] = x[..., first] * cos - x[..., second] * sin
    y[..., second] = x[..., first] * sin + x[..., second] * cos
    return y


@kernel("RotaryEmbedding")
def rotary_embedding(
    x: Array,
    cos: Array,
    sin: Array,
    position_ids: Array | None = None,
    *,
    interleaved: int = 0,
    num_heads: int | None = None,
    rotary_embedding_dim: int = 0,
) -> Array:
    heads = in_heads(x, num_heads)
    if position_ids is not None:
        cos, sin = cos[position_ids], sin[position_ids]
    pairs = (rotary_embedding_dim or heads.shape[3]) // 2
    if cos.shape[-1] < pairs:
        raise InvalidError(f"the caches hold {cos.shape[-1]} angles a position, but {pairs} are needed")
    y = rotated(heads, cos[..., :pairs], sin[..., :pairs], interleaved=interleaved)
    return y if x.ndim == 4 else merged(y)


@kernel("com.microsoft.RotaryEmbedding")
def rotary_embedding_from_offset(
    x: Array,
    position_ids: Array,
    cos: Array,
    sin: Array,
    *,
    interleaved: int = 0,
    is_packed_batching: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
) -> Array:
    """A single position is that of the first token."""
    if is_packed_batching or scale != 1:
        raise UnsupportedError("is_packed_batching, and a scale other than 1")
    if position_ids.size == 1:
        position_ids = position_ids.item() + np.arange(x.shape[-2])[None]
    heads = num_heads or x.shape[-1] // (2 * cos.shape[1])
    return rotary_embedding(
        x,
        cos,
        sin,
        position_ids,
        interleaved=interleaved,
        num_heads=heads,
        rotary_embedding_dim=rotary_embedding_dim,
    )
