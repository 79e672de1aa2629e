"""What the classifiers and regressors of ai.onnx.ml share: rows in, labels and transformed scores out."""

from collections.abc import Sequence

import numpy as np

from onnxcov.executor.errors import InvalidError, UnsupportedError
from onnxcov.executor.kernels._arrays import choose
from onnxcov.executor.kernels.activation import sigmoid
from onnxcov.executor.kernels.softmax import softmax
from onnxcov.executor.values import Array


def as_rows(x: Array) -> Array:
    """A vector is one row. Doubles stay, and other numbers become float32."""
    if x.ndim not in (1, 2):
        raise InvalidError(f"the input must have one or two dimensions, not shape {x.shape}")
    return np.atleast_2d(x if x.dtype == np.float64 else x.astype(np.float32, copy=False))


def class_labels(numbers: Sequence[int], strings: Sequence[str]) -> Array:
    if bool(numbers) == bool(strings):
        raise InvalidError("the labels must be given either as integers or as strings")
    return np.array(strings, object) if strings else np.array(numbers, np.int64)


def transformed(scores: Array, post_transform: str) -> Array:
    return choose("post_transform", post_transform, _TRANSFORMS)(scores)


def both_classes(score: Array, post_transform: str, *, is_probability: bool) -> Array:
    """From a binary classifier's one column. The specification is silent; this is ONNX Runtime's way."""
    if post_transform == "PROBIT":
        raise UnsupportedError("PROBIT on the single score of a binary classifier")
    if post_transform == "LOGISTIC":
        return sigmoid(np.hstack([-score, score]))
    return np.hstack([1 - score if is_probability else -score, score])


def _softmax_zero(scores: Array) -> Array:
    """A softmax in which a score of zero stays zero."""
    powers = np.exp(scores - scores.max(axis=1, keepdims=True)) * (np.abs(scores) > 1e-7)
    total = powers.sum(axis=1, keepdims=True)
    return np.where(total == 0, 1 / scores.shape[1], powers / total)


def _probit(p: Array) -> Array:
    """By Winitzki's approximation of the inverse error function, as in ONNX Runtime."""
    log = np.log(4 * p * (1 - p))
    middle = 2 / (np.pi * 0.147) + log / 2
    return np.sign(p - 0.5) * np.sqrt(2 * (np.sqrt(middle**2 - log / 0.147) - middle))


# In the order of TreeEnsemble's numbers for them.
_TRANSFORMS = {
    "NONE": lambda scores: scores,
    "SOFTMAX": lambda scores: softmax(scores, axis=1),
    "LOGISTIC": sigmoid,
    "SOFTMAX_ZERO": _softmax_zero,
    "PROBIT": _probit,
}
TRANSFORM_NAMES = tuple(_TRANSFORMS)
