"""Small made-up censuses."""

from pathlib import Path

from onnxcov.census import store
from onnxcov.census.records import Census, Model, Occurrence, Use

# Softmax is the most used, but Conv and Relu together are the best two.
SMALL = {
    "vision/a.onnx": "Conv Relu",
    "vision/b.onnx": "Conv Relu",
    "vision/c.onnx": "Conv Relu Softmax",
    "text/d.onnx": "MatMul Softmax Erf",
    "text/e.onnx": "Gather Softmax Erf Tanh",
    "audio/f.onnx": "LSTM Softmax",
}


def model(name, uses, **facts):
    uses = map(Use, uses.split()) if isinstance(uses, str) else uses
    folder = name.rpartition("/")[0]
    return Model(name, tuple(Occurrence(use, 1) for use in uses), **{"group": folder, **facts})


def census_of(*models):
    return Census(tuple(sorted(models, key=lambda model: model.name)), title="test")


def save(*models):
    """Makes them the census of the working folder."""
    store.update(Path("onnxcov.db"), lambda _: census_of(*models))


def save_small():
    save(*(model(name, ops) for name, ops in SMALL.items()))


def typed(op, opset, version, dtype="float", inputs=1, **attributes):
    operands = ((dtype,) * inputs, (dtype,))
    return Use(op, opset, version, dtype, *operands, tuple(sorted(attributes.items())), (4,) * inputs)


def planned(cli, *options):
    outcome = cli("plan", *options, "--format", "json")
    assert outcome.code == 0, outcome.err
    return outcome.json


def units(plan):
    return [step["unit"] for step in plan["steps"]]
