"""`verify --on` names each fault of a runtime, cuts it out of the model, and blames no right runtime."""

import shlex
import shutil
import time
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import onnx
import pytest

from onnxcov.verification import on_runtime
from onnxcov.verification.checkpoint import Checkpoint
from onnxcov.verification.reduction import fewest
from onnxcov.verification.trials import PASSED, Trials
from tests.models import parse, save

pytestmark = pytest.mark.usefixtures("with_runtime")

FLAWED = Path(__file__).with_name("flawed_runtime.py")
FUSION = "m = Mul(b, x) c = Add(m, b)"
ROUNDING = """
import numpy as np, onnx.reference
from types import SimpleNamespace
{statement}
def prepare(model, device):
    evaluator, random = onnx.reference.ReferenceEvaluator(model), np.random.default_rng(1)
    for node in evaluator.rt_nodes_:
        if node.op_type in ("Sin", "Exp", "Mul"):
            node._run = lambda *a, run=node._run: tuple(({rounded}).astype(y.dtype) for y in run(*a))
    names = [info.name for info in model.graph.input]
    return SimpleNamespace(run=lambda inputs: evaluator.run(None, dict(zip(names, inputs))))
"""


def model(name, middle, end="y = Cos(d)", output="float[4, 64]", element="float"):
    body = f"a = Sin(x) b = Exp(a) {middle} d = Neg(c) {end}"
    save(parse(f"g ({element}[4, 64] x) => ({output} y) {{ {body} }}"), f"models/{name}.onnx")


def verify(cli, *options, on="flawed.py"):
    shutil.copy(FLAWED, "flawed.py")
    cli("scan", "models")
    return cli("verify", "--on", on, *options, *["--format", "json"] * ("--format" not in options))


def causes(result):
    return [(each["status"], *each["ops"]) for each in result.json["causes"]]


def test_four_faults_give_exactly_four_findings_each_cut_out_and_runnable(cli):
    model("right", "c = Relu(b)")
    model("off", "c = Sigmoid(b)")
    model("off_too", "s = Sigmoid(b) c = Sigmoid(s)")
    model("fusion", FUSION)
    model("crash", "c = Erf(b)")
    model("hang", "c = Atan(b)")
    result = verify(cli, "--timeout", "2")
    assert causes(result) == [
        ("mismatch", "Sigmoid"),
        ("crashed", "Erf"),
        ("mismatch", "Mul", "Add"),
        ("timeout", "Atan"),
    ]
    assert [(c["unblocks"], c["fused"]) for c in result.json["causes"]] == [(2, 0), (1, 0), (1, 1), (1, 0)]
    nodes = {each["name"]: each["node"] for each in result.json["models"]}
    assert (nodes["right.onnx"], nodes["crash.onnx"]) == (None, "Erf node 'c'")
    for cause in result.json["causes"]:
        saved = onnx.load(Path(cause["folder"], "model.onnx"))
        onnx.checker.check_model(saved, full_check=True)
        assert [node.op_type for node in saved.graph.node] == cause["ops"]
        again = cli(*shlex.split(cause["command"])[1:], "--format", "json")
        assert [problem["status"] for problem in again.json["runtimes"][0]["problems"]] == [
            {"mismatch": "failed", "timeout": "hung"}.get(cause["status"], cause["status"])
        ]
    for name in ("crashed-Erf", "timeout-Atan"):
        assert "in run" in Path("verify-failures/flawed", name, "traceback.txt").read_text()


def test_faults_are_found_behind_outputs_that_hide_them(cli):
    model("equal", "c = Sigmoid(b)", "y = Sub(d, d)")
    model("fusion", FUSION, "y = Sub(d, d)")
    model("labels", "c = Sigmoid(b)", "y = ArgMax<axis = 1>(d)", "int64[4, 1]")
    model("halves", "c = Sigmoid(b)", "y = Abs(d)", "float16[4, 64]", "float16")
    result = verify(cli, "--outputs-only")
    assert causes(result) == [("mismatch", "Sigmoid"), ("mismatch", "Mul", "Add")]
    assert result.json["statuses"]["mismatch"] == 4


def test_each_operator_is_compared_even_where_a_later_node_undoes_its_error(cli):
    model("scaled", "c = Sigmoid(b)", "y = LpNormalization(d)")
    assert causes(verify(cli)) == [("mismatch", "Sigmoid")]
    assert verify(cli, "--outputs-only").code == 0


def test_one_fault_does_not_hide_another_and_then_unblocks_nothing(cli):
    model("both", "t = Tan(a) c = Sigmoid(t)")
    model("one", "c = Tan(a)")
    result = verify(cli)
    assert causes(result) == [("unsupported", "Tan"), ("mismatch", "Sigmoid")]
    assert [(each["unblocks"], len(each["models"])) for each in result.json["causes"]] == [(1, 2), (0, 1)]


def test_a_fault_in_a_branch_is_cut_out_of_it(cli):
    branches = (
        "then_branch = t () => (float[4, 64] r) { p = Abs(b) q = Sigmoid(p) r = Neg(q) }, "
        "else_branch = e () => (float[4, 64] s) { s = Abs(b) }"
    )
    model("branch", f"yes = Constant<value = bool {{1}}>() c = If<{branches}>(yes)")
    assert verify(cli).json["models"][0]["node"] == "Sigmoid node 'q' inside If node 'c'"


def test_an_error_keeps_its_cause_and_its_folder_nothing_private_or_foreign(cli, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "hunter2hunter2")
    model("error", "c = Cosh(b)")
    noted = onnx.load("models/error.onnx")
    noted.graph.node[2].doc_string = f"{Path.cwd()}/export.py"
    onnx.save(noted, "models/error.onnx")
    result, folder = verify(cli), Path("verify-failures/flawed/error-Cosh")
    assert "Cosh node 'c': ValueError: cannot open" in result.json["models"][0]["reason"]
    assert "in prepare" in (folder / "traceback.txt").read_text()
    written = result.out.encode() + b"".join(p.read_bytes() for p in folder.rglob("*") if p.is_file())
    assert not any(
        private.encode() in written for private in ("hunter2", str(Path.cwd()), str(FLAWED.parents[2]))
    )
    (folder / "notes.txt").write_text("mine")
    assert verify(cli).json["causes"][0]["folder"] == f"{folder}_2"
    assert (folder / "notes.txt").read_text() == "mine"


def test_rounding_that_adds_up_or_breaks_a_tie_is_no_fault(cli):
    rounded = "y * (1 + 2e-7 * random.uniform(-1, 1, y.shape))"
    Path("right.py").write_text(ROUNDING.format(statement="", rounded=rounded))
    model("chaos", "k = Constant<value = float {9000}>() m = Mul(b, k) c = Sin(m)")
    model("tie", "z = Exp(a) c = Div(b, z)", "y = ArgMax<axis = 1>(d)", "int64[4, 1]")
    model("random", "r = RandomUniformLike(b) c = Mul(r, b)")
    models = verify(cli, on="right.py").json["models"]
    assert [(each["status"], each["accumulated_rounding"]) for each in models] == [
        ("verified", True),
        ("ran", False),
        ("verified", True),
    ]


@pytest.mark.parametrize(
    ("statement", "options", "code"),
    [("", "", 1), ("", "--precision float16", 0), ("PRECISION = 'float16'", "", 0)],
)
def test_reduced_precision_is_a_fault_only_if_it_is_not_stated(cli, statement, options, code):
    Path("half.py").write_text(ROUNDING.format(statement=statement, rounded="y.astype(np.float16)"))
    model("plain", "c = Mul(b, b)")
    assert verify(cli, *options.split(), on="half.py").code == code


def test_agreement_with_a_profile_and_junit(cli):
    for op in ("Relu", "Sigmoid", "Abs", "Tan"):
        model(op, f"c = {op}(a)")
    Path("ours.txt").write_text("Sin\nExp\nNeg\nCos\nRelu\nSigmoid\n")
    agreement = verify(cli, "--backend", "ours.txt").json["agreement"]
    kinds = ("covered_and_runs", "covered_yet_fails", "blocked_yet_runs", "blocked_and_fails")
    assert [agreement[kind] for kind in kinds] == [1, 1, 1, 1]
    runs, fails = agreement["disagreements"]
    assert runs == {"name": "Abs.onnx", "kind": "blocked_yet_runs", "cause": "the profile lacks Abs"}
    assert fails["cause"].startswith("mismatch: Sigmoid node 'c'")
    root = ElementTree.fromstring(verify(cli, "--backend", "ours.txt", "--format", "junit").out)
    assert [root.get(key) for key in ("tests", "failures", "skipped")] == ["4", "1", "1"]
    assert verify(cli, "--backend", "ours.txt", "--skip", "Sigmoid*").code == 0


@pytest.mark.parametrize("needed", [{0}, {999}, {499, 500}, {3, 400, 998}])
def test_the_search_finds_the_fewest_nodes_in_few_trials(needed):
    tried = []
    assert set(fewest(tuple(range(1000)), lambda rest: tried.append(rest) or needed <= set(rest))) == needed
    assert len(tried) <= 25 * len(needed)


def test_a_trial_that_took_the_worker_down_counts_against_the_search(tmp_path):
    checkpoint = Checkpoint(tmp_path / "checkpoint", 10, trial_started=time.monotonic() - 100)
    graph = SimpleNamespace(path="")  # nothing is cut from it, as the time is up
    assert not checkpoint.is_spent
    assert Trials(None, "float32", checkpoint, 1).of(graph, (0,)) == PASSED
    assert checkpoint.is_spent


def test_a_model_whose_values_are_too_large_to_hold_is_not_cut_down(cli, monkeypatch):
    monkeypatch.setattr(on_runtime, "MOST_BYTES_TRACED", 4 * 4 * 64 * 5)
    save(parse("g (float[4, 64] x) => (float[4, 64] y) { a = Sin(x) y = Tan(a) }"), "models/small.onnx")
    model("large", "c = Tan(b)")
    found = {each["name"]: (each["status"], each["node"]) for each in verify(cli).json["models"]}
    assert found == {"small.onnx": ("unsupported", "Tan node 'y'"), "large.onnx": ("unsupported", None)}
