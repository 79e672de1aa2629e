"""Test data of any element type."""

from collections.abc import Sequence
from math import prod

import ml_dtypes
import numpy as np
from onnx import helper

from onnxcov.executor.values import Array, Value
from onnxcov.operators.dtypes import numpy_type
from onnxcov.operators.types import ELEMENT_TYPES
from onnxcov.testcases.components.records import Impossible

MAX_VALUES = 1 << 24
"""In one tensor."""

ValueRange = tuple[float, float]
VALUE_RANGES: tuple[ValueRange, ...] = (
    (-4.0, 4.0),
    (-0.96, 0.96),
    (0.25, 4.0),
    (0.04, 0.96),
    (1.1, 4.0),
    (-4.0, -0.25),
    (-16.0, 16.0),
    (-400.0, 400.0),
)
"""Tried in turn until the outputs are finite and informative, which finds Acos's domain and Clip's bounds."""

_GRID = 64  # short binary fractions keep sums of products exact, whatever order a kernel adds them in
_WORDS = ("ash", "Beech", "cedar", "elm", "fir", "larch", "oak", "yew")


def element_of(value: Value) -> str:
    """Of a tensor, of a sequence's first one, or of a map's values."""
    if isinstance(value, dict):
        return "string" if any(isinstance(item, str) for item in value.values()) else "float"
    if isinstance(value, list):
        return element_of(value[0]) if value else "float"
    return ELEMENT_TYPES[helper.np_dtype_to_tensor_dtype(value.dtype) - 1]


def too_many(values: int) -> str:
    """Why a tensor is too large, if it is."""
    return f"a tensor would hold {values:,} values, and the limit is {MAX_VALUES:,}" * (values > MAX_VALUES)


def draw(source: np.random.RandomState, shape: Sequence[int], element: str, value_range: ValueRange) -> Array:
    if excess := too_many(prod(shape)):
        raise Impossible(f"{excess}; give a smaller --shape or --attr")
    low, high = value_range
    values = np.asarray(np.round(source.uniform(low, high, tuple(shape)) * _GRID) / _GRID)
    if element == "bool":
        return np.asarray(values > (low + high) / 2)
    if element.startswith("complex"):
        return np.asarray(values + 1j * draw(source, shape, "double", value_range), numpy_type(element))
    return np.asarray(converted(values, element))


def converted(value: Value, element: str) -> Value:
    """The value in another type. Fractions are spread out first, so that integers still differ."""
    if isinstance(value, list):
        return value if element_of(value) == element else [converted(item, element) for item in value]
    if value.dtype == numpy_type(element):
        return value
    if element == "string":
        words = np.array(_WORDS, object)
        return np.asarray(words[np.unique(value, return_inverse=True)[1] % len(words)], object)
    if "int" in element:
        limits = ml_dtypes.iinfo(numpy_type(element))  # type: ignore[no-untyped-call]
        wide = value.astype(np.float64)
        whole = wide if (wide == np.round(wide)).all() else np.round(wide * 2.5)
        signed = np.abs(whole) if limits.min == 0 else whole
        value = np.asarray(np.clip(signed, max(limits.min, -(2**62)), min(limits.max, 2**62))).astype(
            np.int64
        )
    return np.asarray(value).astype(numpy_type(element))
