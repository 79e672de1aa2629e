"""Attention. The operators share one core, and differ in how they pack heads, masks and caches.

Split into heads, a tensor is (batch, head, position, feature).
"""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from onnxcov.executor.errors import InvalidError, UnsupportedError
from onnxcov.executor.kernels._arrays import widen, widened
from onnxcov.executor.kernels.matmul import matmul
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


def _split(x: Array, heads: int | None) -> Array:
    if x.ndim == 4:
        return x
    if not heads or x.shape[2] % heads:
        raise InvalidError(
            f"{x.shape[2]} features do not divide into {heads or 'an unstated number of'} heads"
        )
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def _merged(x: Array) -> Array:
    batch, heads, positions, features = x.shape
    return x.swapaxes(1, 2).reshape(batch, positions, heads * features)


def _after(past: Array | None, new: Array) -> Array:
    return new if past is None else np.concatenate([past, new], axis=2)


def _grouped_product(a: Array, b: Array) -> Array:
    """Neighbouring heads of `a` share one head of `b`."""
    batch, heads, rows, columns = a.shape
    if heads % b.shape[1]:
        raise InvalidError(f"{heads} query heads cannot share {b.shape[1]} key heads")
    grouped = a.reshape(batch, b.shape[1], heads // b.shape[1] * rows, columns)
    return (grouped @ widen(b)).reshape(batch, heads, rows, b.shape[3])


def _attend(
    q: Array,
    k: Array,
    v: Array,
    masks: Sequence[Array | None],
    scale: float | None,
    softcap: float = 0.0,
    sink: Array | float = -np.inf,
) -> tuple[Array, list[Array]]:
    """The result, and the scores at each stage: raw, capped, masked, and as shares.

    A boolean mask says which keys count, and any other is added. `sink` is the score of a key without value.
    """
    raw = _grouped_product(widen(q), k.swapaxes(2, 3)) * (scale or q.shape[3] ** -0.5)
    masked = capped = softcap * np.tanh(raw / softcap) if softcap > 0 else raw
    for mask in masks:
        if mask is not None:
            masked = np.where(mask, masked, -np.inf) if mask.dtype == bool else masked + widen(mask)
    peak = np.maximum(masked.max(axis=-1, keepdims=True, initial=np.finfo(raw.dtype).min), sink)
    shares = np.exp(masked - peak)
    total = shares.sum(axis=-1, keepdims=True) + np.exp(sink - peak)
    shares /= np.where(total == 0, 1, total)  # a query that sees no key gives zeros
    return _grouped_product(shares, v).astype(q.dtype, copy=False), [raw, capped, masked, shares]


def _band(queries: int, keys: int, offset: Array | int, left: int = -1, right: int = 0) -> Array:
    """Which keys lie within reach of each query, which stands `offset` later. -1 is no limit."""
    ahead = np.arange(keys) - np.arange(queries)[:, None] - _per_sequence(offset)
    return ((left < 0) | (ahead >= -left)) & ((right < 0) | (ahead <= right))


def _per_sequence(values: Array | int) -> Array:
    return np.reshape(values, (-1, 1, 1, 1))


@kernel("Attention")
def attention(
    q: Array,
    k: Array,
    v: Array,
    attn_mask: Array | None = None,
    past_key: Array | None = None,
    past_value: Array | None = None,
    nonpad_kv_seqlen: Array | None = None,
    *,
    is_causal: int = 0,
    kv_num_heads: int | None = None,
    left_window_size: int = -1,
    q_num_heads: int | None = None,
    qk_matmul_output_mode: int = 0,
    right_window_size: int = -1,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: int | None = None,
) -> tuple[Array, ...]:
    """The softmax is never less precise than float32."""
    queries = _split(q, q_num_heads)
    if softmax_precision == TensorProto.DOUBLE:
        queries = queries.astype(np.float64)
    k, v = _after(past_key, _split(k, kv_num_heads)), _after(past_value, _split(v, kv_num_heads))
    count, keys = queries.shape[2], k.shape[2]
    if attn_mask is not None and attn_mask.ndim and attn_mask.shape[-1] < keys:
        short = [(0, 0)] * (attn_mask.ndim - 1) + [(0, keys - attn_mask.shape[-1])]
        attn_mask = np.pad(
            widen(attn_mask), short, constant_values=False if attn_mask.dtype == bool else -np.inf
        )
    offset: Array | int = 0 if past_key is None else past_key.shape[2]
    masks = [attn_mask]
    if nonpad_kv_seqlen is not None:
        offset = nonpad_kv_seqlen - count
        masks.append(np.arange(keys) < _per_sequence(nonpad_kv_seqlen))
    if is_causal or max(left_window_size, right_window_size) >= 0:
        masks.append(_band(count, keys, offset, left_window_size, 0 if is_causal else right_window_size))
    y, stages = _attend(queries, k, v, masks, scale, softcap)
    y = y if q.ndim == 4 else _merged(y)
    return y.astype(q.dtype, copy=False), k, v, stages[qk_matmul_output_mode].astype(q.dtype, copy=False)


@kernel("com.microsoft.Attention")
def projected_attention(
    x: Array,
    weights: Array,
    bias: Array | None = None,
    mask_index: Array | None = None,
    past: Array | None = None,
    attention_bias: Array | None = None,
    *,
    num_heads: int,
    do_rotary: int = 0,
    mask_filter_value: float = -10000.0,
    past_present_share_buffer: int = 0,
    qkv_hidden_sizes: Sequence[int] = (),
    scale: float | None = None,
    unidirectional: int = 0,
    output_count: int = 1,
) -> tuple[Array, ...]:
    if do_rotary or past_present_share_buffer:
        raise UnsupportedError("do_rotary and past_present_share_buffer")
    projected = matmul(widen(x), widen(weights))
    q, k, v = np.split(projected, np.cumsum(qkv_hidden_sizes[:2]) if qkv_hidden_sizes else 3, axis=2)
    past_key, past_value = (None, None) if past is None else widen(past)
    y, k, v, _ = multi_head_attention(
        q,
        k,
        v,
        bias,
        mask_index,
        attention_bias,
        past_key,
        past_value,
        num_heads=num_heads,
        mask_filter_value=mask_filter_value,
        scale=scale,
        unidirectional=unidirectional,
    )
    y = y.astype(x.dtype, copy=False)
    return (y,) if output_count == 1 else (y, np.stack([k, v]).astype(x.dtype, copy=False))


@kernel("com.microsoft.MultiHeadAttention")
def multi_head_attention(
    q: Array,
    k: Array | None = None,
    v: Array | None = None,
    bias: Array | None = None,
    key_padding_mask: Array | None = None,
    attention_bias: Array | None = None,
    past_key: Array | None = None,
    past_value: Array | None = None,
    past_sequence_length: Array | None = None,
    cache_indirection: Array | None = None,
    *,
    num_heads: int,
    mask_filter_value: float = -10000.0,
    scale: float | None = None,
    unidirectional: int = 0,
) -> tuple[Array, ...]:
    if k is None or v is None or past_sequence_length is not None or cache_indirection is not None:
        raise UnsupportedError("packed inputs and caches that are shared with the outputs")
    if bias is not None:
        q_bias, k_bias, v_bias = np.split(bias, [q.shape[2], 2 * q.shape[2]])
        q = q + q_bias
        if k.ndim == 3:  # keys that come in heads are a cache, and have their bias already
            k, v = k + k_bias, v + v_bias
    k, v = _after(past_key, _split(k, num_heads)), _after(past_value, _split(v, num_heads))
    count, keys = q.shape[1], k.shape[2]
    masks = [attention_bias]
    if key_padding_mask is not None:
        masks.append(np.where(_unpadded(key_padding_mask, len(q), keys), 0, np.float32(mask_filter_value)))
    if unidirectional and count > 1:
        masks.append(_band(count, keys, 0 if past_key is None else past_key.shape[2]))
    y, stages = _attend(_split(q, num_heads), k, v, masks, scale)
    return _merged(y), k, v, stages[2].astype(q.dtype, copy=False)


def _unpadded(mask: Array, batch: int, keys: int) -> Array:
    """A padding mask is 1 for the keys that count, or lists each sequence's end and perhaps its start."""
    if mask.ndim in (2, 3):
        return mask.reshape(batch, 1, -1, mask.shape[-1]) > 0
    if mask.shape not in ((batch,), (2 * batch,)):
        raise UnsupportedError(f"a padding mask of shape {mask.shape}")
    starts = mask[batch:] if len(mask) > batch else 0
    return (np.arange(keys) >= _per_sequence(starts)) & (np.arange(keys) < _per_sequence(mask[:batch]))


@kernel("com.microsoft.GroupQueryAttention")
def group_query_attention(
    q: Array,
    k: Array | None,
    v: Array | None,
    past_key: Array | None,
    past_value: Array | None,
    seqlens_k: Array,
    total_sequence_length: Array,
    cos_cache: Array | None = None,
    sin_cache: Array | None = None,
    position_ids: Array | None = None,
    attention_bias: Array | None = None,
    head_sink: Array | None = None,
    *,
    kv_num_heads: int,
    num_heads: int,
    causal: int = 1,
    do_rotary: int = 0,
    local_window_size: int = -1,
    rotary_interleaved: int = 0,
    scale: float | None = None,
    smooth_softmax: int = -1,
    softcap: float = 0.0,
) -> tuple[Array, Array, Array]:
    """`seqlens_k` is each sequence's last position. The cache may be longer, and is written in the middle."""
    if k is None or v is None:
        q, k, v = np.split(
            _split(q, num_heads + 2 * kv_num_heads), [num_heads, num_heads + kv_num_heads], axis=1
        )
    q, k, v = _split(q, num_heads), _split(k, kv_num_heads), _split(v, kv_num_heads)
    count, total, lengths = q.shape[2], total_sequence_length.item(), seqlens_k.ravel() + 1
    is_prompt = count == total  # the first call, whose shorter sequences are padded at the end
    cached = np.zeros_like(lengths) if is_prompt else lengths - count
    if (cached < 0).any() or (lengths > total).any():
        raise InvalidError(f"seqlens_k does not fit {count} new positions of {total} in all")
    if do_rotary:
        if cos_cache is None or sin_cache is None:
            raise InvalidError("do_rotary needs cos_cache and sin_cache")
        places = cached[:, None] + np.arange(count) if position_ids is None else position_ids
        q, k = (
            _rotated(x, cos_cache[places], sin_cache[places], interleaved=rotary_interleaved) for x in (q, k)
        )
    k, v = _written(past_key, k, cached, total), _written(past_value, v, cached, total)
    reach = _band(count, total, cached, max(local_window_size - 1, -1), 0 if causal else -1)
    bias = None if attention_bias is None else attention_bias[..., :total]
    masks = [bias, reach & (np.arange(total) < _per_sequence(lengths))]
    sink = (0.0 if smooth_softmax == 1 else -np.inf) if head_sink is None else widen(head_sink)[:, None, None]
    y, _ = _attend(q, k[:, :, :total], v[:, :, :total], masks, scale, softcap, sink)
    return _merged(y), k, v


def _written(past: Array | None, new: Array, cached: Array, total: int) -> Array:
    batch, heads, count, features = new.shape
    present = np.zeros(
        (batch, heads, total if past is None else max(total, past.shape[2]), features), new.dtype
    )
    for sequence, start in enumerate(cached):
        if past is not None:
            present[sequence, :, :start] = past[sequence, :, :start]
        present[sequence, :, start : start + count] = new[sequence]
    return present


@widened
def _rotated(x: Array, cos: Array, sin: Array, *, interleaved: int) -> Array:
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
    heads = _split(x, num_heads)
    if position_ids is not None:
        cos, sin = cos[position_ids], sin[position_ids]
    pairs = (rotary_embedding_dim or heads.shape[3]) // 2
    if cos.shape[-1] < pairs:
        raise InvalidError(f"the caches hold {cos.shape[-1]} angles a position, but {pairs} are needed")
    y = _rotated(heads, cos[..., :pairs], sin[..., :pairs], interleaved=interleaved)
    return y if x.ndim == 4 else _merged(y)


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
