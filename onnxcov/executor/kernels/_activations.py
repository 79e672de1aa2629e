"""Activations that an attribute names: in recurrent cells, and fused into Conv or Gemm."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from onnxcov.executor.errors import UnsupportedError
from onnxcov.executor.kernels.activation import relu, sigmoid
from onnxcov.executor.values import Array

Activation = Callable[[Array], Array]

# Each with the defaults of its parameters, alpha and beta.
_FORMULAS: dict[str, tuple[Callable[..., Array], tuple[float, ...]]] = {
    "affine": (lambda alpha, beta, x: alpha * x + beta, (1.0, 0.0)),
    "clip": (lambda low, high, x: np.clip(x, low, high), (-np.inf, np.inf)),
    "elu": (lambda alpha, x: np.where(x >= 0, x, alpha * np.expm1(x)), (1.0,)),
    "hardsigmoid": (lambda alpha, beta, x: np.clip(alpha * x + beta, 0, 1), (0.2, 0.5)),
    "leakyrelu": (lambda alpha, x: np.where(x >= 0, x, alpha * x), (0.01,)),
    "relu": (relu, ()),
    "scaledtanh": (lambda alpha, beta, x: alpha * np.tanh(beta * x), (1.0, 1.0)),
    "sigmoid": (sigmoid, ()),
    "softplus": (lambda x: np.logaddexp(x, 0), ()),
    "softsign": (lambda x: x / (1 + np.abs(x)), ()),
    "tanh": (np.tanh, ()),
    "thresholdedrelu": (lambda alpha, x: np.where(x > alpha, x, 0), (1.0,)),
}


def named_activation(name: str, alphas: Iterator[float], betas: Iterator[float]) -> Activation:
    """Takes the next alpha and beta only if this activation has such parameters."""
    if name.lower() not in _FORMULAS:
        raise UnsupportedError(f"the activation {name!r}")
    formula, defaults = _FORMULAS[name.lower()]
    given = zip((alphas, betas), defaults, strict=False)
    return partial(formula, *(float(next(values, default)) for values, default in given))
