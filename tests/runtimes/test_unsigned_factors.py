import numpy as np
import onnx
import pytest

from onnxcov.base.optional import is_installed
from onnxcov.executor.interpreter import Executor
from onnxcov.runtimes.onnxruntime import ONNX_RUNTIME, OnnxRuntime
from onnxcov.runtimes.unsigned_factors import multiplies_bytes, with_unsigned_factors
from tests.executor.running import assert_same, floats, one_node, whole
from tests.models import parse
from tests.runtimes.reference import run_on_runtime

pytestmark = pytest.mark.skipif(not is_installed("onnxruntime"), reason="needs onnxruntime")

A, B = whole(np.uint8, 8, 64), whole(np.int8, 64, 32)
X, W = whole(np.uint8, 1, 16, 8, 8), whole(np.int8, 16, 16, 3, 3)
SCALE, STEP, UNSIGNED, SIGNED = np.float32(0.002), np.float32(0.011), np.uint8(3), np.int8(-2)
PER_COLUMN = np.abs(floats(1, 32)) / 500, np.zeros((1, 32), np.int8)
PRODUCTS = [
    ("MatMulInteger", [A, B], {}),
    ("MatMulInteger", [A, B, UNSIGNED, whole(np.int8, 32)], {}),
    ("ConvInteger", [X.view(np.int8), W.view(np.uint8), SIGNED], {}),
    ("QLinearMatMul", [A, SCALE, UNSIGNED, B, SCALE, SIGNED, STEP, np.uint8(128)], {}),
    ("QLinearConv", [X, SCALE, UNSIGNED, W, SCALE, np.int8(0), STEP, np.uint8(128)], {}),
    ("com.microsoft.QGemm", [A, SCALE, UNSIGNED, B, SCALE, SIGNED], {}),
    ("com.microsoft.MatMulIntegerToFloat", [A, B, SCALE, PER_COLUMN[0][0]], {}),
    ("com.microsoft.DynamicQuantizeMatMul", [floats(8, 64), B, SCALE], {}),
    (
        "com.microsoft.QAttention",
        [whole(np.uint8, 2, 3, 8), whole(np.int8, 8, 24), floats(24), STEP, SCALE],
        {"num_heads": 2},
    ),
    (
        "com.microsoft.DynamicQuantizeLSTM",
        [floats(3, 2, 4), whole(np.int8, 1, 4, 32), whole(np.int8, 1, 8, 32), *[None] * 5, *PER_COLUMN * 2],
        {"hidden_size": 8},
    ),
]


@pytest.mark.parametrize(("op", "inputs", "attributes"), PRODUCTS, ids=[op for op, *_ in PRODUCTS])
def test_products_over_the_whole_range_are_exact_on_any_processor(op, inputs, attributes):
    model, feeds = one_node(op, inputs, **attributes)
    expected, unsigned = list(Executor(model).run(feeds).values()), with_unsigned_factors(model)
    assert unsigned.graph.node[-1].input != model.graph.node[0].input
    assert_same(list(OnnxRuntime(ONNX_RUNTIME).load(unsigned).run(feeds).values()), expected, 1e-4, 1e-5)
    assert_same(list(run_on_runtime(model, feeds).values()), expected, 1e-4, 1e-5)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_factors_of_one_kind_stay(dtype):
    model, _ = one_node("MatMulInteger", [A.view(dtype), B.view(dtype)])
    assert with_unsigned_factors(model) == model


def test_in_a_branch_in_a_function_with_external_weights(tmp_path):
    model = parse(
        """g (bool c, uint8[8, 64] a) => (int32[8, 32] y) { y = local.F(c, a, b) }
        <domain: "local", opset_import: ["" : 18]>
        F (c, a, b) => (y) { y = If(c) <
            then_branch = t () => (int32[8, 32] p) { p = MatMulInteger(a, b) },
            else_branch = e () => (int32[8, 32] q) { q = MatMulInteger(a, b) }> }""",
        local=1,
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(B, "b"))
    assert multiplies_bytes(model)
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="weights")
    found = run_on_runtime(tmp_path / "m.onnx", {"c": np.array(True), "a": A})["y"]
    assert found.tolist() == (A.astype(int) @ B).tolist()
