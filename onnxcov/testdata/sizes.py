"""Sizes for the dimensions that a model leaves free."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from onnx import TensorProto, TypeProto, ValueInfoProto

from onnxcov.graph.dimensions import (
    CHANNELS,
    dimension_name,
    is_named_as_cache,
    is_number,
    kind_by_name,
    stated_size,
    terms_of,
)
from onnxcov.testdata.equations import Equation, solved
from onnxcov.testdata.usage import Usage

Shape = tuple[int, ...]

_FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.DOUBLE)

LARGE_SAMPLE = 100_000
"""Elements in one sample from which a batch of one is enough."""

MOST_TOKENS = 512
"""Attention takes memory by the square of the length, so longer guesses are for sound alone."""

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


def sizes_to_try(
    inputs: Sequence[ValueInfoProto], usages: Mapping[str, Usage], table: tuple[Shape, int] | None
) -> list[Sizes]:
    """`table` is the model's table of positions, with the stride before it."""
    kinds = _kinds(inputs, usages)
    has_sound = any(
        kinds[names[-1]] in ("length", "other")
        for info in inputs
        if tensor_type(info.type).elem_type in _FLOATS and not usages[info.name].is_of_tokens
        for _, names in free_dimensions(info)
    )
    fitting = [
        sizes if has_sound else replace(sizes, length=min(sizes.length, MOST_TOKENS)) for sizes in SIZES
    ]
    # The table's sizes come before those of 1, which broadcast against it and so test little.
    return [*fitting[:3], _sizes_for_table(*table), *fitting[3:]] if table else fitting


def _sizes_for_table(table: Shape, stride: int) -> Sizes:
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
        if not stated_size(dim):
            yield axis, [f"{info.name}:{axis}", *filter(None, [dimension_name(dim)])]


def dimension_names(inputs: Sequence[ValueInfoProto]) -> set[str]:
    """All that `--dim` can set, the terms of `past + new` included."""
    names = {name for info in inputs for _, names in free_dimensions(info) for name in names}
    return names | {term for name in names for term in terms_of(name)}


def choose_shapes(
    inputs: Sequence[ValueInfoProto],
    usages: Mapping[str, Usage],
    equations: Sequence[Equation],
    fixed: Mapping[str, int],
    sizes: Sizes,
) -> tuple[dict[str, Shape], Sizes]:
    """Each input's shape, where one name is one size, and `sizes` as `fixed` changed them."""
    if any(_fixed_elements(info) >= LARGE_SAMPLE for info in inputs):
        sizes = replace(sizes, batch=1)
    kinds = _kinds(inputs, usages)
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
        if len(terms := terms_of(names[-1])) > 1:
            return sum(int(term) if is_number(term) else size_of([term]) for term in terms)
        size = int(getattr(sizes, kinds[names[-1]], CHANNELS))
        return min(size, MOST_DECODED) if names[-1] in decoded else size

    known |= solved(equations, {name: size_of([name]) for name in kinds}, known.keys())
    shapes = {}
    for info in inputs:
        tensor = tensor_type(info.type)
        shape = [stated_size(dim) for dim in tensor.shape.dim]
        for axis, names in free_dimensions(info):
            shape[axis] = size_of(names)
        shapes[info.name] = tuple(shape) if tensor.HasField("shape") else _any_rank(usages[info.name], sizes)
    return shapes, sizes


def _fixed_elements(info: ValueInfoProto) -> int:
    return math.prod(max(stated_size(dim), 1) for dim in tensor_type(info.type).shape.dim)


def _kinds(inputs: Sequence[ValueInfoProto], usages: Mapping[str, Usage]) -> dict[str, str]:
    """The kind of each free dimension: by what the graph does with it, else by its name or first place."""
    kinds: dict[str, str] = {}
    masks = {info.name for info in inputs if "mask" in usages[info.name].roles or "mask" in info.name.lower()}
    for info in sorted(inputs, key=lambda info: info.name in masks):
        rank, grows = len(tensor_type(info.type).shape.dim), usages[info.name].cache_axis
        for axis, names in free_dimensions(info):
            own = names[1] if len(names) > 1 else ""
            kind = _kind_by_name(own) or _kind_by_place(info.name, axis, rank, bool(own))
            if grows in (axis, axis - rank) and kind not in ("batch", "channels"):
                kind = "past"
            elif info.name in masks and axis == rank - 1 and kind in ("length", "image"):
                kind = "total" if "past" in kinds.values() else kind
            for name in names:
                kinds.setdefault(name, kind)
                for term in terms_of(name):
                    kinds.setdefault(term, _kind_by_name(term) or "length")
    return kinds


def _kind_by_name(name: str) -> str:
    return "length" if (kind := kind_by_name(name)) == "samples" else kind


def _kind_by_place(input_name: str, axis: int, rank: int, named: bool) -> str:
    if axis == 0 and rank > 1:
        return "batch"
    if is_named_as_cache(input_name) and axis == rank - 2:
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
