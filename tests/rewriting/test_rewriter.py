"""Whole models: what folds, what may vanish, and that names, scopes and old formats survive."""

import numpy as np
import pytest
from onnx import ModelProto, TensorProto, checker, helper, numpy_helper

from onnxcov.base.errors import ModelError
from onnxcov.census.records import Model
from onnxcov.census.uses import count_uses
from onnxcov.coverage.rewritten import replace_all, replacer
from onnxcov.executor.interpreter import Executor
from onnxcov.graph.walker import walk
from onnxcov.rewriting import evaluation
from onnxcov.rewriting.records import Lowered, Rewriting
from onnxcov.rewriting.rewriter import rewrite
from onnxcov.testdata.comparison import difference
from tests.models import parse
from tests.runtimes.reference import run_on_runtime

pytest.importorskip("onnxruntime")

FOLD, STATIC, LOWER = Rewriting("constant"), Rewriting("static"), Rewriting(lower=True)
X = np.arange(6, dtype=np.float32).reshape(2, 3) - 2


def ops_of(model):
    return [site.node.op_type for site in walk(model.graph)]


def rewritten(before, rewriting, has=None, **feeds):
    """The valid model that gives the same outputs, with no operator that the census did not foresee."""
    supports = (lambda use: True) if has is None else (lambda use: use.op in has.split())
    after, scanned = (ModelProto.FromString(before.SerializeToString()) for _ in range(2))
    changes = rewrite(after, None, rewriting, supports, {name: feed.shape for name, feed in feeds.items()})
    checker.check_model(after, full_check=True)
    foreseen = replace_all(Model("", count_uses(scanned)), replacer(rewriting, supports)).nodes
    assert set(ops_of(after)) <= {use.op for use in foreseen}
    expected, actual = run_on_runtime(before, feeds), run_on_runtime(after, feeds)
    assert list(actual) == list(expected)
    assert [difference(actual[name], expected[name]) for name in expected] == [""] * len(expected)
    return after, changes


SHAPE_ARITHMETIC = """g (float[N,3] x) => (float[?,?] y) {
    shape = Shape(x)  places = Constant<value_ints=[1, 0]>()  turned = Gather(shape, places)
    y = Reshape(x, turned) }"""


def test_shape_arithmetic_folds_only_once_sizes_are_fixed():
    assert ops_of(rewritten(parse(SHAPE_ARITHMETIC), FOLD, x=X)[0]) == ["Shape", "Gather", "Reshape"]
    after, changes = rewritten(parse(SHAPE_ARITHMETIC), STATIC, x=X)
    assert ops_of(after) == ["Reshape"]
    assert changes.folded == {"Constant": 1, "Gather": 1, "Shape": 1}
    assert after.graph.input[0].type.tensor_type.shape.dim[0].dim_value == 2
    assert [numpy_helper.to_array(tensor).tolist() for tensor in after.graph.initializer] == [[3, 2]]


def test_a_size_that_is_not_given_is_not_guessed():
    model = parse(SHAPE_ARITHMETIC)
    changes = rewrite(model, None, STATIC)
    assert "Shape" in ops_of(model)
    assert "the size of the input 'x' is not fixed" in changes.unfolded[0]


def test_a_pool_is_measured_as_it_runs():
    """With ceil_mode, onnx's shape inference counts a window that starts in the padding."""
    text = """g (float[1,1,4] x) => (int64[3] y) {
        pooled = MaxPool<kernel_shape=[2], strides=[2], pads=[0, 1], ceil_mode=1>(x)  y = Shape(pooled) }"""
    model = parse(text, 12)
    rewrite(model, None, FOLD)
    assert numpy_helper.to_array(model.graph.initializer[0]).tolist() == [1, 1, 2]


def test_a_shape_is_the_one_that_the_node_really_gives():
    """onnx's inference does not broadcast the batch of an `Einsum`."""
    text = """g (float[1,2,3] x, float[4,3,5] z) => (int64[3] y) {
        e = Einsum<equation="bij,bjk->bik">(x, z)  y = Shape(e) }"""
    rewrite(model := parse(text), None, FOLD)
    assert numpy_helper.to_array(model.graph.initializer[0]).tolist() == [4, 2, 5]


@pytest.mark.parametrize("batch", [0, 1, 3])
def test_the_width_of_a_flattened_sample_is_measured_as_it_runs(batch):
    text = """g (float[N,1,4] x) => (float[N,?] y) {
        pooled = MaxPool<kernel_shape=[2], strides=[2], pads=[0, 1], ceil_mode=1>(x)  y = Flatten(pooled) }"""
    after, _ = rewritten(parse(text, 12), LOWER, "MaxPool Reshape", x=np.ones((batch, 1, 4), np.float32))
    assert numpy_helper.to_array(after.graph.initializer[0]).tolist() == [0, 2]


@pytest.mark.parametrize(("first", "left"), [("1", "Reshape"), ("N", "Squeeze")])
def test_an_empty_list_of_axes_squeezes_every_size_of_1(first, left):
    text = f"g (float[{first},2,1,3] x) => (float[?,?] y) <int64[0] none = {{}}> {{ y = Squeeze(x, none) }}"
    model, x = parse(text), X.reshape(1, 2, 1, 3)
    in_place_of = replacer(LOWER, supports := lambda use: use.op != "Squeeze")
    foreseen = replace_all(Model("", count_uses(parse(text))), in_place_of)
    assert not rewrite(model, None, LOWER, supports).unfolded
    assert ops_of(model) == [use.op for use in foreseen.nodes] == [left]
    assert run_on_runtime(model, {"x": x})["y"].shape == (2, 3)


def test_a_declared_rank_that_a_batch_of_1_changes_is_not_relied_on():
    text = """g (float[N,1,3] x) => (float[1,?,?] y) <int64[1] first = {0}, float[N,3] t, float[N,3] u> {
        t = Squeeze(x)  u = Relu(t)  y = Unsqueeze(u, first) }"""
    assert not rewrite(parse(text), None, LOWER, lambda use: use.op != "Unsqueeze")


@pytest.mark.parametrize(
    ("has", "left"),
    [
        ("ConstantOfShape Neg Add", "ConstantOfShape Neg Add"),
        ("Expand Mul Add", "Expand Mul Add"),
        ("Expand Add", "Add"),
    ],
)
def test_a_constant_is_not_blown_up_where_a_kernel_would_do(has, left):
    text = """g (float[1,300] x) => (float[300,300] y) <int64[2] size = {300, 300}> {
        ones = ConstantOfShape<value=float[1] {1}>(size)  less = Neg(ones)  y = Add(x, less) }"""
    rewrite(model := parse(text), None, LOWER, lambda use: use.op in has.split(), compact=True)
    assert (ops_of(model), model.ByteSize() < 1000) == (left.split(), left != "Add")
    assert (run_on_runtime(model, {"x": np.zeros((1, 300), np.float32)})["y"] == -1).all()


def test_a_large_weight_still_folds_to_one_of_its_size():
    model = parse("g (float[300,300] x) => (float[300,300] y) { v = Transpose(w)  y = Add(x, v) }")
    model.graph.initializer.append(numpy_helper.from_array(np.ones((300, 300), np.float32), "w"))
    assert rewrite(model, None, FOLD, compact=True).folded == {"Transpose": 1}


@pytest.mark.parametrize(
    ("nodes", "x", "expected"),
    [
        ("y = Softmax(x)", np.zeros(70_000), 1 / 70_000),
        ("y = Mean(x, x)", [60_000], 60_000),
        ("less = Neg(x)  y = Sum(x, x, less)", [60_000], 60_000),
        ("y = ReduceL2(x)", [300, 400], 500),
    ],
)
def test_a_sum_in_float16_does_not_overflow_on_the_way(nodes, x, expected):
    model = parse(f"g (float16[N] x) => (float16[?] y) {{ {nodes} }}", 18)
    op = ops_of(model)[-1]
    assert rewrite(model, None, LOWER, lambda use: use.op != op).lowered
    assert (Executor(model).run({"x": np.array(x, np.float16)})["y"] == np.float16(expected)).all()


def test_random_values_and_overridable_weights_do_not_fold():
    model = parse("""g (float[2] w = {1, 2}) => (float[2] y, float[2] z) {
        y = Neg(w)  noise = RandomNormal<shape=[2]>()  z = Neg(noise) }""")
    assert not rewrite(model, None, STATIC)
    assert ops_of(model) == ["Neg", "RandomNormal", "Neg"]


def test_the_weights_of_an_old_format_fold_and_stop_being_inputs():
    model = parse(
        "g (float[2,3] x, float[3] w = {1, 2, 3}) => (float[2,3] y) { v = Neg(w)  y = Add(x, v) }", 8
    )
    model.ir_version = 3
    after, _ = rewritten(model, FOLD, x=X)
    assert (ops_of(after), [value.name for value in after.graph.input]) == (["Add"], ["x"])


def test_a_decided_branch_takes_the_place_of_its_if_though_names_repeat():
    branch = """<then_branch = a () => (float[2,3] t) {{ t = {}({}) }},
        else_branch = b () => (float[2,3] t) {{ t = Sin(x) }}>"""
    text = f"""g (float[2,3] x) => (float[2,3] y) {{
        size = Size(x)  six = Constant<value_int=6>()  go = Equal(size, six)
        first = If {branch.format("Abs", "x")} (go)  y = If {branch.format("Exp", "first")} (go) }}"""
    assert ops_of(rewritten(parse(text), FOLD, x=X)[0]) == ["Abs", "Exp"]


def test_lowering_works_inside_a_loop_whose_input_hides_an_outer_value():
    text = """g (float[2,3] x, int64 n) => (float[2,3] y) <float[3] w = {1, 2, 3}, bool go = {1}> {
        y = Loop <body = b (int64 i, bool on, float[2,3] w2) => (bool still, float[2,3] next) {
            still = Identity(on)  less = Sub(w2, w)  next = Identity(less) }> (n, go, x) }"""
    after, _ = rewritten(parse(text.replace("w2", "x")), LOWER, "Loop Add Cast", x=X, n=np.array(3))
    assert ops_of(after) == ["Loop", "Cast", "Add"]


@pytest.mark.parametrize(
    ("nodes", "left"),
    [
        ("a = Identity(x)  b = Relu(a)  c = Dropout(b)  y = Identity(c)  z = Relu(c)", "Relu Relu"),
        ("y = Identity(x)  z = Relu(x)", "Mul Relu"),
        ("y = Relu(x)  z = Identity(y)", "Relu Mul"),
        ("a = Relu(x)  y = Identity(a)  z = Dropout(a)", "Relu Mul"),
        ("a = Dropout(x)  y = Identity(a)  z = Relu(a)", "Mul Relu"),
        ("a = Relu(x)  y, mask = Dropout(a)  z = Relu(y)", "Relu Relu"),
    ],
)
def test_a_copy_vanishes_unless_an_output_needs_a_node(nodes, left):
    model = parse(f"g (float[2,3] x) => (float[2,3] y, float[2,3] z) {{ {nodes} }}")
    assert ops_of(rewritten(model, LOWER, "Relu Mul", x=X)[0]) == left.split()


@pytest.mark.parametrize(
    "text",
    [
        "g (float[2] x) => (float[2] y, bool[2] mask) { y, mask = Dropout(x) }",
        "g (float[2] x, bool train) => (float[2] y) <float r = {0.5}> { y = Dropout(x, r, train) }",
        "g (float[2] x) => (float[2] y) <float r = {0.5}, bool train = {1}> { y = Dropout(x, r, train) }",
        "g (float[2] x, float e = {2}) => (float[2] y) { y = Pow(x, e) }",
        "g (float x) => (float[1] y) <float[1] e = {2}> { y = Pow(x, e) }",
        "g (uint8[2] x) => (uint8[2] y) { y = Sub(x, x) }",
        "g (float[2] x, int64[1] axes) => (float[?,?] y) { y = Unsqueeze(x, axes) }",
        "g (float[2,2] x, int64[2,1] i) => (float[2] y) { y = GatherND<batch_dims=1>(x, i) }",
        "g (float[2,2] x, float[2] w) => (y) { y = BatchNormalization<training_mode=1>(x, w, w, w, w) }",
        "g (float[2] x) => (float[2] y) { y = Relu<invented=1>(x) }",
        "g (float[2,2] x) => (float[2,2] y) { y = Gemm<alpha='large'>(x, x) }",
        "g (float[2,2] x) => (float[2,2] y) { y = Gemm(x) }",
    ],
)
def test_a_node_stays_where_a_precondition_fails(text):
    model = parse(text.replace("'", '"'))
    [op] = ops_of(model)
    assert not rewrite(model, None, LOWER, lambda use: use.op != op)


def test_a_shared_weight_stays_shared():
    text = """g (float[2,3] x) => (float[2,3] y) <float[3] w = {1, 2, 3}> {
        same = Identity(w)  a = Add(x, w)  y = Mul(a, same) }"""
    assert [tensor.name for tensor in rewritten(parse(text), FOLD, x=X)[0].graph.initializer] == ["w"]


def test_a_constant_that_is_cast_like_a_value_of_unknown_size_folds():
    text = """g (float[N,3] x) => (float[N,3] y, float z) <int64 two = {2}> {
        factor = CastLike(two, x)  y = Mul(x, factor)  z = Identity(factor) }"""
    after, changes = rewritten(parse(text), LOWER, "Mul", x=X)
    assert (ops_of(after), changes.unfolded) == (["Mul"], ())


def test_sparingly_leaves_what_the_backend_can_run():
    model = parse(
        "g (float[3] x) => (float[3] y) <float[3] w = {1, 2, 3}> { a = Sin(w)  b = Abs(a)  y = Add(x, b) }"
    )
    changes = rewrite(model, None, LOWER, lambda use: use.op != "Sin", keep_supported=True)
    assert (ops_of(model), changes.folded) == (["Abs", "Add"], {"Sin": 1})


def test_resize_moves_the_whole_model_to_opset_10():
    text = """g (float[1,1,2,3] x) => (float[1,1,4,1] y, int64[1,1,4,1] at) {
        large = Upsample<scales=[1.0, 1.0, 2.0, 2.0]>(x)  part = Slice<starts=[1], ends=[5], axes=[3]>(large)
        y, at = TopK<k=1>(part) }"""
    after, changes = rewritten(parse(text, 8), LOWER, "Resize Slice TopK", x=X.reshape(1, 1, 2, 3))
    assert (after.opset_import[0].version, changes.lowered) == (10, {Lowered("Upsample", ("Resize",)): 1})


def test_a_model_that_cannot_move_to_opset_10_is_refused():
    text = """g (float[1,1,2,3] x, float[1,2,3] w) => (float[1,1,4,6] y) {
        a = BatchNormalization<spatial=0>(x, w, w, w, w)  y = Upsample<scales=[1.0, 1.0, 2.0, 2.0]>(a) }"""
    with pytest.raises(ModelError, match="no form for its BatchNormalization of opset 7"):
        rewrite(parse(text, 7), None, LOWER, lambda use: use.op != "Upsample")


def test_a_vendors_subgraphs_keep_the_names_of_their_ends():
    text = """g (float[2] x) => (float[2] y) { y = acme.Search <
        first = a (float[2] x) => (float[2] out) { out = Neg(x) },
        second = b (float[2] x) => (float[2] out) { t = Neg(x)  out = Identity(t) }> (x) }"""
    model = parse(text, acme=1)
    rewrite(model, None, LOWER, lambda use: use.op in ("acme.Search", "Mul"))
    for attribute in model.graph.node[0].attribute:
        [node] = attribute.g.node
        assert (attribute.g.input[0].name, node.input[0], node.output[0]) == ("x", "x", "out")


def test_the_last_of_two_constants_with_one_name_holds():
    model = parse("""g (float[2,3] x) => (float[2,3] y) {
        c = Constant<value_float=1.0>()  y = Add(x, c)  c = Constant<value_float=5.0>() }""")
    rewrite(model, None, FOLD)
    assert run_on_runtime(model, {"x": X})["y"].tolist() == (X + 5).tolist()


def test_a_chain_may_be_deeper_than_pythons_stack():
    nodes = [helper.make_node("Neg", [f"v{n}"], [f"v{n + 1}"]) for n in range(3001)]
    end = helper.make_tensor_value_info("v3001", TensorProto.FLOAT, [2, 3])
    model = helper.make_model(helper.make_graph(nodes, "g", [], [end], [numpy_helper.from_array(X, "v0")]))
    assert rewrite(model, None, FOLD).folded == {"Neg": 3001}
    assert numpy_helper.to_array(model.graph.initializer[0]).tolist() == (-X).tolist()


def test_a_huge_constant_is_refused_before_it_is_made():
    model = parse("g () => (float[?,?] y) <int64[2] size = {40000, 40000}> { y = ConstantOfShape(size) }")
    assert "6.4 GB, above the limit" in rewrite(model, None, FOLD).unfolded[0]
    assert ops_of(model) == ["ConstantOfShape"]


def test_large_values_are_computed_again_rather_than_all_kept(monkeypatch):
    monkeypatch.setattr(evaluation, "_KEPT_BYTES", 0)
    monkeypatch.setattr(evaluation, "_LARGE_BYTES", 0)
    text = "g () => (float[2] y, float[2] z) <float[2] w = {1, 2}> { a = Neg(w)  y = Abs(a)  z = Exp(a) }"
    assert ops_of(rewritten(parse(text), FOLD)[0]) == []
