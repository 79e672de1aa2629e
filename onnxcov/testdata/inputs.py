"""Seeded inputs that suit a model."""

import math
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, TypeProto, helper

from onnxcov.base.errors import ModelError
from onnxcov.base.wording import byte_size
from onnxcov.executor.values import Array, Value
from onnxcov.graph.values import type_name
from onnxcov.testdata.comparison import is_float
from onnxcov.testdata.equations import equations_of
from onnxcov.testdata.files import required_inputs
from onnxcov.testdata.sizes import (
    Shape,
    Sizes,
    choose_shapes,
    free_dimensions,
    sizes_to_try,
    tensor_type,
)
from onnxcov.testdata.usage import Usage, Usages

MAX_INPUT_BYTES = 2 << 30
MAX_RANK = 64
SAMPLE_RATE = 16_000
SEQUENCE_ITEMS = 3

_WORDS = ("the", "quick", "brown", "fox", "Jumps", "over", "a", "lazy", "dog", "42")
# Exporters' conventions, for inputs whose use is spread over too many nodes to recognise.
_ROLES_BY_NAME = {
    "mask": r"mask",
    "position": r"position|pos_ids",
    "rate": r"^sr$|sampl\w*_?rate",
    "length": r"len(gth)?s?$|seqlen",
    "factor": r"speed|temperature|penalty|scales?$",
}


class NoInputsError(ModelError):
    """No values can be made for an input."""


@dataclass(frozen=True)
class Attempt:
    """One guess at inputs. It holds no values until they are asked for."""

    model: ModelProto
    usages: Mapping[str, Usage]
    given: Mapping[str, Value]
    shapes: Mapping[str, Shape]
    sizes: Sizes
    plain: bool
    """Positive floats and the smallest integers, which more models take but which test less."""

    def feeds(self) -> dict[str, Value]:
        made = {
            info.name: _Maker(info.name, self).value(info.type)
            for info in required_inputs(self.model.graph)
            if info.name not in self.given
        }
        return {**made, **self.given}


def attempts(
    model: ModelProto, dims: Mapping[str, int] | None = None, given: Mapping[str, Value] | None = None
) -> Iterator[Attempt]:
    """Guesses at a prepared model's inputs, best first: at least one, and the same on every call.

    `dims` fixes free dimensions by name. `given` inputs are kept, and fix the dimensions that they name.
    """
    given, inputs = given or {}, required_inputs(model.graph)
    lookup = Usages(model)
    usages = lookup.of_inputs([info.name for info in inputs])
    fixed = dict(dims or {})
    for info in inputs:
        for axis, names in free_dimensions(info):
            if axis < len(shape := getattr(given.get(info.name), "shape", ())):
                fixed.update(dict.fromkeys(names, shape[axis]))
    missing = [info for info in inputs if info.name not in given]
    for info in missing:
        if (rank := len(tensor_type(info.type).shape.dim)) > MAX_RANK:
            raise NoInputsError(f"input {info.name!r} has {rank:,} dimensions; NumPy allows {MAX_RANK}")
    seen, least = [], math.inf
    equations = equations_of(model.graph) if any(any(free_dimensions(info)) for info in inputs) else []
    for sizes in sizes_to_try(inputs, usages, lookup.position_table(model.graph)):
        shapes, sizes = choose_shapes(inputs, usages, equations, fixed, sizes)
        size = sum(math.prod(shapes[info.name]) * _item_bytes(info.type) for info in missing)
        least = min(least, size)
        if size <= MAX_INPUT_BYTES and shapes not in seen:
            seen.append(shapes)
            for plain in (False, True) if missing else (False,):
                yield Attempt(model, usages, given, shapes, sizes, plain)
    if not seen:
        raise NoInputsError(
            f"seeded inputs would take {byte_size(least)}, over the limit of {byte_size(MAX_INPUT_BYTES)}"
        )


def _item_bytes(declared: TypeProto) -> int:
    element = tensor_type(declared).elem_type
    return _dtype(element).itemsize if element else 0


def _dtype(element: int) -> np.dtype[Any]:
    if element not in helper.get_all_tensor_dtypes():
        raise NoInputsError(f"an input has the unknown element type {element}")
    return helper.tensor_dtype_to_np_dtype(element)


class _Maker:
    """Makes one input. Its seed is its name, so that it does not change with the others."""

    def __init__(self, name: str, attempt: Attempt) -> None:
        self.name, self.attempt, self.usage = name, attempt, attempt.usages[name]
        self.random = np.random.default_rng(zlib.crc32(name.encode()))
        by_name = {role for role, pattern in _ROLES_BY_NAME.items() if re.search(pattern, name.lower())}
        self.roles = self.usage.roles | by_name

    def value(self, declared: TypeProto) -> Value:
        if declared.denotation == "IMAGE":
            self.roles.add("pixel")
        match declared.WhichOneof("value"):
            case "tensor_type" if declared.tensor_type.elem_type:
                return self._tensor(_dtype(declared.tensor_type.elem_type), self.attempt.shapes[self.name])
            case "sequence_type":
                return [self.value(declared.sequence_type.elem_type) for _ in range(SEQUENCE_ITEMS)]
            case "optional_type":
                return self.value(declared.optional_type.elem_type)
            case "map_type":
                return self._map(declared.map_type)
        raise NoInputsError(f"cannot make input {self.name!r}, of type {type_name(declared) or 'unknown'}")

    def _map(self, declared: TypeProto.Map) -> dict[Any, Any]:
        textual = declared.key_type == TensorProto.STRING
        keys = self._choices(str if textual else int) or (list(_WORDS) if textual else list(range(4)))
        dtype = _dtype(declared.value_type.tensor_type.elem_type)
        values = (
            self._floats((len(keys),)).astype(dtype) if is_float(dtype) else self._tensor(dtype, (len(keys),))
        )
        return dict(zip(keys, values.tolist(), strict=True))

    def _choices(self, *kinds: type) -> list[Any]:
        return list(dict.fromkeys(choice for choice in self.usage.choices if type(choice) in kinds))

    def _tensor(self, dtype: np.dtype[Any], shape: Shape) -> Array:
        if dtype.kind == "O":
            values = self.random.choice(np.array(self._choices(str) or _WORDS, object), shape)
        elif dtype.kind == "b":
            values = self._booleans(shape)
        elif (fixed := self._by_role(shape, is_float(dtype))) is not None:
            values = fixed
        elif dtype.kind == "c":
            values = self._floats(shape) + 1j * self._floats(shape)
        else:
            values = self._floats(shape) if is_float(dtype) else self._integers(dtype, shape)
        return np.broadcast_to(values, shape).astype(dtype, order="C")

    def _by_role(self, shape: Shape, floating: bool) -> Any:
        """Values for an input that only a few suit, or None."""
        sizes, plain, roles = self.attempt.sizes, self.attempt.plain, self.roles
        numbers = self._choices(int, float)
        if "category" in roles and numbers:
            return self.random.choice(numbers, shape)
        if "position" in roles and shape and not floating:
            start = 0 if plain else sizes.past
            return (start + np.arange(shape[-1])) % (self.usage.bound or 1 << 30)
        if "index" in roles:
            return self.random.integers(0, 1 if plain else self.usage.bound or 2, shape)
        if "shape" in roles and len(shape) == 1 and shape[0]:
            return [*[1] * (shape[0] - 1), -1]
        if "tested" in roles and numbers and math.prod(shape) == 1 and "mask" not in roles:
            return min(numbers) if plain else max(numbers)
        constants = {"zero": 0, "one": 1, "rate": SAMPLE_RATE}
        if not floating:
            constants |= {"last position": sizes.total - 1, "total length": sizes.total, "mask": 1}
            constants |= {"length": 1 if plain else self._length(), "count": 1 if plain else 3}
        return next((value for role, value in constants.items() if role in roles), None)

    def _length(self) -> int:
        """That of the other inputs' sequences, where they have the size that was chosen for it."""
        length = self.attempt.sizes.length
        return length if any(length in shape for shape in self.attempt.shapes.values()) else 1

    def _booleans(self, shape: Shape) -> Any:
        if self.roles & {"mask", "one"}:
            return True
        return not self.attempt.plain if math.prod(shape) == 1 else self.random.random(shape) < 0.5

    def _integers(self, dtype: np.dtype[Any], shape: Shape) -> Any:
        if self.attempt.plain:
            return 1
        if dtype.name in ("uint8", "int8"):  # pixels and quantised values
            return self.random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        lowest = 1 if "positive" in self.roles or math.prod(shape) == 1 else -4 if dtype.kind == "i" else 0
        return self.random.integers(lowest, 8, shape)

    def _floats(self, shape: Shape) -> Any:
        values = np.asarray(self.random.random(shape, np.float32))
        if "pixel" in self.roles:
            return np.floor(256 * values)
        if "scale" in self.roles:
            return 0.005 + values / 100
        if self.roles & {"positive", "factor"}:
            return 0.5 + values / 2
        if "mask" in self.roles and not self.attempt.plain:
            return np.ones_like(values)
        if not self.attempt.plain:
            values = 2 * values - 1
        if "weight" in self.roles and len(shape) > 1:  # so that long sums stay within float16
            values /= math.sqrt(max(*shape, 1))
        for feature, thresholds in self.usage.thresholds.items():
            if shape and 0 <= feature < shape[-1]:  # on either side of where the trees split
                near = self.random.choice(thresholds, shape[:-1])
                values[..., feature] = near + values[..., feature] * (np.ptp(thresholds) or 1) / 4
        return values
