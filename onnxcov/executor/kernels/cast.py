"""Conversions between element types."""

from typing import Any

import ml_dtypes
import numpy as np
from onnx import TensorProto

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import choose, dtype_of
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array

_FLOAT8 = frozenset(
    map(
        np.dtype,
        (
            ml_dtypes.float8_e4m3fn,
            ml_dtypes.float8_e4m3fnuz,
            ml_dtypes.float8_e5m2,
            ml_dtypes.float8_e5m2fnuz,
        ),
    )
)
_FNUZ = frozenset(map(np.dtype, (ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2fnuz)))
_NARROW_INTEGERS = frozenset(
    map(np.dtype, (ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2))
)


@kernel("Cast", until=1)
def cast_1(x: Array, *, to: str) -> Array:
    return cast(x, to=TensorProto.DataType.Value(to.upper()))


@kernel("Cast", since=6, until=23)
def cast_23(x: Array, *, to: int, saturate: int = 1) -> Array:
    return cast_like_23(x, np.empty(0, dtype_of(to)), saturate=saturate)


@kernel("Cast", since=24)
def cast(x: Array, *, to: int, saturate: int = 1, round_mode: str = "up") -> Array:
    return convert(x, dtype_of(to), saturate, round_mode)


@kernel("CastLike", until=23)
def cast_like_23(x: Array, like: Array, *, saturate: int = 1) -> Array:
    """Before opset 24, an infinity does not saturate in the types that have none: it becomes NaN."""
    result = convert(x, like.dtype, saturate)
    if like.dtype in _FNUZ:
        return np.where(np.isinf(convert(x, np.dtype(np.float64))), like.dtype.type(np.nan), result)
    return result


@kernel("CastLike", since=24)
def cast_like(x: Array, like: Array, *, saturate: int = 1, round_mode: str = "up") -> Array:
    return convert(x, like.dtype, saturate, round_mode)


@kernel("BitCast")
def bit_cast(x: Array, *, to: int) -> Array:
    if dtype_of(to).itemsize != x.itemsize:
        raise InvalidError(f"{x.dtype} and {dtype_of(to)} differ in width")
    return x.view(dtype_of(to))


def convert(x: Array, dtype: np.dtype[Any], saturate: int = 1, round_mode: str = "up") -> Array:
    if x.dtype == dtype:
        return x
    if x.dtype.kind == "O":
        x = _parse(x, dtype)
    elif x.dtype.isbuiltin == 2:  # from ml_dtypes, whose types do not all convert to each other
        x = x.astype(np.int8 if x.dtype in _NARROW_INTEGERS else np.float32)
    if dtype.kind == "O":
        return np.array([_spell(number) for number in x.ravel().tolist()], object).reshape(x.shape)
    if dtype == ml_dtypes.float8_e8m0fnu:
        return _to_power_of_two(x, saturate, round_mode)
    if dtype in _FLOAT8 and saturate:
        largest = float(ml_dtypes.finfo(dtype).max)  # type: ignore[no-untyped-call]
        x = np.clip(x.astype(np.float64), -largest, largest)
    return x.astype(dtype)


def _parse(texts: Array, dtype: np.dtype[Any]) -> Array:
    def number(text: str) -> int | float:
        # Whole numbers do not go through a float, which has only 53 bits.
        return int(text) if dtype.kind in "iu" and text.strip().lstrip("+-").isdigit() else float(text)

    numbers = np.array([number(text) for text in texts.flat], object).reshape(texts.shape)
    return numbers.astype(dtype if dtype.kind in "iu" else np.float64)


def _spell(number: int | float) -> str:
    """Floats get eight significant digits, as in ONNX Runtime; the specification leaves that open."""
    if isinstance(number, int):
        return str(int(number))
    return f"{number:.8g}".replace("nan", "NaN").replace("inf", "INF")


def _to_power_of_two(x: Array, saturate: int, round_mode: str) -> Array:
    """float8e8m0 is an exponent alone, biased by 127. The code 255 is NaN."""
    size = np.abs(x.astype(np.float64))
    fraction, exponent = np.frexp(size)  # size = fraction * 2**exponent, with the fraction in [0.5, 1)
    up = choose("round_mode", round_mode, {"up": fraction > 0.5, "down": 0, "nearest": fraction >= 0.75})
    code = np.select(
        [size < 2.0**-127, size > 2.0**127], [0, 254] if saturate else [255, 255], exponent + 126 + up
    )
    return np.where(np.isnan(size), 255, code).astype(np.uint8).view(ml_dtypes.float8_e8m0fnu)
