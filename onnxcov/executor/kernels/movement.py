"""Operators that copy elements to places that the shapes alone decide."""

from collections.abc import Sequence

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import Ints, check_size, choose, filled, ints
from onnxcov.executor.kernels._broadcasting import same_type
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("Transpose")
def transpose(x: Array, *, perm: Sequence[int] | None = None) -> Array:
    return x.transpose(perm)


@kernel("Concat")
def concat(*inputs: Array, axis: int = 1) -> Array:
    same_type(*inputs)
    # Exporters join empty tensors whose other sizes do not fit, and ONNX Runtime lets them.
    full = [x for x in inputs if x.size]
    return np.concatenate(full or inputs, axis)


@kernel("Split")
def split_tensor(
    x: Array, split: Ints | None = None, *, axis: int = 0, num_outputs: int | None = None, output_count: int
) -> tuple[Array, ...]:
    length = x.shape[axis]
    if split is not None and len(split):
        return tuple(pieces(x, ints(split), axis))
    count = num_outputs or output_count
    if count != output_count or (num_outputs is None and length % count):
        raise InvalidError(
            f"a length of {length} does not split into {count} parts for {output_count} outputs"
        )
    return tuple(np.split(x, -(-length // count) * np.arange(1, count), axis))


def pieces(x: Array, lengths: Sequence[int], axis: int) -> list[Array]:
    if sum(lengths) != x.shape[axis] or min(lengths, default=0) < 0:
        raise InvalidError(f"the parts {list(lengths)} do not add up to {x.shape[axis]}")
    return np.split(x, np.cumsum(lengths), axis)[:-1]


@kernel("Slice")
@kernel("DynamicSlice")
def slice_tensor(
    x: Array, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None
) -> Array:
    starts = ints(starts)
    axes = range(len(starts)) if axes is None else ints(axes)
    steps = [1] * len(starts) if steps is None else ints(steps)
    index = [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes, starts, ints(ends), steps, strict=True):
        # A start before the first element is the first element; going backwards, Python takes nothing.
        index[axis] = slice(max(start, -x.shape[axis]), end, step)
    return x[tuple(index)]


@kernel("Expand")
def expand(x: Array, shape: Array) -> Array:
    if x.size:
        check_size(ints(shape), x.dtype)  # before NumPy's own sums overflow
    full = np.broadcast_shapes(x.shape, tuple(ints(shape)))
    check_size(full, x.dtype)
    return np.broadcast_to(x, full)


@kernel("Tile", until=1)
def tile_1(x: Array, tiles: Array, axis: Array) -> Array:
    repeats = np.ones(x.ndim, np.int64)
    repeats[int(axis.item())] = tiles.item()
    return tile(x, repeats)


@kernel("Tile", since=6)
def tile(x: Array, repeats: Array) -> Array:
    check_size([size * times for size, times in zip(x.shape, ints(repeats), strict=True)], x.dtype)
    return np.tile(x, ints(repeats))


@kernel("Pad", until=1)
def pad_1(x: Array, *, paddings: Sequence[int], mode: str = "constant", value: float = 0.0) -> Array:
    return pad(x, paddings, np.array(value), mode=mode)


@kernel("Pad", since=2, until=2)
def pad_2(x: Array, *, pads: Sequence[int], mode: str = "constant", value: float = 0.0) -> Array:
    return pad(x, pads, np.array(value), mode=mode)


@kernel("Pad", since=11)
def pad(
    x: Array, pads: Ints, value: Array | None = None, axes: Ints | None = None, *, mode: str = "constant"
) -> Array:
    margins = np.zeros((x.ndim, 2), np.int64)
    margins[slice(None) if axes is None else ints(axes)] = np.reshape(ints(pads), (2, -1)).T
    shape = [size + before + after for size, (before, after) in zip(x.shape, margins.tolist(), strict=True)]
    check_size(shape, x.dtype)
    # A negative margin cuts.
    x = x[(..., *(slice(max(-before, 0), after if after < 0 else None) for before, after in margins))]
    margins = np.maximum(margins, 0)
    if mode != "constant":
        return np.pad(x, margins, choose("mode", mode, {name: name for name in ("reflect", "edge", "wrap")}))
    result = filled(shape, value.reshape(()) if value is not None and value.size else None, x.dtype)
    result[
        tuple(slice(before, before + size) for before, size in zip(margins[:, 0], x.shape, strict=True))
    ] = x
    return result


@kernel("Crop")
def crop(x: Array, *, border: Sequence[int], scale: Sequence[int] | None = None) -> Array:
    """An experimental operator that ONNX has dropped. `scale` is the height and width to keep."""
    left, top, right, bottom = border
    height, width = scale or (x.shape[2] - top - bottom, x.shape[3] - left - right)
    return x[:, :, top : top + height, left : left + width]


@kernel("DepthToSpace")
def depth_to_space(x: Array, *, blocksize: int, mode: str = "DCR") -> Array:
    batch, channels, height, width = x.shape
    depth = channels // blocksize**2
    if choose("mode", mode, {"DCR": True, "CRD": False}):
        blocks = x.reshape(batch, blocksize, blocksize, depth, height, width).transpose(0, 3, 4, 1, 5, 2)
    else:
        blocks = x.reshape(batch, depth, blocksize, blocksize, height, width).transpose(0, 1, 4, 2, 5, 3)
    return blocks.reshape(batch, depth, height * blocksize, width * blocksize)


@kernel("SpaceToDepth")
def space_to_depth(x: Array, *, blocksize: int, mode: str = "DCR") -> Array:
    batch, channels, height, width = x.shape
    rows, columns = height // blocksize, width // blocksize
    order = choose("mode", mode, {"DCR": (0, 3, 5, 1, 2, 4), "CRD": (0, 1, 3, 5, 2, 4)})
    blocks = x.reshape(batch, channels, rows, blocksize, columns, blocksize).transpose(order)
    return blocks.reshape(batch, channels * blocksize**2, rows, columns)


@kernel("ReverseSequence")
def reverse_sequence(x: Array, lengths: Array, *, batch_axis: int = 1, time_axis: int = 0) -> Array:
    result = x.copy()
    source, target = (np.moveaxis(array, (batch_axis, time_axis), (0, 1)) for array in (x, result))
    for old, new, length in zip(source, target, ints(lengths), strict=True):
        if not 0 <= length <= len(old):
            raise InvalidError(f"a sequence length of {length} is outside 0 to {len(old)}")
        new[:length] = old[:length][::-1]
    return result


@kernel("Trilu")
@kernel("com.microsoft.Trilu")
def trilu(x: Array, k: Array | None = None, *, upper: int = 1) -> Array:
    offset = 0 if k is None else k.item()
    diagonal = np.arange(x.shape[-1]) - np.arange(x.shape[-2])[:, None]
    return np.where(diagonal >= offset if upper else diagonal <= offset, x, filled((), None, x.dtype))
