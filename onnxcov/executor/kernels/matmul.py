"""Matrix products."""

import math
import re

import numpy as np

from onnxcov.executor.errors import InvalidError, UnsupportedError
from onnxcov.executor.kernels._activations import named_activation
from onnxcov.executor.kernels._arrays import widened
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("MatMul")
@widened
def matmul(a: Array, b: Array) -> Array:
    if a.ndim > 2 and b.ndim == 2:  # one large product is faster than a batch of small ones
        rows = a.reshape(math.prod(a.shape[:-1]), a.shape[-1])
        return (rows @ b).reshape(*a.shape[:-1], b.shape[1])
    return np.asarray(a @ b)


@kernel("Gemm", since=7)
@widened
def gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Array:
    """From version 29 on, A may be a vector or a stack of matrices."""
    if a.ndim < 1 or b.ndim != 2:
        raise InvalidError(f"A of shape {a.shape} cannot be multiplied by B of shape {b.shape}")
    y = matmul(_transposed(a, transA, batch=0), b.T if transB else b)
    if alpha != 1:
        y = alpha * y
    if c is not None and beta != 0:
        y = y + np.broadcast_to(c if beta == 1 else beta * c, y.shape)
    return y.astype(a.dtype, copy=False)


@kernel("Gemm", until=6)
def gemm_with_broadcast_flag(
    a: Array,
    b: Array,
    c: Array,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    broadcast: int = 0,
    transA: int = 0,
    transB: int = 0,
) -> Array:
    """`broadcast` only permits what later versions always do, and old exporters often forgot to set it."""
    return gemm(a, b, c, alpha=alpha, beta=beta, transA=transA, transB=transB)


@kernel("Einsum")
@widened
def einsum(*operands: Array, equation: str) -> Array:
    if not re.fullmatch(r"[A-Za-z., ]*(->[A-Za-z. ]*)?", equation):
        raise InvalidError(f"{equation!r} is no Einsum equation")
    return np.asarray(np.einsum(equation.replace(" ", ""), *operands, optimize=len(operands) > 1))


@kernel("Det")
@widened
def det(x: Array) -> Array:
    return np.asarray(np.linalg.det(x))


@kernel("com.microsoft.Inverse")
@widened
def inverse(x: Array) -> Array:
    return np.linalg.inv(x)


@kernel("com.microsoft.CDist")
def pairwise_distances(a: Array, b: Array, *, metric: str = "sqeuclidean") -> Array:
    from scipy.spatial.distance import cdist  # slow to import

    if metric not in ("euclidean", "sqeuclidean"):
        raise UnsupportedError(f"the metric {metric!r}")
    return np.asarray(cdist(a, b, metric), a.dtype)


@kernel("com.microsoft.FusedGemm")
@widened
def fused_gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    activation: str,
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Array:
    alphas, betas = (iter([] if value is None else [value]) for value in (activation_alpha, activation_beta))
    activate = named_activation(activation, alphas, betas)
    return activate(gemm(a, b, c, alpha=alpha, beta=beta, transA=transA, transB=transB))


@kernel("com.microsoft.FusedMatMul")
@kernel("com.microsoft.TransposeMatMul")
@widened
def fused_matmul(
    a: Array,
    b: Array,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Array:
    return alpha * matmul(_transposed(a, transA, transBatchA), _transposed(b, transB, transBatchB))


def _transposed(x: Array, matrix: int, batch: int) -> Array:
    if batch:
        x = np.moveaxis(x, 0, -2)
    return x.swapaxes(-1, -2) if matrix and x.ndim > 1 else x
