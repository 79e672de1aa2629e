"""Operators on boxes: choosing among them, and pooling what they hold."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import choose, widened
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("NonMaxSuppression")
def non_max_suppression(
    boxes: Array,
    scores: Array,
    max_output_boxes_per_class: Array | None = None,
    iou_threshold: Array | None = None,
    score_threshold: Array | None = None,
    *,
    center_point_box: int = 0,
) -> Array:
    if scores.ndim != 3 or boxes.shape != (len(scores), scores.shape[2], 4):
        raise InvalidError(f"boxes of shape {boxes.shape} do not fit scores of shape {scores.shape}")
    most = 0 if max_output_boxes_per_class is None else max(max_output_boxes_per_class.item(), 0)
    overlap = 0.0 if iou_threshold is None else iou_threshold.item()
    first, second = boxes[..., :2], boxes[..., 2:]
    if center_point_box:
        low, high = first - second / 2, first + second / 2
    else:
        low, high = np.minimum(first, second), np.maximum(first, second)
    selected: list[tuple[int, int, int]] = []
    for image, category in np.ndindex(*scores.shape[:2]):
        ranked = np.argsort(-scores[image, category], kind="stable")
        if score_threshold is not None:
            ranked = ranked[scores[image, category, ranked] > score_threshold.item()]
        survivors = _survivors(low[image].T, high[image].T, ranked, overlap)
        selected += [(image, category, box) for box in islice(survivors, most)]
    return np.array(selected, np.int64).reshape(-1, 3)


def _survivors(low: Array, high: Array, ranked: Array, overlap: float) -> Iterator[int]:
    """The best box, then the best of those that it does not overlap too much, and so on."""
    areas = (high - low).prod(axis=0)
    while ranked.size:
        best, ranked = ranked[0], ranked[1:]
        yield best
        sides = np.minimum(high[:, ranked], high[:, best, None]) - np.maximum(
            low[:, ranked], low[:, best, None]
        )
        shared = np.maximum(sides, 0).prod(axis=0)
        ranked = ranked[~(shared / (areas[best] + areas[ranked] - shared) > overlap)]


@kernel("RoiAlign", since=16)
@widened
def roi_align(
    x: Array,
    rois: Array,
    batch_indices: Array,
    *,
    coordinate_transformation_mode: str = "half_pixel",
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Array:
    shift, least = choose(
        "coordinate_transformation_mode",
        coordinate_transformation_mode,
        {"half_pixel": (0.5, -np.inf), "output_half_pixel": (0.0, 1.0)},
    )
    pool = choose("mode", mode, {"avg": _mean_of_samples, "max": _largest_term})
    y = np.zeros((len(rois), x.shape[1], output_height, output_width), x.dtype)
    for out, image, (left, top, right, bottom) in zip(
        y, _images(x, batch_indices), rois * spatial_scale - shift, strict=True
    ):
        rows = _samples(top, max(bottom - top, least), output_height, sampling_ratio, x.shape[2])
        columns = _samples(left, max(right - left, least), output_width, sampling_ratio, x.shape[3])
        if rows[0].size and columns[0].size:
            out[...] = pool(image, *rows, *columns)
    return y


@kernel("RoiAlign", until=15)
def roi_align_unshifted(
    x: Array,
    rois: Array,
    batch_indices: Array,
    *,
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Array:
    return roi_align(
        x,
        rois,
        batch_indices,
        coordinate_transformation_mode="output_half_pixel",
        mode=mode,
        output_height=output_height,
        output_width=output_width,
        sampling_ratio=sampling_ratio,
        spatial_scale=spatial_scale,
    )


def _images(x: Array, indices: Array) -> list[Array]:
    if ((indices < 0) | (indices >= len(x))).any():
        raise InvalidError(f"a region names an image outside the batch of {len(x)}")
    return [x[int(index)] for index in indices]


def _samples(start: float, length: float, bins: int, per_bin: int, size: int) -> tuple[Array, Array]:
    """Along one axis, (bin, 2 * sample): the two cells around each sample, and their weights."""
    step = length / bins
    per_bin = per_bin if per_bin > 0 else max(math.ceil(step), 0)
    within = (np.arange(per_bin, dtype=np.float32) + 0.5) * step / per_bin
    places = start + np.arange(bins, dtype=np.float32)[:, None] * step + within
    inside = (places >= -1) & (places <= size)
    fraction, below = np.modf(np.clip(places, 0, size - 1))
    cells = np.hstack([below, np.minimum(below + 1, size - 1)]).astype(np.intp)
    return cells, np.hstack([(1 - fraction) * inside, fraction * inside])


def _mean_of_samples(
    image: Array, rows: Array, row_weights: Array, columns: Array, column_weights: Array
) -> Array:
    """Separable: a matrix on each side of the region takes its cells to the bins."""
    region = image[:, rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    return _binning(rows, row_weights) @ region @ _binning(columns, column_weights).T


def _binning(cells: Array, weights: Array) -> Array:
    matrix = np.zeros((len(cells), np.ptp(cells) + 1), weights.dtype)
    np.add.at(matrix, (np.arange(len(cells))[:, None], cells - cells.min()), weights)
    return matrix / (cells.shape[1] // 2)


def _largest_term(
    image: Array, rows: Array, row_weights: Array, columns: Array, column_weights: Array
) -> Array:
    """Not the largest sample but the largest weighted cell, as onnx's own cases and ONNX Runtime have it."""
    terms = image[:, rows[:, :, None, None], columns] * np.multiply.outer(row_weights, column_weights)
    return terms.max(axis=(2, 4))


@kernel("MaxRoiPool")
@widened
def max_roi_pool(x: Array, rois: Array, *, pooled_shape: Sequence[int], spatial_scale: float = 1.0) -> Array:
    corners = rois[:, 1:] * spatial_scale
    corners = np.trunc(corners + np.copysign(0.5, corners)).astype(np.intp)  # halves round away from zero
    y = np.zeros((len(rois), x.shape[1], *pooled_shape), x.dtype)
    for out, image, (left, top, right, bottom) in zip(y, _images(x, rois[:, 0]), corners, strict=True):
        rows, columns = _bins(top, bottom, pooled_shape[0]), _bins(left, right, pooled_shape[1])
        for row, column in np.ndindex(*pooled_shape):
            if (cells := image[:, rows[row], columns[column]]).size:
                out[:, row, column] = cells.max(axis=(1, 2))
    return y


def _bins(first: int, last: int, count: int) -> list[slice]:
    edges = np.arange(count + 1, dtype=np.float32) * (np.float32(max(last - first + 1, 1)) / count)
    return [
        slice(max(first + math.floor(start), 0), max(first + math.ceil(end), 0))
        for start, end in pairwise(edges)
    ]
