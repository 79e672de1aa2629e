"""Sizes for the dimensions that a model leaves free."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from onnx import TensorShapeProto, TypeProto, ValueInfoProto

from onnxcov.testdata.usage import Usage

Shape = tuple[int, ...]

LARGE_SAMPLE = 100_000
"""Elements in one sample from which a batch of one is enough."""

MOST_DECODED = 32
"""A decoder's tokens need not be as many as the frames that its encoder must have."""


@dataclass(frozen=True)
class Sizes:
    """A size for each kind of dimension."""

    batch: int
    length: int
    past: int
    image: int
    other: int
    """For a dimension with no name that is neither first nor last."""

    @property
    def total(self) -> int:
        return self.past + self.length


# Small and unequal first, which is quick and shows swapped axes; then what particular kinds of model need:
# a single sample, a first prompt, one decoding step, audio frames, large images, a second of sound,
# time along the first axis, Whisper's thirty seconds of sound.
SIZES = (
    Sizes(batch=2, length=8, past=3, image=64, other=8),
    Sizes(batch=1, length=32, past=3, image=32, other=32),
    Sizes(batch=1, length=8, past=0, image=224, other=1),
    Sizes(batch=1, length=1, past=1, image=1, other=1),
    Sizes(batch=1, length=512, past=0, image=256, other=1),
    Sizes(batch=1, length=3, past=0, image=128, other=3),
    Sizes(batch=1, length=128, past=0, image=640, other=128),
    Sizes(batch=1, length=16_000, past=0, image=28, other=1),
    Sizes(batch=32, length=32, past=3, image=32, other=32),
    Sizes(batch=1, length=3000, past=0, image=512, other=1),
)

_KINDS = {
    "total": r"total",
    "past": r"past|cache",
    "batch": r"batch|^(n|b|bs)$",
    "channels": r"channel",
    "image": r"height|width|^[hw]$",
    "length": r"seq|len|time|frame|sample|token",
}
_CHANNELS = 3


def sizes_for_table(table: Shape, stride: int) -> Sizes:
    """Those that give a position for each of the table's rows, but for a class token or two in an image."""
    side = table[-2] if len(table) > 3 else math.isqrt(table[-2])
    return Sizes(batch=1, length=table[-2] * stride, past=0, image=side * stride, other=1)


def tensor_type(declared: TypeProto) -> TypeProto.Tensor:
    """That of the tensor itself, or of those inside a sequence or optional."""
    match declared.WhichOneof("value"):
        case "sequence_type":
            return tensor_type(declared.sequence_type.elem_type)
        case "optional_type":
            return tensor_type(declared.optional_type.elem_type)
    return declared.tensor_type


def free_dimensions(info: ValueInfoProto) -> Iterator[tuple[int, list[str]]]:
    """Each free axis, with the names that fix it: `INPUT:AXIS`, and its own if it has one."""
    for axis, dim in enumerate(tensor_type(info.type).shape.dim):
        if dim.dim_value <= 0:
            yield axis, [f"{info.name}:{axis}", *filter(None, [dimension_name(dim)])]


def dimension_names(inputs: Sequence[ValueInfoProto]) -> set[str]:
    """All that `--dim` can set, the terms of `past + new` included."""
    names = {name for info in inputs for _, names in free_dimensions(info) for name in names}
    return names | {term for name in names for term in _terms(name)}


def choose_shapes(
    inputs: Sequence[ValueInfoProto], usages: Mapping[str, Usage], fixed: Mapping[str, int], sizes: Sizes
) -> tuple[dict[str, Shape], Sizes]:
    """Each input's shape, where one name is one size, and `sizes` as `fixed` changed them."""
    if any(_fixed_elements(info) >= LARGE_SAMPLE for info in inputs):
        sizes = replace(sizes, batch=1)
    kinds = _kinds(inputs)
    for name, size in fixed.items():
        if kinds.get(name) in ("batch", "length", "past"):
            sizes = replace(sizes, **{kinds[name]: size})
    known = dict(_sizes_from_weights(inputs, usages)) | dict(fixed)
    decoders = (info for info in inputs if info.name.startswith("decoder_"))
    decoded = {names[-1] for info in decoders for _, names in free_dimensions(info)}
    decoded &= {name for name, kind in kinds.items() if kind == "length"}

    def size_of(names: list[str]) -> int:
        if given := [known[name] for name in names if name in known]:
            return given[0]
        if terms := _terms(names[-1]):
            return sum(int(term) if term.isdecimal() else size_of([term]) for term in terms)
        size = int(getattr(sizes, kinds[names[-1]], _CHANNELS))
        return min(size, MOST_DECODED) if names[-1] in decoded else size

    shapes = {}
    for info in inputs:
        tensor = tensor_type(info.type)
        shape = [dim.dim_value for dim in tensor.shape.dim]
        for axis, names in free_dimensions(info):
            shape[axis] = size_of(names)
        shapes[info.name] = tuple(shape) if tensor.HasField("shape") else _any_rank(usages[info.name], sizes)
    return shapes, sizes


def dimension_name(dim: TensorShapeProto.Dimension) -> str:
    """Some exporters write one placeholder for all unknown sizes, which does not make them equal."""
    return "" if dim.dim_param in ("None", "?", "-1", "*") else dim.dim_param


def _terms(name: str) -> list[str]:
    return [term.strip() for term in name.split("+")] if "+" in name else []


def _fixed_elements(info: ValueInfoProto) -> int:
    return math.prod(max(dim.dim_value, 1) for dim in tensor_type(info.type).shape.dim)


def _kinds(inputs: Sequence[ValueInfoProto]) -> dict[str, str]:
    """The kind of each free dimension: by its name, else by where it first stands."""
    kinds: dict[str, str] = {}
    has_past = any("past" in info.name.lower() for info in inputs)
    for info in sorted(inputs, key=lambda info: "mask" in info.name.lower()):
        rank = len(tensor_type(info.type).shape.dim)
        for axis, names in free_dimensions(info):
            own = names[1] if len(names) > 1 else ""
            kind = _kind_by_name(own) or _kind_by_place(info.name.lower(), axis, rank, bool(own))
            if has_past and "mask" in info.name.lower() and axis == rank - 1 and kind == "length":
                kind = "total"
            for name in names:
                kinds.setdefault(name, kind)
                for term in _terms(name):
                    kinds.setdefault(term, _kind_by_name(term) or "length")
    return kinds


def _kind_by_name(name: str) -> str:
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, name.lower())), "")


def _kind_by_place(input_name: str, axis: int, rank: int, named: bool) -> str:
    if axis == 0 and rank > 1:
        return "batch"
    if "past" in input_name and axis == rank - 2:
        return "past"
    if rank >= 4:
        return "image"
    return "length" if named or axis == rank - 1 else "other"


def _sizes_from_weights(
    inputs: Sequence[ValueInfoProto], usages: Mapping[str, Usage]
) -> Iterator[tuple[str, int]]:
    for info in inputs:
        rank, asked = len(tensor_type(info.type).shape.dim), usages[info.name].sizes
        for axis, names in free_dimensions(info):
            if size := asked.get(axis) or asked.get(axis - rank):
                yield names[-1], size


def _any_rank(usage: Usage, sizes: Sizes) -> Shape:
    """For an input that declares no shape at all."""
    if 1 in usage.sizes:
        return (sizes.batch, usage.sizes[1], sizes.image, sizes.image)
    return (sizes.batch, usage.sizes.get(-1, sizes.length)) if sizes.length > 1 else ()
