"""Tree ensembles, from their two encodings to one `Forest`."""

from collections.abc import Sequence

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import choose
from onnxcov.executor.kernels._forest import AGGREGATES, COMPARISONS, LEAF, MEMBER, Forest
from onnxcov.executor.kernels._scores import TRANSFORM_NAMES, as_rows, both_classes, class_labels, transformed
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array

Floats = Sequence[float]
Ints = Sequence[int]


_MODES = {name: number for number, name in enumerate(COMPARISONS)} | {"LEAF": LEAF}


def _either(listed: Floats, tensor: Array | None) -> Array:
    """Version 3 gave each list of floats a twin, which can hold doubles."""
    return np.array(listed, np.float32) if tensor is None else tensor.ravel()


def _forest_by_ids(
    trees: Ints,
    ids: Ints,
    modes: Sequence[str],
    features: Ints,
    thresholds: Array,
    false_ids: Ints,
    true_ids: Ints,
    missing_is_true: Ints,
    votes: tuple[Ints, Ints, Ints, Array],
) -> Forest:
    """The older encoding, which names a node by its tree and an id. A tree's root is its first node."""
    places = {name: place for place, name in enumerate(zip(trees, ids, strict=True))}
    vote_trees, vote_ids, vote_targets, vote_weights = votes
    try:
        children = [
            (0, 0) if mode == "LEAF" else (places[tree, false], places[tree, true])
            for tree, mode, false, true in zip(trees, modes, false_ids, true_ids, strict=True)
        ]
        vote_leaves = [places[name] for name in zip(vote_trees, vote_ids, strict=True)]
    except KeyError as error:
        raise InvalidError(f"there is no (tree, node) {error}") from None
    return Forest(
        roots=np.sort(np.unique(trees, return_index=True)[1]),
        modes=np.array([choose("nodes_modes", mode, _MODES) for mode in modes], np.uint8),
        features=np.array(features),
        thresholds=thresholds,
        children=np.array(children),
        missing_is_true=np.array(missing_is_true or [0] * len(ids), bool),
        members=np.empty(0),
        vote_leaves=np.array(vote_leaves, np.intp),
        vote_targets=np.array(vote_targets, np.intp),
        vote_weights=vote_weights,
    )


@kernel("ai.onnx.ml.TreeEnsembleRegressor")
def tree_ensemble_regressor(
    x: Array,
    *,
    n_targets: int,
    nodes_falsenodeids: Ints,
    nodes_featureids: Ints,
    nodes_modes: Sequence[str],
    nodes_nodeids: Ints,
    nodes_treeids: Ints,
    nodes_truenodeids: Ints,
    target_ids: Ints,
    target_nodeids: Ints,
    target_treeids: Ints,
    aggregate_function: str = "SUM",
    base_values: Floats = (),
    base_values_as_tensor: Array | None = None,
    nodes_hitrates: Floats = (),
    nodes_hitrates_as_tensor: Array | None = None,
    nodes_missing_value_tracks_true: Ints = (),
    nodes_values: Floats = (),
    nodes_values_as_tensor: Array | None = None,
    post_transform: str = "NONE",
    target_weights: Floats = (),
    target_weights_as_tensor: Array | None = None,
) -> Array:
    """Hit rates, here and below, are only a hint for speed."""
    votes = target_treeids, target_nodeids, target_ids, _either(target_weights, target_weights_as_tensor)
    forest = _forest_by_ids(
        nodes_treeids,
        nodes_nodeids,
        nodes_modes,
        nodes_featureids,
        _either(nodes_values, nodes_values_as_tensor),
        nodes_falsenodeids,
        nodes_truenodeids,
        nodes_missing_value_tracks_true,
        votes,
    )
    scores, _ = forest.scores(as_rows(x), n_targets, aggregate_function)
    base = _either(base_values, base_values_as_tensor)
    return transformed(scores + base if base.size else scores, post_transform).astype(np.float32)


@kernel("ai.onnx.ml.TreeEnsembleClassifier")
def tree_ensemble_classifier(
    x: Array,
    *,
    class_ids: Ints,
    class_nodeids: Ints,
    class_treeids: Ints,
    nodes_falsenodeids: Ints,
    nodes_featureids: Ints,
    nodes_modes: Sequence[str],
    nodes_nodeids: Ints,
    nodes_treeids: Ints,
    nodes_truenodeids: Ints,
    base_values: Floats = (),
    base_values_as_tensor: Array | None = None,
    class_weights: Floats = (),
    class_weights_as_tensor: Array | None = None,
    classlabels_int64s: Ints = (),
    classlabels_strings: Sequence[str] = (),
    nodes_hitrates: Floats = (),
    nodes_hitrates_as_tensor: Array | None = None,
    nodes_missing_value_tracks_true: Ints = (),
    nodes_values: Floats = (),
    nodes_values_as_tensor: Array | None = None,
    post_transform: str = "NONE",
) -> tuple[Array, Array]:
    """Where all leaves of a binary classifier vote for one class, the votes are the second class's score."""
    labels, weights = (
        class_labels(classlabels_int64s, classlabels_strings),
        _either(class_weights, class_weights_as_tensor),
    )
    forest = _forest_by_ids(
        nodes_treeids,
        nodes_nodeids,
        nodes_modes,
        nodes_featureids,
        _either(nodes_values, nodes_values_as_tensor),
        nodes_falsenodeids,
        nodes_truenodeids,
        nodes_missing_value_tracks_true,
        (class_treeids, class_nodeids, class_ids, weights),
    )
    scores, voted = forest.scores(as_rows(x), len(labels), "SUM")
    base = _either(base_values, base_values_as_tensor)
    if len(labels) == 2 and len(set(class_ids)) == 1:
        score = scores[:, class_ids[:1]] + (base[-1] if base.size else 0)
        is_probability = bool((weights >= 0).all())
        winners = (score[:, 0] > (0.5 if is_probability else 0)).astype(np.intp)
        return labels[winners], both_classes(score, post_transform, is_probability=is_probability).astype(
            np.float32
        )
    scores[:, : base.size] += base
    voted[:, : base.size] = True
    winners = np.where(voted, scores, -np.inf).argmax(axis=1)
    return labels[winners], transformed(scores, post_transform).astype(np.float32)


@kernel("ai.onnx.ml.TreeEnsemble")
def tree_ensemble(
    x: Array,
    *,
    leaf_targetids: Ints,
    leaf_weights: Array,
    nodes_falseleafs: Ints,
    nodes_falsenodeids: Ints,
    nodes_featureids: Ints,
    nodes_modes: Array,
    nodes_splits: Array,
    nodes_trueleafs: Ints,
    nodes_truenodeids: Ints,
    tree_roots: Ints,
    aggregate_function: int = 1,
    membership_values: Array | None = None,
    n_targets: int | None = None,
    nodes_hitrates: Array | None = None,
    nodes_missing_value_tracks_true: Ints = (),
    post_transform: int = 0,
) -> Array:
    """Branches and leaves are numbered apart; in the forest the leaves follow the branches."""
    branches, leaves = len(nodes_modes), len(leaf_targetids)
    if (nodes_modes > MEMBER).any() or aggregate_function not in range(4) or post_transform not in range(5):
        raise InvalidError("unknown nodes_modes, aggregate_function or post_transform")
    values = np.empty(0) if membership_values is None else membership_values.astype(np.float64)
    gaps = np.isnan(values)  # one ends each branch's set
    owners = np.flatnonzero(nodes_modes == MEMBER)[np.cumsum(gaps)[~gaps]]
    is_leaf = np.array([nodes_falseleafs, nodes_trueleafs], bool).T
    forest = Forest(
        roots=np.array(tree_roots),
        modes=np.append(nodes_modes, np.full(leaves, LEAF, np.uint8)),
        features=np.array(nodes_featureids),
        thresholds=nodes_splits,
        children=np.transpose([nodes_falsenodeids, nodes_truenodeids]) + branches * is_leaf,
        missing_is_true=np.array(nodes_missing_value_tracks_true or [0] * branches, bool),
        members=owners + 1j * values[~gaps],
        vote_leaves=branches + np.arange(leaves),
        vote_targets=np.array(leaf_targetids),
        vote_weights=leaf_weights,
    )
    scores, _ = forest.scores(
        as_rows(x), n_targets or max(leaf_targetids) + 1, list(AGGREGATES)[aggregate_function]
    )
    return transformed(scores, TRANSFORM_NAMES[post_transform]).astype(x.dtype)
