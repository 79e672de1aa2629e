"""Linear models."""

from collections.abc import Sequence

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._scores import as_rows, both_classes, class_labels, transformed
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array

Floats = Sequence[float]


def matrix(values: Floats, columns: int) -> Array:
    if not values or len(values) % columns:
        raise InvalidError(f"{len(values)} coefficients do not make rows of {columns}")
    return np.array(values, np.float32).reshape(-1, columns)


def linear(x: Array, coefficients: Floats, intercepts: Floats) -> Array:
    rows = as_rows(x).astype(np.float32, copy=False)
    return rows @ matrix(coefficients, rows.shape[1]).T + np.array(intercepts or 0, np.float32)


@kernel("ai.onnx.ml.LinearRegressor")
def linear_regressor(
    x: Array, *, coefficients: Floats, intercepts: Floats = (), post_transform: str = "NONE", targets: int = 1
) -> Array:
    scores = linear(x, coefficients, intercepts)
    if scores.shape[1] != targets:
        raise InvalidError(f"the coefficients do not fit {targets} targets of {x.shape[-1]} features")
    return transformed(scores, post_transform)


@kernel("ai.onnx.ml.LinearClassifier")
def linear_classifier(
    x: Array,
    *,
    coefficients: Floats,
    classlabels_ints: Sequence[int] = (),
    classlabels_strings: Sequence[str] = (),
    intercepts: Floats = (),
    multi_class: int = 0,
    post_transform: str = "NONE",
) -> tuple[Array, Array]:
    """`multi_class` tells how the model was trained; `post_transform` already says what follows from it."""
    labels, scores = class_labels(classlabels_ints, classlabels_strings), linear(x, coefficients, intercepts)
    if scores.shape[1] == 1 and len(labels) == 2:
        both = both_classes(scores, post_transform, is_probability=True)
        return labels[(scores[:, 0] > 0).astype(np.intp)], both
    if scores.shape[1] != len(labels):
        raise InvalidError(f"the coefficients do not fit {len(labels)} classes of {x.shape[-1]} features")
    return labels[scores.argmax(axis=1)], transformed(scores, post_transform)
