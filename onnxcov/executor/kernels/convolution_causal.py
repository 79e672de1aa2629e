"""The depthwise convolution of state-space models, which carries its last positions to the next call."""

import numpy as np

from onnxcov.executor.errors import InvalidError, UnsupportedError
from onnxcov.executor.kernels._arrays import choose, widen
from onnxcov.executor.kernels.activation import sigmoid
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("com.microsoft.CausalConvWithState")
def causal_conv_with_state(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    past_state: Array | None = None,
    *,
    activation: str = "none",
    channels_last: int = 0,
    dilation: int = 1,
    input_channel_offset: int = 0,
    input_channels: int = 0,
    ndim: int = 1,
    state_channels_last: int = -1,
    state_length: int = 0,
    state_update_capacity: int = 0,
    state_window: int = 0,
) -> tuple[Array, Array]:
    if ndim != 1 or state_window:
        raise UnsupportedError("more than one spatial axis, and state_window")
    if input_channel_offset or input_channels or state_length or state_update_capacity:
        raise UnsupportedError("the attributes that only CUDA takes")
    if state_channels_last not in (-1, channels_last):
        raise UnsupportedError("a state in another layout than the input")
    is_gated = choose("activation", activation, {"none": False, "silu": True, "swish": True})
    channels, _, taps = weight.shape
    carried = (taps - 1) * dilation

    def by_position(array: Array) -> Array:
        return array.reshape(*array.shape[:2], channels) if channels_last else array.swapaxes(1, 2)

    def as_given(array: Array) -> Array:
        array = array.reshape(*array.shape[:2], *x.shape[2:]) if channels_last else array.swapaxes(1, 2)
        return array.astype(x.dtype, copy=False)

    new = widen(by_position(x))
    past = np.zeros((len(x), carried, channels), new.dtype) if past_state is None else by_position(past_state)
    if past.shape[1] != carried:
        raise InvalidError(f"past_state holds {past.shape[1]} positions, not {carried}")
    whole, count = np.concatenate([widen(past), new], axis=1), new.shape[1]
    y = np.zeros_like(new)
    for tap in range(taps):
        y += whole[:, tap * dilation :][:, :count] * widen(weight[:, 0, tap])
    if bias is not None:
        y += widen(bias)
    return as_given(y * sigmoid(y) if is_gated else y), as_given(whole[:, count:])
