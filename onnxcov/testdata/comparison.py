"""The tolerances, and whether two values are the same within them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from onnxcov.executor.values import Array, Value


class Bounds(NamedTuple):
    relative: float
    """The error allowed, as a share of the value plus its scale."""
    absolute: float
    """Runtimes approximate Sigmoid, Tanh and Erf to a few units in the last place of 1, even in float32."""
    rounding: float
    """The most that one node's rounding explains: its mean error, as a share of its mean value."""


TOLERANCES = {
    "float64": Bounds(1e-6, 1e-12, 1e-7),
    "float32": Bounds(1e-4, 2**-22, 1e-5),
    "float16": Bounds(1e-2, 2**-22, 1e-3),
    "bfloat16": Bounds(5e-2, 2**-22, 1e-2),
}
"""By the type computed in, finest first."""

MOST_OFF_BY_A_STEP = 0.1
"""A tie may round either way, but truncating instead of rounding moves a quarter of the values or more."""

TIES = 0.01
"""The share of a quantiser's values that its own rounding may put one step off."""

DRIFT = 5e-3
"""Rounding goes either way, so in no type does it make all of a node's values this much larger or smaller."""

_CHUNK = 1 << 20
_FEWEST_FOR_A_MEAN = 8
_SPREAD = 4  # how far below a tensor's mean that of a part may lie by chance
_LEAST_SCALE = 1e-2  # of the tensor's mean
_STANDARD_ERRORS = 5
# Attention masks write -10,000, -1e9 or the lowest float for minus infinity, and scores are added to that.
_MASKED, _HUGE = -9e3, 1e30
_COMPLEX_PARTS = {"complex64": "float32", "complex128": "float64"}


@dataclass(frozen=True)
class Tolerance:
    """What widens the tolerance of a value's own type."""

    precision: str = "float64"
    """The narrowest float type that the value was computed in; a key of TOLERANCES."""
    step: float = 0.0
    """The quantisation step, if the value was rounded to one."""

    def bounds(self, array: Array) -> Bounds:
        return TOLERANCES[narrowest([array.dtype.name, self.precision])]


BY_TYPE = Tolerance()


def narrowest(type_names: Iterable[str]) -> str:
    """The coarsest key of TOLERANCES among NumPy's names for some types."""
    names = {_COMPLEX_PARTS.get(name, name) for name in type_names}
    return next((name for name in reversed(TOLERANCES) if name in names), "float64")


Scales = Callable[[Array], Array]
"""For an expected tensor, the size that each value's error may follow, in place of the tensor's mean."""


def difference(
    actual: Value, expected: Value, tolerance: Tolerance = BY_TYPE, scales: Scales | None = None
) -> str:
    """How `actual` differs from `expected`, in words; empty if it does not."""
    if misfit := type_or_shape_difference(actual, expected):
        return misfit
    pairs = zip(_leaves(actual), _leaves(expected), strict=True)
    found = (
        (place, _tensor_difference(ours, theirs, tolerance, scales)) for (place, ours), (_, theirs) in pairs
    )
    return next((place + words for place, words in found if words), "")


def outputs_difference(
    actual: Mapping[str, Value],
    expected: Mapping[str, Value],
    tolerance: Callable[[str], Tolerance],
    scales: Callable[[str], Scales] = lambda _name: local_scales,
) -> str:
    """The first of a model's outputs that differs, with how. The functions take an output's name."""
    for name, value in expected.items():
        if name not in actual:
            return f"output {name!r}, which is gone"
        if words := difference(actual[name], value, tolerance(name), scales(name)):
            return f"output {name!r}: {words}"
    return ""


def node_difference(
    actual: Value, expected: Value, tolerance: Tolerance, copied: bool = False, mixed: bool = False
) -> str:
    """For one node that had the very same inputs on both sides.

    A `copied` value has no sum's error. `mixed` values share their terms, and so the size of their errors.
    """
    if _large_and_same(actual, expected) or (not copied and _plainly_equal(actual, expected)):
        return ""
    scales = np.zeros_like if copied else None if mixed else local_scales
    return difference(actual, expected, tolerance, scales) or _drift(actual, expected, tolerance)


def rtol_and_atol(outputs: Iterable[tuple[Value, Tolerance]]) -> tuple[float, float]:
    """For other test runners: the widest pair that passes no value which `outputs_difference` rejects."""
    pairs = [
        (array, each.bounds(array)) for value, each in outputs for array in tensors_in(value) if array.size
    ]
    floats = [(array, bounds) for array, bounds in pairs if is_float(array.dtype)]
    atol = min((b.absolute + b.relative * float(local_scales(a).min()) for a, b in floats), default=0.0)
    rtol = min((bounds.relative for _, bounds in floats), default=0.0)
    # No integer may be one off: they would allow that on every value, and pass a quantiser that truncates.
    for array in (array for array, _ in pairs if array.dtype.kind in "iub"):
        rtol, atol = min(rtol, 0.5 / max(np.abs(array.astype(float)).max(), 1)), min(atol, 0.25)
    return float(rtol), float(f"{0.995 * atol:.3g}")  # so that it is never rounded up


def beyond_rounding(actual: Value, expected: Value, tolerance: Tolerance, terms: Iterable[Value] = ()) -> str:
    """For values with no `difference`: how they are further apart than one node's rounding takes them.

    `terms` are what the node added up. They may cancel, but their rounding does not.
    """
    floats = (array for term in terms for array in tensors_in(term) if is_float(array.dtype) and array.size)
    least = max((mean_magnitude(array.ravel()) for array in floats), default=0.0)
    for ours, theirs in zip(tensors_in(actual), tensors_in(expected), strict=True):
        if is_float(theirs.dtype) and theirs.size:
            bounds = tolerance.bounds(theirs)
            error, size = _mean_error(ours.ravel(), theirs.ravel()), mean_magnitude(theirs.ravel())
            if error > bounds.absolute + bounds.rounding * max(size, least):
                return f"values of about {size:.2g} are off by {error:.2g}, which is more than rounding"
        elif (off := np.count_nonzero(ours != theirs)) > math.ceil(TIES * theirs.size):
            return f"{off:,} of {theirs.size:,} values are one step off, which is more than rounding"
    return ""


def _drift(actual: Value, expected: Value, tolerance: Tolerance) -> str:
    """For values with no `difference`: how they are too large or too small throughout."""
    for ours, theirs in zip(tensors_in(actual), tensors_in(expected), strict=True):
        if "float" not in theirs.dtype.name or np.array_equal(ours, theirs):
            continue
        stride = -(-theirs.size // _CHUNK)
        a, b = (array.ravel()[::stride].astype(np.float64) for array in (ours, theirs))
        kept = _ordinary(a) & _ordinary(b) & (b != 0)
        error, b = (a[kept] - b[kept]) * np.sign(b[kept]), np.abs(b[kept])
        if not b.size or abs(slope := error.sum() / b.sum()) <= DRIFT:
            continue
        # Equal values round alike, so they count once.
        distinct, precision = np.unique(b).size, narrowest([theirs.dtype.name, tolerance.precision])
        noise = np.sqrt(np.mean((error - slope * b) ** 2) / distinct) / b.mean()
        enough = precision != "bfloat16" or distinct >= _FEWEST_FOR_A_MEAN
        if enough and abs(slope) > _STANDARD_ERRORS * noise + TOLERANCES[precision].absolute / b.mean():
            return f"its values are {abs(slope):.1%} too {'large' if slope > 0 else 'small'}"
    return ""


def local_scales(array: Array) -> Array:
    """The tensor's mean magnitude, but less where a row, a column or most of its values are far smaller."""
    with np.errstate(all="ignore"):
        values = array.astype(np.result_type(np.float32, array.dtype) if array.itemsize > 2 else np.float32)
        sizes = np.where(_ordinary(values), np.abs(values), 0)
    if not (present := sizes != 0).any():
        return sizes
    mean = sizes.mean(dtype=np.float64)
    scales = np.asarray(np.median(sizes.ravel()[present.ravel()][:: -(-sizes.size // _CHUNK)]))
    for axis, length in enumerate(sizes.shape):
        if length > 1 and sizes.size >= length * _FEWEST_FOR_A_MEAN:
            others = tuple(other for other in range(sizes.ndim) if other != axis)
            scales = np.minimum(scales, sizes.mean(others, keepdims=True))
    # A sum that should be zero is left with a few units in the last place of its terms, in float32 at least.
    least = mean * min(_LEAST_SCALE, 1e-6 / BY_TYPE.bounds(array).relative)
    return np.broadcast_to(np.clip(_SPREAD * scales, least, mean), array.shape)


def type_or_shape_difference(actual: Value, expected: Value) -> str:
    """As `difference`, for the kind, type and shape alone."""
    if type_and_shape(actual) != type_and_shape(expected):
        return f"{type_and_shape(actual)} instead of {type_and_shape(expected)}"
    if isinstance(expected, dict) and (odd := actual.keys() ^ expected.keys()):
        return f"only one of the maps has the key {min(odd, key=str)!r}"
    if isinstance(expected, list):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            if misfit := type_or_shape_difference(*pair):
                return f"item {index}: {misfit}"
    return ""


def weakness(outputs: Iterable[Value]) -> str:
    """Why agreeing on these outputs says little, or nothing if at least one of them is informative."""
    arrays = [array for output in outputs for array in tensors_in(output) if array.size]
    if not arrays:
        return "the outputs are empty"
    flaws = {_flaw(array) for array in arrays}
    return "" if "" in flaws else f"the outputs are {' or '.join(sorted(flaws))}"


def tensors_in(value: Value) -> Iterator[Array]:
    """The tensor itself, or those of a sequence; a map's values count as one."""
    return (array for _, array in _leaves(value))


def all_finite(values: Iterable[Value]) -> bool:
    return all(np.isfinite(array).all() for array in tensors_in(list(values)) if is_float(array.dtype))


def is_float(dtype: np.dtype[Any]) -> bool:
    return "float" in dtype.name or dtype.kind == "c"


def type_and_shape(value: Value) -> str:
    """Such as `float32[1, 3]`."""
    if value is None:
        return "no value"
    if isinstance(value, list | dict):
        return f"a {'sequence' if isinstance(value, list) else 'map'} of {len(value)}"
    array = np.asarray(value)
    return f"{'string' if array.dtype.kind in 'OU' else array.dtype.name}{list(array.shape)}"


def _leaves(value: Value, place: str = "") -> Iterator[tuple[str, Array]]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{place}item {index}: ")
    elif isinstance(value, dict):
        values = np.array([value[key] for key in sorted(value)])
        # Python's floats have lost their type, and the operators that make maps give float32.
        yield place, values.astype(np.float32) if values.dtype.kind == "f" else values
    elif value is not None:
        yield place, np.asarray(value)


def _large_and_same(actual: Value, expected: Value) -> bool:
    """As a weight is that a node only moves. One pass, a few rows at a time, up to the first that differ."""
    if not type(actual) is type(expected) is np.ndarray or expected.size <= _CHUNK:
        return False
    rows = max(1, len(expected) * _CHUNK // expected.size)
    return (actual.dtype, actual.shape) == (expected.dtype, expected.shape) and all(
        np.array_equal(actual[at : at + rows], expected[at : at + rows])
        for at in range(0, len(expected), rows)
    )


def _plainly_equal(actual: Value, expected: Value) -> bool:
    """The same bytes, or floats well inside every tolerance. Most outputs are, and this is quick."""
    if not type(actual) is type(expected) is np.ndarray:
        return False
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return False
    if expected.nbytes < _CHUNK and actual.tobytes() == expected.tobytes():
        return True
    if expected.dtype != np.float32 or not expected.ndim or expected.size > _CHUNK:
        return False
    with np.errstate(all="ignore"):  # NaN and infinity fail this
        sizes = np.abs(expected)
        least = sizes.mean() * _LEAST_SCALE if sizes.max() < -_MASKED else 0
        return bool(
            (np.abs(actual - expected) - TOLERANCES["float32"].relative / 2 * (sizes + least) <= 0).all()
        )


def _tensor_difference(
    actual: Array, expected: Array, tolerance: Tolerance, scales: Scales | None = None
) -> str:
    if np.array_equal(actual, expected):
        return ""
    if is_float(expected.dtype) or (tolerance.step and expected.dtype.kind != "O"):
        wrong = _outside(actual, expected, tolerance, scales)
    else:
        wrong = np.ravel(actual != expected)
    if not wrong.any():
        return ""
    first = int(wrong.argmax())
    at = f" at {[int(i) for i in np.unravel_index(first, expected.shape)]}" if expected.ndim else ""
    return (
        f"{np.count_nonzero(wrong):,} of {wrong.size:,} values differ, first{at}: "
        f"{_shown(actual.flat[first])} instead of {_shown(expected.flat[first])}"
    )


def _outside(actual: Array, expected: Array, tolerance: Tolerance, scales: Scales | None) -> Array:
    """Which values are out of tolerance. In chunks, as 64-bit copies of whole tensors can be large."""
    relative = absolute = 0.0
    sizes = np.zeros(())
    if is_float(expected.dtype):
        relative, absolute, _ = tolerance.bounds(expected)
        sizes = scales(expected) if scales else np.asarray(mean_magnitude(expected.ravel()))
    flat = (array.reshape(-1) for array in np.broadcast_arrays(actual, expected, sizes))
    wrong, far = [], []
    with np.errstate(all="ignore"):
        for ours, theirs, size in zip(*map(_chunks, flat), strict=True):
            same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
            excess = np.abs(ours - theirs) - (absolute + relative * (np.abs(theirs) + size))
            wrong.append(~(same | (excess <= 0)))
            far.append(~(same | (excess <= tolerance.step)))
    few = sum(map(np.count_nonzero, wrong)) <= math.ceil(MOST_OFF_BY_A_STEP * expected.size)
    return np.concatenate(far if few else wrong)


def mean_magnitude(flat: Array) -> float:
    """A sum's rounding error follows the size of its terms, for which the tensor's mean stands in."""
    return sum(float(np.abs(chunk).sum(where=_ordinary(chunk))) for chunk in _chunks(flat)) / flat.size


def _mean_error(actual: Array, expected: Array) -> float:
    pairs = zip(_chunks(actual), _chunks(expected), strict=True)
    with np.errstate(all="ignore"):
        return sum(float(np.abs(a - b).sum(where=_ordinary(b))) for a, b in pairs) / expected.size


def _ordinary(values: Array) -> Array:
    """Which are finite, and no mask's stand-in for infinity."""
    return (values.real > _MASKED) & (np.abs(values) < _HUGE)


def _chunks(flat: Array) -> Iterator[Array]:
    wide = np.complex128 if flat.dtype.kind == "c" else np.float64
    return (flat[start : start + _CHUNK].astype(wide) for start in range(0, flat.size, _CHUNK))


def _flaw(array: Array) -> str:
    if array.size > _CHUNK and not _flaw(array.flat[:: array.size // 1024 | 1]):
        return ""  # a glance at a large tensor is usually enough
    if is_float(array.dtype):
        if not np.isfinite(array).any():
            return "all NaN" if np.isnan(array).all() else "all infinite or NaN"
        if array.size > 1 and not _tensor_difference(array, np.full_like(array, array.flat[0]), BY_TYPE):
            return "all equal"
        return "all but zero" if np.abs(array).max() <= BY_TYPE.bounds(array).absolute else ""
    return "all equal" if array.size > 1 and (array == array.flat[0]).all() else ""


def _shown(item: Any) -> str:
    return repr(item[:40]) if isinstance(item, str) else str(item)
