"""The operators of ai.onnx.ml against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.interpreter import Executor
from tests.executor.running import (
    agrees_with_runtime,
    assert_same,
    floats,
    graph_of,
    model_of,
    run_on_runtime,
    run_op,
)

ROWS = floats(12, 3)
GAPS = np.where(floats(3, 12).T > 0.8, np.float32("nan"), ROWS)
WORDS, NUMBERS = np.array([["b", "z"], ["a", "c"]], object), np.int64([[5, 9], [7, 0]])
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
KERNELS = ["LINEAR", "POLY", "RBF", "SIGMOID"]
LEAVES = {"treeids": [0, 0, 0, 1, 1], "nodeids": [2, 3, 4, 1, 2]}


def agrees(op, *inputs, **attributes):
    return agrees_with_runtime(f"ai.onnx.ml.{op}", *inputs, **attributes)


def listed(count):
    return floats(count).tolist()


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("ArrayFeatureExtractor", [ROWS, np.int64([2, 0])], {}),
        ("ArrayFeatureExtractor", [WORDS[0], np.int64([[1], [0], [1]])], {}),
        ("Binarizer", [ROWS], {"threshold": 0.3}),
        ("Scaler", [ROWS], {"offset": listed(3), "scale": [1.0, 2.0, 3.0]}),
        ("Scaler", [NUMBERS], {"offset": [0.5], "scale": [2.0]}),
        ("Imputer", [GAPS], {"imputed_value_floats": listed(3), "replaced_value_float": float("nan")}),
        ("Imputer", [NUMBERS], {"imputed_value_int64s": [4], "replaced_value_int64": 9}),
        *(("Normalizer", [ROWS], {"norm": norm}) for norm in ("MAX", "L1", "L2")),
        ("FeatureVectorizer", [ROWS, ROWS + 1], {"inputdimensions": [2, 4]}),
        ("OneHotEncoder", [WORDS], {"cats_strings": ["a", "b", "c"]}),
        ("OneHotEncoder", [np.float32(NUMBERS)], {"cats_int64s": [9, 5]}),
        ("CategoryMapper", [WORDS], {"cats_strings": ["a", "b"], "cats_int64s": [5, 7], "default_int64": 3}),
        ("CategoryMapper", [NUMBERS], {"cats_strings": ["a", "b"], "cats_int64s": [5, 7]}),
        ("LabelEncoder", [WORDS], {"classes_strings": ["a", "b"], "opset": 1}),
        ("LabelEncoder", [NUMBERS], {"classes_strings": ["a", "b"], "opset": 1}),
        ("LabelEncoder", [WORDS], {"keys_strings": ["a", "b"], "values_floats": [0.5, 2.0], "opset": 2}),
        ("LabelEncoder", [GAPS], {"keys_floats": [float("nan")], "values_strings": ["gap"], "opset": 4}),
        ("ZipMap", [ROWS], {"classlabels_strings": ["a", "b", "c"]}),
        ("ZipMap", [ROWS[0]], {"classlabels_int64s": [4, 2, 9]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_features(op, inputs, attributes):
    assert agrees(op, *inputs, **attributes)


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("DictVectorizer", {"int64_vocabulary": [3, 8, 1]}),
        ("CastMap", {}),
        ("CastMap", {"cast_to": "TO_INT64", "map_form": "SPARSE", "max_map": 5}),
        ("CastMap", {"cast_to": "TO_STRING"}),
    ],
)
def test_maps(op, attributes):
    declared = helper.make_map_type_proto(
        TensorProto.INT64, helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    )
    node = helper.make_node(op, ["x"], ["y"], domain="ai.onnx.ml", **attributes)
    model = model_of(
        graph_of([node], [helper.make_value_info("x", declared)], ["y"]), {"": 21, "ai.onnx.ml": 1}
    )
    feeds = {"x": {3: 2.5, 1: -4.0}}
    assert_same(list(Executor(model).run(feeds).values()), run_on_runtime(model, feeds))


@pytest.mark.parametrize("post_transform", TRANSFORMS)
def test_linear_models(post_transform):
    for count, labels in ((3, ["a", "b", "c"]), (2, ["a", "b"]), (1, ["no", "yes"])):
        weights = {
            "coefficients": listed(3 * count),
            "intercepts": listed(count),
            "post_transform": post_transform,
        }
        assert agrees("LinearClassifier", ROWS, outputs=2, classlabels_strings=labels, **weights)
        if count > 1 or post_transform == "NONE":  # ONNX Runtime leaves a single target untransformed
            assert agrees("LinearRegressor", ROWS, targets=count, **weights)


@pytest.mark.parametrize("kernel_type", KERNELS)
def test_support_vector_machines(kernel_type):
    machine = {"kernel_type": kernel_type, "kernel_params": [0.4, 0.2, 3.0], "support_vectors": listed(18)}
    for one_class in (0, 1):
        weights = {"coefficients": listed(6), "rho": [0.1], "n_supports": 6, "one_class": one_class}
        assert agrees("SVMRegressor", ROWS, **machine, **weights)
    for sizes, duels in (([2, 4], 1), ([1, 2, 3], 3)):
        weights = {
            "coefficients": listed(6 * (len(sizes) - 1)),
            "rho": listed(duels),
            "vectors_per_class": sizes,
        }
        for calibration in ({}, {"prob_a": [-1.5] * duels, "prob_b": listed(duels)}):
            labels = list(range(len(sizes)))
            assert agrees(
                "SVMClassifier", ROWS, outputs=2, classlabels_ints=labels, **machine, **weights, **calibration
            )


@pytest.mark.parametrize("post_transform", TRANSFORMS)
def test_binary_support_vector_machines_transform_their_one_score(post_transform):
    machine = {
        "support_vectors": listed(18),
        "coefficients": listed(6),
        "rho": [0.1],
        "vectors_per_class": [2, 4],
    }
    attributes = {
        "kernel_params": [0.4, 0.2, 3.0],
        "classlabels_ints": [0, 1],
        "post_transform": post_transform,
    }
    assert agrees("SVMClassifier", ROWS, outputs=2, **machine, **attributes)


@pytest.mark.parametrize(
    "how",
    [
        {"tokenexp": "[a-zA-Z0-9_]+", "mincharnum": 2},
        {"tokenexp": "(t|c)\\w", "mincharnum": 1},
        {"separators": [" ", "(,|;)"], "mincharnum": 2},
        {"separators": [""], "mincharnum": 1},
    ],
    ids=str,
)
def test_the_tokenizer_of_text_pipelines(how):
    texts = np.array([["the cat; a dog,ran", ""], ["I", "déjà  vu"]], object)
    for mark in (0, 1):
        assert agrees_with_runtime("com.microsoft.Tokenizer", texts, mark=mark, pad_value="#", **how)


def trees(mode="BRANCH_LEQ"):
    """Two trees, of three leaves and of two. Row 0 lies on the first threshold."""
    return {
        "nodes_treeids": [0, 0, 0, 0, 0, 1, 1, 1],
        "nodes_nodeids": [0, 1, 2, 3, 4, 0, 1, 2],
        "nodes_modes": [mode, mode, "LEAF", "LEAF", "LEAF", mode, "LEAF", "LEAF"],
        "nodes_featureids": [0, 1, 0, 0, 0, 2, 0, 0],
        "nodes_values": [float(ROWS[0, 0]), 0.2, 0.0, 0.0, 0.0, -0.1, 0.0, 0.0],
        "nodes_truenodeids": [1, 3, 0, 0, 0, 1, 0, 0],
        "nodes_falsenodeids": [2, 4, 0, 0, 0, 2, 0, 0],
        "nodes_missing_value_tracks_true": [1, 0, 0, 0, 0, 1, 0, 0],
    }


def votes(prefix, ids, weights):
    leaves = {key: values * (len(ids) // 5) for key, values in LEAVES.items()}
    return {f"{prefix}_{key}": value for key, value in {**leaves, "ids": ids, "weights": weights}.items()}


@pytest.mark.parametrize("opset", [1, 3])
@pytest.mark.parametrize("mode", ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"])
def test_tree_regressors(opset, mode):
    forest = trees(f"BRANCH_{mode}") | votes("target", [0] * 5 + [1] * 5, listed(10))
    for aggregate in ("SUM", "AVERAGE", "MIN", "MAX"):
        attributes = {"n_targets": 2, "aggregate_function": aggregate, "base_values": [0.5, -1.0], **forest}
        assert agrees("TreeEnsembleRegressor", np.vstack([ROWS, GAPS]), opset=opset, **attributes)


@pytest.mark.parametrize("post_transform", TRANSFORMS)
def test_tree_classifiers(post_transform):
    attributes = {"outputs": 2, "post_transform": post_transform, **trees()}
    several = votes("class", [0, 1, 2, 2, 0], listed(5))
    assert agrees(
        "TreeEnsembleClassifier", GAPS, classlabels_strings=["a", "b", "c"], **several, **attributes
    )
    for weights in (listed(5), [0.1, 0.4, 0.3, 0.05, 0.5]):  # margins, and probabilities
        binary = votes("class", [0] * 5, weights)
        assert agrees("TreeEnsembleClassifier", GAPS, classlabels_int64s=[0, 1], **binary, **attributes)


def test_a_tree_with_a_cycle_is_refused():
    forest = trees() | votes("target", [0] * 5, listed(5)) | {"nodes_truenodeids": [0] * 8}
    with pytest.raises(InvalidError, match="cycle"):
        run_op("ai.onnx.ml.TreeEnsembleRegressor", ROWS, n_targets=1, **forest)


def test_support_vector_machines_with_no_vectors_are_linear():
    linear = {"rho": [0.1], "kernel_params": [0.0, 0.0, 0.0]}
    assert agrees("SVMRegressor", ROWS, coefficients=listed(3), **linear)
    assert agrees(
        "SVMClassifier", ROWS, outputs=2, coefficients=listed(9), classlabels_ints=[4, 5, 6], **linear
    )


def test_probit():
    shares = np.float32([[0.02], [0.4], [0.9]])
    assert agrees("LinearRegressor", shares, coefficients=[1.0], intercepts=[0.0], post_transform="PROBIT")
