"""A model's free dimensions: what their names say, and the sizes at which its cost is counted."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from onnx import GraphProto, TensorShapeProto

BATCH, LENGTH, PAST, IMAGE, CHANNELS, SAMPLES = 1, 128, 0, 224, 3, 16_000

_KINDS = {
    "batch": r"batch|^(n|b|bs)$",
    "total": r"total",
    "past": r"past",
    "channels": r"channel",
    "image": r"height|width|^[hw]$",
    "samples": r"audio|wav|samples|input_values",
    "length": r"seq|len|time|frame|token",
}
_DEFAULTS = dict(zip(_KINDS, (BATCH, PAST + LENGTH, PAST, CHANNELS, IMAGE, SAMPLES, LENGTH), strict=True))


def dimension_name(dim: TensorShapeProto.Dimension) -> str:
    """Some exporters write one placeholder for all unknown sizes, which does not make them equal."""
    return "" if dim.dim_param in ("None", "?", "-1", "*") else str(dim.dim_param)


def stated_size(dim: TensorShapeProto.Dimension) -> int:
    """0 if it is free. Some exporters write a number as a name."""
    return max(dim.dim_value, 0) or (int(dim.dim_param) if is_number(str(dim.dim_param)) else 0)


def terms_of(name: str) -> list[str]:
    """Of a sum such as `past + new`; any other name is its own one term."""
    return [term.strip() for term in name.split("+")]


def is_number(term: str) -> bool:
    return term.isdecimal() and len(term) < 10


@lru_cache(maxsize=1 << 10)
def kind_by_name(name: str) -> str:
    """One of `_KINDS`, by exporters' conventions, or empty."""
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, name.lower())), "")


def is_named_as_cache(input_name: str) -> bool:
    return bool(re.search(r"past|cache", input_name.lower()))


class InputSizes(NamedTuple):
    shapes: dict[str, tuple[int, ...]]
    """Of each input that declares a rank."""
    dims: dict[str, int]
    """The size of each free dimension, by the name that `--dim` takes."""


def input_sizes(graph: GraphProto, given: Mapping[str, int]) -> InputSizes:
    found = InputSizes({}, {})
    for value in graph.input[:]:
        if not (tensor := value.type.tensor_type).HasField("shape"):
            continue
        dims = tensor.shape.dim[:]
        shape = [dim.dim_value for dim in dims]
        for axis, dim in enumerate(dims):
            if shape[axis] <= 0:
                place, own = f"{value.name!s}:{axis}", dimension_name(dim)
                name = place if place in given or not own else own
                shape[axis] = 0
                for term in [name] if name in given or name == place else terms_of(name):
                    if not is_number(term) and term not in found.dims:
                        default = _default("" if term == place else term, str(value.name), axis, len(shape))
                        found.dims[term] = given.get(term, default)
                    shape[axis] += found.dims[term] if term in found.dims else int(term)
        found.shapes[value.name] = tuple(shape)
    return found


def size_of(name: str, dims: Mapping[str, int]) -> int | None:
    """Of a named dimension, or a sum of such."""
    sizes = [int(term) if is_number(term) else dims.get(term) for term in terms_of(name)]
    return dims.get(name, None if None in sizes else sum(filter(None, sizes)))


def _default(name: str, input_name: str, axis: int, rank: int) -> int:
    """By the dimension's name, else by where it first stands."""
    if kind := kind_by_name(name):
        return _DEFAULTS[kind]
    if axis == 0:
        return BATCH
    if is_named_as_cache(input_name):
        return PAST if axis == rank - 2 else LENGTH
    if rank >= 4:
        return CHANNELS if axis == 1 and name == "" else IMAGE
    return SAMPLES if re.search(_KINDS["samples"], input_name.lower()) and axis == rank - 1 else LENGTH
