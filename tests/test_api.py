import json
import pkgutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import onnxcov
from tests.models import chain, save


def test_the_exported_names_stay():
    assert {"Census", "Model", "OnnxcovError", "check", "load_census", "plan", "scan"} <= set(onnxcov.__all__)


def test_no_package_has_the_name_of_a_function():
    assert not {package.name for package in pkgutil.iter_modules(onnxcov.__path__)} & set(onnxcov.__all__)


def test_the_functions_give_what_the_commands_give(cli, light_models):
    cli("scan", light_models)
    census = onnxcov.scan(light_models)
    assert [model.ops for model in census.models] == [model.ops for model in onnxcov.load_census().models]
    printed = cli("plan", "--target", "50", "--have", "Conv", "--format", "json").json
    assert onnxcov.plan(census, target=50, have=["Conv"]) == printed
    assert onnxcov.check(census, "webgl") == cli("check", "--backend", "webgl", "--format", "json").json


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"target": 0.9}, "ambiguous"),
        ({"target": 90, "budget": 3}, "exclude each other"),
        ({"have": "Rleu"}, "did you mean Relu"),
        ({"backend": "tensorrrt"}, "did you mean tensorrt"),
    ],
)
def test_a_mistake_raises_our_error(asked, words):
    with pytest.raises(onnxcov.OnnxcovError, match=words):
        onnxcov.plan(onnxcov.load_census("zoo"), **asked)


def test_planning_does_not_import_onnx():
    script = "import sys, onnxcov.cli.main as m; m.run(['plan', '--census', 'zoo', '--budget', '3']); "
    subprocess.run([sys.executable, "-c", script + "assert 'onnx' not in sys.modules"], check=True)


@pytest.fixture
def census(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(chain("Relu"), "models/a.onnx")
    save(chain("Relu", "Neg", "Relu"), "models/b.onnx")
    Path("ours.txt").write_text("Relu\n")
    return onnxcov.scan("models", jobs=1)


def test_scan_saves_a_census_only_when_asked(census):
    assert not Path("onnxcov.db").exists()
    onnxcov.scan("models", census="a.db", select="a*", jobs=1)
    assert [model.name for model in onnxcov.load_census("a.db").models] == ["a.onnx"]


def test_fetch(census):
    Path("models.txt").write_text("models/a.onnx\nmodels/b.onnx\n")
    assert onnxcov.fetch("models.txt", to="fetched")["total"] == 2
    assert sorted(path.name for path in Path("fetched").rglob("*.onnx")) == ["a.onnx", "b.onnx"]


def test_hist(census):
    assert onnxcov.hist(census, by="nodes")["ops"][0] == {"op": "Relu", "models": 2, "nodes": 3}


def test_plan(census):
    assert [step["op"] for step in onnxcov.plan(census, budget=1)["steps"]] == ["Relu"]


def test_roadmap(census):
    [milestone] = onnxcov.roadmap(census, have="Relu")["milestones"]
    assert [(kernel["op"], kernel["types"]) for kernel in milestone["kernels"]] == [("Neg", ["float"])]


def test_verify(census):
    models = onnxcov.verify(census, budget=1, jobs=1)["models"]
    assert [(model["name"], model["status"]) for model in models] == [("a.onnx", "verified")]


def test_backend(census):
    assert [entry["op"] for entry in onnxcov.backend("ours.txt")["ops"]] == ["Relu"]
    assert onnxcov.backend("ours.txt", name="npu")["name"] == "npu"


def test_check(census):
    result = onnxcov.check(census, ["ours.txt", "tensorrt"], fail_under="100%")
    assert [backend["covered"] for backend in result["backends"]] == [1, 2]
    assert result["gate"] == {"covered": 1, "total": 2}


def test_conform(census):
    result = onnxcov.conform(census, on="executor", ops="Neg", jobs=1)
    [runtime] = result["runtimes"]
    assert runtime["name"] == "executor" and runtime["passed"] > 0 and runtime["failed"] == 0
    assert set(result.to_frame()["op"]) == {"Neg"}


def test_a_census_a_plan_and_a_check_give_dataframes(census):
    uses = census.to_frame()
    assert uses.groupby("model")["nodes"].sum().to_dict() == {m.name: m.ops.total() for m in census.models}
    assert uses["flops"].sum() == sum(model.cost.flops for model in census.models) > 0
    assert onnxcov.Census(()).to_frame().columns.equals(uses.columns)
    plan = onnxcov.plan(census, aim="flops")
    assert plan.to_frame()["flops_offloaded"].tolist() == [step["flops_offloaded"] for step in plan["steps"]]
    checked = onnxcov.check(census, "ours.txt").to_frame().groupby("model").first()
    assert checked["covered"].sum() == 1 == (checked["flops_offloaded"] == 1).sum()


def test_lower(census):
    Path("max.txt").write_text("Max\n")
    assert onnxcov.lower("models/a.onnx", "max.txt", "lowered.onnx")["covered"]
    assert {node.op_type for node in onnx.load("lowered.onnx").graph.node} - {"Constant"} == {"Max"}


def test_ops(census):
    result = onnxcov.ops("Neg", census=census, backends="ours.txt")
    assert (result["census"]["models"], result["backends"][0]["status"]) == (1, "no")


def test_component(census):
    onnxcov.component("Relu", output="parts", opset=13)
    [model] = map(onnx.load, Path("parts").rglob("model.onnx"))
    assert (model.graph.node[0].op_type, model.opset_import[0].version) == ("Relu", 13)


def test_report(census):
    result = onnxcov.report(census, "out", formats="json", backends="ours.txt", history="h.json", label="v1")
    assert result == json.loads(Path("out/report.json").read_text())
    assert result["history"] == json.loads(Path("h.json").read_text())["runs"]
    assert [(run["label"], run["backends"]) for run in result["history"]] == [("v1", {"ours": 1})]


def test_a_broken_history_is_refused_before_the_census_is_read(tmp_path):
    (history := tmp_path / "h.json").write_text("{")
    with pytest.raises(onnxcov.OnnxcovError, match="not JSON at line 1"):
        onnxcov.report(tmp_path / "missing.db", tmp_path / "out", history=history)


def test_a_report_as_json_imports_no_charts_or_templates(census):
    script = "import sys, onnxcov; onnxcov.report(onnxcov.scan('models', jobs=1), 'out', formats='json'); "
    script += "assert not {'matplotlib', 'jinja2'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_types_of_the_keywords_are_those_of_the_requests():
    from scripts import build_api_options

    assert build_api_options.TARGET.read_text() == build_api_options.source(), (
        "run scripts/build_api_options.py"
    )
