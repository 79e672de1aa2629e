"""Support vector machines."""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._scores import as_rows, both_classes, class_labels, transformed
from onnxcov.executor.kernels.activation import sigmoid
from onnxcov.executor.kernels.ml_linear import Floats, linear, matrix
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


def _similarities(x: Array, support_vectors: Floats, kernel_type: str, kernel_params: Floats) -> Array:
    """(row, support vector)"""
    rows = as_rows(x).astype(np.float32).astype(np.float64)  # wide, as the distances below cancel digits
    vectors = matrix(support_vectors, rows.shape[1]).astype(np.float64)
    gamma, coef0, degree = kernel_params or (0.0, 0.0, 0.0)
    dots = rows @ vectors.T
    match kernel_type:
        case "LINEAR":
            return dots
        case "POLY":
            return (gamma * dots + coef0) ** degree
        case "SIGMOID":
            return np.tanh(gamma * dots + coef0)
        case "RBF":
            return np.exp(
                -gamma * (np.square(rows).sum(axis=1)[:, None] - 2 * dots + np.square(vectors).sum(axis=1))
            )
    raise InvalidError(f"unknown kernel_type {kernel_type!r}")


@kernel("ai.onnx.ml.SVMRegressor")
def svm_regressor(
    x: Array,
    *,
    coefficients: Floats,
    rho: Floats,
    kernel_params: Floats = (),
    kernel_type: str = "LINEAR",
    n_supports: int = 0,
    one_class: int = 0,
    post_transform: str = "NONE",
    support_vectors: Floats = (),
) -> Array:
    if n_supports:
        similarities = _similarities(x, support_vectors, kernel_type, kernel_params)
        scores = similarities @ matrix(coefficients, n_supports).T + rho[0]
    else:
        scores = linear(x, coefficients, rho[:1])
    return transformed(np.where(scores > 0, 1.0, -1.0) if one_class else scores, post_transform).astype(
        np.float32
    )


@kernel("ai.onnx.ml.SVMClassifier")
def svm_classifier(
    x: Array,
    *,
    coefficients: Floats,
    rho: Floats,
    classlabels_ints: Sequence[int] = (),
    classlabels_strings: Sequence[str] = (),
    kernel_params: Floats = (),
    kernel_type: str = "LINEAR",
    post_transform: str = "NONE",
    prob_a: Floats = (),
    prob_b: Floats = (),
    support_vectors: Floats = (),
    vectors_per_class: Sequence[int] = (),
) -> tuple[Array, Array]:
    """Each pair of classes has a duel, and most wins give the label, whatever the probabilities."""
    labels = class_labels(classlabels_ints, classlabels_strings)
    if not any(vectors_per_class):
        scores = linear(x, coefficients, rho[:1])
        return labels[scores.argmax(axis=1)], transformed(scores, post_transform)
    similarities = _similarities(x, support_vectors, kernel_type, kernel_params)
    weights = matrix(coefficients, similarities.shape[1])
    # What each class's own vectors say against each of the other classes.
    cases = [
        similarities[:, a:b] @ weights[:, a:b].T for a, b in pairwise(np.cumsum([0, *vectors_per_class]))
    ]
    pairs = list(combinations(range(len(labels)), 2))
    duels = np.stack([cases[i][:, j - 1] + cases[j][:, i] for i, j in pairs], axis=1) + rho
    winners = np.where(duels > 0, *np.transpose(pairs))
    votes = np.stack([(winners == label).sum(axis=1) for label in range(len(labels))], axis=1)
    if prob_a:
        scores = transformed(_coupled(sigmoid(-(duels * prob_a + prob_b)), len(labels)), post_transform)
    elif len(labels) == 2:
        scores = both_classes(duels, post_transform, is_probability=post_transform != "NONE")
    else:
        scores = transformed(duels, post_transform)
    return labels[votes.argmax(axis=1)], scores.astype(np.float32)


def _coupled(duels: Array, classes: int) -> Array:
    """Class probabilities from those of the duels: method 2 of Wu, Lin and Weng (2004).

    It stops as early as LIBSVM does, since the exact solution differs from the third digit on.
    """
    first, second = np.triu_indices(classes, 1)
    beats = np.zeros((len(duels), classes, classes))
    beats[:, first, second] = np.clip(duels, 1e-7, 1 - 1e-7)
    beats[:, second, first] = 1 - beats[:, first, second]
    q = np.eye(classes) * np.square(beats).sum(axis=1)[:, None] - beats * beats.swapaxes(1, 2)
    p = np.full((len(duels), classes), 1 / classes)

    def residuals() -> Array:
        qp = np.einsum("nij,nj->ni", q, p)
        return qp - (p * qp).sum(axis=1, keepdims=True)

    for _ in range(100):
        unsettled = np.abs(residuals()).max(axis=1) >= 0.005 / classes
        if not unsettled.any():
            break
        for label in range(classes):
            p[:, label] -= unsettled * residuals()[:, label] / q[:, label, label]
            p /= p.sum(axis=1, keepdims=True)
    return p
