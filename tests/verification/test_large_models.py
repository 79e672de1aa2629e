"""Models whose weights stay in their file get the checks of any other, with one side in memory at a time."""

import os
import weakref

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from onnxcov.graph import in_place
from onnxcov.rewriting.records import Rewriting
from onnxcov.runtimes.interface import ModelSource
from onnxcov.runtimes.onnxruntime import ExactOnnxRuntime
from onnxcov.verification import on_executor, tested_model
from onnxcov.verification.checkpoint import Checkpoint
from onnxcov.verification.records import Settings
from onnxcov.verification.single_model import verify_file
from tests.models import parse, save
from tests.verification import faulty_kernels

pytestmark = pytest.mark.usefixtures("with_runtime")

LAYERS = """g (float[2, 128] x) => (float[2, 128] y) {
    t = Transpose(w)  a = MatMul(x, t)  b = Relu(a)  c = MatMul(b, k)
    yes = Constant <value = bool {1}> ()
    y = If (yes) <then_branch = t () => (float[2, 128] e) { d = MatMul(c, v)  e = MatMul(d, j) },
                  else_branch = e () => (float[2, 128] f) { f = Cos(c) }>
}"""


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(in_place, "LEAST_FILE_BYTES", 0)
    monkeypatch.setattr(tested_model, "MOST_VALUES_KEPT", 0)


def layers():
    """With an initializer and a Constant in the main graph, and in a branch."""
    model, rng = parse(LAYERS), np.random.default_rng(0)
    for graph, names in ((model.graph, "wk"), (model.graph.node[-1].attribute[0].g, "vj")):
        stored, constant = (
            numpy_helper.from_array(rng.normal(0, 0.1, (128, 128)).astype("f"), n) for n in names
        )
        graph.initializer.append(stored)
        graph.node.insert(0, helper.make_node("Constant", [], [constant.name], value=constant))
    return model


def run(path, tmp_path, **settings):
    return verify_file(path, Settings(**settings), Checkpoint(tmp_path / "checkpoint"))


@pytest.mark.parametrize("most_bytes", [1 << 30, 0], ids=["whole", "one node at a time"])
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_each_node_is_still_compared(tmp_path, monkeypatch, most_bytes, link):
    monkeypatch.setattr(on_executor, "MOST_BYTES_AT_ONCE", most_bytes)
    path = save(layers(), tmp_path / "real.onnx")
    if link:
        (tmp_path / "models").mkdir()
        link(path, path := tmp_path / "models/m.onnx")
    outcome = run(path, tmp_path)
    assert (outcome.status, outcome.reason, outcome.each_node) == ("verified", "matches ONNX Runtime", True)
    assert outcome.kernels == ("Constant", "If", "MatMul", "Relu", "Transpose")
    assert run(path, tmp_path, overrides={"Relu": faulty_kernels.leaky}).node == "Relu node 'b'"


def test_a_folded_model_is_compared_too(tmp_path):
    outcome = run(save(layers(), tmp_path / "m.onnx"), tmp_path, rewriting=Rewriting("constants"))
    assert (outcome.status, outcome.each_node, outcome.kernels) == ("verified", True, ("MatMul", "Relu"))


def test_onnx_runtime_reads_the_file_itself_so_that_a_wrong_offset_shows(tmp_path, monkeypatch):
    store_at = in_place.store_at
    monkeypatch.setattr(in_place, "store_at", lambda t, name, at, size: store_at(t, name, at - 4, size))
    assert run(save(layers(), tmp_path / "m.onnx"), tmp_path).status == "mismatch"


def test_no_weights_of_ours_are_held_while_onnx_runtime_loads_the_whole_model(tmp_path, monkeypatch):
    made, alive, prepare = [], [], ExactOnnxRuntime.prepare

    class Watched(tested_model.Executor):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            made.append(weakref.ref(self))

    def counting(runtime, model):
        if len(model.proto.graph.node) > 1:
            alive.append(sum(each() is not None for each in made))
        return prepare(runtime, model)

    monkeypatch.setattr(tested_model, "Executor", Watched)
    monkeypatch.setattr(ExactOnnxRuntime, "prepare", counting)
    assert run(save(layers(), tmp_path / "m.onnx"), tmp_path).each_node
    assert made and alive == [0, 0]


def test_the_data_in_a_hugging_face_cache_is_not_read_into_the_model(tmp_path, monkeypatch):
    snapshot, blobs = tmp_path / "snapshots/abc", tmp_path / "blobs"
    for folder in (snapshot, blobs):
        folder.mkdir(parents=True)
    model = parse("g (float[2, 128] x) => (float[2, 128] y) { a = MatMul(x, w)  y = Relu(a) }")
    model.graph.initializer.extend(layers().graph.initializer)
    onnx.save(model, snapshot / "m.onnx", save_as_external_data=True, location="m.data")
    for number, name in enumerate(("m.onnx", "m.data")):
        (snapshot / name).symlink_to((snapshot / name).rename(blobs / str(number)))
    monkeypatch.delattr(ModelSource, "with_weights")
    outcome = run(snapshot / "m.onnx", tmp_path)
    assert (outcome.status, outcome.each_node) == ("verified", True)


def test_onnx_runtime_rounds_alike_whether_it_reads_the_file_or_its_weights_in_place(tmp_path):
    """Or a model in which rounding adds up would have its expected outputs called wrong."""
    model = parse("""g (float[3, 999] x) => (float[3, 200] y) {
        m = MatMul(x, w)  large = Mul(m, k)  y = Sin(large) }""")
    weights = np.random.default_rng(0).standard_normal((999, 200), np.float32)
    model.graph.initializer.extend(map(numpy_helper.from_array, (weights, np.float32(1e4)), "wk"))
    outcome = run(save(model, tmp_path / "m.onnx"), tmp_path)
    assert (outcome.status, outcome.accumulated_rounding) == ("verified", True)
