"""The standard Attention operator."""

import numpy as np
from onnx import TensorProto

from onnxcov.executor.kernels._arrays import widen
from onnxcov.executor.kernels._heads import after, attend, band, in_heads, merged, per_sequence
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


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
    queries = in_heads(q, q_num_heads)
    if softmax_precision == TensorProto.DOUBLE:
        queries = queries.astype(np.float64)
    k, v = after(past_key, in_heads(k, kv_num_heads)), after(past_value, in_heads(v, kv_num_heads))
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
        masks.append(np.arange(keys) < per_sequence(nonpad_kv_seqlen))
    if is_causal or max(left_window_size, right_window_size) >= 0:
        masks.append(band(count, keys, offset, left_window_size, 0 if is_causal else right_window_size))
    y, stages = attend(queries, k, v, masks, scale, softcap)
    y = y if q.ndim == 4 else merged(y)
    return y.astype(q.dtype, copy=False), k, v, stages[qk_matmul_output_mode].astype(q.dtype, copy=False)
