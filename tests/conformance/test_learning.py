import json
from pathlib import Path

import onnx
import pytest

from onnxcov.base.workers import Pool
from onnxcov.conformance.measuring import measure as run_cases
from onnxcov.profiles.reader import read_profile
from onnxcov.runtimes.targets import parse_targets
from onnxcov.testcases.node_probes import node_probes
from tests.conformance.corpora import scan, with_weights
from tests.models import chain, parse, save

RUNTIME = """
from onnx.reference import ReferenceEvaluator

class Session:
    def __init__(self, model):
        self.evaluator, self.names = ReferenceEvaluator(model), [v.name for v in model.graph.input]

    def run(self, inputs):
        return self.evaluator.run(None, dict(zip(self.names, inputs)))

def prepare(model, device="CPU"):
    graph = model.graph
    ops = [node.op_type for node in graph.node]
    ranks = [len(v.type.tensor_type.shape.dim) for v in graph.input]
    if {}:
        raise NotImplementedError("no")
    return Session(model)
"""
FUNCTION = """<ir_version: 8, opset_import: ["": 18, "my": 1]>
g (float[4] x) => (float[4] y) { y = my.F(x) }
<domain: "my", opset_import: ["": 18]> F (a) => (b) { c = Relu(a) b = Relu(c) }"""


def measure(cli, refusal, *options):
    Path("ours.py").write_text(RUNTIME.format(refusal))
    cli("conform", "--on", "ours.py", "--save-profile", "p.yaml", "-j", "1", *options)
    return read_profile(Path("p.yaml"))


def blockers(cli, *models):
    paths = [save(model, f"other/{number}.onnx") for number, model in enumerate(models)]
    found = cli("check", *paths, "--backend", "p.yaml", "--format", "json").json["models"]
    return [[blocker["reason"] for blocker in model["blockers"]] for model in found]


def relu(shape, dtype="float", opset=18):
    return parse(f"g ({dtype}[{shape}] x) => ({dtype}[{shape}] y) {{ y = Relu(x) }}", opset)


def test_one_failure_blocks_only_its_rank(cli):
    scan(cli, a=relu("2,3"), b=relu("2,2,2,2,3"))
    measure(cli, "5 in ranks", "--no-probe")
    assert blockers(cli, relu("7,7"), relu("3,3,3"), relu("3,3,3,3,3")) == [[], [], ["rank"]]


def test_a_follow_up_shows_that_an_input_must_be_constant(cli):
    def product(inputs, **weights):
        return with_weights(f"g (float[2,3] x{inputs}) => (float[2,4] y) {{ y = MatMul(x, w) }}", **weights)

    scan(cli, a=product(", float[3,4] w"))
    measure(cli, "'MatMul' in ops and len(ranks) > 1", "--op", "MatMul")
    assert blockers(cli, product("", w=(3, 4)), product(", float[3,4] w")) == [[], ["constant"]]


def test_probes_reach_other_types_and_versions_and_the_loader(cli):
    scan(cli, a=relu("4"))
    profile = measure(cli, "model.functions", "--op", "Relu")
    assert profile.front_end.folds == "static"
    others = relu("4", "double"), relu("4", opset=13), onnx.parser.parse_model(FUNCTION)
    assert blockers(cli, *others) == [[], [], ["loader"]]
    assert cli("plan", "--backend", "p.yaml").code == 0


def test_a_group_that_fails_blocks_only_groups(cli):
    text = """g (int8[2,8] x) => (int8[2,8] y) <float s = {0.1}, int8 z = {0}> {
        a = DequantizeLinear(x, s, z) b = Sigmoid(a) y = QuantizeLinear(b, s, z) }"""
    scan(cli, a=parse(text, 21), b=chain("Sigmoid", opset=21))
    measure(cli, "len(ops) > 1", "--no-probe")
    plain = parse("g (float[2,8] x) => (float[2,8] y) { y = Sigmoid(x) }")
    assert blockers(cli, plain, parse(text, 21)) == [[], ["group"]]


def test_a_failure_that_only_its_size_explains_blocks_only_large_nodes(cli):
    scan(cli, a=relu("2,300"))
    measure(
        cli,
        "any(d.dim_value > 200 for d in graph.input[0].type.tensor_type.shape.dim) if ranks else 1",
        "--op",
        "Relu",
    )
    assert blockers(cli, relu("3,5"), relu("2,300"), relu("2,900")) == [[], ["size"], ["size"]]


def test_one_constant_s_value_does_not_block_the_others(cli):
    def shifted(values):
        nodes = f"c = Constant<value = int64[3] {{{values}}}>() y = Add(x, c)"
        return parse(f"g (int64[3] x) => (int64[3] y) {{ {nodes} }}")

    scan(cli, a=shifted("1, 2, 3"), b=shifted("4, 5, 77"))
    measure(cli, "ops == ['Constant'] and 77 in Session(model).run([])[0]", "--no-probe")
    assert blockers(cli, shifted("7, 8, 9")) == [[]]


def test_a_branch_fails_for_what_it_holds(cli):
    def choice(op):
        branch = f"b () => (float[4] z) {{ z = {op}(x) }}"
        node = f"If<then_branch = {branch}, else_branch = {branch}>(c)"
        return parse(f"g (bool c, float[4] x) => (float[4] y) {{ y = {node} }}")

    scan(cli, a=choice("Neg"), b=choice("Abs"))
    measure(cli, "b'Neg' in model.SerializeToString()", "--no-probe")
    assert blockers(cli, choice("Abs"), choice("Neg")) == [[], ["operator"]]


def test_a_type_that_cannot_be_dequantised_blocks_only_its_own_groups(cli):
    def group(dtype):
        text = f"""g ({dtype}[2,8] x) => ({dtype}[2,8] y) <float s = {{0.1}}, {dtype} z = {{0}}> {{
            a = DequantizeLinear(x, s, z) b = Sigmoid(a) y = QuantizeLinear(b, s, z) }}"""
        return parse(text, 21)

    scan(cli, a=group("int8"), b=group("int16"))
    measure(cli, "any(tensor.data_type == 5 for tensor in graph.initializer)", "--no-probe")
    assert [set(found) for found in blockers(cli, group("int8"), group("int16"))] == [set(), {"type"}]


def test_a_runtime_with_only_quantised_kernels_runs_groups(cli):
    text = """g (int8[2,8] x) => (int8[2,8] y) <float s = {0.1}, int8 z = {0}> {
        a = DequantizeLinear(x, s, z) b = Sigmoid(a) y = QuantizeLinear(b, s, z) }"""
    scan(cli, a=parse(text, 21), b=chain("Sigmoid", opset=21))
    assert measure(cli, "ops == ['Sigmoid']", "--no-probe").qdq
    assert [bool(found) for found in blockers(cli, parse(text, 21), chain("Sigmoid", opset=21))] == [
        False,
        True,
    ]


def test_onnx_runtime_passes_the_probes_that_are_written_by_hand(tmp_path):
    pytest.importorskip("onnxruntime")
    (target,) = parse_targets(["onnxruntime"])
    cases = [probe.case for probe in node_probes(None, tmp_path)]
    results = run_cases(target, "", cases, tmp_path, Pool(1, 60)).results
    assert {
        (case.use.op, result.reason)
        for case, result in zip(cases, results, strict=True)
        if result.status != "passed"
    } == set()
    assert {case.use.dynamic for case in cases if case.inner} == {"data"}


def test_release_1_s_results_are_a_baseline(cli):
    old = Path(__file__).parents[1] / "fixtures" / "release-1"
    names = [runtime["name"] for runtime in json.loads((old / "conform.json").read_text())["runtimes"]]
    given = ("--cases", old / "kit", "--baseline", old / "conform.json", "--format", "json")
    worse = cli("conform", "--on", f"{names[0]}=executor", *given).json["regressions"]
    assert all("unseen" in each["change"] for each in worse)


def test_a_pair_that_fails_together_is_a_restriction(cli):
    scan(cli, a=parse("g (float[4] x, float[4] z) => (float[4] y) { a = Mul(x, z) y = Add(a, z) }"))
    profile = measure(cli, "ops == ['Mul', 'Add']", "--op", "Mul,Add")
    assert (profile.ops["Add"].restriction, profile.ops["Mul"].restriction) == ("failed after Mul", "")


@pytest.mark.parametrize(
    ("now", "options", "worse"),
    [
        ("'Neg' in ops and 1 / 0", (), []),
        ("False", (), []),
        ("ops != ['Abs'] and 1 / 0", (), ["test_relu"]),
        ("'Relu' in ops", (), ["Relu-14"]),  # the fix of Neg hides nothing
        ("'Relu' in ops", ("--op", "Abs"), []),
    ],
)
def test_a_baseline_fails_only_on_what_got_worse(cli, now, options, worse):
    scan(cli, a=chain("Relu"), b=chain("Neg"), c=chain("Abs"))
    Path("ours.py").write_text(RUNTIME.format("'Neg' in ops and 1 / 0"))
    assert cli("conform", "--on", "ours.py", "--save-cases", "cases", "-o", "old.json").code == 1
    before = Path("old.json").read_text()
    Path("new.py").write_text(RUNTIME.format(now))
    result = cli(
        "conform", "--on", "new.py", "--cases", "cases", "--baseline", "old.json", "-o", "old.json", *options
    )
    assert result.code == bool(worse)
    assert (Path("old.json").read_text() == before) == bool(worse)
    found = json.loads(result.out or Path("old.json").read_text())["regressions"]
    assert [each["subject"][:9] for each in found] == worse


def test_a_case_that_is_gone_is_unseen(cli):
    scan(cli, a=chain("Relu"), b=chain("Neg"), c=chain("Abs"))
    Path("ours.py").write_text(RUNTIME.format("'Neg' in ops and 1 / 0"))
    cli("conform", "--on", "ours.py", "-o", "old.json")
    result = cli("conform", "--on", "ours.py", "--select", "c*", "--baseline", "old.json", "--format", "json")
    assert result.code == 1
    assert ["unseen" in each["change"] for each in result.json["regressions"]] == [True, True]
    assert cli("conform", "--on", "ours.py", "executor", "--baseline", "old.json").refused(
        "no runtime executor"
    )


def test_a_function_that_stands_in_for_an_operator_of_the_runtime_needs_no_loading(cli):
    def calling(name):
        text = FUNCTION.replace('"my"', '"com.microsoft"').replace("my.F", f"com.microsoft.{name}")
        return onnx.parser.parse_model(text.replace("> F (", f"> {name} ("))

    gelu = '<ir_version: 8, opset_import: ["": 18, "com.microsoft": 1]>'
    gelu += "g (float[9] x) => (float[9] y) { y = com.microsoft.Gelu(x) }"
    scan(cli, a=relu("4"), b=onnx.parser.parse_model(gelu))
    runtime = """
from onnxcov.executor.interpreter import Executor
from types import SimpleNamespace

def prepare(model, device="CPU"):
    if {}:
        raise NotImplementedError("no")
    names = [v.name for v in model.graph.input]
    return SimpleNamespace(run=lambda inputs: [*Executor(model).run(dict(zip(names, inputs))).values()])
"""
    ignoring = "'Step' in [node.op_type for node in model.graph.node]"
    for refusal, expected in ((ignoring, []), ("model.functions", ["loader"])):
        Path("ours.py").write_text(runtime.format(refusal))
        cli("conform", "--on", "ours.py", "--save-profile", "p.yaml", "--op", "Relu,com.microsoft.Gelu")
        assert blockers(cli, calling("Gelu"), calling("Other")) == [expected, ["loader"]]


def test_branches_of_different_ranks_block_no_other_branches(cli):
    def choice(node, shape):
        branches = f"then_branch = t () => (float[{shape}] p) {{ p = {node} }}"
        branches += ", else_branch = e () => (float[1,4] q) { q = Relu(x) }"
        return parse(f"g (bool c, float[1,4] x) => (float[] y) {{ y = If<{branches}>(c) }}")

    even, uneven = choice("Neg(x)", "1,4"), choice('Einsum<equation = "ij->j">(x)', "4")
    scan(cli, a=even, b=uneven)
    measure(cli, "'If' in ops and b'Einsum' in model.SerializeToString()", "--no-probe")
    assert blockers(cli, even, uneven) == [[], ["branches"]]


def test_a_mode_that_no_model_has_is_probed_and_blocks_in_every_version(cli):
    def pad(mode, opset):
        nodes = f'y = Pad<mode = "{mode}">(x, p)'
        return parse(f"g (float[5] x) => (float[7] y) <int64[2] p = {{1, 1}}> {{ {nodes} }}", opset)

    scan(cli, a=pad("constant", 18))
    measure(cli, "b'reflect' in model.SerializeToString()", "--op", "Pad")
    assert blockers(cli, pad("edge", 19), pad("reflect", 19)) == [[], ["attribute"]]


def test_a_kernel_that_needs_stored_parameters_is_probed_so_in_each_type(cli):
    def scaled(dtype):
        stored = f"<float s = {{0.1}}, {dtype} z = {{0}}>"
        return parse(f"g ({dtype}[8] x) => (float[8] y) {stored} {{ y = DequantizeLinear(x, s, z) }}", 21)

    scan(cli, a=scaled("uint8"))
    measure(cli, "len(ranks) > 1", "--op", "DequantizeLinear")
    assert blockers(cli, scaled("int16"), scaled("uint16")) == [[], []]


def test_a_failure_that_rounding_explains_is_reported_and_blocks_nothing(cli):
    wide = """g (float[256] x) => (float[256] y) <float k = {30}, float low = {20}> {
        m = Mul(x, k) s = Sub(m, low) y = Sigmoid(s) }"""
    scan(cli, a=parse(wide), b=chain("Sigmoid"))
    for error, expected in (("4e-7", False), ("4e-3", True)):
        off = f"[y + y.dtype.type({error}) for y in self.evaluator.run(None, dict(zip(self.names, inputs)))]"
        exact = "self.evaluator.run(None, dict(zip(self.names, inputs)))"
        Path("ours.py").write_text(RUNTIME.format("False").replace(exact, off))
        options = "--op", "Sigmoid", "--no-probe", "--save-profile", "p.yaml", "--format", "json"
        result = cli("conform", "--on", "ours.py", *options)
        reasons = [problem["reason"] for problem in result.json["runtimes"][0]["problems"]]
        assert result.code == 1 and any("rounding may explain it" in each for each in reasons) != expected
        assert bool(blockers(cli, chain("Sigmoid"))[0]) == expected
