"""Control flow, sequences, and the classical machine-learning operators."""

import numpy as np
from onnx import GraphProto, NodeProto, ValueInfoProto, helper, numpy_helper

from onnxcov.executor.values import Array
from onnxcov.operators.types import type_number
from onnxcov.testcases.components.recipes.registry import SOME_AXES, TWO_AXES, Slot, node, recipe
from onnxcov.testcases.components.records import Impossible, Operands
from onnxcov.testcases.components.values import converted


def _like(name: str, array: Array) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def _combining(slot: Slot, first: str, second: str, result: str) -> NodeProto:
    """Add, for the types that it takes in every opset."""
    if slot.element in ("float", "double", "float16", "int32", "int64"):
        return helper.make_node("Add", [first, second], [result])
    return helper.make_node("Identity", [second], [result])


@recipe("If")
def if_(slot: Slot) -> Operands:
    def branch(name: str) -> GraphProto:
        value = slot.data(2, 3, element=slot.dtype)
        result = helper.make_node("Identity", [f"{name}_value"], [f"{name}_result"])
        stored = numpy_helper.from_array(value, f"{name}_value")
        return helper.make_graph([result], name, [], [_like(f"{name}_result", value)], [stored])

    condition = slot.x if slot.before else np.array(False)
    return node(condition, then_branch=branch("then"), else_branch=branch("else"))


@recipe("Loop")
def loop(slot: Slot) -> Operands:
    trips, going, tag = np.array(3, np.int64), np.array(True), f"loop{len(slot.before)}_"
    nodes = [
        helper.make_node("Identity", [f"{tag}going"], [f"{tag}still"]),
        _combining(slot, f"{tag}state", f"{tag}state", f"{tag}next"),
        helper.make_node("Identity", [f"{tag}state"], [f"{tag}seen"]),
    ]
    inputs = [_like(f"{tag}trip", trips), _like(f"{tag}going", going), _like(f"{tag}state", slot.x)]
    outputs = [_like(f"{tag}still", going), _like(f"{tag}next", slot.x), _like(f"{tag}seen", slot.x)]
    return node(trips, going, slot.x, body=helper.make_graph(nodes, "body", inputs, outputs), outputs=2)


@recipe("Scan", TWO_AXES)
def scan(slot: Slot) -> Operands:
    """A running sum. Version 8 has a batch axis, and the sequences' lengths as its first input."""
    batch, tag = slot.x.shape[: slot.version == 8], f"scan{len(slot.before)}_"
    axis = slot.get("scan_input_axes", [len(batch)])[0]
    item = slot.x.take(0, axis)[(0,) * len(batch)]
    nodes = [
        _combining(slot, f"{tag}state", f"{tag}item", f"{tag}next"),
        helper.make_node("Identity", [f"{tag}next"], [f"{tag}seen"]),
    ]
    ends = [[_like(tag + name, item) for name in names] for names in (("state", "item"), ("next", "seen"))]
    inputs = (*[None] * len(batch), slot.data(*batch, *item.shape), slot.x)
    return node(
        *inputs, body=helper.make_graph(nodes, "body", ends[0], ends[1]), num_scan_inputs=1, outputs=2
    )


def _sequence(slot: Slot) -> list[Array]:
    return (
        slot.x if isinstance(slot.x, list) else [slot.x, slot.data(*slot.x.shape), slot.data(*slot.x.shape)]
    )


@recipe("SequenceConstruct")
def construct(slot: Slot) -> Operands:
    return node(*_sequence(slot))


@recipe("SequenceEmpty")
def empty(slot: Slot) -> Operands:
    return node(dtype=type_number(slot.element))


@recipe("SequenceAt SequenceErase SequenceLength")
def at(slot: Slot) -> Operands:
    return node(_sequence(slot), position=None if slot.op == "SequenceLength" else 1)


@recipe("SequenceInsert")
def insert(slot: Slot) -> Operands:
    items = _sequence(slot)
    return node(items, slot.data(*(items[0].shape if items else (2, 3))), position=min(1, len(items)))


@recipe("SequenceMap")
def sequence_map(slot: Slot) -> Operands:
    tag = f"map{len(slot.before)}_"
    ends = [
        [helper.make_tensor_value_info(tag + n, type_number(slot.element), None)] for n in ("item", "made")
    ]
    body = helper.make_graph(
        [_combining(slot, f"{tag}item", f"{tag}item", f"{tag}made")], "body", ends[0], ends[1]
    )
    return node(_sequence(slot), body=body)


@recipe("ConcatFromSequence")
def concat_from_sequence(slot: Slot) -> Operands:
    return node(_sequence(slot), axis=_sequence(slot)[0].ndim - 1)


def _floats(slot: Slot, count: int) -> list[float]:
    return [float(value) for value in slot.data(count, element="float") / 4]


@recipe("ai.onnx.ml.Scaler", (2,))
def scaler(slot: Slot) -> Operands:
    return node(slot.x, offset=_floats(slot, slot.x.shape[1]), scale=_floats(slot, slot.x.shape[1]))


@recipe("ai.onnx.ml.Normalizer", (2,))
def normalizer(slot: Slot) -> Operands:
    return node(slot.x, norm="L2")


@recipe("ai.onnx.ml.Imputer", (2,))
def imputer(slot: Slot) -> Operands:
    if "int" in slot.element:
        return node(slot.x, replaced_value_int64=slot.x.flat[0], imputed_value_int64s=[77])
    return node(slot.x, replaced_value_float=slot.x.flat[0], imputed_value_floats=[7.5])


@recipe("ai.onnx.ml.FeatureVectorizer", (2,))
def feature_vectorizer(slot: Slot) -> Operands:
    return node(slot.x, slot.data(len(slot.x), 2), inputdimensions=[slot.x.shape[1], 2])


@recipe("ai.onnx.ml.OneHotEncoder ai.onnx.ml.CategoryMapper", SOME_AXES)
def categories(slot: Slot) -> Operands:
    x = slot.x if slot.before or slot.element == "string" else converted(slot.indices(5, 2, 4), slot.element)
    seen = np.unique(x)[:4].tolist()
    strings, numbers = (seen, range(len(seen))) if slot.element == "string" else ("abcd"[: len(seen)], seen)
    if slot.op.endswith("Mapper"):
        return node(x, cats_strings=list(strings), cats_int64s=list(numbers))
    return node(x, cats_strings=seen) if slot.element == "string" else node(x, cats_int64s=seen)


@recipe("ai.onnx.ml.LinearRegressor ai.onnx.ml.LinearClassifier", (2,))
def linear(slot: Slot) -> Operands:
    regresses = slot.op.endswith("Regressor")
    count = slot.get("targets", 3)
    return node(
        slot.x,
        coefficients=_floats(slot, count * slot.x.shape[1]),
        intercepts=_floats(slot, count),
        targets=count if regresses else None,
        classlabels_ints=None if regresses else [10, 20, 30],
    )


@recipe("ai.onnx.ml.SVMRegressor ai.onnx.ml.SVMClassifier", (2,))
def support_vectors(slot: Slot) -> Operands:
    regresses = slot.op.endswith("Regressor")
    return node(
        slot.x,
        kernel_type="RBF",
        kernel_params=[1 / 64, 0.5, 2],
        support_vectors=slot.data(6 * slot.x.shape[1], element="float"),
        coefficients=_floats(slot, 6 if regresses else 12),
        rho=[0.125] * (1 if regresses else 3),
        n_supports=6 if regresses else None,
        vectors_per_class=None if regresses else [2, 2, 2],
        classlabels_ints=None if regresses else [10, 20, 30],
    )


@recipe("ai.onnx.ml.TreeEnsembleRegressor ai.onnx.ml.TreeEnsembleClassifier", (2,))
def tree(slot: Slot) -> Operands:
    """One tree of two branches and three leaves."""
    regresses = slot.op.endswith("Regressor")
    leaves = {"treeids": [0] * 3, "nodeids": [1, 3, 4], "ids": [0, 1, 2], "weights": [0.5, 0.75, 1.0]}
    middles = np.median(slot.x.astype(np.float64), 0)
    named = {
        "nodes_treeids": [0] * 5,
        "nodes_nodeids": range(5),
        "nodes_featureids": [0, 0, slot.x.shape[1] - 1, 0, 0],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "BRANCH_LEQ", "LEAF", "LEAF"],
        "nodes_values": [middles[0], 0, middles[-1], 0, 0],
        "nodes_truenodeids": [1, 0, 3, 0, 0],
        "nodes_falsenodeids": [2, 0, 4, 0, 0],
        **{f"{'target' if regresses else 'class'}_{name}": values for name, values in leaves.items()},
        **({"n_targets": 3} if regresses else {"classlabels_int64s": [10, 20, 30]}),
    }
    return Operands((slot.x,), named)


@recipe("ai.onnx.ml.ZipMap", (2,))
def zip_map(slot: Slot) -> Operands:
    return node(slot.x, classlabels_int64s=range(slot.x.shape[1]))


@recipe("ai.onnx.ml.CastMap ai.onnx.ml.DictVectorizer")
def from_a_map(slot: Slot) -> Operands:
    if slot.element != "float":
        raise Impossible(f"onnxcov makes the map for {slot.op} of float only")
    values = dict(zip((0, 2, 5), _floats(slot, 3), strict=True))
    return node(values, int64_vocabulary=[5, 1, 0, 2] if slot.op.endswith("Vectorizer") else None)


@recipe("ai.onnx.ml.LabelEncoder")
def label_encoder(slot: Slot) -> Operands:
    keys = np.unique(slot.x)[::2]
    if slot.version == 1:
        words = keys.tolist() if slot.element == "string" else list("abcd")
        return node(slot.x, classes_strings=words, default_int64=-1 if slot.element == "string" else None)
    name = {"string": "keys_strings", "int64": "keys_int64s", "float": "keys_floats"}.get(slot.element)
    named = {name: keys.tolist()} if name else {"keys_tensor": keys}
    return Operands((slot.x,), {**named, "values_int64s": range(len(keys))})


@recipe("ai.onnx.ml.ArrayFeatureExtractor", (2, 3))
def feature_extractor(slot: Slot) -> Operands:
    return node(slot.x, np.array([slot.x.shape[-1] - 1, 0], np.int64))
