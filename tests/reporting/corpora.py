"""Corpora and profiles for the report's tests."""

import csv
import json
from pathlib import Path

from onnxcov.census import store
from onnxcov.census.records import Census, Model, Occurrence, Use
from onnxcov.conformance.records import Column, Matrix, OpVersion, Problem, Row, Tally
from onnxcov.conformance.results_file import matrix_data
from tests.models import parse, save

SMALL = {
    "a": "Conv Relu",
    "b": "Conv Relu",
    "c": "Conv Relu Add",
    "d": "MatMul Add Erf",
    "e": "MatMul Add Erf Softmax",
    "f": "Constant Conv",
}

LIMITED = """\
name: limited
opsets: 13-18
ops:
  - Relu: {versions: 14, types: [float]}
  - Abs: {operand_types: {T: [float, double]}, note: "fast: see #3"}
  - LeakyRelu: {attributes: {alpha: [0.5]}}
  - Transpose: {attributes: {perm: [[1, 0]]}}
  - Neg: {opsets: 14-18, restriction: "static shapes"}
  - Erf: no
"""

NPU = """\
static_shapes: true
ranks: 0-2
qdq: true
front_end: {drops: [Identity], expands: true}
also: [Neg rank 3]
ops:
  - Relu, Neg
  - Softmax: {axis: last}
  - Add: {broadcasting: vector}
  - Reshape: {constant_inputs: [shape]}
  - Abs: {only_after: [Neg]}
"""

_LIMITED_GRAPHS = (
    "(float[2, 2, 2] x) => (float[2, 2, 2] y) { t = Neg(x) y = Relu(t) }",
    "(float[N, 2] x) => (float[N, 2] y) { t = Identity(x) y = Relu(t) }",
    "(float[2, 2] x) => (float[2, 2] y) { y = Softmax<axis=0>(x) }",
    "(float[2, 1] x, float[1, 2] z) => (float[2, 2] y) { y = Add(x, z) }",
    "(float[2, 2] x, int64[1] s) => (float[4] y) { y = Reshape(x, s) }",
    "(float[2, 2] x) => (float[2, 2] y) { y = Abs(x) }",
    "(float[2, 2] x) => (float[2, 2] y) { y = HardSwish(x) }",
    "(float[2, 2] x) => (float[2, 2] y) { t = HardSigmoid(x) y = Mul(t, t) }",
)

_BODIES = (
    "y = Relu(x)",
    "y = Abs(x)",
    "t = Neg(x) y = Abs(t)",
    "t = Erf(x) y = Relu(t)",
    "y = LeakyRelu<alpha=0.25>(x)",
    "y = Transpose<perm=[0, 1]>(x)",
    "t = Identity(x) y = Sum(t, t)",
    "t = Flatten(x) y = Add(t, t)",
)


def write_census(models=SMALL, name="census.csv"):
    """The options for a census of operator counts."""
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        rows = [(model, op) for model, ops in models.items() for op in ops.split()]
        csv.writer(file).writerows([("model", "op"), *rows])
    return ("--census", name)


def write_scanned(models, name):
    """The options for a census file, which holds any text as an operator, as a model may."""
    uses = {
        model: tuple(Occurrence(Use(op), 1) for op in sorted(ops.split())) for model, ops in models.items()
    }
    store.update(
        Path(name), lambda _: Census(tuple(Model(*item) for item in sorted(uses.items())), title=name)
    )
    return ("--census", name)


def write_backend(name, operators):
    Path(f"{name}.yaml").write_text(f"ops: [{', '.join(operators.split())}]\n")
    return ("--backend", f"{name}.yaml")


def write_conformance():
    relu, erf, softmax = OpVersion("Relu", 14), OpVersion("Erf", 13), OpVersion("Softmax", 11)
    tallies = {relu: Tally(4), erf: Tally(unimplemented=4), softmax: Tally(1, 2, crashed=1)}
    column = Column("toy", "1.0", tallies, (Problem("test_softmax", softmax, "failed", "off by 0.25"),))
    rows = (*(Row(operator, 4, 9, 2) for operator in tallies), Row(OpVersion("Loop", 16), 0, 1, 0, 1))
    Path("conform.json").write_text(json.dumps(matrix_data(Matrix("two models", rows, (column,)))))
    return ("--conformance", "conform.json")


def save_limited_models(folder):
    for number, graph in enumerate(_LIMITED_GRAPHS):
        save(parse(f"g {graph}", 18), folder / f"m{number}.onnx")


def save_typed_models(folder):
    for number, body in enumerate(_BODIES):
        for opset, dtype in (
            (11, "float"),
            (12, "float"),
            (13, "float16"),
            (18, "float"),
            (18, "double"),
            (20, "float"),
        ):
            graph = f"g ({dtype}[2, 2] x) => ({dtype}[2, 2] y) {{ {body} }}"
            save(parse(graph, opset), folder / f"group{number % 3}/m{number}_{opset}_{dtype}.onnx")
