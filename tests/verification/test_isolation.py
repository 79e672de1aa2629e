"""A model that hangs, dies or wants too much memory costs only itself."""

import sys

import pytest

from onnxcov.base.workers import Lost, Pool
from onnxcov.census.records import Model
from onnxcov.verification import runner
from onnxcov.verification.checkpoint import Checkpoint
from onnxcov.verification.jobs import Job
from onnxcov.verification.records import Outcome, Settings
from onnxcov.verification.verification import verify_models
from tests.models import chain, parse, save
from tests.verification import faulty_kernels

HUNGRY = """g (float[1] x) => (float[n] y) <int64[1] shape = {900000000}> {
    wide = Expand(x, shape)  y = Exp(wide) }"""


def outcomes_of(folder, models, settings, **limits):
    entries = [Model(name, (), location=str(save(model, folder / name))) for name, model in models.items()]
    return dict(verify_models(entries, settings, Pool(1, **limits)))


def test_a_hang_and_a_crash_cost_only_themselves(tmp_path):
    models = {"hangs": chain("Sin"), "dies": chain("Cos"), "well": chain("Relu")}
    settings = Settings(
        use_runtime=False, overrides={"Sin": faulty_kernels.hanging, "Cos": faulty_kernels.dying}
    )
    outcomes = outcomes_of(tmp_path, models, settings, seconds=3)
    assert [outcome.status for outcome in outcomes.values()] == ["timeout", "crashed", "ran"]
    assert "raise --timeout" in outcomes["hangs"].reason and "signal 9" in outcomes["dies"].reason


@pytest.mark.skipif(sys.platform != "linux", reason="memory is limited on Linux only")
def test_the_memory_limit_holds(tmp_path, with_runtime):
    outcomes = outcomes_of(
        tmp_path, {"hungry": parse(HUNGRY), "well": chain("Relu")}, Settings(), memory_bytes=10**9
    )
    assert (outcomes["hungry"].status, outcomes["well"].status) == ("error", "verified")
    assert "out of memory; raise --memory" in outcomes["hungry"].reason


def test_a_death_inside_onnx_runtime_is_not_blamed_on_the_kernels(tmp_path):
    job = runner.Attempt(Job("m", str(tmp_path / "m.onnx"), "", Settings()), tmp_path, "", None)
    checkpoint, lost = Checkpoint(job.checkpoint_path), Lost("crashed", "signal 11")
    with checkpoint.inside("reference"):
        assert runner._retry(job, lost, 9).no_runtime == "ONNX Runtime crashed: signal 11"
    assert not runner._retry(job, lost, 9) and runner._after_loss(job, lost).status == "crashed"
    checkpoint.save_provisional(Outcome("mismatch", "differs"))
    assert runner._after_loss(job, lost).status == "mismatch"


def test_a_slow_comparison_of_nodes_passes_over_no_data_set(tmp_path):
    job = runner.Attempt(Job("m", str(tmp_path / "m.onnx"), "", Settings()), tmp_path, "", None)
    Checkpoint(job.checkpoint_path, more_to_run=True).save_provisional(
        Outcome("verified", "matches test_data_set_0")
    )
    again = runner._retry(job, lost := Lost("timeout", "too slow"), 9)
    assert not again.job.settings.each_node
    Checkpoint(job.checkpoint_path, more_to_run=True).save_provisional(
        Outcome("verified", "matches test_data_set_0")
    )
    assert not runner._retry(again, lost, 9)
    assert runner._after_loss(again, lost).status == "timeout"
