import json
import tarfile

import numpy as np
import onnx
import pytest
from onnx import helper

from onnxcov.testcases.finding import find_suite
from onnxcov.testcases.records import CutOptions
from tests.conformance.corpora import model_of, tensor_of, with_weights
from tests.models import chain, parse, save

pytest.importorskip("onnxruntime")

BRANCHES = """
g (float[4] x) => (float[4] y) <float[4] w = {1, 2, 3, 4}, bool yes = {1}, int64 n = {3}> {
    outer = Neg(x)
    picked = If(yes) <
        then_branch = t () => (float[4] a) { a = Mul(outer, w) },
        else_branch = e () => (float[4] b) { b = Erf(outer) }>
    y = Loop(n, yes, picked) <body = b (int64 i, bool c, float[4] s) => (bool d, float[4] r) {
        d = Identity(c)
        r = If(c) <
            then_branch = t () => (float[4] p) { p = Add(s, x) },
            else_branch = e () => (float[4] q) { q = Sub(s, x) }>
    }>
}"""


def by_op(suite):
    return {case.use.op: case for case in suite.cases}


def test_a_case_has_the_values_that_its_node_really_got(cut):
    model = with_weights("g (float[2, 3] x) => (float[2, 5] y) { n = Neg(x) y = MatMul(n, w) }", w=(3, 5))
    cases = by_op(cut(net=model))
    x, product = tensor_of(cases["Neg"], "input_0"), model_of(cases["MatMul"])
    weights = onnx.numpy_helper.to_array(model.graph.initializer[0])
    np.testing.assert_array_equal(tensor_of(cases["MatMul"], "input_0"), -x)
    np.testing.assert_allclose(tensor_of(cases["MatMul"], "output_0"), -x @ weights, rtol=1e-5)
    assert [value.name for value in product.graph.input] == ["n"]
    assert [tensor.name for tensor in product.graph.initializer] == ["w"]
    assert {case.expected for case in cases.values()} == {"agreed"}


def test_a_model_s_own_test_data_is_used(cut, tmp_path):
    (data := tmp_path / "models/test_data_set_0").mkdir(parents=True)
    onnx.save_tensor(onnx.numpy_helper.from_array(np.float32([5, -6, 7, -8])), data / "input_0.pb")
    assert tensor_of(by_op(cut(model=chain("Neg", "Relu")))["Relu"], "output_0").tolist() == [0, 6, 0, 8]


def test_what_follows_from_constants_stays_an_initializer(cut):
    text = """g (float[2, 3] x) => (float[3, 2] y) {
        a = Constant<value = int64[1] {3}>() b = Constant<value = int64[1] {2}>()
        shape = Concat<axis = 0>(a, b) y = Reshape(x, shape) }"""
    graph = model_of(by_op(cut(net=parse(text)))["Reshape"]).graph
    assert ([v.name for v in graph.input], [t.name for t in graph.initializer]) == (["x"], ["shape"])


def test_equal_nodes_merge_and_each_model_weighs_one(cut):
    suite = cut(long=chain("Neg", "Neg", "Neg", "Tanh"), short=chain("Neg"))
    neg = by_op(suite)["Neg"]
    assert (len(suite.cases), neg.nodes, neg.models, neg.weight) == (2, 4, ("long.onnx", "short.onnx"), 1.75)


def test_the_cap_keeps_every_combination_and_every_node(cut):
    def leaky(size, alpha=0.1, dtype="float", opset=18):
        return parse(
            f"g ({dtype}[{size}] x) => ({dtype}[{size}] y) {{ y = LeakyRelu<alpha = {alpha}>(x) }}", opset
        )

    models = {f"size{size}": leaky(size) for size in range(2, 8)}
    models |= {"alpha": leaky(2, 0.5), "half": leaky(2, dtype="float16"), "old": leaky(2, opset=13)}
    suite = cut(CutOptions(per_use=2), **models)
    found = sorted((c.use.version, c.use.dtype, c.use.attributes[0][1]) for c in suite.cases)
    assert found == [(6, "float", 0.1), *[(16, "float", 0.1)] * 2, (16, "float", 0.5), (16, "float16", 0.1)]
    assert (sum(case.nodes for case in suite.cases), suite.untested) == (9, ())


def test_subgraphs_give_cases_and_control_flow_takes_its_outer_values(cut):
    suite = cut(net=parse(BRANCHES))
    assert set(by_op(suite)) == {"Neg", "If", "Mul", "Erf", "Loop", "Identity", "Add", "Sub"}
    assert ({case.expected for case in suite.cases}, suite.untested) == ({"agreed"}, ())
    for case in suite.cases:
        onnx.checker.check_model(model_of(case), full_check=True)
    loop = by_op(suite)["Loop"]
    start, x = tensor_of(loop, "input_0"), tensor_of(loop, "input_1")
    np.testing.assert_allclose(tensor_of(loop, "output_0"), start + 3 * x, rtol=1e-5)
    assert {use.op for use in loop.inner} == {"Identity", "If", "Add", "Sub"}


def test_large_cases_shrink_and_stay_valid(cut):
    text = """g (float[1, 16, 64, 64] x, int64[1, 6] ids) => (float[1, 32, 1024] y, float[1, 6, 64] z) {
        c = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, w)
        shape = Constant<value = int64[3] {1, 32, 1024}>()
        y = Reshape(c, shape)
        z = Gather(table, ids) }"""
    model = with_weights(text, w=(32, 16, 3, 3), table=(2000, 64))
    cases = by_op(cut(CutOptions(case_bytes=70_000), net=model))
    for op in ("Conv", "Reshape", "Gather"):
        assert (cases[op].shrunk, cases[op].expected) == (True, "agreed")
        assert sum(file.stat().st_size for file in cases[op].folder.rglob("*.*")) < 72_000
        onnx.checker.check_model(model_of(cases[op]), full_check=True)
    assert cases["Conv"].use.attributes == (("pads", (1, 1, 1, 1)), ("strides", (2, 2)))


def test_a_case_that_shrinking_spoils_is_cut_whole(cut):
    text = """g (float[1, 4000] x) => (float[1, 7000] y) <int64[4] pads = {0, 3000, 0, 0}> {
        y = Pad<mode = "reflect">(x, pads) }"""
    (case,) = cut(CutOptions(case_bytes=1000), net=parse(text)).cases
    assert (case.expected, tensor_of(case, "input_0").shape) == ("agreed", (1, 4000))


def test_each_source_of_expected_values_is_marked(cut):
    suite = cut(
        lacking=parse("g (bfloat16[4] x) => (bfloat16[4] y) { y = Add(x, x) }"),
        random=chain("RandomUniformLike"),
        unordered=parse(
            "g (float[200] x) => (float[50] y, int64[50] i) <int64[1] k = {50}>"
            "{ y, i = TopK<sorted = 0>(x, k) }"
        ),
        contrib=parse(
            "g (float[3, 3] x) => (float[3, 3] y) { y = com.microsoft.SampleOp(x) }", **{"com.microsoft": 1}
        ),
    )
    assert {op: case.expected for op, case in by_op(suite).items()} == {
        "Add": "executor",
        "RandomUniformLike": "random",
        "TopK": "disputed",
        "com.microsoft.SampleOp": "onnxruntime",
    }


def test_without_onnx_runtime_nothing_is_called_agreed(cut, monkeypatch):
    monkeypatch.setattr("onnxcov.testcases.suite.is_installed", lambda _name: False)
    (case,) = cut(net=chain("Relu")).cases
    assert (case.expected, case.note) == ("executor", "ONNX Runtime is not installed")


def test_a_node_that_nothing_can_run_costs_only_those_after_it(cut):
    text = "g (float[4] x) => (float[4] y, float[4] z) { a = ours.Magic(x) y = Relu(a) z = Neg(x) }"
    suite = cut(net=parse(text, ours=1))
    assert set(by_op(suite)) == {"Neg"}
    assert {count.op for count in suite.untested} == {"ours.Magic", "Relu"}
    assert "ours.Magic" in suite.left_out["net.onnx"]


def test_sequences_optionals_and_maps(cut):
    text = """g (int64[4] x, float[2, 2] p) => (int64[4] y, seq(map(int64, float)) z) {
        empty = SequenceEmpty<dtype = 7>() some = SequenceInsert(empty, x)
        joined = ConcatFromSequence<axis = 0>(some)
        maybe = Optional(joined) y = OptionalGetElement(maybe)
        z = ai.onnx.ml.ZipMap<classlabels_int64s = [3, 5]>(p) }"""
    cases = by_op(cut(net=parse(text, 15, **{"ai.onnx.ml": 1})))
    assert (len(cases), {case.expected for case in cases.values()}) == (6, {"agreed"})
    assert cases["SequenceInsert"].use.inputs == ("seq(int64)", "int64")
    assert cases["OptionalGetElement"].use.inputs == ("optional(int64)",)


def test_external_data_and_archives_give_cases_that_stand_alone(cut, tmp_path):
    model = with_weights("g (float[4] x) => (float[4] y) { c = Identity(w) y = Add(x, c) }", w=4)
    tensor = model.graph.initializer.pop()
    model.graph.node[0].CopyFrom(helper.make_node("Constant", [], ["c"], value=tensor))
    (packed := tmp_path / "packed").mkdir()
    onnx.save(model, packed / "m.onnx", save_as_external_data=True, size_threshold=0, convert_attribute=True)
    save(chain("Relu"), "models/plain.onnx")
    with tarfile.open("models/net.tar.gz", "w:gz") as archive:
        archive.add(packed, "net")
    cases = by_op(cut())
    assert {op: case.expected for op, case in cases.items()} == dict.fromkeys(
        ("Add", "Constant", "Relu"), "agreed"
    )
    assert model_of(cases["Constant"]).graph.node[0].attribute[0].t.raw_data == tensor.raw_data


def test_a_case_reads_back_from_its_folder(cut, tmp_path):
    suite = cut(net=parse(BRANCHES))
    assert find_suite([tmp_path / "cases"]).cases == suite.cases
    damaged = suite.cases[0].folder / "case.json"
    damaged.write_text(json.dumps(json.loads(damaged.read_text()) | {"weight": "heavy"}))
    assert "damaged" in find_suite([tmp_path / "cases"]).left_out[suite.cases[0].name]
