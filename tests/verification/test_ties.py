"""A 2x2 average with one scale for input and output: a quarter of its values are exact ties."""

import numpy as np
import onnx
import pytest

from onnxcov.testcases.files import CaseFiles
from onnxcov.testcases.probes import probe_case
from onnxcov.testcases.reshaping import executed_test
from onnxcov.verification.judging import judge
from onnxcov.verification.pieces import Piece

POOL = """<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
g (uint8[1,4,16,16] x) => (uint8[1,4,8,8] y) <float s = {{0.05}}, uint8 z = {{0}}> {{ {} }}"""
AVERAGE = "com.microsoft.QLinearAveragePool<kernel_shape = [2, 2], strides = [2, 2]>(x, s, z, s, z)"
X = np.random.RandomState(0).randint(0, 256, (1, 4, 16, 16)).astype(np.uint8)
MEANS = X.reshape(1, 4, 8, 2, 8, 2).mean((3, 5))
RESULTS = pytest.mark.parametrize(
    ("result", "is_right"),
    [
        (np.floor(MEANS + 0.5), True),
        (np.ceil(MEANS - 0.5), True),
        (np.floor(MEANS), False),
        (np.round(MEANS * 1.01), False),
    ],
    ids=["ties up", "ties down", "truncated", "1% off"],
)


def made(nodes):
    return executed_test(onnx.parser.parse_model(POOL.format(nodes)), {"x": X})


@RESULTS
def test_verify_lets_a_tie_round_either_way(result, is_right):
    test = made(f"y = {AVERAGE}")
    piece = Piece(test.model, {"x": X}, test.data_sets[0].outputs)
    assert bool(judge(piece, {"y": result.astype(np.uint8)}, "float32").difference) != is_right


@RESULTS
def test_conform_lets_a_tie_round_either_way(tmp_path, result, is_right):
    files = CaseFiles(probe_case(tmp_path, made(f"y = {AVERAGE}")))
    assert bool(files.difference({"y": result.astype(np.uint8)}, next(files.data_sets()))) != is_right


def test_what_later_nodes_make_of_ties_is_excused():
    test = made(f"a = {AVERAGE} f = Cast<to = 1>(a) keep = Mul(f, f) y = ReduceSum<keepdims = 0>(keep)")
    piece = Piece(test.model, {"x": X}, test.data_sets[0].outputs)
    for result, is_right in ((np.floor(MEANS + 0.5), True), (MEANS + 3, False)):
        verdict = judge(piece, {"y": np.asarray(np.sum(result**2), np.float32)}, "float32")
        assert bool(verdict.difference) != is_right
