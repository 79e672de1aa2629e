"""`onnxcov component`: its folders, and what other tools make of them."""

import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from onnxcov.base.optional import is_installed
from onnxcov.testcases.components import writing
from onnxcov.testcases.components.records import Unfit

needs_runtime = pytest.mark.skipif(not is_installed("onnxruntime"), reason="needs ONNX Runtime")
RELU = Path("out/test_relu")


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def record(folder):
    return json.loads(Path(folder, "component.json").read_text())


@pytest.fixture
def few_operators(monkeypatch):
    monkeypatch.setattr(writing, "all_schemas", lambda: ["Abs", "Gelu", "RandomNormal", "Relu", "Softmax"])


def test_the_folder_has_onnxs_layout_and_runs_with_onnx_alone(cli):
    result = cli("component", "gemm", "-o", "out", "--attr", "transB=1", "--dtype", "fp64")
    folder = Path(result.out.splitlines()[0])
    assert (result.code, folder) == (0, Path("out/test_gemm_double_transb_1"))
    model = onnx.load(folder / "model.onnx")
    *inputs, expected = (
        onnx.numpy_helper.to_array(onnx.load_tensor(path))
        for path in sorted(folder.glob("test_data_set_0/*"))
    )
    (found,) = ReferenceEvaluator(model).run(None, dict(zip("ABC", inputs, strict=True)))
    np.testing.assert_allclose(found, expected, **json.loads((folder / "data.json").read_text()))
    assert record(folder)["nodes"] == [{"op": "Gemm", "opset": 17, "version": 13}]


@needs_runtime
@pytest.mark.parametrize(
    "request_", ["TopK --attr sorted=0", "Dropout --attr training_mode=1", "RandomNormal"]
)
def test_values_that_are_left_open_fail_no_runtime(cli, request_):
    folder = Path(cli("component", *request_.split(), "-o", "out").out.splitlines()[0])
    assert json.loads((folder / "data.json").read_text())["atol"] > 1e20
    (runtime,) = cli("conform", "--on", "onnxruntime", "--cases", "out", "--format", "json").json["runtimes"]
    # Only of a generator can more be checked than type and shape.
    assert (runtime["passed"], runtime["failed"]) == (int(request_ == "RandomNormal"), 0)


def test_scan_and_verify_take_the_folder(cli):
    for ops in (
        "Conv BatchNormalization Relu",
        "SequenceInsert",
        "OptionalGetElement",
        "StringConcat",
        "ZipMap",
    ):
        assert cli("component", *ops.split(), "-o", "out").code == 0
    assert len(cli("scan", "out", "--format", "json").json["models"]) == 5
    assert {model["status"] for model in cli("verify", "--format", "json").json["models"]} == {"verified"}


@needs_runtime
def test_without_the_runtime_only_the_record_differs(cli, monkeypatch):
    cli("component", "Relu", "-o", "out")
    monkeypatch.setattr(writing, "is_installed", lambda _name: False)
    assert "was not asked" in cli("component", "Relu", "-o", "bare").out
    full, bare = contents("out"), contents("bare")
    assert [name for name in full if full[name] != bare[name]] == ["test_relu/component.json"]
    assert record(RELU)["onnxruntime"]["status"] == "agrees"


@needs_runtime
@pytest.mark.parametrize(
    ("runtime", "status"),
    [(lambda feeds: {"Y": feeds["X"]}, "differs"), (lambda *_: os._exit(3), "cannot run")],
)
def test_a_runtime_that_differs_or_dies_is_recorded(cli, monkeypatch, runtime, status):
    monkeypatch.setattr("onnxcov.runtimes.onnxruntime.ExactOnnxRuntime.prepare", lambda *_: runtime)
    assert cli("component", "Relu", "-o", "out").code == 0
    assert record(RELU)["onnxruntime"]["status"] == status


@pytest.mark.usefixtures("few_operators")
def test_all_skips_what_cannot_exist(cli):
    result = cli("component", "--all", "-o", "out", "--opset", 11, "--format", "json")
    assert (result.code, result.json["written"], result.json["skipped"]) == (0, 3, 2)
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "test_abs_opset11",
        "test_relu_opset11",
        "test_softmax_opset11",
    ]
    assert cli("component", "--all", "-o", "axis", "--attr", "axis=0", "--format", "csv").out.count("\n") == 2


@pytest.mark.usefixtures("few_operators")
def test_one_failure_does_not_stop_the_rest(cli, monkeypatch):
    def build(request, real=writing.build):
        if request.ops == ("Abs",):
            os._exit(1)
        if request.ops == ("Gelu",):
            raise Unfit("Gelu: no luck")
        return real(request)

    monkeypatch.setattr(writing, "build", build)
    RELU.mkdir(parents=True)
    (RELU / "mine.txt").write_text("keep")
    result = cli("component", "--all", "-o", "out")
    assert result.code == 1
    assert "1 model in out; 1 skipped, 3 failed." in result.out
    assert Path("out/test_softmax/model.onnx").exists()


def test_variants_get_folders_of_their_own(cli):
    for setting in ("axis=1", "axis=-1"):
        cli("component", "Softmax", "-o", "out", "--attr", setting)
    for setting in ("equation=ij->ji", "equation=ij,ji"):
        cli("component", "Einsum", "-o", "out", "--attr", setting)
    assert len(list(Path("out").iterdir())) == 4


def test_our_own_folder_is_mended_and_other_files_are_left(cli):
    cli("component", "Relu", "-o", "out")
    Path("out/notes.txt").write_text("keep")
    before = contents("out")
    (RELU / "model.onnx").unlink()
    assert cli("component", "Relu", "-o", "out").code == 0
    assert contents("out") == before
    (RELU / "log.txt").write_text("keep")
    assert cli("component", "Relu", "-o", "out").code == 0
    assert (RELU / "log.txt").exists()


@pytest.mark.parametrize("harm", ["changed", "added", "no record", "link"])
def test_what_is_not_ours_is_never_replaced(cli, harm):
    cli("component", "Relu", "-o", "out")
    (RELU / "data.json").unlink()
    if harm == "link":
        RELU.symlink_to(RELU.rename("elsewhere").resolve())
    else:
        name = {"changed": "model.onnx", "added": "test_data_set_0/mine.pb", "no record": "component.json"}[
            harm
        ]
        (RELU / name).write_text("mine")
    before = contents(".")
    assert cli("component", "Relu", "-o", "out").refused("test_relu", "move it away")
    assert contents(".") == before


@pytest.mark.parametrize("step", ["write_bytes", "rename"])
def test_a_write_that_fails_leaves_the_old_folder(cli, monkeypatch, step):
    cli("component", "Relu", "-o", "out")
    (RELU / "data.json").unlink()
    before, real = contents("out"), getattr(Path, step)

    def failing(path, *arguments):
        if path.name == "output_0.pb" or path.suffix == ".new":
            raise OSError(28, "No space left on device")
        return real(path, *arguments)

    monkeypatch.setattr(Path, step, failing)
    assert cli("component", "Relu", "-o", "out").refused("no space left")
    assert contents("out") == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("Covn", "did you mean Conv?"),
        ("com.microsoft.Gelu", "no schemas for the domain"),
        ("", "--all"),
        ("Relu --all", "--all"),
        ("Relu --dtype flaot", "did you mean float?"),
        ("Relu --shape 2,0", "positive sizes"),
        ("Conv --attr group", "NAME=VALUE"),
        ("Conv --attr pads=1 --attr pads=2", "twice"),
        ("Gelu --opset 13", "opsets 20-"),
        ("--all --opset 99", "opsets 1 to"),
        ("--all --attr nonsense=1", "no operator has nonsense"),
        ("Pad --attr pads=0,0,99999,99999,0,0,0,0", "Pad"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(cli, arguments, words):
    assert cli("component", *arguments.split(), "-o", "out").refused(words)
    assert not Path("out").exists()
