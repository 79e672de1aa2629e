"""A case that a wrong kernel would pass is given other values, or is no pass."""

import json
from pathlib import Path

import numpy as np
import pytest

from onnxcov.testcases.files import CaseFiles
from tests.conformance.corpora import marks, scan
from tests.conformance.test_results import stored_case
from tests.models import chain, parse

pytest.importorskip("onnxruntime")

# By operator: a graph on whose real values the wrong kernel beside it is right.
FOOLED = {
    "Softmax": ("<float z = {0}> { e = Mul(x, z) y = Softmax(e) }", "np.full_like(x, 1 / x.shape[-1])"),
    "Relu": ("{ e = Exp(x) y = Relu(e) }", "x"),
    "Abs": ("{ e = Exp(x) n = Neg(e) y = Abs(n) }", "-x"),
    "Clip": ("<float low = {0}, float high = {600}> { y = Clip(x, low, high) }", "np.maximum(x, 0)"),
    "Floor": ("{ r = Round(x) y = Floor(r) }", "x"),
    "Tanh": ("<float z = {0}> { e = Mul(x, z) y = Tanh(e) }", "x * 0"),
    "Pad": ("<int64[4] pads = {0, 0, 0, 0}> { y = Pad(x, pads) }", "x"),
    "Mul": ("<float[2] w = {3, 3}> { y = Mul(x, w) }", "x * w[0][0]"),
    "Gemm": ("<float[2, 2] w = {2, 2, 2, 2}> { y = Gemm(x, w) }", "x @ w[0].T"),
    "Sin": ("<int64[1] zero = {0}> { e = Slice(x, zero, zero, zero) y = Sin(e) }", "x"),
    "Less": (
        "<float far = {900}> { m = ReduceMax<keepdims = 0>(x) l = Less(m, far) y = Where(l, x, m) }",
        "True",
    ),
    "If": (
        """<bool yes = {1}> { y = If(yes) <then_branch = t () => (float[4, 2] a) { a = Neg(x) },
            else_branch = e () => (float[4, 2] b) { b = Exp(x) }> }""",
        "-inputs[-1]",
    ),
}


def backend(kernels):
    Path("ours.py").write_text(f"""
import numpy as np
from onnx.numpy_helper import to_array

def run_model(model, inputs, device):
    x, w = inputs[0] if inputs else None, [to_array(tensor) for tensor in model.graph.initializer]
    return [np.asarray(eval({kernels!r}[model.graph.node[0].op_type]))]
""")
    return "ours.py"


def graph(body):
    return parse(f"g (float[4, 2] x) => (float[?, ?] y) {body}")


def test_wrong_kernels_fail_where_the_real_values_would_pass_them(cli):
    for op, (body, _) in FOOLED.items():
        scan(cli, net=graph(body))
        assert (
            cli("conform", "--on", "onnxruntime", "--op", op, "--save-cases", f"cases/{op}", "-j", 1).code
            == 0
        )
    wrong = backend({op: kernel for op, (_, kernel) in FOOLED.items()})
    result = cli("conform", "--on", wrong, "onnxruntime", "--cases", "cases", "--format", "json")
    ours, right = result.json["runtimes"]
    assert marks(ours) == {op: {"failed"} for op in FOOLED}
    assert all("instead of" in problem["reason"] for problem in ours["problems"])
    assert right["rate"] == 1


def test_the_real_values_stay_as_a_last_data_set(cut):
    (case,) = (case for case in cut(net=graph(FOOLED["Sin"][0])).cases if case.use.op == "Sin")
    assert [data.inputs["e"].shape for data in CaseFiles(case).data_sets()] == [(3, 2), (0, 2)]


def test_where_no_values_can_tell_there_is_no_pass_no_support_and_no_kit(cli):
    scan(cli, idle=graph("{ y = Transpose<perm = [0, 1]>(x) }"), busy=chain("Neg"))
    result = cli(
        "conform", "--on", "onnxruntime", "--save-profile", "p.yaml", "--no-probe", "--format", "json"
    )
    assert marks(result.json["runtimes"][0]) == {"Transpose": {"skipped"}, "Neg": {"passed"}}
    assert cli("conform", "--on", "onnxruntime", "--fail-under", "51%").code == 1
    models = cli("check", "--backend", "p.yaml", "--format", "json").json["models"]
    assert [blocker["untested"] for model in models for blocker in model["blockers"]] == [True]
    assert "1 case that a wrong kernel would pass" in cli("roadmap", "--kit", "kit").err
    assert [json.loads(path.read_text())["op"] for path in Path("kit").rglob("case.json")] == ["Neg"]


def test_other_people_s_cases_are_judged_by_their_values(cli):
    stored_case("t/positive", chain("Relu"), ([1, 2, 3, 4], [1, 2, 3, 4]))
    stored_case("t/each_sign", chain("Abs"), ([1, 2, 3, 4], [1, 2, 3, 4]), ([-1, -2, -3, -4], [1, 2, 3, 4]))
    stored_case("t/anything", chain("Neg"), ([1, 2, 3, 4], [-1, -2, -3, -4]))
    Path("t/anything/data.json").write_text('{"atol": 100}')
    stored_case("t/weak_and_wrong", chain("Sin"), ([0, 0, 0, 0], [1, 1, 1, 1]))
    cli("component", "Sigmoid", "Relu", "Tanh", "-o", "t")
    (runtime,) = cli("conform", "--on", "executor", "--cases", "t", "--format", "json").json["runtimes"]
    skipped = {op: {"skipped"} for op in ("Relu", "Neg", "Tanh")}
    assert marks(runtime) == {**skipped, "Abs": {"passed"}, "Sin": {"failed"}}


def test_a_case_file_with_no_weakness_is_judged_by_its_values(cli):
    scan(cli, net=chain("Relu"))
    cli("conform", "--on", "executor", "--save-cases", "cut")
    record = json.loads(next(Path("cut").rglob("case.json")).read_text())
    del record["weakness"]
    for name, values in (("flat", [1, 2, 3, 4]), ("informative", [-1, 2, 3, 4])):
        stored_case(f"old/{name}", chain("Relu"), (values, np.maximum(values, 0)))
        Path(f"old/{name}/case.json").write_text(json.dumps(record))
    (runtime,) = cli("conform", "--on", "reference", "--cases", "old", "--format", "json").json["runtimes"]
    assert (runtime["passed"], [problem["case"] for problem in runtime["problems"]]) == (1, ["flat"])


@pytest.mark.parametrize(("kernel", "code"), [("{}", 0), ("{} * 0", 1), ("{} + 2", 1), ("{} * 9", 1)])
def test_a_generator_is_held_to_its_spread(cli, kernel, code):
    scan(cli, net=parse("g (float[400] x) => (float[400] y) { y = RandomNormalLike(x) }"))
    draw = "np.random.RandomState(1).normal(size=400).astype('f')"
    assert cli("conform", "--on", backend({"RandomNormalLike": kernel.format(draw)})).code == code
