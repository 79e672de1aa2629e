"""Small corpora, and cutting them."""

import numpy as np
import onnx
from onnx import numpy_helper

from tests.models import chain, parse, save

FOUR_OPS = ("Relu", "Neg", "Sigmoid", "Abs")


def scan(cli, **models):
    for name, model in models.items():
        save(model, f"models/{name}.onnx")
    assert cli("scan", "models", "-j", "1").code == 0


def scan_four_ops(cli):
    scan(cli, both=chain("Neg", "Abs", "Sigmoid", "Relu"), relu=chain("Relu"), neg=chain("Neg", "Abs"))


def with_weights(text, opset=18, **shapes):
    model, random = parse(text, opset), np.random.default_rng(0)
    for name, shape in shapes.items():
        model.graph.initializer.append(numpy_helper.from_array(random.random(shape, np.float32) + 0.1, name))
    return model


def model_of(case):
    return onnx.load(case.folder / "model.onnx")


def tensor_of(case, name):
    return numpy_helper.to_array(onnx.load_tensor(case.folder / "test_data_set_0" / f"{name}.pb"))


def marks(runtime):
    """Each operator's marks that are not zero, from one runtime's JSON."""
    names = ("passed", "failed", "skipped", "crashed", "hung")
    return {entry["op"]: {name for name in names if entry[name]} for entry in runtime["ops"]}
