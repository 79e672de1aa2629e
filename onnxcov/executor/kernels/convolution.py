"""Convolution as a matrix product: the filters times a matrix whose columns are the image's patches."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._activations import named_activation
from onnxcov.executor.kernels._arrays import widened
from onnxcov.executor.kernels._windows import (
    Ints,
    Slide,
    overlaid,
    padded,
    pads_itself,
    patches,
    per_axis,
    per_channel,
    slide_over,
    split_padding,
)
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array

# The patch matrix is many times the image's size, so it is built a band of output rows at a time:
# small enough to stay in the cache, yet wide enough to repay BLAS for packing the filters anew.
BAND_BYTES = 1 << 20
BAND_MIN_COLUMNS = 768


@kernel("Conv")
@widened
def conv(
    x: Array,
    w: Array,
    b: Array | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    check_filters(x, w, kernel_shape, group, channels=w.shape[1] * group)
    slides = slide_over(x.shape[2:], w.shape[2:], strides, dilations, pads, auto_pad)
    if group > 1 and w.shape[1] == 1 and all(slide.stride == 1 for slide in slides):
        y = _filtered_depthwise(np.ascontiguousarray(padded(x, slides, fill=0)), w, slides)
    else:
        y = _filtered(patches(x, slides, fill=0), w, group)
    if b is not None:
        y += per_channel(b, y.ndim)
    return y


def _filtered(windows: Array, w: Array, group: int) -> Array:
    batch, steps = len(windows), windows.shape[w.ndim :]
    filters = w.reshape(group, len(w) // group, -1)
    depth, row_length = filters.shape[2], math.prod(steps[1:])
    y = np.empty((batch, group, filters.shape[1], math.prod(steps)), w.dtype)
    columns = max(min(BAND_MIN_COLUMNS, 8 * len(w)), BAND_BYTES // (depth * group * w.itemsize))
    if depth == w.shape[1]:  # a window of one cell: the image is its own patch matrix
        columns = y.shape[-1]
    rows = math.ceil(steps[0] / math.ceil(y.shape[-1] / columns))
    images = max(1, columns // y.shape[-1])
    for image, row in itertools.product(range(0, batch, images), range(0, steps[0], rows)):
        band = windows[image : image + images, *[slice(None)] * (w.ndim - 1), row : row + rows]
        out = y[image : image + images, ..., row * row_length : (row + rows) * row_length]
        np.matmul(filters, np.ascontiguousarray(band).reshape(len(band), group, depth, -1), out=out)
    return y.reshape(batch, len(w), *steps)


def _filtered_depthwise(x: Array, w: Array, slides: Sequence[Slide]) -> Array:
    """Copying patches is most of this work, and one long row copies faster than many short ones.

    So each padded plane counts as one row, and the windows that wrap around its edge are dropped at the end.
    """
    batch, channels = x.shape[:2]
    pitches = [math.prod(x.shape[axis + 1 :]) for axis in range(2, x.ndim)]
    length = 1 + sum((slide.steps - 1) * pitch for slide, pitch in zip(slides, pitches, strict=True))
    between_taps = [slide.dilation * pitch * x.itemsize for slide, pitch in zip(slides, pitches, strict=True)]
    windows = as_strided(
        x, (batch, channels, *w.shape[2:], length), (*x.strides[:2], *between_taps, x.itemsize)
    )
    filters = w.reshape(channels, len(w) // channels, -1)
    y = np.empty((batch, *filters.shape[:2], slides[0].steps * pitches[0]), w.dtype)
    count = max(1, BAND_BYTES // (2 * filters.shape[2] * length * x.itemsize))
    for image, first in itertools.product(range(batch), range(0, channels, count)):
        some = slice(first, first + count)
        band = np.ascontiguousarray(windows[image, some]).reshape(-1, filters.shape[2], length)
        np.matmul(filters[some], band, out=y[image, some, :, :length])
    y = y.reshape(batch, len(w), slides[0].steps, *x.shape[3:])
    return np.ascontiguousarray(y[:, :, *(slice(slide.steps) for slide in slides)])


@kernel("ConvTranspose")
@widened
def conv_transpose(
    x: Array,
    w: Array,
    b: Array | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    output_padding: Ints | None = None,
    output_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    """Each input cell stamps its filters on the output: the window slides over the output, not the input."""
    check_filters(x, w, kernel_shape, group, channels=len(w))
    batch, channels, *steps = x.shape
    rank = len(steps)
    strides = per_axis("strides", strides, rank, default=1, least=1)
    dilations = per_axis("dilations", dilations, rank, default=1, least=1)
    pads = per_axis("pads", None if auto_pad == "VALID" else pads, 2 * rank, default=0, least=0)
    extra = per_axis("output_padding", output_padding, rank, default=0, least=0)
    slides = []
    for axis, (count, taps, stride, dilation) in enumerate(
        zip(steps, w.shape[2:], strides, dilations, strict=True)
    ):
        full = (count - 1) * stride + (taps - 1) * dilation + 1 + extra[axis]
        before, after = pads[axis], pads[rank + axis]
        size = full - before - after
        if pads_itself(auto_pad) or output_shape:
            size = output_shape[axis - rank] if output_shape else min(full, count * stride)
            before, after = split_padding(full - size, auto_pad)
        if size < 1:
            raise InvalidError("the padding leaves no output")
        slides.append(Slide(size, taps, stride, dilation, before, after, count))
    filters = w.reshape(group, channels // group, -1).swapaxes(1, 2)
    stamps = filters @ x.reshape(batch, group, channels // group, math.prod(steps))
    y = overlaid(stamps.reshape(batch, group * w.shape[1], *w.shape[2:], *steps), slides)
    return y if b is None else y + per_channel(b, y.ndim)


def check_filters(x: Array, w: Array, kernel_shape: Ints | None, group: int, channels: int) -> None:
    if x.ndim != w.ndim or x.ndim < 3 or group < 1 or x.shape[1] != channels or len(w) % group:
        raise InvalidError(
            f"filters of shape {w.shape} in {group} groups do not fit an input of shape {x.shape}"
        )
    if kernel_shape and tuple(kernel_shape) != w.shape[2:]:
        raise InvalidError(f"kernel_shape is {list(kernel_shape)}, but the filters have shape {w.shape}")


@kernel("Col2Im")
@widened
def col2im(
    x: Array,
    image_shape: Array,
    block_shape: Array,
    *,
    dilations: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    block = block_shape.tolist()
    slides = slide_over(image_shape.tolist(), block, strides, dilations, pads)
    channels = x.shape[1] // math.prod(block)
    return overlaid(x.reshape(len(x), channels, *block, *(slide.steps for slide in slides)), slides)


@kernel("com.microsoft.FusedConv")
@widened
def fused_conv(
    x: Array,
    w: Array,
    b: Array | None = None,
    z: Array | None = None,
    *,
    activation: str | None = None,
    activation_params: Sequence[float] = (),
    auto_pad: str = "NOTSET",
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    y = conv(
        x,
        w,
        b,
        auto_pad=auto_pad,
        dilations=dilations,
        group=group,
        kernel_shape=kernel_shape,
        pads=pads,
        strides=strides,
    )
    if z is not None:
        y += z
    parameters = iter(activation_params)
    return named_activation(activation, parameters, parameters)(y) if activation else y
