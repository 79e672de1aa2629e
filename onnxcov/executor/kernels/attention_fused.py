"""ONNX Runtime's attention operators. They differ in how they pack heads, masks and caches."""

from collections.abc import Sequence

import numpy as np

from onnxcov.executor.errors import InvalidError, UnsupportedError
from onnxcov.executor.kernels._arrays import widen
from onnxcov.executor.kernels._heads import after, attend, band, in_heads, merged, per_sequence
from onnxcov.executor.kernels.attention_rotary import rotated
from onnxcov.executor.kernels.matmul import matmul
from onnxcov.executor.kernels.quantization import dequantize_linear
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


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
    rotary_embedding_dim: int = 0,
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


@kernel("com.microsoft.QAttention")
def quantized_attention(
    x: Array,
    weights: Array,
    bias: Array,
    x_scale: Array,
    weight_scale: Array,
    mask_index: Array | None = None,
    x_zero_point: Array | None = None,
    weight_zero_point: Array | None = None,
    past: Array | None = None,
    *,
    num_heads: int,
    do_rotary: int = 0,
    mask_filter_value: float = -10000.0,
    past_present_share_buffer: int = 0,
    scale: float | None = None,
    unidirectional: int = 0,
    output_count: int = 1,
) -> tuple[Array, ...]:
    return projected_attention(
        dequantize_linear(x, x_scale, x_zero_point),
        dequantize_linear(weights, weight_scale, weight_zero_point),
        bias,
        mask_index,
        past,
        num_heads=num_heads,
        do_rotary=do_rotary,
        mask_filter_value=mask_filter_value,
        past_present_share_buffer=past_present_share_buffer,
        scale=scale,
        unidirectional=unidirectional,
        output_count=output_count,
    )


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
    k, v = after(past_key, in_heads(k, num_heads)), after(past_value, in_heads(v, num_heads))
    count, keys = q.shape[1], k.shape[2]
    masks = [attention_bias]
    if key_padding_mask is not None:
        masks.append(np.where(_unpadded(key_padding_mask, len(q), keys), 0, np.float32(mask_filter_value)))
    if unidirectional and count > 1:
        masks.append(band(count, keys, 0 if past_key is None else past_key.shape[2]))
    y, stages = attend(in_heads(q, num_heads), k, v, masks, scale)
    return merged(y), k, v, stages[2].astype(q.dtype, copy=False)


def _unpadded(mask: Array, batch: int, keys: int) -> Array:
    """A padding mask is 1 for the keys that count, or lists each sequence's end and perhaps its start."""
    if mask.ndim in (2, 3):
        return mask.reshape(batch, 1, -1, mask.shape[-1]) > 0
    if mask.shape not in ((batch,), (2 * batch,)):
        raise UnsupportedError(f"a padding mask of shape {mask.shape}")
    starts = mask[batch:] if len(mask) > batch else 0
    return (np.arange(keys) >= per_sequence(starts)) & (np.arange(keys) < per_sequence(mask[:batch]))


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
    k_quant_type: str = "NONE",
    v_quant_type: str = "NONE",
    qk_norm_epsilon: float = 1e-6,
    qk_output: int = 0,
    sliding_window_cache: int = 0,
    rotary_interleaved: int = 0,
    scale: float | None = None,
    smooth_softmax: int = -1,
    softcap: float = 0.0,
) -> tuple[Array, Array, Array]:
    """`seqlens_k` is each sequence's last position. The cache may be longer, and is written in the middle."""
    if qk_output or {k_quant_type, v_quant_type} != {"NONE"}:
        raise UnsupportedError("qk_output and quantised caches")
    if k is None or v is None:
        q, k, v = np.split(
            in_heads(q, num_heads + 2 * kv_num_heads), [num_heads, num_heads + kv_num_heads], axis=1
        )
    q, k, v = in_heads(q, num_heads), in_heads(k, kv_num_heads), in_heads(v, kv_num_heads)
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
            rotated(x, cos_cache[places], sin_cache[places], interleaved=rotary_interleaved) for x in (q, k)
        )
    buffers = [past_key, past_value] if sliding_window_cache else []
    if buffers:
        past_key, past_value = (_at_positions(each, cached, local_window_size) for each in buffers)
    k, v = _written(past_key, k, cached, total), _written(past_value, v, cached, total)
    reach = band(count, total, cached, max(local_window_size - 1, -1), 0 if causal else -1)
    bias = None if attention_bias is None else attention_bias[..., :total]
    masks = [bias, reach & (np.arange(total) < per_sequence(lengths))]
    sink = (0.0 if smooth_softmax == 1 else -np.inf) if head_sink is None else widen(head_sink)[:, None, None]
    y, _ = attend(q, k[:, :, :total], v[:, :, :total], masks, scale, softcap, sink)
    if buffers:
        k, v = (_window_of(*pair, lengths, local_window_size) for pair in zip((k, v), buffers, strict=True))
    return merged(y), k, v


def _resident(length: int, capacity: int, window: int) -> int:
    """How many positions a windowed cache holds. When full, it drops all that the window has passed."""
    return length if length <= capacity else capacity - (capacity - length) % (capacity - window + 1)


def _at_positions(buffer: Array | None, cached: Array, window: int) -> Array:
    """A windowed cache as a full one, with zeros for what it has dropped."""
    if buffer is None or not 0 < window <= buffer.shape[2]:
        raise InvalidError(f"sliding_window_cache needs a cache that holds the window of {window} positions")
    full = np.zeros((*buffer.shape[:2], cached.max(), buffer.shape[3]), buffer.dtype)
    for sequence, end in enumerate(cached):
        held = _resident(end, buffer.shape[2], window)
        full[sequence, :, end - held : end] = buffer[sequence, :, :held]
    return full


def _window_of(full: Array, buffer: Array | None, lengths: Array, window: int) -> Array:
    """The rows after the resident ones are unspecified; here they are zeros."""
    present = np.zeros_like(buffer)
    for sequence, end in enumerate(lengths):
        held = _resident(end, present.shape[2], window)
        present[sequence, :, :held] = full[sequence, :, end - held : end]
    return present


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
