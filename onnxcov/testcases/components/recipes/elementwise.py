"""Operators that keep their input's shape, and reductions."""

import numpy as np
from onnx import TensorProto

from onnxcov.executor.values import Array
from onnxcov.operators.catalogue import element_types
from onnxcov.operators.families import FAMILIES, family_of
from onnxcov.operators.types import ELEMENT_TYPES, type_number
from onnxcov.testcases.components.recipes.registry import SOME_AXES, Slot, axis_of, need, node, recipe
from onnxcov.testcases.components.records import Operands
from onnxcov.testcases.components.values import converted
from onnxcov.testdata.comparison import is_float

_GATES = ("Sigmoid", "HardSigmoid", "Tanh", "Softplus")
_OF_IMAGES = ("convolution", "pooling", "resampling")


@recipe("""Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Cos Cosh Erf Exp Expm1 Floor Log Log1p Neg Not
    Reciprocal Round Sign Sin Sinh Sqrt Tan Tanh Celu Elu Gelu HardSigmoid HardSwish LeakyRelu Mish Relu Selu
    Sigmoid Softplus Softsign Swish ThresholdedRelu Identity Dropout Shape Size Optional
    OptionalGetElement OptionalHasElement DynamicQuantizeLinear ai.onnx.ml.Binarizer""")
def plain(slot: Slot) -> Operands:
    return node(slot.x)


@recipe("Shrink")
def shrink(slot: Slot) -> Operands:
    """With the defaults, it leaves whole numbers as they are."""
    return node(slot.x, lambd=1.5, bias=1.0) if "int" in slot.element else node(slot.x)


@recipe("Softmax LogSoftmax Hardmax LpNormalization LogCumSumExp ArgMax ArgMin Flatten", SOME_AXES)
def along_an_axis(slot: Slot) -> Operands:
    return node(slot.x, axis=min(1, slot.x.ndim - 1) if slot.op.startswith("Arg") else None)


@recipe("IsNaN IsInf NonZero Unique")
def special_values(slot: Slot) -> Operands:
    x = slot.x
    if not slot.before:
        x = x.copy()
        specials = {"IsNaN": [np.nan, np.inf], "IsInf": [np.inf, -np.inf, np.nan]}.get(slot.op, [0])
        x.flat[::3] = [""] if slot.element == "string" else specials
    return node(x, outputs=4 if slot.op == "Unique" and not slot.after else 1)


@recipe("Clip")
def clip(slot: Slot) -> Operands:
    low, high = np.quantile(slot.x.astype(np.float64), [0.25, 0.75], method="nearest")
    if "min" in slot.given or "max" in slot.given:
        return node(slot.x)
    return node(slot.x, min=low, max=high)


def _partner(slot: Slot, element: str = "") -> Array:
    """Alone, a tensor that broadcasts. In a chain, a bias: by channel after an image operator."""
    x = slot.x
    if slot.version < (8 if family_of(slot.op) == "variadic" else 7):
        return slot.data(*x.shape, element=element)
    if x.ndim > 2 and any(family_of(link.op) in _OF_IMAGES for link in slot.before):
        return slot.data(x.shape[1], *[1] * (x.ndim - 2), element=element)
    return slot.data(*x.shape[1 if slot.is_alone else -1 :], element=element)


@recipe("Add Sub And Or Xor BitwiseAnd BitwiseOr BitwiseXor Greater Less Max Min Mean Sum PRelu")
def binary(slot: Slot) -> Operands:
    return node(slot.x, _partner(slot))


@recipe("SwiGLU GeGLU", SOME_AXES)
def gated(slot: Slot) -> Operands:
    return node(slot.x, slot.data(*slot.x.shape))


@recipe("Mul")
def mul(slot: Slot) -> Operands:
    """After a gate it takes the gate's input, as in the exported forms of SiLU, HardSwish and Mish."""
    gated_value = None
    for link in reversed(slot.before):
        if link.op not in _GATES:
            break
        gated_value = link.inputs[0]
    return node(slot.x, _partner(slot) if gated_value is None else gated_value)


@recipe("Equal GreaterOrEqual LessOrEqual")
def with_ties(slot: Slot) -> Operands:
    """Only exact values are tied, as two right kernels may round the others differently."""
    other = slot.data(*slot.x.shape)
    tied = np.arange(slot.x.size).reshape(slot.x.shape) % 3 == 0
    if is_float(slot.x.dtype):
        tied &= (slot.x.astype(np.float64) * 4096 % 1 == 0) & (slot.x.itemsize > 2 or not slot.before)
    other[tied] = slot.x[tied]
    return node(slot.x, other)


@recipe("Div Mod")
def divide(slot: Slot) -> Operands:
    divisor = _partner(slot)
    divisor[np.abs(divisor.astype(np.float64)) < 0.25] = 2
    return node(slot.x, divisor, fmod=1 if slot.op == "Mod" and "int" not in slot.element else None)


@recipe("Pow")
def power(slot: Slot) -> Operands:
    shape = _partner(slot).shape
    exponent = slot.indices(3 if "int" in slot.element else 4, *shape) if slot.is_alone else np.array(2)
    return node(slot.x, converted(exponent, slot.element))


@recipe("BitShift")
def shift(slot: Slot) -> Operands:
    return node(slot.x, slot.indices(4, *_partner(slot).shape), direction="LEFT")


@recipe("Where")
def where(slot: Slot) -> Operands:
    shape = slot.x.shape
    if slot.before and slot.element == "bool":
        return node(slot.x, slot.data(*shape, element="float"), slot.data(*shape, element="float"))
    return node(slot.data(*shape, element="bool"), slot.x, _partner(slot))


def _cast_target(slot: Slot) -> str:
    if isinstance(code := slot.given.get("to"), int):
        need(0 < code <= len(ELEMENT_TYPES), f"{code} is no element type")
        return ELEMENT_TYPES[code - 1]
    if "saturate" in slot.given or "round_mode" in slot.given:
        return "float8e8m0" if "round_mode" in slot.given else "float8e4m3fn"
    takers = [element_types(schema.inputs[0]) for _, schema in slot.after if schema.inputs]
    # Whole numbers would flatten the small values that a chain passes on.
    usual = ("float", "float16" if slot.before else "int32", "double", "int32", "int64", "bool", "uint8")
    wanted = [name for name in usual if name != slot.element]
    return next(
        name
        for count in range(len(takers), -1, -1)
        for name in wanted
        if all(name in t for t in takers[:count])
    )


@recipe("Cast CastLike")
def cast(slot: Slot) -> Operands:
    x, target = slot.x, _cast_target(slot)
    if slot.element == "string" and not slot.before:
        x = slot.data(*x.shape, element="double").astype(str).astype(object)
    if (target.startswith("uint") or target == "float8e8m0") and "int" not in slot.element:
        need(x.astype(np.float64).min() >= 0, "a negative float has no unsigned value")
    if slot.op == "CastLike":
        return node(x, slot.data(1, element=target))
    code = type_number(target)
    return node(x, to=TensorProto.DataType.Name(code) if slot.version == 1 else code)


@recipe(" ".join(op for op in FAMILIES if op.startswith("Reduce")), SOME_AXES)
def reduce(slot: Slot) -> Operands:
    return node(slot.x, axes=[min(1, slot.x.ndim - 1) if slot.is_alone else slot.x.ndim - 1])


@recipe("CumSum CumProd", SOME_AXES)
def cumulative(slot: Slot) -> Operands:
    return node(slot.x, axis=min(1, slot.x.ndim - 1))


@recipe("TopK", SOME_AXES)
def top_k(slot: Slot) -> Operands:
    return node(slot.x, k=[min(3, slot.x.shape[axis_of(slot, -1)])])


@recipe("Bernoulli")
def bernoulli(slot: Slot) -> Operands:
    """Probabilities of 0 and 1 alone give every generator the same result."""
    return node(slot.x if slot.before else converted(slot.indices(2, *slot.x.shape), slot.element))


@recipe("RandomNormalLike RandomUniformLike Multinomial", (2,))
def random_like(slot: Slot) -> Operands:
    return node(
        slot.x, dtype=None if slot.op == "Multinomial" or "float" in slot.element else TensorProto.FLOAT
    )


@recipe("RandomNormal RandomUniform")
def random(slot: Slot) -> Operands:
    return node(shape=slot.x.shape, dtype=type_number(slot.element))
