"""Pooling. A box's maximum or sum is separable, so the window is reduced one axis at a time."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import along, mean_over, widened
from onnxcov.executor.kernels._windows import Ints, Slide, padded, patches, per_axis, slide_over
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


def _pooled(x: Array, slides: Sequence[Slide], combine: np.ufunc, fill: float) -> Array:
    x = padded(x, slides, fill)
    for axis, slide in enumerate(slides, start=2):
        first, *others = (x[along(axis, slide.tap(number))] for number in range(slide.taps))
        x = combine(first, others[0]) if others else first
        for tap in others[1:]:
            combine(x, tap, out=x)
    return x


@kernel("MaxPool")
def max_pool(
    x: Array,
    *,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints | None = None,
    pads: Ints | None = None,
    storage_order: int = 0,
    strides: Ints | None = None,
    output_count: int = 1,
) -> tuple[Array, ...]:
    slides = slide_over(x.shape[2:], kernel_shape, strides, dilations, pads, auto_pad, ceil_mode)
    y = _pooled(x, slides, np.maximum, fill=np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -np.inf)
    return (y,) if output_count == 1 else (y, _places_of(y, x, slides, storage_order))


def _places_of(maxima: Array, x: Array, slides: Sequence[Slide], column_major: int) -> Array:
    """The flat index in x of the first cell of each window that holds its maximum."""
    plane = math.prod(x.shape[2:])
    within = np.arange(plane).reshape(x.shape[2:], order="F" if column_major else "C")
    places = np.arange(math.prod(x.shape[:2])).reshape(*x.shape[:2], *[1] * len(slides)) * plane + within
    values_seen, places_seen = patches(x, slides, fill=0), patches(places, slides, fill=-1)
    found = np.full(maxima.shape, -1, np.int64)
    for tap in np.ndindex(*(slide.taps for slide in slides)):
        np.copyto(found, places_seen[:, :, *tap], where=(found < 0) & ~(values_seen[:, :, *tap] < maxima))
    return found


@kernel("AveragePool")
@widened
def average_pool(
    x: Array,
    *,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    slides = slide_over(x.shape[2:], kernel_shape, strides, dilations, pads, auto_pad, ceil_mode)
    return _pooled(x, slides, np.add, fill=0) / cells_averaged(slides, count_include_pad).astype(x.dtype)


def cells_averaged(slides: Sequence[Slide], include_pad: int) -> Array:
    """The divisor of each window."""
    return np.maximum(reduce(np.multiply.outer, [_cells_counted(slide, include_pad) for slide in slides]), 1)


def _cells_counted(slide: Slide, include_pad: int) -> Array:
    """What hangs over the declared padding, with `ceil_mode`, never counts."""
    low, high = (-slide.before, slide.size + slide.after) if include_pad else (0, slide.size)
    positions = slide.positions()
    return ((low <= positions) & (positions < high)).sum(axis=1)


@kernel("LpPool")
@widened
def lp_pool(
    x: Array,
    *,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints | None = None,
    p: float = 2,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    slides = slide_over(x.shape[2:], kernel_shape, strides, dilations, pads, auto_pad, ceil_mode)
    return _pooled(np.abs(x) ** p, slides, np.add, fill=0) ** (1 / p)


@kernel("GlobalAveragePool")
@widened
def global_average_pool(x: Array) -> Array:
    return mean_over(x, tuple(range(2, x.ndim)))


@kernel("GlobalMaxPool")
def global_max_pool(x: Array) -> Array:
    return x.max(axis=tuple(range(2, x.ndim)), keepdims=True)


@kernel("GlobalLpPool")
@widened
def global_lp_pool(x: Array, *, p: float = 2) -> Array:
    return (np.abs(x) ** p).sum(axis=tuple(range(2, x.ndim)), keepdims=True) ** (1 / p)


@kernel("MaxUnpool")
def max_unpool(
    x: Array,
    indices: Array,
    output_shape: Array | None = None,
    *,
    kernel_shape: Ints,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    rank = x.ndim - 2
    strides = per_axis("strides", strides, rank, default=1, least=1)
    pads = per_axis("pads", pads, 2 * rank, default=0, least=0)
    sizes = (np.array(x.shape[2:]) - 1) * strides + kernel_shape - pads[:rank] - pads[rank:]
    y = np.zeros((*x.shape[:2], *sizes) if output_shape is None else output_shape.tolist(), x.dtype)
    if indices.shape != x.shape or (indices < 0).any():
        raise InvalidError("there must be one index, not negative, for each value")
    y.reshape(-1)[indices] = x
    return y
