"""What onnxruntime-genai's builder writes, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import numpy_helper

from onnxcov.base.optional import is_installed
from onnxcov.executor.errors import InvalidError, UnsupportedError
from onnxcov.executor.interpreter import Executor
from onnxcov.runtimes.onnxruntime import exact_session
from tests.executor.running import (
    agrees_with_runtime,
    assert_same,
    floats,
    one_node,
    run_on_runtime,
    run_op,
    whole,
)

CONV, EXPERTS, ATTENTION = (
    f"com.microsoft.{name}" for name in ("CausalConvWithState", "QMoE", "GroupQueryAttention")
)


@pytest.mark.parametrize("count", [1, 7])
@pytest.mark.parametrize("has_state", [False, True])
@pytest.mark.parametrize(
    ("activation", "dilation", "last"), [("none", 1, 0), ("silu", 2, 0), ("swish", 1, 1)]
)
def test_causal_convolution(count, has_state, activation, dilation, last):
    x, state = (floats(2, n, 3, 2) if last else floats(2, 6, n) for n in (count, 3 * dilation))
    inputs = (x, floats(6, 1, 4), *([floats(6), state] * has_state))
    how = {"activation": activation, "dilation": dilation, "channels_last": last}
    assert agrees_with_runtime(CONV, *inputs, outputs=2, **how)


def expert_inputs(bits, block, fused=2):
    def layer(rows, columns):
        scales = floats(4, rows, columns // block) if block else floats(4, rows)
        return whole(np.uint8, 4, rows, columns * bits // 8), abs(scales) / 2**bits / 4, floats(4, rows)

    return [floats(2, 3, 64), floats(6, 4), *layer(fused * 32, 64), *layer(64, 32)]


SWIGLU = {"activation_type": "swiglu", "swiglu_fusion": 1, "k": 2}


@pytest.mark.parametrize(("bits", "block"), [(4, 0), (4, 16), (4, 32), (8, 0)])
@pytest.mark.parametrize("normalize", [0, 1])
def test_experts(bits, block, normalize):
    how = {"activation_alpha": 1.7, "activation_beta": 1.0, "swiglu_limit": 1.5, "expert_weight_bits": bits}
    how |= {"normalize_routing_weights": normalize} | ({"block_size": block} if block else {})
    assert agrees_with_runtime(EXPERTS, *expert_inputs(bits, block), **SWIGLU, **how)


@pytest.mark.parametrize("activation", ["relu", "gelu", "silu", "identity"])
def test_experts_without_a_gate(activation):
    assert agrees_with_runtime(EXPERTS, *expert_inputs(4, 0, fused=1), activation_type=activation)


@pytest.mark.parametrize("normalize", [0, 1])
def test_experts_with_zero_points_and_their_own_shares(normalize):
    more = [None] * 3 + [whole(np.uint8, 4, 64, 2), whole(np.uint8, 4, 64, 1), None, abs(floats(4, 6).T)]
    how = {"block_size": 16, "normalize_routing_weights": normalize}
    assert agrees_with_runtime(EXPERTS, *expert_inputs(4, 16), *more, **SWIGLU, **how)


def test_experts_refuse_what_they_would_get_wrong():
    with pytest.raises(UnsupportedError, match="use_sparse_mixer"):
        run_op(EXPERTS, *expert_inputs(4, 0), **SWIGLU, use_sparse_mixer=1)


def windowed(capacity, cached, count):
    new = floats(1, count, 32), floats(1, count, 16), -floats(1, count, 16)
    past, total = floats(1, 2, capacity, 8), cached + count
    return (*new, past, past * 2, np.int32([total - 1]), np.int32(total))


WINDOW = {"num_heads": 4, "kv_num_heads": 2, "local_window_size": 4, "sliding_window_cache": 1, "outputs": 3}


@pytest.mark.parametrize("capacity", [4, 7])
@pytest.mark.parametrize(
    ("cached", "count"), [(0, 2), (0, 9), (2, 1), (7, 1), (12, 1), (3, 8), (9, 2), (6, 2)]
)
def test_a_cache_that_holds_only_a_window(capacity, cached, count):
    inputs = windowed(capacity, cached, count)
    ours, theirs = (
        run_op(ATTENTION, *inputs, **WINDOW),
        run_on_runtime(*one_node(ATTENTION, inputs, **WINDOW)),
    )
    held = cached + count
    while held > capacity:
        held -= capacity - 3
    for cache in theirs[1:]:
        cache[:, :, held:] = 0  # unspecified
    assert_same(ours, theirs, 1e-4, 1e-5)


def test_a_cache_must_hold_its_window():
    with pytest.raises(InvalidError, match="window"):
        run_op(ATTENTION, *windowed(3, 2, 1), **WINDOW)


@pytest.mark.skipif(not is_installed("onnxruntime"), reason="needs onnxruntime")
def test_the_reference_does_not_round_activations():
    inputs = floats(3, 64), whole(np.uint8, 16, 2, 16), abs(floats(32))
    model, feeds = one_node("com.microsoft.MatMulNBits", inputs, K=64, N=16, block_size=32, accuracy_level=4)
    model.graph.initializer.extend(numpy_helper.from_array(feeds.pop(name), name) for name in ("x1", "x2"))
    del model.graph.input[1:]
    assert_same(exact_session(model).run(feeds)["y0"], Executor(model).run(feeds)["y0"], 1e-4, 1e-4)
