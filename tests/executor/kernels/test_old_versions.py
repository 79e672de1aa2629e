"""onnx's node cases cover only the newest version of each operator. These cover the others, and corners."""

import math

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node

from onnxcov.executor.interpreter import Executor
from onnxcov.executor.kernels import all_kernels
from onnxcov.operators.families import family_of
from onnxcov.operators.schemas import all_schemas
from tests.executor.running import (
    agrees_with_runtime,
    assert_same,
    declare,
    graph_of,
    model_of,
    run_on_runtime,
    run_op,
)

X, Y = np.random.default_rng(0).normal(size=(2, 2, 3, 4)).astype(np.float32)
IMAGE = np.arange(128, dtype=np.float32).reshape(1, 8, 4, 4)
WHOLE = np.array([[7, -7, 7, -8], [3, 3, 0, 2**30]], np.int32)
PLACES = np.array([[[2, 0]], [[1, 1]]])
TEXTS = np.array(["1.5", "-INF", "1e3", "nan"], object)
FIRST_RUNTIME_OPSET = 7


def plain_uses():
    """Each version of the operators that need nothing but float tensors. The runtime lags the newest."""
    for op in all_kernels():
        if family_of(op) in (
            "unary",
            "activation",
            "binary",
            "comparison",
            "variadic",
            "reduction",
            "softmax",
        ):
            for schema in all_schemas().get(op, ()):
                needed = [i for i in schema.inputs if i.option.name != "Optional"]
                if (
                    all("tensor(float)" in i.types for i in needed)
                    and op != "Mod"
                    and schema.since_version <= 22
                ):
                    count = 2 if family_of(op) == "variadic" else len(needed)
                    yield op, max(schema.since_version, FIRST_RUNTIME_OPSET), count


@pytest.mark.parametrize(("op", "opset", "count"), sorted(set(plain_uses()) - {("Equal", 7, 2)}))
def test_every_version_with_its_defaults(op, opset, count):
    assert agrees_with_runtime(op, *(X, Y)[:count], opset=opset)


def case(op, opsets, *inputs, **attributes):
    return [pytest.param(op, opset, inputs, attributes, id=f"{op}-{opset}") for opset in opsets]


CASES = [
    *(c for op in ("Softmax", "LogSoftmax", "Hardmax") for c in case(op, (7, 11, 13), X, axis=0)),
    *(
        c
        for op in all_kernels()
        if op.startswith("Reduce")
        for c in case(op, (7, 11), X, axes=[0, 2], keepdims=0)
    ),
    *(
        c
        for op in ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceL1")
        for c in case(op, (11,), WHOLE, axes=[1])
    ),
    *case("ArgMax", (12,), WHOLE, axis=1, select_last_index=1),
    *case("Clip", (7,), X, min=-0.5),
    *case("Clip", (11, 12), X, None, np.float32(0.5)),
    *case("Div", (7, 14), WHOLE, np.int32(-2)),
    *case("Mod", (10, 13), WHOLE, np.int32(-3)),
    *case("Mod", (10,), X, Y, fmod=1),
    *case("Pow", (7, 15), X, np.float32(3)),
    *case("Pow", (12,), WHOLE[:1], np.array([2, -1, 0, 3])),
    *case("Equal", (7,), WHOLE, WHOLE[0]),
    *case("PRelu", (7, 9), X, Y[0, :, :1]),
    *case("Cast", (9, 19), TEXTS, to=TensorProto.FLOAT),
    *case("Cast", (13,), np.array(["9007199254740993", "-3"], object), to=TensorProto.INT64),
    *case("Cast", (9,), np.array([0.1, 3, 1e20, np.nan, -np.inf], np.float32), to=TensorProto.STRING),
    *case("Cast", (9,), WHOLE, to=TensorProto.STRING),
    *case("Cast", (7,), 3 * X, to=TensorProto.INT32),
    *case("Dropout", (7, 10), X, ratio=0.3),
    *case("Flatten", (7, 9), X, axis=3),
    *case("Reshape", (7, 13), X, [0, -1]),
    *case("Squeeze", (7, 11), X[None, :1], axes=[1]),
    *case("Squeeze", (7, 13), X[None, :1]),
    *case("Unsqueeze", (7, 11), X, axes=[4, 0]),
    *case("Concat", (7, 11), X, Y, X[:, :0], axis=1),
    *case("Split", (7, 11), X, outputs=2, axis=2, split=[1, 3]),
    *case("Split", (7, 13), X, outputs=3, axis=1),
    *case("Slice", (7,), X, starts=[1, -3], ends=[1000, -1], axes=[0, 2]),
    *case("Slice", (10, 11), X, [-1], [-(2**63)], [2], [-2]),
    *case("Slice", (13,), X, [-100], [-200], [2], [-1]),
    *case("Pad", (7,), X, pads=[0, 1, -1, 0, 2, 1], value=1.5),
    *case("Pad", (7,), X, pads=[0, 1, 2, 0, 2, 1], mode="reflect"),
    *case("Pad", (11, 13), X, [0, -1, 2, 0, 2, -1], mode="edge"),
    *case("Tile", (7,), X, [2, 1, 2]),
    *case("Expand", (8,), X[:, :1], [2, 1, 3, 1]),
    *case("DepthToSpace", (7, 11), IMAGE, blocksize=2),
    *case("SpaceToDepth", (7, 13), IMAGE, blocksize=2),
    *case("Gather", (7, 11), X, PLACES - 2, axis=1),
    *case("GatherElements", (11,), X, PLACES, axis=1),
    *case("GatherND", (11,), X, PLACES % 2),
    *case("Scatter", (9,), X, PLACES, Y[:, :1, :2], axis=1),
    *case("ScatterND", (11, 13), X, PLACES % 2, Y[:, :1]),
    *case("TopK", (7,), X.round(), outputs=2, k=2),
    *case("TopK", (10, 11), X.round(), [2], outputs=2, axis=1),
    *case("Unique", (11,), X.round(), outputs=4, sorted=0),
    *case("NonZero", (9,), WHOLE),
    *case("Compress", (9,), X, [True, False], axis=1),
    *case("OneHot", (9, 11), PLACES, np.array(2), np.float32([2, 5]), axis=1),
    *case("Range", (11,), np.float32(0), np.float32(1), np.float32(0.3)),
    *case("Range", (11,), 10, -1, -3),
    *case("CumSum", (11,), X, 1, exclusive=1, reverse=1),
    *case("DFT", (17,), X[..., :2], inverse=1),
    *case("StringSplit", (20,), np.array(["a,,b", "", ",c"], object), outputs=2, delimiter=","),
    *case("Affine", (7,), X, alpha=2.0, beta=1.0),
    *case("ScaledTanh", (7,), X, alpha=2.0, beta=0.5),
    *case("ParametricSoftplus", (7,), X, alpha=2.0, beta=0.5),
    *case("ImageScaler", (7,), X[None], scale=2.0, bias=[1.0, -1.0]),
    *case("Crop", (7,), IMAGE, border=[1, 0, 1, 2]),
    *case("Crop", (7,), IMAGE, border=[1, 0, 0, 0], scale=[3, 2]),
    *case("com.microsoft.Gelu", (1,), X),
    *case("com.microsoft.QuickGelu", (1,), X),
    *case("com.microsoft.BiasGelu", (1,), X, Y[0, 0]),
    *case("com.microsoft.FastGelu", (1,), X, Y[0, 0]),
]


@pytest.mark.parametrize(("op", "opset", "inputs", "attributes"), CASES)
def test_against_the_runtime(op, opset, inputs, attributes):
    assert agrees_with_runtime(op, *inputs, opset=opset, **attributes)


def running_total(op, inputs, feeds, opset, body_inputs=(), body_outputs=(), **attributes):
    """A model whose body adds `row` to a state and also emits it."""
    total, row, new, emitted = (declare(name, X[0, 0]) for name in ("total", "row", "new", "emitted"))
    nodes = [make_node("Add", ["total", "row"], ["new"]), make_node("Neg", ["new"], ["emitted"])]
    body = graph_of(nodes, [*body_inputs, total] + [row] * (op == "Scan"), [*body_outputs, new, emitted])
    node = make_node(op, inputs, ["last", "all"], body=body, **attributes)
    return model_of(graph_of([node], [declare(*feed) for feed in feeds.items()], node.output), {"": opset})


@pytest.mark.parametrize(
    ("opset", "feeds", "attributes"),
    [
        (8, {"lengths": np.array([2, 3]), "start": Y[:, 0], "rows": X}, {}),
        (8, {"lengths": np.array([3, 3]), "start": Y[:, 0], "rows": X}, {"directions": [1]}),
        (9, {"start": Y[0, 0], "rows": X[0].T}, {"scan_input_axes": [1], "scan_output_directions": [1]}),
        (11, {"start": Y[0, 0], "rows": X[0]}, {"scan_output_axes": [-1], "scan_input_directions": [1]}),
    ],
)
def test_scan(opset, feeds, attributes):
    model = running_total("Scan", list(feeds), feeds, opset, num_scan_inputs=1, **attributes)
    assert_same(list(Executor(model).run(feeds).values()), run_on_runtime(model, feeds), atol=1e-6)


@pytest.mark.parametrize("trips", [0, 3])
@pytest.mark.parametrize("opset", [8, 11])
def test_loop(opset, trips):
    feeds = {"trips": np.array(trips), "start": Y[0, 0], "row": X[0, 0]}
    going = declare("going", np.array(True))
    model = running_total(
        "Loop", ["trips", "", "start"], feeds, opset, [declare("i", np.array(0)), going], [going]
    )
    assert_same(list(Executor(model).run(feeds).values()), run_on_runtime(model, feeds), atol=1e-6)


def test_versions_older_than_the_runtime_supports():
    slopes = Y[0, :, 0]
    assert_same(
        run_op("Add", X, slopes, opset=1, broadcast=1, axis=1, consumed_inputs=[0, 0]), X + slopes[:, None]
    )
    assert_same(run_op("Less", X, Y[0], opset=1, broadcast=1), np.less(X, Y[0]))
    assert_same(run_op("PRelu", X, slopes, opset=6), np.where(X < 0, X * slopes[:, None], X))
    assert_same(run_op("Cast", X, opset=1, to="INT32"), X.astype(np.int32))
    assert_same(run_op("Reshape", X, opset=1, shape=[0, -1]), X.reshape(2, 12))
    assert_same(run_op("Concat", X, Y, opset=1), np.concatenate([X, Y], 1))
    assert_same(run_op("Tile", X, np.float32(2), np.float32(1), opset=1), np.concatenate([X, X], 1))
    assert_same(run_op("Split", X, np.float32([1, 2]), opset=1, outputs=2, axis=1), [X[:, :1], X[:, 1:]])
    assert run_op("Pad", np.float32([1]), opset=1, paddings=[1, 2], value=7.0).tolist() == [7, 1, 7, 7]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
def test_results_keep_the_element_type(dtype):
    for op, (opset, count) in {op: use for op, *use in plain_uses()}.items():
        inputs = [x.astype(dtype) for x in (X, Y)[:count]]
        single = run_op(op, *(x.astype(np.float32) for x in inputs), opset=opset)
        expected = single.astype(dtype) if single.dtype == np.float32 else single
        assert_same(run_op(op, *inputs, opset=opset), expected, rtol=0.02, atol=1e-4)


def test_erf_is_within_its_stated_error():
    x = np.concatenate([np.linspace(-6, 6, 20001), np.logspace(-30, 30, 61), [np.inf, np.nan]]).astype(
        np.float32
    )
    np.testing.assert_allclose(run_op("Erf", x), [math.erf(value) for value in x], rtol=3e-7)


def test_infinity_saturates_in_fnuz_types_only_from_opset_24():
    def cast(opset):
        return run_op("Cast", np.float32([np.inf, 1e9]), opset=opset, to=TensorProto.FLOAT8E4M3FNUZ).astype(
            float
        )

    np.testing.assert_array_equal([cast(23), cast(24)], [[np.nan, 240], [240, 240]])


def test_random_operators_draw_from_their_distributions():
    normal = run_op("RandomNormal", shape=[10_000], mean=3.0, scale=2.0)
    assert (normal.dtype, normal.mean(), normal.std()) == (
        np.float32,
        pytest.approx(3, 0.03),
        pytest.approx(2, 0.03),
    )
    uniform = run_op("RandomUniform", shape=[10_000], low=2.0, high=4.0, dtype=TensorProto.DOUBLE)
    assert uniform.dtype == np.float64 and np.quantile(uniform, [0, 0.5, 1]) == pytest.approx([2, 3, 4], 0.03)
    assert run_op("Bernoulli", np.full(10_000, 0.2)).mean() == pytest.approx(0.2, 0.1)
    drawn = run_op("Multinomial", np.log(np.float32([[1, 3]])), sample_size=10_000)
    assert (drawn.dtype, drawn.mean()) == (np.int32, pytest.approx(0.75, 0.03))
