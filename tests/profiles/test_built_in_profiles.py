"""Built-in profiles are read without the checks that a user's file gets, so they get them here."""

import re

import onnx
import pytest

from onnxcov.profiles.loading import PROFILES, resolve_backend
from onnxcov.profiles.reader import read_profile


@pytest.mark.parametrize("path", sorted(PROFILES.glob("*.yaml")), ids=lambda path: path.stem)
def test_it_reads_as_a_users_file_and_names_its_source_and_date(path):
    warnings = []
    profile = read_profile(path, warnings.append)
    # DirectML registers a GroupNorm in the default domain, where the standard has none.
    assert [line for line in warnings if not re.search(r"directml.*GroupNorm", line)] == []
    assert profile == resolve_backend(path.stem)
    assert profile.name == path.stem and profile.title and profile.source
    assert re.search(r"\d{4}-\d\d-\d\d", profile.date)


def test_every_restriction_of_a_vendor_says_what_it_is():
    for name in (
        "burn",
        "esp-dl",
        "libonnx",
        "migraphx",
        "onnx-mlir",
        "onnx-tf",
        "opencv",
        "openvino",
        "tensorrt",
    ):
        partial = [its for its in resolve_backend(name).ops.values() if its.status == "partial"]
        assert all(its.restriction for its in partial), name


POOL = "(float[1,1,4,4] x) => (float[1,1,3,3] y%s) {y%s = MaxPool<kernel_shape=[2,2]>(x)}"
SAMPLE = "(float[1,1,2,2%s] x, float[1,2,2,2%s] at) => (float[1,1,2,2%s] y) {y = GridSample(x, at)}"


@pytest.mark.parametrize(
    ("backend", "graph", "covered"),
    [
        ("tensorrt", POOL % ("", ""), 1),
        ("tensorrt", POOL % (", int64[1,1,3,3] i", ", i"), 0),
        ("tensorrt", "(double[4] x) => (double[4] y) {y = Relu(x)}", 1),
        ("opencv", "(float[4] x) => (float[4] y) {s = Sum(x, x) y = Mish(s)}", 1),
        ("openvino", SAMPLE % ("", "", ""), 1),
        ("openvino", SAMPLE % (",2", ",3", ",2"), 0),
        ("esp-dl", "(float[N,4] x) => (float[N,4] y) {i = Identity(x) y = Relu(i)}", 1),
        ("migraphx", "(float[N,4] x) => (float[N,2,2] y) <int64[3] s = {0,2,2}> {y = Reshape(x, s)}", 1),
    ],
)
def test_verdicts(cli, backend, graph, covered):
    opset = 19 if backend == "migraphx" else 20
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> g {graph}'), "m.onnx")
    assert cli("check", "m.onnx", "--backend", backend, "--format", "json").json["covered"] == covered
