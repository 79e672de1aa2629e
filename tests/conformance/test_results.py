import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.census.records import Use
from onnxcov.conformance.measured_profile import measured_profile
from onnxcov.conformance.measuring import CaseResult, Measurement
from onnxcov.conformance.results_file import matrix_data, read_matrix
from onnxcov.coverage.support import judge
from onnxcov.runtimes.targets import parse_targets
from onnxcov.testcases.records import Case, NodeCount, Suite
from tests.conformance.corpora import marks, scan
from tests.conformance.test_runtimes import PROGRAM
from tests.models import chain, parse, save

ON = ("--on", f"ours={PROGRAM}")


def stored_case(folder, model, *pairs):
    save(model, f"{folder}/model.onnx")
    for number, pair in enumerate(pairs):
        (data := Path(folder, f"test_data_set_{number}")).mkdir()
        for side, values in zip(("input", "output"), pair, strict=True):
            onnx.save_tensor(onnx.numpy_helper.from_array(np.float32(values)), data / f"{side}_0.pb")


def test_every_format_tells_the_same(cli):
    scan(cli, net=chain("Relu", "Neg", "Sigmoid", "Tanh"))
    cli("conform", *ON, "-o", "r.json", "--save-cases", "cases")
    assert matrix_data(read_matrix(Path("r.json"))) == json.loads(Path("r.json").read_text())
    again = ("conform", *ON, "--cases", "cases", "--format")
    rows = {row["op"]: row for row in csv.DictReader(cli(*again, "csv").out.splitlines())}
    assert (rows["Neg"]["crashed"], rows["Relu"]["rate"], rows["Tanh"]["implemented"]) == ("1", "1.0", "no")
    totals = ElementTree.fromstring(cli(*again, "junit").out).attrib
    assert [totals[key] for key in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]
    assert "| Tanh-13 | 1 | not implemented S1 |" in cli(*again, "markdown").out
    assert "pass rate 25.0%" in " ".join(cli(*again, "text").out.split())
    assert [cli(*again, "text", "--fail-under", share).code for share in ("25%", "26%")] == [0, 1]
    assert cli(*again, "text", "--op", "relu,Tanh").code == 0
    assert cli(*again, "text", "--op", "Rellu").refused("did you mean Relu")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[", "not JSON"),
        ('{"total": 3}', "not the results"),
        ('{"kind": "onnxcov conform", "format": 2}', "upgrade"),
        ('{"kind": "onnxcov conform", "format": 1, "ops": [3]}', "damaged"),
    ],
)
def test_other_json_is_refused(tmp_path, text, words):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(OnnxcovError, match=words):
        read_matrix(tmp_path / "r.json")


def test_the_profile_says_which_fix_unlocks_most(cli):
    scan(cli, a=chain("Relu"), b=chain("Sigmoid"), c=chain("Sigmoid", "Relu"), d=chain("Tanh"))
    cli("conform", *ON, "--save-profile", "ours.yaml", "--no-probe")
    assert cli("check", "--backend", "ours.yaml", "--format", "json").json["covered"] == 1
    steps = cli("plan", "--backend", "ours.yaml", "--format", "json").json["steps"]
    assert [(step["op"], step["covered"]) for step in steps] == [("Sigmoid", 3), ("Tanh", 4)]
    others = [
        save(chain("Erf"), "erf.onnx"),
        save(chain("Relu", opset=13), "old.onnx"),
        save(parse("g (double[4] x) => (double[4] y) { y = Relu(x) }"), "double.onnx"),
    ]
    checked = cli("check", *others, "--backend", "ours.yaml", "--format", "json").json["models"]
    assert [[blocker["untested"] for blocker in model["blockers"]] for model in checked] == [[True]] * 3


def test_a_profile_supports_no_use_that_failed_nor_a_type_that_was_not_tried():
    def use(op, version, *types, **attributes):
        return Use(op, 18, version, types[0], types[:-1], types[-1:], tuple(sorted(attributes.items())))

    def pool(dtype="float", **attributes):
        return use("MaxPool", 12, dtype, dtype, **{"kernel_shape": (2, 2), **attributes})

    results = [
        (pool(), "passed"),
        (pool(ceil_mode=1), "failed"),
        (pool("double"), "passed"),
        (use("Cast", 13, "float", "int64", to=7), "passed"),
        (use("Pad", 18, "float", "int64", "float", mode="edge"), "passed"),
        (use("Softmax", 13, "float", "float"), "passed"),
        (use("Softmax", 13, "float", "float"), "hung"),
        (use("Softmax", 13, "float", "float", axis=1), "passed"),
        (use("Erf", 13, "float", "float"), "unjudged"),
    ]
    cases = tuple(Case("", Path(), each, "agreed") for each, _ in results)
    measured = Measurement(parse_targets(["executor"])[0], "", [CaseResult(status) for _, status in results])
    profile = measured_profile(Suite("", cases, (NodeCount("Sin", 7, 1),)), measured)

    def verdict(each):
        blockers = judge(profile, each).blockers
        return "supported" if not blockers else "untested" if blockers[0].untested else "failed"

    assert [verdict(each) for each, _ in results] == [
        *("supported", "failed", "supported", "supported", "supported"),
        *("failed", "failed", "supported", "untested"),
    ]
    assert [verdict(pool("float16")), verdict(use("Sin", 7, "float", "float"))] == ["untested"] * 2
    assert verdict(pool(kernel_shape=(5, 5))) == "supported"
    assert verdict(pool(kernel_shape=(5, 5), ceil_mode=1)) == "failed"
    assert profile.ops["Pad"].note == "measured: 1 passed, setting mode; the rest is generalised"


def test_any_folder_in_the_standard_layout_runs(cli):
    right = ([-1, 0, 1, 2], [0, 0, 1, 2])
    stored_case("tests/deep/test_relu", chain("Relu"), right)
    stored_case("tests/test_abs", chain("Abs"), ([-1, 0, 1, 2], [1, 0, 1, 2]), right)
    stored_case("tests/test_loose", chain("Neg"), ([1, 2, 3, 4], [-1, -2, -3, -4.1]))
    Path("tests/test_loose/data.json").write_text('{"rtol": 0.1}')
    stored_case("tests/test_cut_short", chain("Sin"), right)
    Path("tests/test_cut_short/test_data_set_0/output_0.pb").unlink()
    stored_case("tests/test_no_data", chain("Cos"))
    result = cli("conform", "--on", "executor", "--cases", "tests", "--format", "json").json
    expected = {"Relu": {"passed"}, "Abs": {"failed"}, "Neg": {"passed"}, "Sin": {"skipped"}}
    assert marks(result["runtimes"][0]) == expected
    assert result["left_out"] == [{"name": "test_no_data", "reason": "it has no test_data_set_0"}]


@pytest.mark.parametrize("wrong", [[0, 0, 1, 2.01], [0, 0, 1, np.nan], [0, 0, 1, np.inf], [0, 0.01, 1, 2]])
def test_one_wrong_value_fails_a_case(cli, wrong):
    stored_case("test_relu", chain("Relu"), ([-1, 0, 1, 2], wrong))
    assert cli("conform", "--on", "executor", "--cases", "test_relu", "--format", "json").json["runtimes"][0][
        "failed"
    ]


def test_mistakes_are_refused_before_any_work(cli):
    Path("empty").mkdir()
    Path("file").write_text("")
    assert cli("conform", *ON).refused("scan")
    assert cli("conform", *ON, "--cases", "empty").refused("model.onnx")
    assert cli("conform", *ON, "--cases", "empty", "--select", "a*").refused("--select")
    assert cli("conform", *ON, "--census", "zoo").refused("model files")
    assert cli("conform", *ON, "--save-profile", "file/p.yaml").refused("--save-profile")
    assert cli("conform", *ON, "--on", "ours=executor").refused("two runtimes")


def test_the_known_mistakes_of_the_reference(cli, shared):
    (reference,) = cli("conform", "--on", "reference", "--cases", shared / "cases", "--format", "json").json[
        "runtimes"
    ]
    failed = {problem["case"] for problem in reference["problems"] if problem["status"] == "failed"}
    assert failed >= {"softmax_before_opset_13", "batchnorm_at_opset_9"}
    assert "ops_in_branches" not in failed


def test_real_models_show_the_reference_s_old_versions_to_be_wrong(cli, shared):
    pytest.importorskip("onnxruntime")
    cli("scan", shared / "models/jingsongliujing__OnnxOCR/ppocr_cls.onnx")
    result = cli(
        "conform", "--on", "reference", "--op", "Softmax,BatchNormalization,Conv", "--format", "json"
    )
    wrong = {(problem["op"], problem["version"]) for problem in result.json["runtimes"][0]["problems"]}
    assert wrong == {("Softmax", 11), ("BatchNormalization", 9)}
