"""Fourier transforms. A last axis of 2 holds real and imaginary parts. Windows run through their bodies."""

import math

import numpy as np

from onnxcov.executor.kernels._arrays import along, check_size, dtype_of, positive_axis, widened
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("DFT", until=17)
def dft_17(
    x: Array, length: Array | None = None, *, axis: int = 1, inverse: int = 0, onesided: int = 0
) -> Array:
    return dft(x, length, np.array(axis), inverse=inverse, onesided=onesided)


@kernel("DFT", since=20)
@widened
def dft(
    x: Array, length: Array | None = None, axis: Array | None = None, *, inverse: int = 0, onesided: int = 0
) -> Array:
    over = positive_axis(-2 if axis is None else axis.item(), x.ndim)
    size = None if length is None else length.item()
    if inverse and onesided:
        return np.fft.irfft(_complex(x), size, over)[..., None]
    spectrum = (np.fft.ifft if inverse else np.fft.fft)(_complex(x), size, over)
    if onesided:
        spectrum = spectrum[along(over, slice(spectrum.shape[over] // 2 + 1))]
    return np.stack([spectrum.real, spectrum.imag], -1)


@kernel("STFT")
@widened
def stft(
    signal: Array,
    frame_step: Array,
    window: Array | None = None,
    frame_length: Array | None = None,
    *,
    onesided: int = 1,
) -> Array:
    signal = signal[..., None] if signal.ndim == 2 else signal  # PyTorch exports real signals so
    length = (
        len(window)
        if window is not None
        else signal.shape[1]
        if frame_length is None
        else frame_length.item()
    )
    frames = np.lib.stride_tricks.sliding_window_view(signal, length, 1)[:, :: frame_step.item()]
    return dft(np.swapaxes(frames if window is None else frames * window, -1, -2), onesided=onesided)


@kernel("MelWeightMatrix")
def mel_weight_matrix(
    num_mel_bins: Array,
    dft_length: Array,
    sample_rate: Array,
    lower_edge_hertz: Array,
    upper_edge_hertz: Array,
    *,
    output_datatype: int = 1,
) -> Array:
    bands, length = num_mel_bins.item(), dft_length.item()
    check_size((length // 2 + 1, bands), np.dtype(np.float64))
    low, high = (
        2595 * math.log10(1 + float(edge.item()) / 700) for edge in (lower_edge_hertz, upper_edge_hertz)
    )
    hertz = 700 * (10 ** (np.linspace(low, high, bands + 2, endpoint=False) / 2595) - 1)
    edges = (length + 1) * hertz // sample_rate.item()
    # Each band is a triangle over the bins from one edge, through the next, to the one after.
    left, peak, right = edges[:-2], edges[1:-1], edges[2:]
    bins = np.arange(length // 2 + 1)[:, None]
    slopes = np.where(bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak))
    return np.where(bins == peak, 1, np.maximum(slopes, 0)).astype(dtype_of(output_datatype))


def _complex(x: Array) -> Array:
    return x[..., 0] + 1j * x[..., 1] if x.shape[-1] == 2 else x[..., 0]
