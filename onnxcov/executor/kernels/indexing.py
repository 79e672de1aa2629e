"""Operators whose values decide which elements are read or written."""

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import along, choose, ints, positive_axis, widen
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array

_REDUCTIONS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum, "mean": np.add}


@kernel("Gather")
def gather(x: Array, indices: Array, *, axis: int = 0) -> Array:
    return x.take(indices, axis)


@kernel("GatherElements")
def gather_elements(x: Array, indices: Array, *, axis: int = 0) -> Array:
    return x[_element_index(x, indices, axis)]


@kernel("GatherND")
@kernel("com.microsoft.GatherND")
def gather_nd(x: Array, indices: Array, *, batch_dims: int = 0) -> Array:
    batches = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    return x[(*batches, *np.moveaxis(indices, -1, 0))]


@kernel("Scatter")
@kernel("ScatterElements")
def scatter_elements(
    x: Array, indices: Array, updates: Array, *, axis: int = 0, reduction: str = "none"
) -> Array:
    return _scatter(x, _element_index(x, indices, axis), updates, reduction)


@kernel("ScatterND")
def scatter_nd(x: Array, indices: Array, updates: Array, *, reduction: str = "none") -> Array:
    # A leading axis of length 1 gives even an empty index tuple something to address.
    index = (np.zeros(indices.shape[:-1], np.intp), *np.moveaxis(indices, -1, 0))
    return _scatter(x[None], index, updates, reduction)[0]


def _element_index(x: Array, indices: Array, axis: int) -> tuple[Array, ...]:
    """Each entry's own coordinates, with its value in place of the one on `axis`."""
    if indices.ndim != x.ndim:
        raise InvalidError(f"the indices have {indices.ndim} dimensions, the data {x.ndim}")
    index: list[Array] = list(np.indices(indices.shape, sparse=True))
    index[positive_axis(axis, x.ndim)] = indices
    return tuple(index)


def _scatter(x: Array, index: tuple[Array, ...], updates: Array, reduction: str) -> Array:
    if reduction == "none":
        result = x.copy()
        result[index] = updates
        return result
    # The sum behind a mean may overflow the element type; Python's integers cannot.
    wide = (object if x.dtype.kind in "iu" else np.float64) if reduction == "mean" else widen(x).dtype
    result = x.astype(wide)
    choose("reduction", reduction, _REDUCTIONS).at(result, index, updates.astype(wide))
    if reduction == "mean":
        counts = np.ones(x.shape, wide)
        np.add.at(counts, index, 1)
        result = result // counts if x.dtype.kind in "iu" else result / counts
    return result.astype(x.dtype, copy=False)


@kernel("TensorScatter")
def tensor_scatter(
    cache: Array, update: Array, write_indices: Array | None = None, *, axis: int = -2, mode: str = "linear"
) -> Array:
    axis = positive_axis(axis, cache.ndim)
    wraps = choose("mode", mode, {"linear": False, "circular": True})
    result = cache.copy()
    for sample, start in enumerate([0] * len(cache) if write_indices is None else ints(write_indices)):
        places = start + np.arange(update.shape[axis])
        result[sample][along(axis - 1, places % cache.shape[axis] if wraps else places)] = update[sample]
    return result


@kernel("Compress")
def compress(x: Array, condition: Array, *, axis: int | None = None) -> Array:
    return np.compress(condition, x, axis)


@kernel("NonZero")
def non_zero(x: Array) -> Array:
    return np.argwhere(x).T.astype(np.int64)


@kernel("TopK")
def top_k(
    x: Array, k: Array | int, *, axis: int = -1, largest: int = 1, sorted: int = 1
) -> tuple[Array, Array]:
    """Of equal elements, the one with the lower index comes first. An unsorted result may be sorted too."""
    axis, count = positive_axis(axis, x.ndim), int(np.asarray(k).item())
    if not 0 <= count <= x.shape[axis]:
        raise InvalidError(f"k is {count}, but the axis has {x.shape[axis]} elements")
    if largest:  # not by negating, which fails for unsigned and for the least signed integers
        order = x.shape[axis] - 1 - np.flip(np.argsort(np.flip(widen(x), axis), axis, stable=True), axis)
    else:
        order = np.argsort(widen(x), axis, stable=True)
    indices = order[along(axis, slice(count))].astype(np.int64)
    return np.take_along_axis(x, indices, axis), indices


@kernel("Unique")
def unique(x: Array, *, axis: int | None = None, sorted: int = 1) -> tuple[Array, ...]:
    # Ranks stand in for the elements, since NumPy cannot compare slices of strings.
    ranks = np.unique(widen(x), return_inverse=True)[1].reshape(x.shape)
    _, first, inverse, counts = np.unique(ranks, True, True, True, axis)
    if not sorted:
        order = np.argsort(first)
        first, inverse, counts = first[order], np.argsort(order)[inverse], counts[order]
    return np.take(x, first, axis), *(found.astype(np.int64).ravel() for found in (first, inverse, counts))
