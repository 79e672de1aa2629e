"""A kernel that adds up a million float32 values in a plain loop is right, though far from a pairwise sum."""

import numpy as np
import onnx
import pytest

from onnxcov.testcases.reshaping import executed_test
from onnxcov.testdata.tolerances import terms_summed
from onnxcov.verification.judging import judge
from onnxcov.verification.pieces import Piece

X = np.random.default_rng(0).uniform(-1, 1, (1, 1, 1 << 20)).astype(np.float32)
MODEL = """<ir_version: 10, opset_import: ["": 21]>
g (float[1,1,N] x) => (float[1,1,?] y) <float[1] one = {{1}}, float[1] zero = {{0}}> {{ y = {} }}"""


def total(values):
    return np.cumsum(values, -1, np.float32)[..., -1:]


def normed(x):
    centred = x - total(x) / x.size
    return centred / np.sqrt(total(centred**2) / x.size + 1e-5)


@pytest.mark.parametrize(
    ("node", "kernel"),
    [
        ("InstanceNormalization(x, one, zero)", normed),
        ("GroupNormalization<num_groups = 1>(x, one, zero)", normed),
        ("LayerNormalization(x, one)", normed),
    ],
)
def test_a_plain_loop_is_excused_and_one_that_is_1_percent_off_is_not(node, kernel):
    test = executed_test(onnx.parser.parse_model(MODEL.format(node)), {"x": X})
    piece = Piece(test.model, {"x": X}, test.data_sets[0].outputs)
    verdict = judge(piece, {"y": kernel(X)}, "float32")
    assert verdict.excused and not verdict.difference
    assert judge(piece, {"y": 1.01 * kernel(X)}, "float32").difference


@pytest.mark.parametrize(
    ("op", "attributes", "output", "terms"),
    [
        ("ReduceMean", {}, (2, 6), 35),
        ("GlobalAveragePool", {}, (2, 6, 1, 1), 35),
        ("Softmax", {"axis": 1}, (2, 6, 5, 7), 6),
        ("LayerNormalization", {}, (2, 6, 5, 7), 7),
        ("GroupNormalization", {"num_groups": 3}, (2, 6, 5, 7), 70),
        ("BatchNormalization", {}, (2, 6, 5, 7), 1),
    ],
)
def test_only_the_values_of_one_sum_count(op, attributes, output, terms):
    node = onnx.helper.make_node(op, ["x"], ["y"], **attributes)
    assert terms_summed(node, [np.zeros((2, 6, 5, 7))], np.zeros(output)) == terms
