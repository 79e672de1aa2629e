"""Element types and axes, as most kernels need them."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import ml_dtypes
import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from onnxcov.executor.errors import InvalidError, TooLargeError, UnsupportedError
from onnxcov.executor.values import Array

P = ParamSpec("P")
# A list of integers that is an attribute in old versions and an input in new ones.
Ints = Array | Sequence[int]

MAX_TENSOR_BYTES = 32 * 2**30
BLOCK_SIZE = 1 << 17

_HALVES = frozenset({np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16)})


def dtype_of(element_type: int) -> np.dtype[Any]:
    """The NumPy type for a `TensorProto.DataType`."""
    try:
        return tensor_dtype_to_np_dtype(element_type)
    except KeyError:
        raise InvalidError(f"{element_type} is not an element type") from None


def check_size(shape: Sequence[int], dtype: np.dtype[Any]) -> None:
    """Refuses a shape that a model asks for, before anything tries to fill it."""
    if len(shape) > 64:
        raise UnsupportedError(f"a tensor has {len(shape):,} dimensions; NumPy allows 64")
    if any(size < 0 for size in shape):
        raise InvalidError(f"shape {list(shape)} has a negative size")
    if math.prod(shape) * dtype.itemsize > MAX_TENSOR_BYTES:
        raise TooLargeError(f"shape {list(shape)} is too large: over {MAX_TENSOR_BYTES >> 30} GiB")


def filled(shape: Sequence[int], value: Any, dtype: np.dtype[Any]) -> Array:
    """A new array of one value. None stands for the type's zero, which for strings is the empty one."""
    check_size(shape, dtype)
    if value is None and dtype.kind != "O":
        return np.zeros(tuple(shape), dtype)
    return np.full(tuple(shape), "" if value is None else value, dtype)


def widen(x: Array) -> Array:
    """float16 and bfloat16 as float32; anything else as it is."""
    return x.astype(np.float32) if x.dtype in _HALVES else x


def widened(function: Callable[P, Array]) -> Callable[P, Array]:
    """Computes 16-bit floats in float32, and gives the one result the type of the first input."""

    @wraps(function)
    def call(*inputs: Any, **attributes: Any) -> Array:
        wide: Any = [x if x is None else widen(np.asarray(x)) for x in inputs]
        result = function(*wide, **attributes)
        return np.asarray(result).astype(inputs[0].dtype, copy=False)

    return call


def in_blocks(function: Callable[[Array], Array], x: Array) -> Array:
    """An elementwise function of several steps, on pieces of `x` if its temporaries would leave the cache."""
    if x.size <= 8 * BLOCK_SIZE:
        return function(x)
    flat, y = x.reshape(-1), np.empty(x.size, x.dtype)
    for start in range(0, x.size, BLOCK_SIZE):
        y[start : start + BLOCK_SIZE] = function(flat[start : start + BLOCK_SIZE])
    return y.reshape(x.shape)


def mean_over(x: Array, axes: tuple[int, ...] | None, keepdims: bool = True) -> Array:
    """The mean of no values is NaN, as with `np.mean`, which also warns of it."""
    total = x.sum(axes, keepdims=keepdims)
    return total / (x.size // max(total.size, 1))


def ints(values: Ints) -> list[int]:
    return list(map(int, values.ravel().tolist() if isinstance(values, np.ndarray) else values))


def positive_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise InvalidError(f"axis {axis} is out of range for {rank} dimensions")
    return axis % rank


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """`x[along(2, i)]` is `x[:, :, i]`. The axis must not be negative."""
    return (*[slice(None)] * axis, index)


def choose(attribute: str, value: str, choices: dict[str, Any]) -> Any:
    """What a mode attribute selects."""
    if value not in choices:
        raise InvalidError(f"{attribute} is {value!r}, not one of {', '.join(choices)}")
    return choices[value]
