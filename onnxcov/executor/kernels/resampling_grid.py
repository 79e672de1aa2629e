"""Sampling an image at places that a grid gives."""

import itertools

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import widen
from onnxcov.executor.kernels.resampling import RADIUS, filter_weight, on_axis
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("GridSample")
@kernel("com.microsoft.GridSample")
def grid_sample(
    x: Array, grid: Array, *, align_corners: int = 0, mode: str = "linear", padding_mode: str = "zeros"
) -> Array:
    mode = mode.removeprefix("bi")  # version 16 says bilinear and bicubic
    if mode not in ("nearest", *RADIUS) or padding_mode not in ("zeros", "border", "reflection"):
        raise InvalidError(f"unknown mode {mode!r} or padding_mode {padding_mode!r}")
    if grid.shape[-1] != x.ndim - 2 or len(grid) != len(x):
        raise InvalidError(f"a grid of shape {grid.shape} does not fit an input of shape {x.shape}")
    coordinates = np.moveaxis(widen(grid), -1, 0)[::-1]  # the grid names the last axis first
    taps_by_axis = [
        _grid_taps(along_axis, size, align_corners, mode, padding_mode)
        for along_axis, size in zip(coordinates, x.shape[2:], strict=True)
    ]
    channels_last = np.moveaxis(widen(x), 1, -1)
    images = on_axis(np.arange(len(x)), 0, x.ndim - 1)
    y = np.zeros((*grid.shape[:-1], x.shape[1]), np.result_type(channels_last, coordinates))
    for taps in itertools.product(*taps_by_axis):
        cells, weights = zip(*taps, strict=True)
        y += channels_last[images, *cells] * np.prod(weights, axis=0)[..., None]
    return np.moveaxis(y, -1, 1).astype(x.dtype)


def _grid_taps(
    coordinates: Array, size: int, align_corners: int, mode: str, padding_mode: str
) -> list[tuple[Array, Array]]:
    """The cells along one axis that each sample draws on, with their weights."""
    low, span = (0.0, size - 1) if align_corners else (-0.5, size)
    places = (coordinates + 1) / 2 * span + low
    if mode == "nearest":
        places, mode, offsets = np.rint(places), "linear", range(1)
    else:
        offsets = range(1 - RADIUS[mode], RADIUS[mode] + 1)
    taps = []
    for offset in offsets:
        cells = np.floor(places) + offset
        weights = filter_weight(cells - places, mode)
        if padding_mode == "zeros":
            weights *= (cells >= 0) & (cells < size)
        elif padding_mode == "reflection" and span:
            cells = low + span - np.abs((cells - low) % (2 * span) - span)
        taps.append((np.clip(np.nan_to_num(cells), 0, size - 1).astype(np.intp), weights))
    return taps
