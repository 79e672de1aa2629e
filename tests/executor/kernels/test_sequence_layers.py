"""Recurrent layers and attention against ONNX Runtime."""

import numpy as np
import pytest

from tests.executor.running import agrees_with_runtime, assert_same, floats, run_op, versions, whole

STEPS, HIDDEN = floats(5, 3, 4), 6
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
LENGTHS = np.int32([5, 2, 0])
Q, K, V = floats(3, 2, 3, 32)
PAST = floats(2, 2, 2, 4, 16)
ANGLES = np.cos(floats(16, 8)), np.sin(floats(16, 8))


def layer(op, direction):
    """All the inputs, and the attributes that go with them."""
    sides, rows = 2 if direction == "bidirectional" else 1, GATES[op] * HIDDEN
    weights = floats(sides, rows, 4) / 2, floats(sides, rows, HIDDEN) / 3, floats(sides, 2 * rows)
    state = floats(sides, 3, HIDDEN)
    more = (state / 2, floats(sides, 3 * HIDDEN)) if op == "LSTM" else ()
    attributes = {"direction": direction, "hidden_size": HIDDEN, "outputs": 3 if op == "LSTM" else 2}
    return (STEPS, *weights, LENGTHS, state, *more), attributes


@pytest.mark.parametrize(("op", "opset"), [(op, opset) for op in GATES for opset in versions(op)])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
def test_recurrent_layers(op, opset, direction):
    inputs, attributes = layer(op, direction)
    assert agrees_with_runtime(op, *inputs[:3], opset=opset, **attributes)
    assert agrees_with_runtime(op, *inputs, opset=opset, **attributes)


@pytest.mark.parametrize(
    ("op", "more"),
    [
        *((op, {"clip": 0.5}) for op in GATES),
        ("GRU", {"linear_before_reset": 1}),
        ("LSTM", {"input_forget": 1}),
        ("RNN", {"activations": ["Relu"]}),
        (
            "GRU",
            {"activations": ["HardSigmoid", "Softsign"], "activation_alpha": [0.3], "activation_beta": [0.4]},
        ),
        ("LSTM", {"activations": ["Sigmoid", "LeakyRelu", "Elu"], "activation_alpha": [0.1, 0.7]}),
    ],
    ids=str,
)
def test_recurrent_attributes(op, more):
    inputs, attributes = layer(op, "forward")
    assert agrees_with_runtime(op, *inputs, **attributes, **more)


@pytest.mark.parametrize("op", GATES)
def test_first_versions_and_batch_first_layout_give_the_same(op):
    inputs, attributes = layer(op, "bidirectional")
    y, *states = run_op(op, *inputs[:5], **attributes)
    assert_same(run_op(op, *inputs[:5], opset=1, output_sequence=1, **attributes), [y, *states])
    turned = run_op(op, STEPS.swapaxes(0, 1), *inputs[1:5], layout=1, **attributes)
    assert_same(turned, [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)], atol=1e-6)


@pytest.mark.parametrize("per_column", [False, True])
def test_dynamic_quantize_lstm(per_column):
    shape = (1, 4 * HIDDEN) if per_column else (1,)
    quantisation = np.abs(floats(*shape)) / 100, np.zeros(shape, np.int8)
    weights = whole(np.int8, 1, 4, 4 * HIDDEN, most=60), whole(np.int8, 1, HIDDEN, 4 * HIDDEN, most=60)
    inputs = STEPS, *weights, floats(1, 8 * HIDDEN), None, None, None, None, *quantisation, *quantisation
    assert agrees_with_runtime("com.microsoft.DynamicQuantizeLSTM", *inputs, outputs=3, hidden_size=HIDDEN)


@pytest.mark.parametrize("more", [{}, {"is_causal": 1}, {"softcap": 2.0, "scale": 0.3}], ids=str)
def test_standard_attention_with_shared_heads_and_a_cache(more):
    inputs = Q, K[..., :16], V[..., :16], floats(3, 7), *PAST[:, :, :1]
    assert agrees_with_runtime(
        "Attention", *inputs, opset=23, outputs=3, q_num_heads=2, kv_num_heads=1, **more
    )


MASKS = [
    None,
    np.int32([3, 2]),
    np.int32([3, 3, 0, 1]),
    np.int32([[1, 1, 0], [0, 1, 1]]),
    np.int32([np.tri(3)] * 2),
]


@pytest.mark.parametrize("mask", MASKS, ids=["none", "ends", "ends and starts", "keys", "pairs"])
def test_contributed_attention_masks(mask):
    assert agrees_with_runtime(
        "com.microsoft.Attention", Q, floats(32, 48) / 6, floats(48), mask, num_heads=2
    )
    if mask is None or mask.shape != (4,):
        assert agrees_with_runtime("com.microsoft.MultiHeadAttention", Q, K, V, floats(96), mask, num_heads=2)


@pytest.mark.parametrize("unidirectional", [0, 1])
def test_contributed_attention_with_a_cache(unidirectional):
    attributes = {"num_heads": 2, "unidirectional": unidirectional}
    projected = Q, floats(32, 96) / 6, floats(96), None, PAST
    assert agrees_with_runtime("com.microsoft.Attention", *projected, outputs=2, **attributes)
    given = Q, K, V, None, None, floats(1, 2, 3, 7), *PAST
    assert agrees_with_runtime("com.microsoft.MultiHeadAttention", *given, outputs=3, scale=0.2, **attributes)


def test_contributed_attention_with_wider_values():
    inputs = Q, floats(32, 28) / 6, floats(28), None, None, floats(2, 2, 3, 3)
    assert agrees_with_runtime("com.microsoft.Attention", *inputs, num_heads=2, qkv_hidden_sizes=[8, 8, 12])


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"do_rotary": 1},
        {"do_rotary": 1, "rotary_interleaved": 1},
        {"local_window_size": 2},
        {"softcap": 1.5, "scale": 0.4},
        {"smooth_softmax": 1},
    ],
    ids=str,
)
def test_group_query_attention(more):
    op, attributes = (
        "com.microsoft.GroupQueryAttention",
        {"num_heads": 2, "kv_num_heads": 1, "outputs": 3, **more},
    )
    angles, k, v = ANGLES if "do_rotary" in more else (), K[..., :16], V[..., :16]
    prompt = None, None, np.int32([2, 2]), np.int32(3), *angles
    assert agrees_with_runtime(op, Q, k, v, *prompt, **attributes)
    assert agrees_with_runtime(op, np.concatenate([Q, k, v], axis=2), None, None, *prompt, **attributes)
    step = Q[:, :1], k[:, :1], v[:, :1], *PAST[:, :, :1], np.int32([4, 2]), np.int32(5), *angles
    assert agrees_with_runtime(op, *step, **attributes)


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize(
    "positions", [np.int64([4]), np.int64([[0, 1, 2], [7, 3, 9]])], ids=["offset", "each"]
)
def test_contributed_rotary_embedding(interleaved, positions):
    op = "com.microsoft.RotaryEmbedding"
    for x in (Q, floats(2, 2, 3, 16)):
        assert agrees_with_runtime(op, x, positions, *ANGLES, interleaved=interleaved)
    partly = {"interleaved": interleaved, "rotary_embedding_dim": 8, "num_heads": 2}
    assert agrees_with_runtime(op, Q, positions, *(table[:, :4] for table in ANGLES), **partly)
