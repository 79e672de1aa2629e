"""Operators that reshape, move, pick or make values."""

from math import prod

import numpy as np

from onnxcov.operators.types import type_number
from onnxcov.testcases.components.recipes.registry import (
    IMAGES,
    SOME_AXES,
    TWO_AXES,
    Slot,
    all_recipes,
    axis_of,
    need,
    node,
    recipe,
)
from onnxcov.testcases.components.records import Operands
from onnxcov.testcases.components.values import converted


def _rank_wanted(slot: Slot) -> int:
    """The usual rank of the next operator that takes few."""
    entries = (all_recipes().get(op) for op, _ in slot.after)
    return next((entry.ranks[0] for entry in entries if entry and 0 < len(entry.ranks) < 5), 0)


@recipe("Reshape")
def reshape(slot: Slot) -> Operands:
    shape = list(slot.x.shape)
    rank = _rank_wanted(slot) or (len(shape) - 1 if len(shape) > 2 else len(shape) + 1)
    if len(shape) > rank:
        shape[rank - 1 :] = [prod(shape[rank - 1 :])]
    while len(shape) < rank:
        last = shape.pop() if shape else 1
        factor = next((n for n in (2, 3, 5) if last % n == 0), 1)
        shape += [factor, last // factor]
    return node(slot.x, shape=[*shape[:-1], -1])


@recipe("Transpose")
def transpose(slot: Slot) -> Operands:
    rank = slot.x.ndim
    need(len(slot.get("perm", range(rank))) == rank, f"perm needs {rank} numbers for rank {rank}")
    return node(slot.x, perm=[0, 2, 1, *range(3, rank)] if rank > 2 else None)


@recipe("Squeeze")
def squeeze(slot: Slot) -> Operands:
    x = slot.x
    if not slot.before and ("axes" in slot.given or 1 not in x.shape):
        x = np.expand_dims(x, tuple(slot.get("axes", [1])))
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    need(ones, "it needs an axis of size 1")
    return node(x, axes=[axis for axis in ones if axis] or ones)


@recipe("Unsqueeze")
def unsqueeze(slot: Slot) -> Operands:
    return node(slot.x, axes=[min(1, slot.x.ndim)])


@recipe("Concat", SOME_AXES)
def concat(slot: Slot) -> Operands:
    axis = axis_of(slot, min(1, slot.x.ndim - 1))
    return node(slot.x, slot.data(*slot.x.shape[:axis], 2, *slot.x.shape[axis + 1 :]), axis=axis)


@recipe("Split SplitToSequence", SOME_AXES)
def split(slot: Slot) -> Operands:
    axis = axis_of(slot, -1)
    size = slot.x.shape[axis]
    if "num_outputs" in slot.given:
        need(0 < slot.given["num_outputs"] <= size, f"num_outputs must be from 1 to the axis's size, {size}")
        return node(slot.x, axis=axis, outputs=slot.given["num_outputs"])
    parts = slot.get("split", [size - size // 3, size // 3])
    if not slot.before and "split" in slot.given and sum(parts) != size:
        x = slot.data(*slot.x.shape[:axis], sum(parts), *slot.x.shape[axis + 1 :])
        return node(x, axis=axis, outputs=len(parts) if slot.op == "Split" else 1)
    return node(slot.x, axis=axis, split=parts, outputs=len(parts) if slot.op == "Split" else 1)


@recipe("Slice", SOME_AXES)
def slice_(slot: Slot) -> Operands:
    count = max(map(len, slot.given.values()), default=1)
    axes = slot.get("axes", list(range(slot.x.ndim))[-count:])
    bounds = [(1, slot.x.shape[axis]) for axis in axes]
    steps = slot.get("steps", [1] * count)
    starts, ends = zip(
        *((-1, 0) if step < 0 else b for b, step in zip(bounds, steps, strict=True)), strict=True
    )
    return node(slot.x, starts=starts, ends=ends, axes=axes)


@recipe("Pad", (4, 3, 2, 1, 5))
def pad(slot: Slot) -> Operands:
    rank = len(slot.get("axes", slot.x.shape))
    padded = [int(axis >= rank - 2) for axis in range(rank)]
    return node(slot.x, pads=[*padded, *(2 * one for one in padded)])


@recipe("Tile", SOME_AXES)
def tile(slot: Slot) -> Operands:
    if slot.version == 1:
        return node(slot.x, np.array(2), np.array(0))
    return node(slot.x, repeats=[1 + (slot.x.ndim - axis) % 2 for axis in range(slot.x.ndim)])


@recipe("Expand")
def expand(slot: Slot) -> Operands:
    x = slot.x
    if not slot.before and "shape" in slot.given:
        x = slot.data(*slot.given["shape"][:-1], 1)
    return node(x, shape=[3 if size == 1 else size for size in x.shape] if 1 in x.shape else [2, *x.shape])


@recipe("DepthToSpace SpaceToDepth", (4,))
def blocks(slot: Slot) -> Operands:
    return node(slot.x, blocksize=2)


@recipe("Trilu", TWO_AXES)
def trilu(slot: Slot) -> Operands:
    return node(slot.x)


@recipe("Resize Upsample", IMAGES)
def resize(slot: Slot) -> Operands:
    if slot.op == "Upsample" and slot.version == 1:
        return node(slot.x, height_scale=2, width_scale=2)
    axes = slot.get("axes", range(slot.x.ndim))
    factor = 0.5 if slot.get("antialias", 0) else 2.0
    scales = [factor if axis % slot.x.ndim > 1 else 1.0 for axis in axes]
    need(slot.op == "Resize" or min(slot.get("scales", scales)) >= 1, "scales must be 1 or more")
    # These attributes mean nothing in the default mode.
    is_cubic = slot.get("exclude_outside", 0) or "cubic_coeff_a" in slot.given
    mode = "cubic" if is_cubic else "linear" if slot.get("antialias", 0) else None
    if slot.get("keep_aspect_ratio_policy", "stretch") != "stretch":
        axes = slot.get("axes", range(2, slot.x.ndim))
        return node(slot.x, sizes=[12] * len(axes), axes=axes, mode=mode)
    roi = empty = np.zeros(0, np.float32) if slot.op == "Resize" and slot.version == 11 else None
    if slot.get("coordinate_transformation_mode", "") == "tf_crop_and_resize":
        cropped = np.array([scale != 1 for scale in scales])
        roi = np.concatenate([cropped * 0.25, 1 - cropped * 0.125]).astype(np.float32)
        if "scales" not in slot.given:
            sizes = [int(slot.x.shape[axis] * scale) for axis, scale in zip(axes, scales, strict=True)]
            return node(slot.x, roi=roi, scales=empty, sizes=sizes, mode=mode)
    return node(slot.x, roi=roi, scales=empty if "sizes" in slot.given else scales, mode=mode)


@recipe("CenterCropPad", SOME_AXES)
def center_crop_pad(slot: Slot) -> Operands:
    axes = slot.get("axes", range(slot.x.ndim))
    sizes = [slot.x.shape[axis] for axis in axes]
    return node(
        slot.x, shape=[size + 3 if index % 2 else (size + 1) // 2 for index, size in enumerate(sizes)]
    )


@recipe("Gather", SOME_AXES)
def gather(slot: Slot) -> Operands:
    size = slot.x.shape[axis_of(slot, 0)]
    return node(slot.x, np.array([size - 1, 0, size // 2], np.int64))


@recipe("GatherElements", SOME_AXES)
def gather_elements(slot: Slot) -> Operands:
    return node(slot.x, slot.indices(slot.x.shape[axis_of(slot, 0)], *slot.x.shape))


@recipe("GatherND", TWO_AXES)
def gather_nd(slot: Slot) -> Operands:
    batch = slot.get("batch_dims", 0)
    need(0 <= batch < slot.x.ndim, f"batch_dims must be less than the rank, {slot.x.ndim}")
    return node(slot.x, slot.indices(slot.x.shape[batch], *slot.x.shape[:batch], 3, 1))


@recipe("Scatter ScatterElements", SOME_AXES)
def scatter_elements(slot: Slot) -> Operands:
    """No place is written twice unless a reduction says what that means."""
    axis = axis_of(slot, 0)
    order = np.argsort(slot.source.uniform(size=slot.x.shape), axis)
    indices = order.take([0] if slot.get("reduction", "none") == "none" else [0, 0], axis).astype(np.int64)
    return node(slot.x, indices, slot.data(*indices.shape))


@recipe("ScatterND", TWO_AXES)
def scatter_nd(slot: Slot) -> Operands:
    last = [size - 1 for size in slot.x.shape[:2]]
    places = [[0, 0], last] if slot.get("reduction", "none") == "none" else [last, [0, 0], last]
    return node(slot.x, np.array(places, np.int64), slot.data(len(places), *slot.x.shape[2:]))


@recipe("Compress", SOME_AXES)
def compress(slot: Slot) -> Operands:
    axis = axis_of(slot, -1)
    return node(slot.x, np.arange(slot.x.shape[axis]) % 3 != 1, axis=axis)


@recipe("OneHot")
def one_hot(slot: Slot) -> Operands:
    indices = slot.x if slot.before else converted(slot.indices(5, 2, 3), slot.element)
    return node(
        indices,
        np.array(5, np.int64 if slot.element == "int64" else np.float32),
        np.array([-1, 3], np.float32),
    )


@recipe("Constant")
def constant(slot: Slot) -> Operands:
    return node(value=None if slot.given else slot.x)


@recipe("ConstantOfShape")
def constant_of_shape(slot: Slot) -> Operands:
    shape = slot.x if slot.before else np.array(slot.x.shape, np.int64)
    return node(shape, value=converted(np.array([1.5]), slot.dtype))


@recipe("EyeLike", (2,))
def eye_like(slot: Slot) -> Operands:
    return node(slot.x, dtype=type_number(slot.element))


@recipe("Range")
def range_(slot: Slot) -> Operands:
    return node(*(np.array(bound) for bound in ((-3, 20, 3) if "int" in slot.element else (-1, 4.25, 0.5))))
