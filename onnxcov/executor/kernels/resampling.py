"""Resampling: find where each output cell lies in the input, then blend the cells around that place."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import check_size, widen
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array

RADIUS = {"linear": 1, "cubic": 2}
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


@dataclass(frozen=True)
class _Stretch:
    """What Resize does to one axis. The scale is float32, whose rounding decides the nearest cell."""

    axis: int
    old: int
    new: int
    scale: np.float32
    start: float
    end: float

    def places(self, mode: str) -> Array:
        """Where in the input each output cell lies."""
        cells = np.arange(self.new, dtype=np.float32)
        centres = (cells + 0.5) / self.scale
        last, gaps = self.old - 1, max(self.new - 1, 1)
        match mode:
            case "half_pixel":
                return centres - 0.5
            case "half_pixel_symmetric":
                return self.old / 2 * (1 - self.new / (self.scale * self.old)) + centres - 0.5
            case "pytorch_half_pixel":
                return centres - 0.5 if self.new > 1 else cells
            case "tf_half_pixel_for_nn":
                return centres
            case "asymmetric":
                return cells / self.scale
            case "align_corners":
                return cells * last / gaps
            case "tf_crop_and_resize" if self.new > 1:
                return self.start * last + cells * (self.end - self.start) * last / gaps
            case "tf_crop_and_resize":
                return cells + (self.start + self.end) * last / 2
        raise InvalidError(f"unknown coordinate_transformation_mode {mode!r}")


@kernel("Resize", since=11)
def resize(
    x: Array,
    roi: Array | None = None,
    scales: Array | None = None,
    sizes: Array | None = None,
    *,
    antialias: int = 0,
    axes: Sequence[int] | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Array:
    """Every mode is separable, so the axes are resized one after another."""
    if mode not in ("nearest", *RADIUS) or nearest_mode not in _ROUNDINGS:
        raise InvalidError(f"unknown mode {mode!r} or nearest_mode {nearest_mode!r}")
    crops = coordinate_transformation_mode == "tf_crop_and_resize"
    y = x if mode == "nearest" else x.astype(np.result_type(widen(x), np.float32), copy=False)
    outside = np.zeros([1] * x.ndim, bool)
    stretches = _stretches(x, axes, roi if crops else None, scales, sizes, keep_aspect_ratio_policy)
    new_sizes = {stretch.axis: stretch.new for stretch in stretches}
    check_size([new_sizes.get(axis, size) for axis, size in enumerate(x.shape)], y.dtype)
    for stretch in reversed(stretches):
        if stretch.scale == 1 and not crops:
            continue
        places = stretch.places(coordinate_transformation_mode)
        if mode == "nearest":
            y = y.take(_ROUNDINGS[nearest_mode](places).astype(np.intp), stretch.axis, mode="clip")
        else:
            sharpness = min(float(stretch.scale), 1.0) if antialias else 1.0
            y = _blended(y, stretch.axis, places, mode, sharpness, cubic_coeff_a, exclude_outside)
        if crops:
            outside = outside | on_axis((places < 0) | (places > stretch.old - 1), stretch.axis, x.ndim)
    if outside.any():
        y = np.where(outside, extrapolation_value, y)
    if mode != "nearest" and x.dtype.kind in "iu":
        y = np.clip(
            np.rint(y) if antialias or mode == "cubic" else y, np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
        )
    return y.astype(x.dtype, copy=False)


def _stretches(
    x: Array,
    axes: Sequence[int] | None,
    roi: Array | None,
    scales: Array | None,
    sizes: Array | None,
    policy: str,
) -> list[_Stretch]:
    axes = normalize_axis_tuple(axes or range(x.ndim), x.ndim)
    old = np.array([x.shape[axis] for axis in axes], np.float32)
    given = [values for values in (scales, sizes) if values is not None and values.size]
    if len(given) != 1 or given[0].shape != old.shape or (given[0] < 0).any():
        raise InvalidError(f"either scales or sizes must be given, as {len(axes)} positive numbers")
    if given[0] is scales:
        ratios = given[0].astype(np.float32)
        new = np.floor(old * ratios)
    elif policy == "stretch":
        new, ratios = given[0], given[0].astype(np.float32) / old
    elif policy in ("not_larger", "not_smaller"):
        ratios = given[0].astype(np.float32) / old
        ratios[:] = ratios.min() if policy == "not_larger" else ratios.max()
        new = np.floor(old * ratios + 0.5)
    else:
        raise InvalidError(f"unknown keep_aspect_ratio_policy {policy!r}")
    starts, ends = (
        np.tile([[0], [1]], len(axes)) if roi is None or not roi.size else roi.reshape(2, len(axes))
    )
    return [
        _Stretch(axis, x.shape[axis], int(size), ratio, float(start), float(end))
        for axis, size, ratio, start, end in zip(axes, new, ratios, starts, ends, strict=True)
    ]


def _blended(
    x: Array, axis: int, places: Array, mode: str, sharpness: float, cubic_a: float, exclude_outside: int
) -> Array:
    """A sharpness below 1 widens the filter, which is what antialiasing is."""
    radius = math.ceil(RADIUS[mode] / sharpness)
    cells = np.floor(places).astype(np.intp) + np.arange(1 - radius, radius + 1)[:, None]
    weights = filter_weight((cells - places) * sharpness, mode, cubic_a)
    if exclude_outside:
        weights *= (cells >= 0) & (cells < x.shape[axis])
    weights = (weights / weights.sum(axis=0)).astype(x.dtype)
    taps = (
        x.take(at, axis, mode="clip") * on_axis(by, axis, x.ndim)
        for at, by in zip(cells, weights, strict=True)
    )
    return reduce(operator.iadd, taps)


def filter_weight(offset: Array, mode: str, cubic_a: float = -0.75) -> Array:
    """The share of a cell at that offset from the place sampled: a triangle, or Keys' cubic."""
    d = np.abs(offset)
    if mode == "linear":
        return np.maximum(1 - d, 0)
    near = ((cubic_a + 2) * d - (cubic_a + 3)) * d * d + 1
    far = cubic_a * (((d - 5) * d + 8) * d - 4)
    return np.select([d <= 1, d < 2], [near, far])


def on_axis(values: Array, axis: int, rank: int) -> Array:
    return values.reshape(-1, *[1] * (rank - axis - 1))


@kernel("Resize", until=10)
@kernel("Upsample", since=9)
def resize_by_scales(x: Array, scales: Array, *, mode: str = "nearest") -> Array:
    """Version 10 leaves the nearest cell open; ONNX Runtime rounds down to enlarge and up to shrink."""
    mode = "linear" if mode == "bilinear" else mode
    shrink, enlarge = np.minimum(scales, 1), np.maximum(scales, 1)
    for factors, rounding in ((shrink, "ceil"), (enlarge, "floor")):
        x = resize(
            x, None, factors, coordinate_transformation_mode="asymmetric", mode=mode, nearest_mode=rounding
        )
    return x


@kernel("Upsample", since=7, until=8)
def upsample_by_attribute(x: Array, *, scales: Sequence[float], mode: str = "nearest") -> Array:
    return resize_by_scales(x, np.array(scales, np.float32), mode=mode)


@kernel("Upsample", until=6)
def upsample_image(x: Array, *, height_scale: float, width_scale: float, mode: str = "nearest") -> Array:
    return upsample_by_attribute(x, scales=[1, 1, height_scale, width_scale], mode=mode)
