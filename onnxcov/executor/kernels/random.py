"""Random tensors. ONNX names no generator, so no two runtimes need agree on the values."""

from collections.abc import Sequence

import numpy as np

from onnxcov.executor.kernels._arrays import check_size, dtype_of, filled, widen
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array, Draws


@kernel("RandomNormal")
def random_normal(
    *,
    shape: Sequence[int],
    dtype: int = 1,
    mean: float = 0.0,
    scale: float = 1.0,
    seed: float | None = None,
    draws: Draws,
) -> Array:
    return random_normal_like(
        filled(shape, None, dtype_of(dtype)), mean=mean, scale=scale, seed=seed, draws=draws
    )


@kernel("RandomNormalLike")
def random_normal_like(
    x: Array,
    *,
    dtype: int | None = None,
    mean: float = 0.0,
    scale: float = 1.0,
    seed: float | None = None,
    draws: Draws,
) -> Array:
    return _typed(draws(seed).normal(mean, scale, x.shape), dtype, x)


@kernel("RandomUniform")
def random_uniform(
    *,
    shape: Sequence[int],
    dtype: int = 1,
    low: float = 0.0,
    high: float = 1.0,
    seed: float | None = None,
    draws: Draws,
) -> Array:
    return random_uniform_like(
        filled(shape, None, dtype_of(dtype)), low=low, high=high, seed=seed, draws=draws
    )


@kernel("RandomUniformLike")
def random_uniform_like(
    x: Array,
    *,
    dtype: int | None = None,
    low: float = 0.0,
    high: float = 1.0,
    seed: float | None = None,
    draws: Draws,
) -> Array:
    return _typed(draws(seed).uniform(low, high, x.shape), dtype, x)


@kernel("Bernoulli")
def bernoulli(x: Array, *, dtype: int | None = None, seed: float | None = None, draws: Draws) -> Array:
    return _typed(draws(seed).uniform(size=x.shape) < widen(x), dtype, x)


@kernel("Multinomial")
def multinomial(
    x: Array, *, dtype: int = 6, sample_size: int = 1, seed: float | None = None, draws: Draws
) -> Array:
    """The largest of the log-probabilities plus Gumbel noise is a draw from their distribution."""
    batch, classes = x.shape
    check_size((batch, sample_size, classes), np.dtype(np.float64))
    noise = draws(seed).gumbel(size=(batch, sample_size, classes))
    return _typed(np.argmax(widen(x)[:, None] + noise, -1), dtype, x)


def _typed(drawn: Array, dtype: int | None, like: Array) -> Array:
    return np.asarray(drawn).astype(like.dtype if dtype is None else dtype_of(dtype))
