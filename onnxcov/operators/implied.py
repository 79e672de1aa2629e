"""Attributes with no fixed default: where a node leaves one out, its operands decide the value."""

BY_WEIGHT = {
    **dict.fromkeys(("Conv", "ConvInteger", "ConvTranspose", "DeformConv"), ("kernel_shape", 1)),
    "com.microsoft.FusedConv": ("kernel_shape", 1),
    "QLinearConv": ("kernel_shape", 3),
    **dict.fromkeys(("GRU", "LSTM", "RNN"), ("hidden_size", 2)),
}
"""The attribute, and the input whose sizes after the second give it."""
