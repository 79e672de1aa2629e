import json
import unittest
from pathlib import Path

import onnx
import pytest

from onnxcov.testcases.folders import WRITTEN_INDEX, clear_folders, copy_folders
from tests.conformance.corpora import scan, with_weights
from tests.models import chain, parse
from tests.testcases.test_cases import BRANCHES

pytest.importorskip("onnxruntime")


def contents(kit):
    """The operator and type of the cases in each milestone."""
    found = {}
    for path in sorted(Path(kit).glob("*/*/case.json")):
        case = json.loads(path.read_text())
        found.setdefault(path.parts[1], set()).add(f"{case['op']} {case['dtype']}")
    return found


def test_a_kit_has_what_each_milestone_needs_and_no_more(cli):
    double = parse("g (double[4] x) => (double[4] y) { a = Relu(x) b = Sin(a) c = Cos(b) y = Abs(c) }")
    scan(cli, a=chain("Relu"), b=chain("Relu"), c=chain("Relu", "Neg", "Tanh"), d=double)
    assert cli("roadmap", "--target", "75%", "--have", "Tanh", "--kit", "kit").code == 0
    assert contents("kit") == {"milestone_01": {"Relu float"}, "milestone_02": {"Neg float"}}
    cli("roadmap", "--by", "dtype", "--have", "Tanh", "--kit", "kit")
    assert contents("kit")["milestone_01"] == {"Relu float"}
    assert "Relu double" in contents("kit")["milestone_03"]
    cli("roadmap", "--target", "50%", "--kit", "kit")
    assert [path.name for path in Path("kit").glob("m*")] == ["milestone_01"]


def test_onnx_s_own_runner_passes_a_kit(cli, monkeypatch):
    from onnx.backend.test import loader, runner
    from onnx.reference import ReferenceEvaluator

    product = with_weights("g (float[2, 64] x) => (float[2, 9] y) { y = MatMul(x, w) }", w=(64, 9))
    scan(cli, a=parse(BRANCHES), b=product, c=chain("RandomUniformLike"))
    cli("roadmap", "--kit", "kit")
    folders = sorted(path.name for path in Path("kit").glob("milestone_*"))
    tests = [test for folder in folders for test in loader.load_model_tests("kit", folder)]

    class Backend:
        supports_device = staticmethod(lambda device: device == "CPU")

        def __init__(self, model, _device):
            self.evaluator, self.names = ReferenceEvaluator(model), [v.name for v in model.graph.input]

        def run(self, inputs):
            return self.evaluator.run(None, dict(zip(self.names, inputs, strict=True)))

    Backend.prepare = Backend
    monkeypatch.setattr(runner, "load_model_tests", lambda kind: tests if kind == "simple" else [])
    result = runner.Runner(Backend).test_suite.run(unittest.TestResult())
    assert (result.errors, result.failures) == ([], [])
    assert result.testsRun - len(result.skipped) == len(tests) == 11
    # Control flow waits for the operators in its body.
    last = next(ops for ops in contents("kit").values() if any(op.startswith("Loop") for op in ops))
    assert "Add float" in last


def test_a_census_with_no_files_cannot_give_a_kit(cli):
    assert cli("roadmap", "--census", "zoo", "--budget", 5, "--kit", "kit").refused("model files")


def test_only_what_we_wrote_and_nobody_changed_is_replaced(tmp_path):
    source, root = tmp_path / "source", tmp_path / "root"
    (source / "data").mkdir(parents=True)
    (source / "data/x").write_text("ours")
    (root / "taken").mkdir(parents=True)
    (root / "taken/notes").write_text("theirs")
    copy_folders(root, dict.fromkeys(["taken", "edited", "added", "deep/plain"], source))
    (root / "edited/data/x").write_text("edited")
    (root / "added/notes").write_text("theirs")
    copy_folders(root, {"edited": source})
    files = {
        str(p.relative_to(root)): p.read_text()
        for p in root.rglob("*")
        if p.is_file() and p.name != WRITTEN_INDEX
    }
    assert files == {
        "taken/notes": "theirs",
        "added/notes": "theirs",
        "added/data/x": "ours",
        "edited/data/x": "edited",
        "edited_2/data/x": "ours",
    }
    assert not (root / "deep").exists()


def test_a_ledger_cannot_reach_outside_its_folder(tmp_path):
    source, root = tmp_path / "source", tmp_path / "root"
    source.mkdir()
    (source / "x").write_text("keep")
    copy_folders(root, {"a": source})
    (root / WRITTEN_INDEX).write_text((root / WRITTEN_INDEX).read_text().replace('"a"', '"../source"'))
    clear_folders(root)
    assert (source / "x").read_text() == "keep"


def units_by_milestone(kit):
    cases = ((path.parts[1], json.loads(path.read_text())) for path in Path(kit).glob("*/*/case.json"))
    return {(milestone, case["op"], *case["units"]) for milestone, case in cases}


def test_each_limit_that_blocks_has_a_case_and_what_the_loader_removes_has_none(cli):
    def net(shape):
        return parse(f"g (float[{shape}] x) => (float[{shape}] y) {{ a = Identity(x) y = Relu(a) }}")

    tile = parse("g (float[2] x, int64[1] n) => (float[?] y) { a = Neg(x) y = Tile(a, n) }")
    scan(cli, ok=net("2,3"), a=net("2,2,3"), b=net("2,3,3"), c=net("2,2,2,3"), d=net("N,3"), e=tile)
    Path("p.yaml").write_text(
        "front_end: {drops: [Identity]}\n"
        "ops: [Neg, Relu: {ranks: 2, static_shapes: true}, Tile: {constant_inputs: [repeats]}]"
    )
    assert cli("roadmap", "--backend", "p.yaml", "--kit", "kit").code == 0
    found = units_by_milestone("kit")
    units = ["Relu dynamic shapes", "Relu rank 3", "Relu rank 4", "Tile variable repeats"]
    assert sorted(unit for _, _, unit in found) == units
    assert {unit for milestone, _, unit in found if milestone == "milestone_01"} == {"Relu rank 3"}
    assert cli("conform", "--on", "onnxruntime", "--cases", "kit").code == 0


def test_a_qdq_group_is_cut_whole(cli):
    text = """g (int8[2,8] x) => (int8[2,8] y) <float s = {0.1}, int8 z = {0}> {
        a = DequantizeLinear(x, s, z) b = Sigmoid(a) y = QuantizeLinear(b, s, z) }"""
    scan(cli, net=parse(text))
    Path("p.yaml").write_text("qdq: true\nops: [QuantizeLinear, DequantizeLinear, Sigmoid: {types: [uint8]}]")
    cli("roadmap", "--backend", "p.yaml", "--kit", "kit")
    assert units_by_milestone("kit") == {("milestone_01", "Sigmoid", "Sigmoid int8")}
    (path,) = Path("kit").glob("*/*/model.onnx")
    assert [node.op_type for node in onnx.load(path).graph.node] == [
        "DequantizeLinear",
        "Sigmoid",
        "QuantizeLinear",
    ]
    assert cli("conform", "--on", "onnxruntime", "--cases", "kit").code == 0
