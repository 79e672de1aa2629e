"""`verify` passes only on what it saw, and says nothing of where the files lie."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

from onnxcov.base.privacy import without_folders
from onnxcov.census.loading import load_census
from onnxcov.census.records import Model
from onnxcov.verification.records import STATUSES, Outcome, Settings, failed_gate
from onnxcov.verification.verification import verify_models
from tests.models import chain, parse, save


@pytest.mark.parametrize("status", STATUSES)
def test_every_model_must_run_unless_fewer_are_accepted(status):
    outcomes = {"a": Outcome("verified", ""), "b": Outcome(status, "")}
    assert bool(failed_gate(outcomes, 0, Fraction(1))) == (status not in ("verified", "ran"))
    assert bool(failed_gate(outcomes, 0, Fraction(1, 2))) == (status == "mismatch")


def test_no_share_excuses_that_nothing_ran():
    assert failed_gate({}, 0, Fraction(0)) and failed_gate({"a": Outcome("timeout", "")}, 0, Fraction(0))


def test_unreadable_changed_and_vanished_files_count_against_it(cli, tmp_path):
    for name, ops in {"a": ["Relu"], "b": ["Relu"], "c": ["Cos", "Exp"], "d": ["Relu"]}.items():
        save(chain(*ops), f"models/{name}.onnx")
    Path("models/empty.onnx").touch()
    cli("scan", "models")
    save(chain("Relu", "Relu"), "models/b.onnx")
    Path("models/c.onnx").unlink()
    Path("models/d.onnx").unlink()
    result = cli("verify", "--budget", "1", "--fail-under", "21%", "--format", "json", "-j1")
    assert result.code == 1 and "1 of 5 models ran as scanned, and 2 must" in result.err
    assert result.json["unseen"] == ["c.onnx", "empty.onnx"]
    assert [model["changed"] for model in result.json["models"]] == [False, True, True]
    assert str(tmp_path) not in result.out
    assert [model.name for model in load_census("onnxcov.db").models if model.verification] == ["a.onnx"]
    assert cli("verify", "--budget", "1", "--fail-under", "20%", "-j1").code == 0


def test_a_reason_names_no_secret():
    remote = Model("a.onnx", (), location="https://me:SECRET@example.invalid/a.onnx?sig=SECRET")
    [(_, outcome)] = verify_models([remote], Settings())
    assert "example.invalid/a.onnx" in outcome.reason and "SECRET" not in outcome.reason


def test_folders_go_but_the_names_of_nodes_stay(tmp_path):
    folder = tmp_path / "my models"
    text = f'Add node \'/encoder/Add\': "{folder / "w.bin"}" is not in "{folder}"'
    assert without_folders(text, folder, Path("/")) == 'Add node \'/encoder/Add\': "w.bin" is not in "."'


@pytest.mark.parametrize(("factor", "status"), [(-1, "verified"), (1, "mismatch")])
def test_outputs_alone_belong_to_the_ramp_of_onnxs_runner(cli, factor, status):
    save(parse("g (float[N,4] x) => (float[N,4] y) { y = Neg(x) }"), "m/neg.onnx")
    stored = factor * np.array([[0, 0.25, 0.5, 0.75]], np.float32)
    Path("m/neg_output_0.pb").write_bytes(numpy_helper.from_array(stored).SerializeToString())
    assert cli("scan", "m").code == 0
    assert cli("verify", "--format", "json").json["models"][0]["status"] == status
