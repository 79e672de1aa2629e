"""The core of attention. Split into heads, a tensor is (batch, head, position, feature)."""

from collections.abc import Sequence

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import widen
from onnxcov.executor.values import Array


def in_heads(x: Array, heads: int | None) -> Array:
    if x.ndim == 4:
        return x
    if not heads or x.shape[2] % heads:
        raise InvalidError(
            f"{x.shape[2]} features do not divide into {heads or 'an unstated number of'} heads"
        )
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def merged(x: Array) -> Array:
    batch, heads, positions, features = x.shape
    return x.swapaxes(1, 2).reshape(batch, positions, heads * features)


def after(past: Array | None, new: Array) -> Array:
    return new if past is None else np.concatenate([past, new], axis=2)


def _grouped_product(a: Array, b: Array) -> Array:
    """Neighbouring heads of `a` share one head of `b`."""
    batch, heads, rows, columns = a.shape
    if heads % b.shape[1]:
        raise InvalidError(f"{heads} query heads cannot share {b.shape[1]} key heads")
    grouped = a.reshape(batch, b.shape[1], heads // b.shape[1] * rows, columns)
    return (grouped @ widen(b)).reshape(batch, heads, rows, b.shape[3])


def attend(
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
    raw = _grouped_product(widen(q), k.swapaxes(2, 3))
    raw *= scale or q.shape[3] ** -0.5
    masked = capped = softcap * np.tanh(raw / softcap) if softcap > 0 else raw
    for mask in masks:
        if mask is not None:
            masked = np.where(mask, masked, -np.inf) if mask.dtype == bool else masked + widen(mask)
    peak = np.maximum(masked.max(axis=-1, keepdims=True, initial=np.finfo(raw.dtype).min), sink)
    shares = masked - peak
    np.exp(shares, out=shares)
    total = shares.sum(axis=-1, keepdims=True) + np.exp(sink - peak)
    shares /= np.where(total == 0, 1, total)  # a query that sees no key gives zeros
    return _grouped_product(shares, v).astype(q.dtype, copy=False), [raw, capped, masked, shares]


def band(queries: int, keys: int, offset: Array | int, left: int = -1, right: int = 0) -> Array:
    """Which keys lie within reach of each query, which stands `offset` later. -1 is no limit."""
    ahead = np.arange(keys) - np.arange(queries)[:, None] - per_sequence(offset)
    return ((left < 0) | (ahead >= -left)) & ((right < 0) | (ahead <= right))


def per_sequence(values: Array | int) -> Array:
    return np.reshape(values, (-1, 1, 1, 1))
