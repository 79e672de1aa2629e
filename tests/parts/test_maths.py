import numpy as np
import pytest
from onnx import helper

from onnxcov.executor.interpreter import run_node
from tests.parts.running import OPSETS, assert_gives, built, drawn, results

MATRICES = np.array([[[0.9, 0.2, 1.5], [-0.3, 1.1, 2]], [[0, -1, 9], [2, 0, -3]]], np.float32)


def test_affine_transform():
    points = drawn(2, 5, 2)
    expected = [[m @ [x, y, 1] for x, y in each] for m, each in zip(MATRICES, points, strict=True)]
    assert_gives(built("affine-transform", 11), [points, MATRICES], expected)


@pytest.mark.parametrize("aligned", [0, 1])
def test_affine_grid_is_the_operator(aligned):
    node = helper.make_node("AffineGrid", ["theta", "size"], ["grid"], align_corners=aligned)
    [expected] = run_node(node, [MATRICES, np.array([2, 3, 4, 6])], {"": 20})
    corner = [-1, -1, 1] if aligned else [-5 / 6, -3 / 4, 1]
    np.testing.assert_allclose(expected[:, 0, 0], MATRICES @ corner, atol=1e-6)
    assert_gives(built("affine-grid", 11, height=4, width=6, align_corners=aligned), [MATRICES], expected)


@pytest.mark.parametrize(("opset", "shape"), [(16, None), (20, (2, 3, 10, 14))])
@pytest.mark.parametrize(("inverse", "padding"), [(False, "zeros"), (True, "border")])
def test_affine_warp(opset, shape, inverse, padding):
    cv2 = pytest.importorskip("cv2")
    images = drawn(2, 10, 14, 3)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP * inverse
    border = cv2.BORDER_REPLICATE if padding == "border" else cv2.BORDER_CONSTANT
    expected = [
        cv2.warpAffine(image, matrix, (12, 9), flags=flags, borderMode=border)
        for image, matrix in zip(images, MATRICES, strict=True)
    ]
    model = built("affine-warp", opset, shape, height=9, width=12, inverse=inverse, padding=padding)
    assert_gives(model, [images.transpose(0, 3, 1, 2), MATRICES], np.transpose(expected, (0, 3, 1, 2)))


@pytest.mark.parametrize("opset", OPSETS)
@pytest.mark.parametrize("shape", [(5,), (2, 3, 4)])
def test_mean_squared_error(opset, shape):
    one, other = drawn(*shape), drawn(*shape, low=-3)
    squares = (one - other).reshape(len(one), -1) ** 2
    assert_gives(built("mean-squared-error", opset, shape), [one, other], squares.mean())
    assert_gives(built("mean-squared-error", opset, shape, per_sample=True), [one, other], squares.mean(1))


@pytest.mark.parametrize(
    ("opset", "shape"), [(11, (1, 1)), (11, (4, 4)), (13, (5, 2, 2)), (18, (2, 3, 3, 3)), (17, (2, 12, 12))]
)
def test_matrix_inverse(opset, shape):
    matrices = drawn(*shape, low=-1)
    assert_gives(built("matrix-inverse", opset, shape), [matrices], np.linalg.inv(matrices), atol=1e-4)


def test_the_inverse_picks_its_pivots():
    matrices = np.array([[[0, 2, 0], [0, 0, 4], [1, 0, 0]], [[1e-9, 1, 0], [1, 1, 0], [0, 0, 1]]])
    assert_gives(built("matrix-inverse"), [matrices], np.linalg.inv(matrices))


def test_a_singular_matrix_spoils_only_its_own_inverse():
    for outputs in results(built("matrix-inverse", size=2), [np.ones((2, 2)), np.eye(2)]):
        assert not np.isfinite(outputs["inverse"][0]).any()
        assert np.array_equal(outputs["inverse"][1], np.eye(2))
