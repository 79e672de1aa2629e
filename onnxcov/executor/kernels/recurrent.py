"""Recurrent layers: one loop over time, and a cell for each operator."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._activations import Activation, named_activation
from onnxcov.executor.kernels._arrays import choose, widen
from onnxcov.executor.kernels.matmul import matmul
from onnxcov.executor.kernels.quantized import dynamic_quantize_matmul
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array

# Multiplies by one direction's weights.
Product = Callable[[Array], Array]
# From one step's projected input and the states, to the next states. The hidden state comes first.
Cell = Callable[..., tuple[Array, ...]]

_BACKWARDS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
_LSTM_ACTIVATIONS = ["Sigmoid", "Tanh", "Tanh"]


def _unrolled(
    x: Array,
    layers: Sequence[tuple[Product, Cell]],
    initial: Sequence[Array | None],
    lengths: Array | None,
    hidden: int,
    direction: str,
    layout: int,
) -> tuple[Array, ...]:
    """Runs each direction's cell over the sequence, and gives every hidden state and the last states."""
    backwards = choose("direction", direction, _BACKWARDS)
    if len(backwards) != len(layers):
        raise InvalidError(f"direction is {direction!r}, but there are weights for {len(layers)}")
    steps = widen(x.swapaxes(0, 1) if layout else x)
    count, batch, _ = steps.shape
    lengths = np.full(batch, count) if lengths is None else lengths
    if ((lengths < 0) | (lengths > count)).any():
        raise InvalidError(f"sequence_lens must lie between 0 and {count}")
    y = np.zeros((count, len(layers), batch, hidden), steps.dtype)
    states = np.zeros((len(initial), len(layers), batch, hidden), steps.dtype)
    for state, given in zip(states, initial, strict=True):
        if given is not None:
            state[...] = given.swapaxes(0, 1) if layout else given
    for side, (project, cell) in enumerate(layers):
        projected = project(steps)
        for t in range(count)[:: -1 if backwards[side] else 1]:
            running = (t < lengths)[:, None]  # a finished sequence keeps its states, and gives zeros
            np.copyto(states[:, side], cell(projected[t], *states[:, side]), where=running)
            np.copyto(y[t, side], states[0, side], where=running)
    states[:, :, lengths == 0] = 0
    if layout:
        y, states = y.transpose(2, 0, 1, 3), states.swapaxes(1, 2)
    return y.astype(x.dtype, copy=False), *states.astype(x.dtype, copy=False)


def _activations(
    names: Sequence[str], defaults: list[str], sides: int, alphas: Sequence[float], betas: Sequence[float]
) -> list[list[Activation]]:
    """Each direction's activations."""
    names, each = names or defaults * sides, len(defaults)
    if len(names) < each * sides:
        raise InvalidError(f"{each * sides} activations are needed, not {len(names)}")
    parameters = iter(alphas), iter(betas)
    functions = [named_activation(name, *parameters) for name in names]
    return [functions[side * each : (side + 1) * each] for side in range(sides)]


def _biases(b: Array | None, sides: int, gates: int, hidden: int) -> Array:
    """(direction, input or recurrent, gate * hidden)"""
    shape = (sides, 2, gates * hidden)
    return np.zeros(shape, np.float32) if b is None else widen(b).reshape(shape)


def _products(weights: Array) -> list[Product]:
    return [partial(_times, side.T) for side in widen(weights)]


def _times(weights: Array, x: Array) -> Array:
    return matmul(x, weights)


def _hidden(declared: int | None, actual: int) -> int:
    if declared not in (None, actual):
        raise InvalidError(f"hidden_size is {declared}, but the weights are for {actual}")
    return actual


def _clipped(x: Array, clip: float | None) -> Array:
    return x if clip is None else np.clip(x, -clip, clip)


@kernel("RNN")
def rnn(
    x: Array,
    w: Array,
    r: Array,
    b: Array | None = None,
    sequence_lens: Array | None = None,
    initial_h: Array | None = None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    layout: int = 0,
    output_sequence: int = 0,
) -> tuple[Array, ...]:
    """`output_sequence`, here and below, only says whether the first output may be left out."""
    hidden = _hidden(hidden_size, r.shape[2])

    def cell(recur: Product, bias: Array, f: Activation, xt: Array, h: Array) -> tuple[Array]:
        return (f(_clipped(xt + recur(h) + bias, clip)),)

    functions = _activations(activations, ["Tanh"], len(w), activation_alpha, activation_beta)
    sides = zip(_products(w), _products(r), _biases(b, len(w), 1, hidden).sum(axis=1), functions, strict=True)
    layers = [(project, partial(cell, recur, bias, f)) for project, recur, bias, (f,) in sides]
    return _unrolled(x, layers, [initial_h], sequence_lens, hidden, direction, layout)


@kernel("GRU")
def gru(
    x: Array,
    w: Array,
    r: Array,
    b: Array | None = None,
    sequence_lens: Array | None = None,
    initial_h: Array | None = None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    layout: int = 0,
    linear_before_reset: int = 0,
    output_sequence: int = 0,
) -> tuple[Array, ...]:
    """The weights are stacked as update gate, reset gate, candidate."""
    hidden = _hidden(hidden_size, r.shape[2])
    gates, candidate = slice(2 * hidden), slice(2 * hidden, None)

    def cell(r: Array, bias: Array, f: Activation, g: Activation, xt: Array, h: Array) -> tuple[Array]:
        xt = xt + bias[0]
        update, reset = np.hsplit(f(_clipped(xt[:, gates] + h @ r[gates].T + bias[1, gates], clip)), 2)
        if linear_before_reset:
            memory = reset * (h @ r[candidate].T + bias[1, candidate])
        else:
            memory = (reset * h) @ r[candidate].T + bias[1, candidate]
        return ((1 - update) * g(_clipped(xt[:, candidate] + memory, clip)) + update * h,)

    functions = _activations(activations, ["Sigmoid", "Tanh"], len(w), activation_alpha, activation_beta)
    sides = zip(_products(w), widen(r), _biases(b, len(w), 3, hidden), functions, strict=True)
    layers = [(project, partial(cell, weights, bias, f, g)) for project, weights, bias, (f, g) in sides]
    return _unrolled(x, layers, [initial_h], sequence_lens, hidden, direction, layout)


@kernel("LSTM")
def lstm(
    x: Array,
    w: Array,
    r: Array,
    b: Array | None = None,
    sequence_lens: Array | None = None,
    initial_h: Array | None = None,
    initial_c: Array | None = None,
    p: Array | None = None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    input_forget: int = 0,
    layout: int = 0,
    output_sequence: int = 0,
) -> tuple[Array, ...]:
    hidden = _hidden(hidden_size, r.shape[2])
    functions = _activations(activations, _LSTM_ACTIVATIONS, len(w), activation_alpha, activation_beta)
    cells = _lstm_cells(_products(r), b, p, functions, hidden, clip, input_forget)
    layers = list(zip(_products(w), cells, strict=True))
    return _unrolled(x, layers, [initial_h, initial_c], sequence_lens, hidden, direction, layout)


def _lstm_cells(
    recurrences: list[Product],
    b: Array | None,
    p: Array | None,
    functions: list[list[Activation]],
    hidden: int,
    clip: float | None,
    input_forget: int,
) -> list[Cell]:
    """The weights are stacked as input, output and forget gate, then candidate; the peepholes likewise."""
    sides = len(recurrences)
    biases = _biases(b, sides, 4, hidden).sum(axis=1)
    peepholes = np.zeros((sides, 3, 1), np.float32) if p is None else widen(p).reshape(sides, 3, hidden)

    def cell(side: int, xt: Array, h: Array, c: Array) -> tuple[Array, Array]:
        (gate, squash_in, squash_out), (peep_in, peep_out, peep_forget) = functions[side], peepholes[side]
        enter, leave, forget, candidate = np.hsplit(xt + recurrences[side](h) + biases[side], 4)
        enter = gate(_clipped(enter + peep_in * c, clip))
        forget = 1 - enter if input_forget else gate(_clipped(forget + peep_forget * c, clip))
        c = forget * c + enter * squash_in(_clipped(candidate, clip))
        return gate(_clipped(leave + peep_out * c, clip)) * squash_out(c), c

    return [partial(cell, side) for side in range(sides)]


@kernel("com.microsoft.DynamicQuantizeLSTM")
def dynamic_quantize_lstm(
    x: Array,
    w: Array,
    r: Array,
    b: Array | None,
    sequence_lens: Array | None,
    initial_h: Array | None,
    initial_c: Array | None,
    p: Array | None,
    w_scale: Array,
    w_zero_point: Array,
    r_scale: Array,
    r_zero_point: Array,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    input_forget: int = 0,
) -> tuple[Array, ...]:
    """An LSTM with transposed 8-bit weights. It quantises the input once, and the hidden state each step."""
    hidden = _hidden(hidden_size, r.shape[1])
    functions = _activations(activations, _LSTM_ACTIVATIONS, len(w), activation_alpha, activation_beta)
    cells = _lstm_cells(
        _quantized_products(r, r_scale, r_zero_point), b, p, functions, hidden, clip, input_forget
    )
    layers = list(zip(_quantized_products(w, w_scale, w_zero_point), cells, strict=True))
    return _unrolled(x, layers, [initial_h, initial_c], sequence_lens, hidden, direction, layout=0)


def _quantized_products(weights: Array, scales: Array, zero_points: Array) -> list[Product]:
    return [
        partial(dynamic_quantize_matmul, b=side, b_scale=scale, b_zero_point=zero_point)
        for side, scale, zero_point in zip(weights, scales, zero_points, strict=True)
    ]
