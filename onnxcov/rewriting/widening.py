"""Lowering a 16-bit node in `float`, where its steps would overflow or round away what a kernel keeps."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from onnxcov.census.records import Use
from onnxcov.rewriting.sketch import Sketch
from onnxcov.rewriting.values import HALVES, Value, require

Way = Callable[[Sketch, list[Value | None]], Sequence[Value | None]]

_IN_FLOAT = """Affine Attention BatchNormalization Celu Elu Gelu ImageScaler LinearAttention LogSoftmax Mean
    MeanVarianceNormalization Mish NegativeLogLikelihoodLoss ReduceL2 ReduceLogSum ReduceSumSquare Selu
    Sigmoid Softmax SoftmaxCrossEntropyLoss SwiGLU Swish com.microsoft.BiasGelu com.microsoft.FastGelu
    com.microsoft.Gelu com.microsoft.QuickGelu com.microsoft.SkipLayerNormalization"""
_ALWAYS = frozenset(_IN_FLOAT.split())


def precise_enough(way: Way, g: Sketch, operands: list[Value | None]) -> Sequence[Value | None]:
    """The outputs of a rule or a function body, between casts if it needs them."""
    use = g.use
    if g.blind or not _needs_float(use):
        return way(g, operands)
    known = use.dtype or next(filter(None, use.inputs or ()), None)
    require(known)
    if known not in HALVES:
        return way(g, operands)

    def wide(names: tuple[str | None, ...] | None) -> tuple[str | None, ...]:
        return tuple("float" if name in HALVES else name for name in names or ())

    def widened(x: Value) -> Value:
        return replace(x, name=g.cast(x, "float").name, known_type="float") if x.dtype in HALVES else x

    g.use = use._replace(dtype="float", inputs=wide(use.inputs), outputs=wide(use.outputs))
    outputs = way(g, [x and widened(x) for x in operands])
    g.use = use
    # An output of unknown type is a vendor's, and has that of the inputs.
    types = (name or known for name in use.outputs or ())
    return [g.cast(y, name) if y and name in HALVES else y for y, name in zip(outputs, types, strict=False)]


def _needs_float(use: Use) -> bool:
    if use.op in ("Gemm", "com.microsoft.FusedMatMul"):
        attributes = dict(use.attributes or ())
        return attributes.get("alpha", 1) != 1 or attributes.get("beta", 1) not in (0, 1)
    return use.op in _ALWAYS or (use.op == "Sum" and len(use.inputs or ()) > 2)
