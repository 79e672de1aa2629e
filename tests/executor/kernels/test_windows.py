"""Convolution and pooling against ONNX Runtime, in every version and with each way to place a window."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels import convolution
from tests.executor.running import agrees_with_runtime, assert_same, floats, run_op, versions

IMAGE = floats(2, 4, 9, 8)
PLACEMENTS = [
    {},
    {"strides": [2, 3]},
    {"pads": [1, 0, 2, 1], "strides": [2, 1]},
    {"auto_pad": "SAME_UPPER"},
    {"auto_pad": "SAME_LOWER", "strides": [2, 1]},
    {"auto_pad": "VALID", "strides": [2, 2]},
]


@pytest.mark.parametrize("opset", versions("Conv"))
@pytest.mark.parametrize("placement", [*PLACEMENTS, {"dilations": [2, 3], "pads": [1, 1, 0, 2]}], ids=str)
def test_conv(opset, placement):
    for group in (1, 2, 4):
        filters = floats(8, 4 // group, 3, 2)
        assert agrees_with_runtime("Conv", IMAGE, filters, floats(8), opset=opset, group=group, **placement)


@pytest.mark.parametrize("opset", versions("ConvTranspose"))
@pytest.mark.parametrize(
    "placement",
    [
        *PLACEMENTS,
        {"dilations": [2, 3]},
        {"strides": [2, 2], "output_padding": [1, 0], "pads": [1, 0, 1, 1]},
        {"strides": [2, 2], "output_shape": [18, 15]},
        {"strides": [2, 2], "output_shape": [18, 15], "auto_pad": "SAME_UPPER"},
        {"strides": [2, 2], "output_shape": [20, 17]},
    ],
    ids=str,
)
def test_conv_transpose(opset, placement):
    for group in (1, 2):
        inputs = IMAGE, floats(4, 3, 3, 2), floats(3 * group)
        assert agrees_with_runtime("ConvTranspose", *inputs, opset=opset, group=group, **placement)


@st.composite
def windows(draw):
    """An image of one to three axes, and the attributes of a window that fits it."""
    rank = draw(st.integers(1, 3))
    taps, strides, dilations = (
        draw(st.lists(st.integers(1, 3), min_size=rank, max_size=rank)) for _ in "abc"
    )
    pads = [draw(st.integers(0, size - 1)) for size in taps * 2]
    image = floats(2, 2, *(draw(st.integers(7, 10)) for _ in taps))
    return image, {"kernel_shape": taps, "strides": strides, "dilations": dilations, "pads": pads}


@given(windows(), st.integers(0, 1), st.integers(0, 1))
def test_any_window(window, ceil_mode, flag):
    image, attributes = window
    for op in ("Conv", "ConvTranspose"):
        assert agrees_with_runtime(op, image, floats(2, 2, *attributes["kernel_shape"]), **attributes)
    attributes = {**attributes, "ceil_mode": ceil_mode}
    assert agrees_with_runtime("MaxPool", image, outputs=2, storage_order=flag, **attributes)
    assert agrees_with_runtime("AveragePool", image, count_include_pad=flag, **attributes)
    assert agrees_with_runtime("LpPool", image, p=1 + 2 * flag, **attributes)


@pytest.mark.parametrize("taps", [1, 3])
def test_conv_in_bands_of_rows_and_images(monkeypatch, taps):
    monkeypatch.setattr(convolution, "BAND_BYTES", 1)
    for columns in (10, 150):
        monkeypatch.setattr(convolution, "BAND_MIN_COLUMNS", columns)
        assert agrees_with_runtime("Conv", floats(5, 4, 9, 8), floats(6, 2, taps, taps), group=2)


@pytest.mark.parametrize("band_bytes", [1, 1 << 20])
@pytest.mark.parametrize(
    ("sizes", "taps"),
    [((9,), (3,)), ((9, 8), (3, 2)), ((5, 1), (2, 1)), ((1, 1), (1, 1)), ((5, 6, 7), (2, 3, 2))],
)
def test_depthwise_conv(monkeypatch, band_bytes, sizes, taps):
    monkeypatch.setattr(convolution, "BAND_BYTES", band_bytes)
    rank, x = len(sizes), floats(*sizes[::-1], 3, 2).T
    for copies, more in (1, {}), (2, {"dilations": [2] * rank, "pads": [1] * rank + [2] * rank}):
        assert agrees_with_runtime(
            "Conv", x, floats(3 * copies, 1, *taps), floats(3 * copies), group=3, **more
        )
    assert run_op("Conv", x[:0], floats(3, 1, *taps), group=3).shape[:2] == (0, 3)


def test_conv_of_an_empty_batch_and_of_halves():
    assert run_op("Conv", IMAGE[:0], floats(3, 4, 3, 3)).shape == (0, 3, 7, 6)
    halves = IMAGE.astype(np.float16), floats(3, 4, 3, 3, dtype=np.float16)
    assert agrees_with_runtime("Conv", *halves, rtol=2e-3, atol=2e-3)


def test_filters_that_do_not_fit_are_named():
    with pytest.raises(InvalidError, match=r"filters of shape \(3, 5, 3, 3\)"):
        run_op("Conv", IMAGE, floats(3, 5, 3, 3))


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [("Relu", {}), ("LeakyRelu", [0.2]), ("Clip", [-1.0, 2.0]), ("HardSigmoid", [0.3, 0.4]), ("Tanh", {})],
)
def test_fused_conv(activation, parameters):
    more = {"activation_params": parameters} if parameters else {}
    inputs = IMAGE, floats(3, 4, 3, 3), floats(3), floats(2, 3, 7, 6)
    assert agrees_with_runtime("com.microsoft.FusedConv", *inputs, activation=activation, **more)


@pytest.mark.parametrize(
    ("op", "opset"), [(op, opset) for op in ("MaxPool", "AveragePool", "LpPool") for opset in versions(op)]
)
def test_pools(op, opset):
    for placement in PLACEMENTS:
        assert agrees_with_runtime(op, IMAGE, opset=opset, kernel_shape=[3, 2], **placement)


@pytest.mark.parametrize("opset", versions("AveragePool", since=10))
def test_average_pool_counts_declared_padding_only(opset):
    attributes = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1}
    assert agrees_with_runtime("AveragePool", IMAGE, opset=opset, count_include_pad=1, **attributes)


@pytest.mark.parametrize("op", ["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"])
def test_global_pools(op):
    assert agrees_with_runtime(op, IMAGE, opset=7)
    assert agrees_with_runtime(op, floats(2, 3, 5), opset=7)


def test_max_pool_of_integers_ignores_the_padding():
    image = np.full((1, 1, 2, 2), -100, np.int8)
    assert agrees_with_runtime("MaxPool", image, opset=12, kernel_shape=[2, 2], pads=[1, 1, 1, 1])


def test_lp_pool_took_a_float_exponent_at_first():
    pooled = run_op("LpPool", np.float32([[[4, 9]]]), opset=1, kernel_shape=[2], p=0.5)
    assert_same(pooled, np.float32([[[25]]]))


@pytest.mark.parametrize("opset", versions("MaxUnpool", since=9))
def test_max_unpool(opset):
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    maxima = run_op("MaxPool", IMAGE[:, :, :8], outputs=2, **window)
    assert agrees_with_runtime("MaxUnpool", *maxima, opset=opset, **window)
