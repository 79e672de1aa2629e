import pickle
import weakref

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper, parser
from onnx.helper import make_node

from onnxcov.executor.errors import InvalidError, KernelError, NoKernelError, UnsupportedError
from onnxcov.executor.interpreter import Executor, run_node
from onnxcov.executor.kernels import _arrays
from tests.executor.running import assert_same, declare, floats, graph_of, model_of, one_node, run_op

X = np.array([-1, 4], np.float32)


def branching():
    branches = {
        "then_branch": graph_of([make_node("Relu", ["twice"], ["a"])], [], ["a"]),
        "else_branch": graph_of([make_node("Neg", ["x"], ["b"])], [], ["b"]),
    }
    nodes = [make_node("If", ["c"], ["y"], **branches), make_node("Add", ["x", "x"], ["twice"])]
    return model_of(graph_of(nodes, ["c", "x"], ["y"]))


def test_sorts_nodes_by_what_subgraphs_capture_and_leaves_the_model_alone():
    model = branching()
    assert Executor(model).run({"c": np.array(True), "x": X})["y"].tolist() == [0, 8]
    assert model == branching()


def test_tells_what_really_ran():
    executor, seen = Executor(branching()), []

    def observe(node, inputs, outputs):
        seen.append((node.op_type, executor.is_top_level(node), len(inputs), outputs[0].tolist()))

    executor.run({"c": np.array(False), "x": X}, observe)
    assert seen == [("Add", True, 2, [-2, 8]), ("Neg", False, 1, [1, -4]), ("If", True, 1, [1, -4])]
    assert executor.ran == {"Add", "If", "Neg"}


def test_refuses_an_operator_in_any_branch_before_running():
    with pytest.raises(NoKernelError, match="not among the allowed kernels: Neg") as caught:
        Executor(branching(), allowed={"If", "Add", "Relu"})
    assert pickle.loads(pickle.dumps(caught.value)).refused == ("Neg",)


def test_a_local_function_counts_as_its_body():
    body = [make_node("Abs", ["a"], ["b"])]
    function = helper.make_function("local", "Relu", ["a"], ["b"], body, [helper.make_opsetid("", 21)])
    graph = graph_of([make_node("Relu", ["x"], ["y"], domain="local")], ["x"], ["y"])
    model = model_of(graph, {"": 21, "local": 1}, functions=[function])
    assert Executor(model, allowed={"Abs"}).run({"x": X})["y"].tolist() == [1, 4]
    with pytest.raises(NoKernelError, match="Abs"):
        Executor(model, allowed={"Relu"})


def test_an_operator_of_another_domain_is_another_operator():
    with pytest.raises(NoKernelError, match=r"no kernel for acme\.Relu"):
        run_op("acme.Relu", X)


def test_a_function_body_counts_as_the_operator_itself():
    model, feeds = one_node("CenterCropPad", [X, np.array([4])])
    executor, seen = Executor(model, allowed={"CenterCropPad"}), []
    assert executor.run(feeds, lambda node, *_: seen.append(node.op_type))["y0"].tolist() == [0, -1, 4, 0]
    assert seen == list(executor.ran) == ["CenterCropPad"]


def test_an_override_replaces_the_registered_one():
    model, feeds = one_node("Relu", [X])
    assert Executor(model, overrides={"Relu": lambda x: -x}).run(feeds)["y0"].tolist() == [1, -4]


def test_frees_a_value_after_its_last_use():
    nodes = [make_node("Neg", [a], [b]) for a, b in zip("abcd", "bcde", strict=True)]
    made, alive = [], []

    def observe(node, inputs, outputs):
        made.append(weakref.ref(outputs[0]))
        alive.append(sum(value() is not None for value in made))

    Executor(model_of(graph_of(nodes, ["a"], ["e"]))).run({"a": X}, observe)
    assert alive == [1, 2, 2, 2]


def test_a_feed_overrides_an_initializer_for_one_run():
    graph = graph_of(
        [make_node("Neg", ["w"], ["y"])], ["w"], ["y"], initializer=[numpy_helper.from_array(X, "w")]
    )
    executor = Executor(model_of(graph))
    assert executor.run({"w": 2 * X})["y"].tolist() == [2, -8]
    assert executor.run({})["y"].tolist() == [1, -4]


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({}, "'x0' has no value"),
        ({"x0": X, "z": X}, "no input 'z'"),
        ({"x0": np.zeros(2)}, "float32, not float64"),
        ({"x0": [X]}, "not list"),
    ],
)
def test_unfit_feeds(feeds, message):
    with pytest.raises(InvalidError, match=message):
        Executor(one_node("Relu", [X])[0]).run(feeds)


@pytest.mark.parametrize("links", [[("nowhere", "y")], [("y", "z"), ("z", "y")], [("x", "z")]])
def test_a_value_that_is_never_made(links):
    graph = graph_of([make_node("Neg", [a], [b]) for a, b in links], ["x"], ["y"])
    with pytest.raises(InvalidError, match="nothing makes the value"):
        Executor(model_of(graph))


def test_no_attribute_is_ignored():
    with pytest.raises(InvalidError, match="Squeeze node 'y0': version 13 has no attribute 'axes'"):
        run_op("Squeeze", X[None], opset=13, axes=[0])
    with pytest.raises(UnsupportedError, match="does not take the attribute 'speed'"):
        run_op("com.microsoft.Gelu", X, speed=2)


def test_attributes_with_no_type_or_no_entries():
    model, feeds = one_node("LeakyRelu", [X], alpha=0.5)
    model.graph.node[0].attribute[0].ClearField("type")
    assert Executor(model).run(feeds)["y0"].tolist() == [-0.5, 4]
    model, feeds = one_node("Constant", [])
    model.graph.node[0].attribute.add(name="value_ints", type=AttributeProto.INTS)
    assert_same(Executor(model).run(feeds)["y0"], np.empty(0, np.int64))


def test_failures_name_the_node():
    with pytest.raises(KernelError, match=r"Add node 'y0': .*broadcast"):
        run_op("Add", X, np.zeros(3, np.float32))
    with pytest.raises(InvalidError, match=r"Add node 'y0': .*differ in type"):
        run_op("Add", X, np.zeros(2))
    with pytest.raises(InvalidError, match=r"Add node 'y0': .*missing a required argument"):
        run_op("Add", X)
    with pytest.raises(InvalidError, match="2 outputs, but the kernel gives 1"):
        run_op("Relu", X, outputs=2)


def test_scalars_stay_arrays():
    assert_same(run_op("Add", np.float16(1), np.float16(2)), np.array(3, np.float16))
    assert_same(run_op("Gather", np.array(["a", "b"], object), np.array(1)), np.array("b", object))


def test_one_node_by_itself():
    assert_same(run_node(make_node("Mul", ["a", "a"], ["b"]), [X, X], {"": 13}), [X * X])
    choice = branching().graph.node[0]
    assert_same(run_node(choice, [np.array(False)], {"": 13}, {"x": X, "twice": X}), [-X])


def test_a_loop_that_never_runs_gives_empty_outputs_of_the_declared_type():
    row = helper.make_tensor_value_info("row", TensorProto.INT32, [3])
    body = graph_of([make_node("Identity", ["x"], ["row"])], ["i", "c"], ["c", row])
    x = np.zeros(3, np.int32)
    graph = graph_of([make_node("Loop", ["n", ""], ["y"], body=body)], ["n", declare("x", x)], ["y"])
    assert_same(Executor(model_of(graph)).run({"n": np.array(0), "x": x})["y"], np.empty((0, 3), np.int32))


def test_random_nodes_differ_by_node_and_iteration_but_repeat_by_executor():
    nodes = [make_node("RandomUniform", [], [name], shape=[1]) for name in "ab"]
    loop = make_node("Loop", ["n", ""], ["y", "z"], body=graph_of(nodes, ["i", "c"], ["c", "a", "b"]))
    model = model_of(graph_of([loop], ["n"], ["y", "z"]))
    first, second = (list(Executor(model).run({"n": np.array(3)}).values()) for _ in range(2))
    assert np.unique(first).size == 6
    assert_same(first, second)


def run_in_order(text):
    model, seen = parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> {text}'), []
    outputs = Executor(model).run({"x": X}, lambda node, *_: seen.append(node.output[0]))
    return " ".join(seen), [value.tolist() for value in outputs.values()]


def test_what_is_made_of_weights_is_made_just_before_its_first_reader():
    order, outputs = run_in_order("""g (float[2] x) => (float[2] y, float[2] last) <float[2] w = {1, 2}> {
        last = Abs(w)  a, b = Split<num_outputs=2>(w)  k = Constant<value_float=3.0>()  c = Mul(b, k)
        r = Relu(x)  s = Add(r, a)  t = Neg(s)  y = Add(t, c) }""")
    assert (order, outputs) == ("k r a s t c y last", [[5, 1], [1, 2]])


def test_a_name_that_is_set_twice_keeps_the_order():
    text = "g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { a = Neg(w)  a = Relu(x)  y = Abs(a) }"
    assert run_in_order(text) == ("a a y", [[0, 4]])


def test_a_run_leaves_the_settings_of_numpy_alone():
    before = np.getbufsize(), np.geterr()
    run_op("Relu", X)
    assert (np.getbufsize(), np.geterr()) == before


@pytest.mark.parametrize("op", ["Erf", "Gelu"])
def test_large_tensors_give_the_same_in_blocks(monkeypatch, op):
    x = floats(9, 11).T
    whole = run_op(op, x)
    monkeypatch.setattr(_arrays, "BLOCK_SIZE", 7)
    assert_same(run_op(op, x), whole)
