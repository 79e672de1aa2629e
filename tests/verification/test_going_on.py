"""A stopped `verify` goes on, and `--reuse` skips exactly the models whose results still hold."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from onnxcov.census import store
from onnxcov.runtimes.targets import one_target
from onnxcov.testdata.files import DataSet
from onnxcov.verification.jobs import files_of_all
from onnxcov.verification.records import Settings
from onnxcov.verification.runner import Runner
from tests.models import chain, save
from tests.verification.data_sets import write_data_set

pytestmark = pytest.mark.usefixtures("with_runtime")

X = np.array([-1, 2, -3, 4], np.float32)


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Gives the result and the models that really ran. With `stop_after`, Ctrl-C comes after so many."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name, ops in {"a": ["Sigmoid"], "b": ["Abs", "Sigmoid"], "c": ["Relu"]}.items():
        save(chain(*ops), f"models/{name}/model.onnx")
    shutil.copy(Path(__file__).with_name("flawed_runtime.py"), "flawed.py")
    cli("scan", "models")
    ran, real_run, real_save = [], Runner.run, store.save_verifications

    def watched(self, jobs):
        for job, finished in real_run(self, jobs):
            ran.append(job.name[0])
            yield job, finished

    monkeypatch.setattr(Runner, "run", watched)

    def call(*options, stop_after=None):
        def saving(*arguments):
            if len(ran) == stop_after:
                raise KeyboardInterrupt
            real_save(*arguments)

        ran.clear()
        monkeypatch.setattr(store, "save_verifications", saving)
        return cli("verify", "-j1", "--format", "json", *options), "".join(ran)

    return call


def test_a_stopped_run_goes_on_to_the_same_result_and_a_finished_one_starts_anew(run):
    assert run(stop_after=2)[0].code == 130
    resumed, ran = run()
    assert ran == "c" and "which did 2 of 3 models" in resumed.err
    whole, ran = run()
    assert ran == "abc" and whole.out == resumed.out


def test_afresh_and_other_options_do_not_go_on(run):
    run(stop_after=2)
    assert run("--outputs-only")[1] == run("--afresh")[1] == "abc"


def test_what_a_fresh_run_has_set_aside_does_not_come_back(run):
    run(stop_after=2)
    run("--afresh", stop_after=1)
    assert run("--reuse")[1] == "bc"


def test_an_adapters_file_is_watched_also_behind_a_space(tmp_path):
    (adapter := tmp_path / "my runtime.py").touch()
    assert [path for path, _ in files_of_all(Settings(on=one_target(str(adapter))))] == [str(adapter)]


def test_reuse_runs_only_what_changed_its_test_data_included(run, cli):
    run("--target", "30%")
    assert len(run("--reuse", "--timeout", "200")[1]) == 2
    save(chain("Tanh"), "models/a/model.onnx")
    cli("scan", "models")
    write_data_set(Path("models/c/test_data_set_0"), chain("Relu").graph, DataSet("", {"v0": X}, {"v1": X}))
    result, ran = run("--reuse")
    assert ran == "ac" and result.json["statuses"]["mismatch"] == 1
    again, ran = run("--reuse")
    assert (ran, again.code, again.out) == ("", 1, result.out)
    assert run("--reuse", "--timeout", "100")[1] == "c"


def test_the_users_own_runtime_goes_on_only_when_asked_and_keeps_its_subgraphs(run):
    whole, _ = run("--on", "flawed.py")
    shutil.rmtree("verify-failures")
    shutil.rmtree("cache")
    run("--on", "flawed.py", stop_after=1)
    unasked, ran = run("--on", "flawed.py", stop_after=2)
    assert ran == "ab" and "--reuse keeps" in unasked.err
    assert len(list(Path("cache").rglob("model.onnx"))) == 1  # both have one cause
    resumed, ran = run("--on", "flawed.py", "--reuse")
    assert (ran, resumed.out) == ("c", whole.out)
    assert Path(resumed.json["causes"][0]["folder"], "model.onnx").is_file()
    assert not list(Path("cache").rglob("model.onnx"))
    assert run("--on", "flawed.py", "--reuse")[1] == "ab"
    Path("flawed.py").write_text(Path("flawed.py").read_text() + "\n")
    assert run("--on", "flawed.py", "--reuse")[1] == "abc"


def test_a_damaged_or_unwritable_cache_costs_only_the_time(run):
    first, _ = run()
    for entry in Path("cache").rglob("*.json"):
        entry.write_text('{"subject": 1')
    assert run("--reuse")[1] == "abc"
    shutil.rmtree("cache")
    Path("cache").touch()
    result, _ = run()
    assert result.out == first.out and "The cache cannot be written" in result.err
