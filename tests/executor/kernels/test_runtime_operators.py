"""What ONNX Runtime's own quantisers and optimisers write into a model, against ONNX Runtime."""

import inspect

import ml_dtypes
import numpy as np
import pytest
from onnx import numpy_helper

from onnxcov.base.optional import import_onnxruntime, is_installed
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.kernels import all_kernels
from onnxcov.operators.schemas import all_schemas
from tests.executor.running import agrees_with_runtime, assert_same, floats, one_node, run_on_runtime, whole

SCALE = np.float32(0.023)


@pytest.mark.skipif(not is_installed("onnxruntime"), reason="needs onnxruntime")
def test_kernels_take_the_defaults_that_the_optimiser_writes_out():
    """A model that ONNX Runtime saved states every attribute that has a default."""
    refused = []
    for schema in import_onnxruntime().capi._pybind_state.get_all_operator_schema():
        op = f"{schema.domain}.{schema.name}".lstrip(".")
        for found in () if op in all_schemas() else all_kernels().get(op, ()):
            parameters = inspect.signature(found.function).parameters
            stated = (name for name, attribute in schema.attributes.items() if attribute._default_value)
            refused += [(op, name) for name in stated if name not in parameters]
    assert refused == []


@pytest.mark.parametrize("quant_type", [0, 1], ids=["fp4", "nf4"])
def test_matmul_bnb4(quant_type):
    inputs = floats(2, 3, 21), whole(np.uint8, 74), abs(floats(10))
    sizes = {"K": 21, "N": 7, "block_size": 16}
    assert agrees_with_runtime("com.microsoft.MatMulBnb4", *inputs, quant_type=quant_type, **sizes)


def gathers_as_runtime(*inputs, **attributes):
    """The tables are stored, as ONNX Runtime takes no four-bit arrays from NumPy."""
    model, feeds = one_node("com.microsoft.GatherBlockQuantized", inputs, block_size=16, **attributes)
    indices = {"x1": feeds.pop("x1")}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in feeds.items())
    assert_same(list(Executor(model).run(indices).values()), run_on_runtime(model, indices), 1e-6)
    return True


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
@pytest.mark.parametrize(("gather_axis", "quantize_axis"), [(0, 1), (1, 1), (-1, 0)])
@pytest.mark.parametrize("has_zero_points", [False, True])
def test_gather_block_quantized_of_four_bit_types(dtype, gather_axis, quantize_axis, has_zero_points):
    blocks = (20, 3) if quantize_axis else (2, 40)
    table, zero_points = (whole(np.int8, *shape).astype(dtype) for shape in ((20, 40), blocks))
    inputs = table, np.array([[19, 0], [-1, 17]]), floats(*blocks), *[zero_points] * has_zero_points
    assert gathers_as_runtime(*inputs, gather_axis=gather_axis, quantize_axis=quantize_axis)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("has_zero_points", [False, True])
def test_gather_block_quantized_of_packed_bytes(bits, has_zero_points):
    table, zero_points = whole(np.uint8, 5, 6 * bits), whole(np.uint8, 5, -(-3 * bits // 8))
    inputs = table, np.array([4, 0, -2]), floats(5, 3), *[zero_points] * has_zero_points
    assert gathers_as_runtime(*inputs, bits=bits)


@pytest.mark.parametrize("weight_scale", [SCALE, abs(floats(24)) / 99], ids=["one scale", "by column"])
@pytest.mark.parametrize("cached", [False, True])
def test_quantized_attention(weight_scale, cached):
    x, weights = whole(np.uint8, 2, 3, 8, most=63), whole(np.int8, 8, 24, most=63)
    mask, past = (None, floats(2, 2, 2, 5, 4)) if cached else (np.int32([3, 2]), None)
    zero_points = np.uint8(30), np.zeros(weight_scale.shape, np.int8)
    inputs = x, weights, floats(24), SCALE, weight_scale, mask, *zero_points, past
    assert agrees_with_runtime(
        "com.microsoft.QAttention", *inputs, outputs=1 + cached, num_heads=2, unidirectional=int(cached)
    )


def test_quantized_embed_layer_normalization():
    ids = whole(np.int32, 2, 3, most=9) % 4, np.int32([[0, 1, 1], [1, 0, 0]])
    weights = (whole(np.uint8, *shape) for shape in ((4, 8), (5, 8), (2, 8), (8,), (8,)))
    scales, zero_points = np.float32([1, 2, 3, 4, 5]) / 99, np.uint8([120, 130, 99, 7, 128])
    inputs = *ids, *weights, np.int32([[1, 1, 0], [1, 1, 1]]), *scales, *zero_points
    assert agrees_with_runtime("com.microsoft.QEmbedLayerNormalization", *inputs, outputs=2)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_qlinear_where(dtype):
    x, y = (whole(dtype, 9, 7), SCALE, dtype(7)), (whole(dtype, 7), np.float32(0.037), dtype(99))
    assert agrees_with_runtime("com.microsoft.QLinearWhere", floats(9, 1) > 0, *x, *y, SCALE, dtype(7))


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("Inverse", [floats(2, 3, 3)], {}),
        ("CDist", [floats(4, 3), floats(5, 3)], {}),
        ("CDist", [floats(4, 3), floats(5, 3)], {"metric": "euclidean"}),
        ("TransposeMatMul", [floats(2, 4, 3), floats(2, 4, 5)], {"transA": 1, "alpha": 0.5}),
        ("Trilu", [floats(2, 4, 3), np.int64(-1)], {"upper": 0}),
        ("GridSample", [floats(1, 2, 4, 3), floats(1, 5, 2, 2)], {"mode": "bilinear"}),
        ("GatherND", [floats(4, 3, 2), np.int32([[3, 1], [0, 2]])], {}),
    ],
)
def test_operators_that_exporters_borrow(op, inputs, attributes):
    assert agrees_with_runtime(f"com.microsoft.{op}", *inputs, **attributes)


def test_experimental_operators_of_early_exporters():
    assert agrees_with_runtime("Scale", floats(2, 3), opset=9, scale=1.5)
    assert agrees_with_runtime("DynamicSlice", floats(4, 5), *np.int64([[1], [-1], [1]]), opset=9)
