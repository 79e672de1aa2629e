"""The sizes at which a model's cost is counted: those that the user gives, else one ordinary run's."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from onnx import GraphProto

BATCH, LENGTH, PAST, IMAGE, CHANNELS, SAMPLES = 1, 128, 0, 224, 3, 16_000

_SOUND = r"audio|wav|samples|input_values"
_BY_NAME = {
    r"batch|^(n|b|bs)$": BATCH,
    r"past": PAST,
    r"channel": CHANNELS,
    r"height|width|^[hw]$": IMAGE,
    _SOUND: SAMPLES,
    r"seq|len|time|frame|token": LENGTH,
}
_PLACEHOLDERS = ("", "None", "?", "-1", "*")
"""Some exporters write one of these for all unknown sizes, which does not make them equal."""


class InputSizes(NamedTuple):
    shapes: dict[str, tuple[int, ...]]
    """Of each input that declares a rank."""
    dims: dict[str, int]
    """The size of each free dimension, by the name that `--dim` takes."""


def input_sizes(graph: GraphProto, given: Mapping[str, int]) -> InputSizes:
    found = InputSizes({}, {})
    for value in graph.input:
        if not (tensor := value.type.tensor_type).HasField("shape"):
            continue
        shape = [dim.dim_value for dim in tensor.shape.dim]
        for axis, dim in enumerate(tensor.shape.dim):
            if shape[axis] <= 0:
                place, own = f"{value.name!s}:{axis}", str(dim.dim_param)
                name = place if place in given or own in _PLACEHOLDERS else own
                shape[axis] = 0
                for term in [name] if name in given or name == place else _terms(name):
                    if not _is_number(term) and term not in found.dims:
                        default = _default("" if term == place else term, str(value.name), axis, len(shape))
                        found.dims[term] = given.get(term, default)
                    shape[axis] += found.dims[term] if term in found.dims else int(term)
        found.shapes[value.name] = tuple(shape)
    return found


def size_of(name: str, dims: Mapping[str, int]) -> int | None:
    """Of a named dimension, or a sum of such."""
    sizes = [int(term) if _is_number(term) else dims.get(term) for term in _terms(name)]
    return dims.get(name, None if None in sizes else sum(filter(None, sizes)))


def _terms(name: str) -> list[str]:
    return [term.strip() for term in name.split("+")]


def _is_number(term: str) -> bool:
    return term.isdecimal() and len(term) < 10


def _default(name: str, input_name: str, axis: int, rank: int) -> int:
    """By the dimension's name, else by where it first stands."""
    for pattern, size in _BY_NAME.items():
        if re.search(pattern, name.lower()):
            return size
    if axis == 0:
        return BATCH
    if re.search(r"past|cache", input_name.lower()):
        return PAST if axis == rank - 2 else LENGTH
    if rank >= 4:
        return CHANNELS if axis == 1 and name == "" else IMAGE
    return SAMPLES if re.search(_SOUND, input_name.lower()) and axis == rank - 1 else LENGTH
