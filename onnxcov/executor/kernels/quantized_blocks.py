"""ONNX Runtime's operators on weights that are packed into a few bits, with a scale for each block."""

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from onnxcov.executor.errors import UnsupportedError
from onnxcov.executor.kernels._arrays import positive_axis, widen, widened
from onnxcov.executor.kernels.matmul import matmul
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array

# Weights are unpacked a tile at a time: one that stays in the cache for a single token, and a larger one for
# a prompt, which BLAS packs anew for each tile.
TILE_WEIGHTS = 1 << 18
TILE_ROWS_PER_INPUT = 4
TILE_MOST_ROWS = 1024

_FP4 = np.array([0, 1 / 16, 8, 12, 4, 6, 2, 3]) / 12  # in the order of the codes; the top bit is the sign
_NF4_EDGE = 1 - (1 / 30 + 1 / 32) / 2
# NF4's levels are quantiles of the normal distribution: seven below zero and eight above (QLoRA, 2023).
_NF4_SHARES = np.r_[np.linspace(1 - _NF4_EDGE, 0.5, 8), np.linspace(0.5, _NF4_EDGE, 9)[1:]]
_NF4 = np.array([NormalDist().inv_cdf(share) for share in _NF4_SHARES])
_BNB4_LEVELS = {0: np.r_[_FP4, -_FP4], 1: _NF4 / _NF4[-1]}


@kernel("com.microsoft.MatMulNBits")
@widened
def matmul_nbits(
    a: Array,
    b: Array,
    scales: Array,
    zero_points: Array | None = None,
    g_idx: Array | None = None,
    bias: Array | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    accuracy_level: int = 0,
    bits: int = 4,
    weight_prepacked: int = 0,
) -> Array:
    """`accuracy_level` is the least accuracy allowed, so float32 always meets it."""
    if bits not in (2, 4, 8) or weight_prepacked:
        raise UnsupportedError(f"weights of {bits} bits with weight_prepacked={weight_prepacked}")
    b, scales = b.reshape(N, -1), scales.reshape(N, -1)

    def for_each_value(by_block: Array) -> Array:
        if g_idx is None:
            return by_block.repeat(min(block_size, K), axis=1)[:, :K]
        return by_block.take(g_idx[:K], axis=1)

    def weights_of(rows: slice) -> Array:
        codes = _unpacked(b[rows], bits)[:, :K]
        if zero_points is None:  # bytes are the quickest to subtract from; they wrap to the right int8
            weights = (codes - (1 << (bits - 1))).view(np.int8).astype(np.float32)
        else:
            zeros, weights = zero_points.reshape(N, -1)[rows], codes.astype(np.float32)
            zeros = _unpacked(zeros, bits) if zeros.dtype == np.uint8 else zeros
            weights -= for_each_value(zeros.astype(np.float32))
        weights *= for_each_value(scales[rows])
        return weights

    y = _tiled_product(a, weights_of, N)
    return y if bias is None else y + bias


def _tiled_product(a: Array, weights_of: Callable[[slice], Array], count: int) -> Array:
    """`a` times the transpose of `count` rows of weights, which never exist as floats all at once."""
    depth = a.shape[-1]
    columns = a.reshape(math.prod(a.shape[:-1]), depth).T
    y = np.empty((columns.shape[1], count), a.dtype)
    step = max(TILE_WEIGHTS // max(depth, 1), min(TILE_ROWS_PER_INPUT * len(y), TILE_MOST_ROWS), 1)
    for start in range(0, count, step):
        rows = slice(start, start + step)
        y[:, rows] = (weights_of(rows) @ columns).T
    return y.reshape(*a.shape[:-1], count)


@kernel("com.microsoft.MatMulBnb4")
@widened
def matmul_bnb4(
    a: Array,
    b: Array,
    absmax: Array,
    *,
    K: int,
    N: int,
    block_size: int,
    quant_type: int,
    training_mode: int = 0,
    transB: int = 1,
) -> Array:
    """The blocks run on from one row into the next, and a byte holds its first code in the high bits."""
    if quant_type not in _BNB4_LEVELS:
        raise UnsupportedError(f"quant_type {quant_type}")
    codes = np.stack([b >> 4, b & 15], axis=-1).ravel()[: N * K]
    weights = _BNB4_LEVELS[quant_type].astype(np.float32)[codes]
    weights *= absmax.repeat(min(block_size, N * K))[: N * K]
    return matmul(a, weights.reshape(N, K).T if transB else weights.reshape(N, K))


@kernel("com.microsoft.GatherBlockQuantized")
def gather_block_quantized(
    x: Array,
    indices: Array,
    scales: Array,
    zero_points: Array | None = None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Array:
    """Only the slices that are asked for are unpacked, as the table is often a model's largest weight."""
    gather_axis, quantize_axis = (positive_axis(axis, x.ndim) for axis in (gather_axis, quantize_axis))
    places = np.arange(x.shape[gather_axis])[indices.ravel()]
    packed = x.dtype == np.uint8
    y = x.take(places, gather_axis)
    y = (_unpacked(y, bits) if packed else y).astype(np.float32)

    def for_each_value(by_block: Array) -> Array:
        for axis in sorted({gather_axis, quantize_axis}, key=lambda axis: axis != gather_axis):
            wanted = places if axis == gather_axis else np.arange(y.shape[axis])
            if by_block.shape[axis] > 1:
                by_block = by_block.take(wanted // block_size if axis == quantize_axis else wanted, axis)
        return by_block

    if zero_points is None:
        y -= 1 << (bits - 1) if packed else 0
    else:
        zeros = _unpacked(zero_points, bits)[..., : scales.shape[-1]] if packed else zero_points
        y -= for_each_value(zeros).astype(np.float32)
    y *= widen(for_each_value(scales))
    shape = (*y.shape[:gather_axis], *indices.shape, *y.shape[gather_axis + 1 :])
    return y.reshape(shape).astype(scales.dtype, copy=False)


def _unpacked(packed: Array, bits: int) -> Array:
    """The numbers in the bytes of the last axis, the lowest bits first."""
    if bits not in (2, 4, 8):
        raise UnsupportedError(f"weights of {bits} bits")
    if bits == 8:
        return packed
    # Each byte becomes a word with a byte for each number, as NumPy is slow to interleave arrays.
    words = packed.astype(f"<u{8 // bits}", order="C")
    if bits == 2:
        words |= words << 12
    words |= words << (8 - bits)
    numbers = words.view(np.uint8)
    numbers &= (1 << bits) - 1
    return numbers
