"""Far below zero, ONNX Runtime's Gelu and Swish are off by more than their tiny results' tolerance."""

import numpy as np
import onnx
import pytest

from onnxcov.verification.divergence import Divergence, NodeComparer

X = np.float32([-17, -10, -5, -5, -5, 1])
RIGHT = (X / (1 + np.exp(-3 * X.astype(float)))).astype(np.float32)


@pytest.mark.parametrize(
    ("op", "ours", "is_right"),
    [
        ("Swish", RIGHT + np.float32(2e-7) * X, True),
        ("Swish", RIGHT + np.float32(2e-6) * X, False),
        ("Swish", RIGHT * np.float32(1.01), False),
        ("Exp", RIGHT + np.float32(2e-7) * X, False),
    ],
)
def test_only_a_gate_s_own_error_is_excused(op, ours, is_right):
    node = onnx.helper.make_node(op, ["x"], ["y"])
    try:
        NodeComparer({}, None, strict=False).check(node, [X], [ours], {"y": RIGHT})
    except Divergence:
        assert not is_right
    else:
        assert is_right
