"""Functions of one element. NumPy's own keep the element type."""

import numpy as np

from onnxcov.executor.kernels._arrays import in_blocks, widened
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array

# P, highest power first, fitted so that tanh(x * P(x * x)) is within 3e-7 of erf(x), relatively.
_ERF_TERMS = (
    1.41896928e-7,
    -5.66907782e-6,
    8.76401276e-5,
    -6.19790122e-4,
    -1.91826471e-4,
    0.102769055,
    1.12837927,
)


@kernel("Abs")
def absolute(x: Array) -> Array:
    return np.abs(x)


@kernel("Acos")
def acos(x: Array) -> Array:
    return np.acos(x)


@kernel("Acosh")
def acosh(x: Array) -> Array:
    return np.acosh(x)


@kernel("Asin")
def asin(x: Array) -> Array:
    return np.asin(x)


@kernel("Asinh")
def asinh(x: Array) -> Array:
    return np.asinh(x)


@kernel("Atan")
def atan(x: Array) -> Array:
    return np.atan(x)


@kernel("Atanh")
def atanh(x: Array) -> Array:
    return np.atanh(x)


@kernel("BitwiseNot")
def bitwise_not(x: Array) -> Array:
    return np.invert(x)


@kernel("Ceil")
def ceil(x: Array) -> Array:
    return np.ceil(x)


@kernel("Cos")
def cos(x: Array) -> Array:
    return np.cos(x)


@kernel("Cosh")
def cosh(x: Array) -> Array:
    return np.cosh(x)


@kernel("Exp")
def exp(x: Array) -> Array:
    return np.exp(x)


@kernel("Expm1")
def expm1(x: Array) -> Array:
    return np.expm1(x)


@kernel("Floor")
def floor(x: Array) -> Array:
    return np.floor(x)


@kernel("IsNaN")
def is_nan(x: Array) -> Array:
    return np.isnan(x)


@kernel("Log")
def log(x: Array) -> Array:
    return np.log(x)


@kernel("Log1p")
def log1p(x: Array) -> Array:
    return np.log1p(x)


@kernel("Neg")
def neg(x: Array) -> Array:
    return np.negative(x)


@kernel("Not")
def logical_not(x: Array) -> Array:
    return np.logical_not(x)


@kernel("Reciprocal")
def reciprocal(x: Array) -> Array:
    return np.reciprocal(x)


@kernel("Round")
def round_to_even(x: Array) -> Array:
    return np.rint(x)


@kernel("Sign")
def sign(x: Array) -> Array:
    return np.sign(x)


@kernel("Sin")
def sin(x: Array) -> Array:
    return np.sin(x)


@kernel("Sinh")
def sinh(x: Array) -> Array:
    return np.sinh(x)


@kernel("Sqrt")
def sqrt(x: Array) -> Array:
    return np.sqrt(x)


@kernel("Tan")
def tan(x: Array) -> Array:
    return np.tan(x)


@kernel("Tanh")
def tanh(x: Array) -> Array:
    return np.tanh(x)


@kernel("Erf")
@widened
def erf(x: Array) -> Array:
    """NumPy has no erf, and SciPy's takes four times as long as this for float32."""
    if x.dtype != np.float32:
        from scipy import special  # slow to import

        return special.erf(x)
    return in_blocks(_erf_of_singles, x)


def _erf_of_singles(x: Array) -> Array:
    square = (x * x).clip(0, 16)  # past 4, erf is 1 in float32
    total = _ERF_TERMS[0] * square
    for term in _ERF_TERMS[1:-1]:
        total += term
        total *= square
    total += _ERF_TERMS[-1]
    total *= x
    return np.tanh(total)


@kernel("IsInf")
def is_inf(x: Array, *, detect_negative: int = 1, detect_positive: int = 1) -> Array:
    return np.isinf(x) & np.where(np.signbit(x), bool(detect_negative), bool(detect_positive))
