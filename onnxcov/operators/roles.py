"""Which operands of an operator are data, as opposed to weights, indices and parameters."""

from functools import cache

from onnxcov.operators.families import family_of

QUANTIZE = frozenset({"QuantizeLinear", "com.microsoft.QuantizeLinear"})
DEQUANTIZE = frozenset({"DequantizeLinear", "com.microsoft.DequantizeLinear"})
FLOAT_PARAMETERS = frozenset(
    {"Clip", "Dropout", "NonMaxSuppression", "OneHot", "Pad", "Pow", "Range", "Resize", "Upsample"}
)
"""Operators whose later inputs of floats are settings, and no weights."""

_SIZED_BY_INPUTS = ("ConstantOfShape", "Range", "BlackmanWindow", "HammingWindow", "HannWindow")


def is_elementwise(op: str) -> bool:
    """Of several inputs, which it broadcasts."""
    return family_of(op) in ("binary", "comparison", "variadic")


@cache
def data_inputs(op: str, count: int) -> range:
    """The places of the data among so many inputs."""
    if is_elementwise(op) or op in ("Concat", "Einsum"):
        return range(count)
    return range(min(count, 2 if family_of(op) == "matmul" else 0 if op in _SIZED_BY_INPUTS else 1))
