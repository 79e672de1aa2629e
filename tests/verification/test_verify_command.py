import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from onnxcov.census.loading import load_census
from onnxcov.executor.errors import NoKernelError
from onnxcov.executor.interpreter import Executor
from onnxcov.graph.loading import load_model
from onnxcov.testdata.files import DataSet
from onnxcov.verification.checkpoint import Checkpoint
from onnxcov.verification.records import Settings
from onnxcov.verification.single_model import verify_file
from tests.models import chain, save
from tests.verification.data_sets import write_data_set

X = np.float32([-1, 2, -3, 4])
LARGEST_QUICK_BYTES = 300_000


def statuses(result):
    return {model["name"]: model["status"] for model in result.json["models"]}


@pytest.fixture
def scanned(cli, with_runtime):
    for name, ops in {"a": ["Relu"], "b": ["Relu", "Sin"], "c": ["Cos", "Exp"]}.items():
        save(chain(*ops), f"models/{name}.onnx")
    assert cli("scan", "models").code == 0
    return cli


def test_a_plan_runs_the_models_that_it_covers_and_the_census_keeps_the_results(scanned):
    result = scanned("verify", "--budget", "2", "--format", "json", "-j1")
    assert (result.code, result.json["total"]) == (0, 3)
    assert [(m["name"], m["status"], m["kernels"], m["changed"]) for m in result.json["models"]] == [
        ("a.onnx", "verified", ["Relu"], False),
        ("b.onnx", "verified", ["Relu", "Sin"], False),
    ]
    kept = [model.verification and model.verification.status for model in load_census("onnxcov.db").models]
    assert kept == ["verified", "verified", None]


def test_only_the_plans_kernels_run_whatever_became_of_the_files(scanned):
    save(chain("Relu", "Cos"), "models/a.onnx")
    Path("models/b.onnx").unlink()
    result = scanned("verify", "--budget", "2", "--dim", "batch=1")
    assert (
        result.code == 1 and "No model ran" in result.err and "Changed since the scan: a.onnx" in result.err
    )
    assert "a.onnx: not among the allowed kernels: Cos" in result.out and "b.onnx is gone" in result.out
    assert "--dim batch changed nothing" in result.err


def test_a_mismatch_exits_1_and_archives_bring_their_data(cli):
    for name, expected in {"right": -X, "wrong": X}.items():
        save(model := chain("Neg"), f"{name}/model.onnx")
        write_data_set(Path(name, "test_data_set_0"), model.graph, DataSet("", {"v0": X}, {"v1": expected}))
    with tarfile.open("right.tar.gz", "w:gz") as archive:
        archive.add("right")
    cli("scan", "right.tar.gz", "wrong")
    result = cli("verify", "--format", "json", "-j1")
    found = {model["name"].startswith("right"): model for model in result.json["models"]}
    assert (result.code, found[False]["status"]) == (1, "mismatch")
    assert found[True]["reason"] == "matches test_data_set_0"


@pytest.mark.parametrize("output_format", ["text", "csv", "markdown"])
def test_without_downloads_remote_models_say_which_command_brings_them(cli, output_format):
    model = load_census("zoo").models[0]
    result = cli(
        "verify", "--census", "zoo", "--select", model.name, "--no-download", "--format", output_format
    )
    assert result.code == 1 and "unavailable" in result.out
    assert "onnxcov fetch zoo:" in result.out and "Not downloaded: 1 model" in result.err


def test_inputs_of_the_wrong_kind_are_refused(scanned):
    assert scanned("verify", "--inputs", "models").refused("--inputs", "input_N.pb")
    assert scanned("verify", "--inputs", "models/a.onnx").refused("--inputs", ".npz")


def test_the_cases_that_other_tools_got_wrong(cli, shared):
    cli("scan", shared / "cases")
    assert list(statuses(cli("verify", "--format", "json", "-j1")).values()) == ["verified"] * 8


@pytest.fixture(scope="module")
def runnable(shared):
    """The smaller of the real files that ONNX Runtime runs, with their operators."""
    facts = json.loads((shared / "models/expected.json").read_text())
    found = {shared / "models" / n: set(f["ops"]) for n, f in facts.items() if f.get("onnxruntime") == "runs"}
    return {
        path: ops
        for path, ops in found.items()
        if path.stat().st_size < LARGEST_QUICK_BYTES
        and not {"com.microsoft.BeamSearch"} & ops
        and not path.name.startswith("light_")  # small files of large networks
    }


def test_real_models_are_verified_with_exactly_their_operators(runnable, tmp_path, with_runtime):
    outcomes = {
        path.name: verify_file(path, Settings(frozenset(ops)), Checkpoint(tmp_path / "checkpoint"))
        for path, ops in runnable.items()
    }
    assert len(outcomes) > 40
    assert {name: outcome.reason for name, outcome in outcomes.items() if outcome.status != "verified"} == {}


@pytest.mark.parametrize("dropped", ["Softmax", "Identity", "ai.onnx.ml.ZipMap"])
def test_one_operator_less_refuses_exactly_the_models_that_need_it(runnable, dropped):
    allowed, refused = set().union(*runnable.values()) - {dropped}, {}
    for path in runnable:
        try:
            Executor(load_model(path), path.parent, allowed)
        except NoKernelError as error:
            refused[path] = error.ops
    assert refused and refused == {path: (dropped,) for path, ops in runnable.items() if dropped in ops}
