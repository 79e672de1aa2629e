"""The sliding window that convolution and pooling share: where it stands, and views of what it sees.

Images are laid out (batch, channel, *spatial).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.values import Array

Ints = Sequence[int]


@dataclass(frozen=True)
class Slide:
    """A window's travel along one axis of an image."""

    size: int
    taps: int
    stride: int
    dilation: int
    before: int
    after: int
    steps: int

    @property
    def padded_size(self) -> int:
        """With `ceil_mode` the last window may hang over the declared padding too."""
        reach = (self.steps - 1) * self.stride + (self.taps - 1) * self.dilation + 1
        return max(reach, self.before + self.size + self.after)

    @property
    def image(self) -> slice:
        """Where the image lies on the padded axis."""
        return slice(self.before, self.before + self.size)

    def tap(self, number: int) -> slice:
        """The places on the padded axis that one tap of the window visits."""
        start = number * self.dilation
        return slice(start, start + self.steps * self.stride, self.stride)

    def positions(self) -> Array:
        """(steps, taps): the image position under each tap, outside [0, size) in the padding."""
        return (
            np.arange(self.steps)[:, None] * self.stride + np.arange(self.taps) * self.dilation - self.before
        )


def per_axis(name: str, values: Ints | None, count: int, default: int, least: int) -> list[int]:
    if values is None or len(values) == 0:
        return [default] * count
    if len(values) != count or min(values) < least:
        raise InvalidError(f"{name} must be {count} numbers of at least {least}, not {list(values)}")
    return [int(value) for value in values]


def split_padding(total: int, auto_pad: str) -> tuple[int, int]:
    """An odd cell goes to the end for SAME_UPPER, else to the start."""
    less = max(total, 0) // 2
    more = max(total, 0) - less
    return (less, more) if auto_pad == "SAME_UPPER" else (more, less)


def pads_itself(auto_pad: str) -> bool:
    if auto_pad not in ("", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"):
        raise InvalidError(f"unknown auto_pad {auto_pad!r}")
    return auto_pad.startswith("SAME")


def slide_over(
    sizes: Ints,
    kernel_shape: Ints,
    strides: Ints | None = None,
    dilations: Ints | None = None,
    pads: Ints | None = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
) -> list[Slide]:
    """Resolves the attributes of a window into one Slide for each spatial axis."""
    rank = len(sizes)
    if rank == 0 or len(kernel_shape) != rank:
        raise InvalidError(f"a window of shape {list(kernel_shape)} does not fit spatial sizes {list(sizes)}")
    kernel_shape = per_axis("kernel_shape", kernel_shape, rank, default=1, least=1)
    strides = per_axis("strides", strides, rank, default=1, least=1)
    dilations = per_axis("dilations", dilations, rank, default=1, least=1)
    pads = per_axis("pads", None if auto_pad == "VALID" else pads, 2 * rank, default=0, least=0)
    slides = []
    for size, taps, stride, dilation, before, after in zip(
        sizes, kernel_shape, strides, dilations, pads[:rank], pads[rank:], strict=True
    ):
        span = (taps - 1) * dilation + 1
        if pads_itself(auto_pad):
            before, after = split_padding((size - 1) // stride * stride + span - size, auto_pad)
        room = before + size + after - span
        steps = room // stride + 1
        if ceil_mode and room % stride and steps * stride < before + size:
            steps += 1  # a last, partial window, unless it would start beyond the image
        if steps < 1:
            raise InvalidError(
                f"a window of {span} does not fit an axis of {before + size + after} with its padding"
            )
        slides.append(Slide(size, taps, stride, dilation, before, after, steps))
    return slides


def padded(x: Array, slides: Sequence[Slide], fill: float) -> Array:
    shape = (*x.shape[:2], *(slide.padded_size for slide in slides))
    if shape == x.shape:
        return x
    canvas = np.full(shape, fill, x.dtype)
    canvas[:, :, *(slide.image for slide in slides)] = x
    return canvas


def patches(x: Array, slides: Sequence[Slide], fill: float) -> Array:
    """(batch, channel, *taps, *steps): every window's content, as a view of the padded image."""
    x = padded(x, slides, fill)
    axes = list(zip(slides, x.strides[2:], strict=True))
    shape = (*x.shape[:2], *(slide.taps for slide in slides), *(slide.steps for slide in slides))
    between_taps = [slide.dilation * nbytes for slide, nbytes in axes]
    between_steps = [slide.stride * nbytes for slide, nbytes in axes]
    return as_strided(x, shape, (*x.strides[:2], *between_taps, *between_steps), writeable=False)


def overlaid(pieces: Array, slides: Sequence[Slide]) -> Array:
    """The transpose of `patches`: adds every window's content to the image at its place."""
    canvas = np.zeros((*pieces.shape[:2], *(slide.padded_size for slide in slides)), pieces.dtype)
    for tap, places in _taps(slides):
        cells: tuple[slice | int, ...] = (slice(None), slice(None), *tap)
        covered = (slice(None), slice(None), *places)
        canvas[covered] += pieces[cells]
    return canvas[:, :, *(slide.image for slide in slides)]


def _taps(slides: Sequence[Slide]) -> Iterator[tuple[tuple[int, ...], list[slice]]]:
    for tap in np.ndindex(*(slide.taps for slide in slides)):
        yield tap, [slide.tap(number) for slide, number in zip(slides, tap, strict=True)]


def per_channel(values: Array, rank: int) -> Array:
    """One value for each channel, shaped to broadcast against an image of that rank."""
    return values.reshape(-1, *[1] * (rank - 2))
