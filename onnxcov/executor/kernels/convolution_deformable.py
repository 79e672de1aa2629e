"""Convolution whose taps are each moved by an offset, and read between the pixels."""

import itertools

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import widened
from onnxcov.executor.kernels._windows import Ints, per_channel
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("DeformConv")
@widened
def deform_conv(
    x: Array,
    w: Array,
    offset: Array,
    b: Array | None = None,
    mask: Array | None = None,
    *,
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    offset_group: int = 1,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    batch, axes, window, steps = len(x), x.ndim - 2, w.shape[2:], offset.shape[2:]
    if kernel_shape and tuple(kernel_shape) != window:
        raise InvalidError(f"kernel_shape is {list(kernel_shape)}, but the filters are {list(window)}")
    spacing, stride = (np.reshape(given or [1] * axes, (axes, 1)) for given in (dilations, strides))
    taps = np.indices(window).reshape(axes, -1) * spacing
    corners = (
        np.indices(steps).reshape(axes, -1) * stride - np.reshape(pads or [0] * 2 * axes, (-1, 1))[:axes]
    )
    # By image, offset group, tap, axis and step.
    points = offset.reshape(batch, offset_group, taps.shape[1], axes, -1) + taps.T[..., None] + corners
    columns = _sampled(x.reshape(batch, offset_group, -1, *x.shape[2:]), points.astype(x.dtype))
    if mask is not None:
        columns *= mask.reshape(batch, offset_group, 1, taps.shape[1], -1)
    y = w.reshape(group, len(w) // group, -1) @ columns.reshape(batch, group, -1, corners.shape[1])
    y = y.reshape(batch, len(w), *steps)
    return y if b is None else y + per_channel(b, y.ndim)


def _sampled(x: Array, points: Array) -> Array:
    """Linear interpolation with zeros outside: by image, offset group, channel, tap and step."""
    sizes = np.reshape(x.shape[3:], (-1, 1))
    pixels, below = x.reshape(*x.shape[:3], -1), np.floor(points)
    total = np.zeros((*x.shape[:3], points.shape[2], points.shape[4]), x.dtype)
    for corner in itertools.product((0, 1), repeat=len(sizes)):
        at = below + np.reshape(corner, (-1, 1))
        shares = ((1 - np.abs(points - at)) * ((at >= 0) & (at < sizes))).prod(3)
        flat = np.ravel_multi_index(tuple(np.moveaxis(at.astype(np.int64), 3, 0)), x.shape[3:], mode="clip")
        picked = np.take_along_axis(pixels, flat.reshape(*flat.shape[:2], 1, -1), 3)
        total += picked.reshape(total.shape) * shares[:, :, None]
    return total
