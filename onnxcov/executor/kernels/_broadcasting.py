"""The operands of elementwise operators."""

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import positive_axis
from onnxcov.executor.values import Array


def same_type(*operands: Array) -> None:
    """ONNX never promotes, and NumPy would do so in silence."""
    for other in operands[1:]:
        if other.dtype != operands[0].dtype:
            raise InvalidError(f"its inputs differ in type: {operands[0].dtype} and {other.dtype}")


def align(a: Array, b: Array, broadcast: int, axis: int | None) -> Array:
    """`b`, shaped for NumPy's broadcasting. Before opset 7 it lines up with `a` from `axis` on."""
    if not broadcast or axis is None or b.size == 1:
        return b
    return b.reshape(b.shape + (1,) * (a.ndim - positive_axis(axis, a.ndim) - b.ndim))


def operands(a: Array, b: Array, broadcast: int = 0, axis: int | None = None) -> tuple[Array, Array]:
    """Two inputs of one type, ready for a NumPy function."""
    same_type(a, b)
    return a, align(a, b, broadcast, axis)
