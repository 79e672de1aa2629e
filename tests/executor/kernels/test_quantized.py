"""Quantisation against ONNX Runtime. Integer results must be equal, not near."""

import numpy as np
import pytest

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels import quantized_blocks
from tests.executor.running import agrees_with_runtime, assert_same, floats, run_op, versions, whole

SCALE, OUT_SCALE = np.float32(0.023), np.float32(0.037)
BYTES = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


def tensor(dtype, *shape):
    """Values, scale and zero point. Seven bits, as some processors saturate sums of larger products."""
    return whole(dtype, *shape, most=63), SCALE, dtype(7)


def result(dtype, scale=OUT_SCALE):
    return np.float32(scale), dtype(100 if dtype == np.uint8 else -9)


@BYTES
@pytest.mark.parametrize("opset", versions("QuantizeLinear", since=10))
def test_quantize_and_dequantize(dtype, opset):
    ties = np.arange(-300, 300, dtype=np.float32) / 4
    assert agrees_with_runtime("QuantizeLinear", ties, np.float32(0.5), dtype(3), opset=opset)
    assert agrees_with_runtime("QuantizeLinear", ties, SCALE, opset=opset)
    assert agrees_with_runtime("DequantizeLinear", *tensor(dtype, 4, 5), opset=opset)
    assert agrees_with_runtime("DequantizeLinear", whole(np.int32, 9), SCALE, opset=opset)


@pytest.mark.parametrize("domain", ["", "com.microsoft."])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16])
def test_a_scale_for_each_slice(domain, dtype):
    slices = np.abs(floats(4)) / 50, whole(dtype, 4, most=9)
    assert agrees_with_runtime(f"{domain}QuantizeLinear", floats(2, 3, 4), *slices, axis=-1)
    assert agrees_with_runtime(f"{domain}DequantizeLinear", whole(dtype, 4, 3), *slices, axis=0)


def test_a_scale_for_each_block():
    blocks = np.abs(floats(3, 3)) / 50, whole(np.int8, 3, 3, most=9)
    assert agrees_with_runtime("QuantizeLinear", floats(3, 10), *blocks, block_size=4)
    assert agrees_with_runtime("DequantizeLinear", whole(np.int8, 3, 10), *blocks, block_size=4)


@pytest.mark.parametrize("x", [floats(40), floats(40) ** 2, -(floats(40) ** 2), np.zeros(3, np.float32)])
def test_dynamic_quantize_linear(x):
    assert agrees_with_runtime("DynamicQuantizeLinear", x, opset=11, outputs=3)


@BYTES
def test_integer_products(dtype):
    a, b = whole(np.uint8, 2, 3, 40), whole(dtype, 40, 5, most=63)
    scales, zeros = np.abs(floats(5)) / 50, whole(dtype, 5, most=9)
    assert agrees_with_runtime("MatMulInteger", a, b, opset=10)
    assert agrees_with_runtime("MatMulInteger", a, b, np.uint8(120), zeros, opset=10)
    to_float = a, b, SCALE, scales, np.uint8(120), zeros, floats(5)
    assert agrees_with_runtime("com.microsoft.MatMulIntegerToFloat", *to_float)
    assert agrees_with_runtime(
        "com.microsoft.DynamicQuantizeMatMul", floats(3, 40), b, scales, zeros, floats(5)
    )


@BYTES
@pytest.mark.parametrize("opset", [10, 21])
def test_qlinear_matmul(dtype, opset):
    inputs = *tensor(dtype, 2, 3, 9), *tensor(dtype, 9, 5), *result(dtype, 0.1)
    assert agrees_with_runtime("QLinearMatMul", *inputs, opset=opset)


@BYTES
def test_qgemm(dtype):
    inputs = *tensor(dtype, 9, 3), *tensor(dtype, 5, 9), whole(np.int32, 5, most=999)
    for out in ((), result(dtype, 0.1)):
        assert agrees_with_runtime("com.microsoft.QGemm", *inputs, *out, transA=1, transB=1, alpha=0.5)


@BYTES
@pytest.mark.parametrize(
    "placement",
    [{"pads": [1, 0, 2, 1]}, {"auto_pad": "SAME_LOWER", "strides": [2, 2]}, {"dilations": [2, 1]}],
    ids=str,
)
def test_quantized_convolutions_pad_with_the_zero_point(dtype, placement):
    x, (w, _, w_zero) = tensor(dtype, 2, 4, 7, 6), tensor(dtype, 6, 2, 3, 3)
    assert agrees_with_runtime("ConvInteger", x[0], w, x[2], w_zero, opset=10, group=2, **placement)
    inputs = *x, w, np.abs(floats(6)) / 50, w_zero, *result(dtype, 0.2), whole(np.int32, 6, most=999)
    assert agrees_with_runtime("QLinearConv", *inputs, opset=10, group=2, **placement)


@BYTES
@pytest.mark.parametrize("op", ["QLinearAdd", "QLinearMul"])
def test_quantized_arithmetic(dtype, op):
    for shape in ((4, 50), (50,), ()):
        b = whole(dtype, *shape), np.float32(0.011), dtype(2)
        assert agrees_with_runtime(f"com.microsoft.{op}", *tensor(dtype, 3, 4, 50), *b, *result(dtype))


@BYTES
@pytest.mark.parametrize(
    ("op", "scale", "attributes"),
    [
        ("QLinearSigmoid", 1 / 256, {}),
        ("QLinearLeakyRelu", 0.017, {"alpha": 0.2}),
        ("QLinearGlobalAveragePool", 0.017, {}),
        ("QLinearGlobalAveragePool", 0.017, {"channels_last": 1}),
        ("QLinearAveragePool", 0.023, {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1}),
        ("QLinearAveragePool", 0.017, {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1], "count_include_pad": 1}),
        ("QLinearAveragePool", 0.017, {"kernel_shape": [3, 2], "channels_last": 1}),
        ("QLinearAveragePool", 0.017, {"kernel_shape": [7, 6]}),
    ],
    ids=str,
)
def test_quantized_functions_of_one_tensor(dtype, op, scale, attributes):
    assert agrees_with_runtime(
        f"com.microsoft.{op}", *tensor(dtype, 2, 4, 7, 6), *result(dtype, scale), **attributes
    )


@BYTES
def test_qlinear_concat(dtype):
    parts = *tensor(dtype, 2, 5), whole(dtype, 2, 3), *result(dtype)
    assert agrees_with_runtime("com.microsoft.QLinearConcat", *result(dtype), *parts, axis=-1)


@BYTES
@pytest.mark.parametrize("meant", [11, 13])
def test_qlinear_softmax(dtype, meant):
    inputs = *tensor(dtype, 2, 4, 5), np.float32(1 / 256), dtype(np.iinfo(dtype).min)
    assert agrees_with_runtime("com.microsoft.QLinearSoftmax", *inputs, axis=1, attributes={"opset": meant})


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("has_zero_points", [False, True])
def test_matmul_nbits(bits, has_zero_points):
    zero_points = whole(np.uint8, 5, -(-3 * bits // 8)) if has_zero_points else None
    inputs = (
        floats(2, 3, 40),
        whole(np.uint8, 5, 3, 2 * bits),
        floats(5, 3) / 99,
        zero_points,
        None,
        floats(5),
    )
    assert agrees_with_runtime("com.microsoft.MatMulNBits", *inputs, K=40, N=5, bits=bits, block_size=16)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("tokens", [0, 1, 3])
def test_matmul_nbits_a_tile_at_a_time(monkeypatch, shuffled, tokens):
    monkeypatch.setattr(quantized_blocks, "TILE_WEIGHTS", 100)
    zero_points, groups = (
        (None, np.arange(48, dtype=np.int32) % 3) if shuffled else (whole(np.uint8, 29, 2), None)
    )
    inputs = floats(tokens, 48), whole(np.uint8, 29, 3, 8), floats(29, 3) / 99, zero_points, groups
    assert agrees_with_runtime("com.microsoft.MatMulNBits", *inputs, K=48, N=29, block_size=16)


def test_shuffled_blocks_keep_their_zero_points():
    """ONNX Runtime 1.32 takes 8 for each here."""
    weights = np.zeros((1, 2, 8), np.uint8), np.ones((1, 2), np.float32), np.uint8([[0x53]])
    inputs = np.eye(32, dtype=np.float32), *weights, np.arange(32, dtype=np.int32) % 2
    y = run_op("com.microsoft.MatMulNBits", *inputs, K=32, N=1, block_size=16)
    assert y.ravel().tolist() == [-3, -5] * 16


def extreme(dtype, *shape):
    """Large values of one sign, whose sums of products soon pass what float32 holds."""
    return np.iinfo(dtype).max - whole(np.uint8, *shape, most=2).astype(dtype)


@BYTES
@pytest.mark.parametrize("depth", [0, 258, 259, 517, 3001, 40_000])
def test_long_integer_products_are_exact_and_wrap(dtype, depth):
    a, b = extreme(np.uint8, 2, 3, depth), extreme(dtype, depth, 4)
    zeros = np.array([0, 1, 0, np.iinfo(dtype).min], dtype)
    exact = (a.astype(np.int64) @ (b.astype(np.int64) - zeros)).astype(np.int32)
    assert_same(run_op("MatMulInteger", a, b, None, zeros), exact)
    assert_same(run_op("MatMulInteger", a, b[:, 0]), exact[..., 0])


@pytest.mark.parametrize(("channels", "taps"), [(700, 1), (70, 3), (2, 17)])
def test_long_integer_convolutions_are_exact(channels, taps):
    x, w = extreme(np.uint8, 2, 2 * channels, taps, taps), extreme(np.uint8, 6, channels, taps, taps)
    exact = np.einsum("bgd,gfd->bgf", x.reshape(2, 2, -1).astype(int), w.reshape(2, 3, -1).astype(int))
    assert exact.min() > 1 << 24
    assert_same(run_op("ConvInteger", x, w, group=2), exact.reshape(2, 6, 1, 1).astype(np.int32))


def test_integer_factors_that_do_not_fit_are_named():
    with pytest.raises(InvalidError, match=r"A of shape \(2, 3\)"):
        run_op("MatMulInteger", whole(np.uint8, 2, 3), whole(np.uint8, 4, 2))


@BYTES
def test_nan_is_quantised_to_the_lowest_number(dtype):
    """Calibrating on an attention mask of minus infinity gives such values."""
    x = np.tile(np.float32([np.nan, np.inf, -np.inf, 1]), 9)
    assert run_op("QuantizeLinear", x, SCALE, dtype(7))[0] == np.iinfo(dtype).min
    assert agrees_with_runtime("QuantizeLinear", x[1:4], SCALE, dtype(7))
