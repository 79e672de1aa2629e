"""A runtime is one class and one line in the table, which every verb then takes."""

import os
import sys

import numpy as np
import pytest

from onnxcov.census.loading import load_census
from onnxcov.commands.conform import measure_profile
from onnxcov.commands.request import Console
from onnxcov.runtimes import targets
from onnxcov.runtimes.interface import NotSupported, RunFailed, Runtime
from onnxcov.runtimes.python import _import_file
from tests.models import chain, save

FEEDS = {"x": np.float32([-1, 2])}


class OnlyRelu(Runtime):
    def prepare(self, model):
        if (op := model.proto.graph.node[0].op_type) == "Neg":
            raise NotImplementedError(op)
        return lambda feeds: [np.maximum(*feeds.values(), 0 if op == "Relu" else None)]


@pytest.fixture
def target(monkeypatch):
    monkeypatch.setitem(targets.BUILT_IN, "relu", targets.Adapter(f"{__name__}:OnlyRelu"))
    return targets.one_target("relu")


def test_unsupported_and_failed_are_different_errors(target):
    runtime = OnlyRelu(target)
    assert [value.tolist() for value in runtime.load(chain("Relu")).run(FEEDS).values()] == [[0, 2]]
    with pytest.raises(NotSupported):
        runtime.load(chain("Neg"))
    with pytest.raises(RunFailed, match="TypeError"):
        runtime.load(chain("Exp")).run(FEEDS)


@pytest.mark.usefixtures("target")
def test_verify_and_a_measured_profile_take_it(cli, tmp_path):
    for op in ("Neg", "Relu"):
        save(chain(op), f"models/{op}.onnx")
    cli("scan", "models")
    before = set(tmp_path.rglob("*"))
    profile = measure_profile(load_census("onnxcov.db"), "relu", Console(), jobs=1)
    assert profile.ops["Relu"].variants and not profile.ops["Neg"].variants
    assert set(tmp_path.rglob("*")) == before
    neg, relu = cli("verify", "--on", "relu", "-j1", "--format", "json").json["models"]
    assert neg["status"] == "unsupported" and relu["status"] in ("verified", "ran")


def test_an_adapter_is_read_again_after_an_edit_that_keeps_its_size_and_time(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setitem(sys.modules, "edited", None)
    for scale in (1, 2):
        (path := tmp_path / "edited.py").write_text(f"scale = {scale}")
        os.utime(path, (1, 1))
        assert _import_file(path).scale == scale
