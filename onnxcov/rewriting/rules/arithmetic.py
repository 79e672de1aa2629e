"""Elementwise arithmetic, comparisons and logic, and matrix products."""

from functools import partial, reduce

from onnxcov.rewriting.builder import FLOATS, SIGNED, Builder, Value, may_differ, require
from onnxcov.rewriting.registry import rule

_MIRRORS = {"Max": "Min", "Min": "Max", "Floor": "Ceil", "Ceil": "Floor"}


@rule("Sub")
def subtract(g: Builder, a: Value, b: Value) -> Value:
    require(g.dtype in SIGNED)
    return g.op("Add", a, g.op("Neg", b))


@rule("Neg")
def negate_by_mul(g: Builder, x: Value) -> Value:
    return g.op("Mul", x, g.number(-1))


@rule("Neg")
def negate_by_sub(g: Builder, x: Value) -> Value:
    return g.op("Sub", g.number(-0.0), x)


@rule("Sum")
def sum_in_pairs(g: Builder, *terms: Value) -> Value:
    return reduce(partial(g.op, "Add"), terms)


@rule("Mean")
def mean(g: Builder, *terms: Value) -> Value:
    return g.op("Mul", sum_in_pairs(g, *terms), g.number(1 / len(terms)))


@rule("Reciprocal")
def reciprocal(g: Builder, x: Value) -> Value:
    return g.op("Div", g.number(1), x)


@rule("Pow")
def small_power(g: Builder, x: Value, exponent: Value) -> Value:
    require(g.use.scalar in (2, 3) and (exponent.rank == 0 or exponent.rank <= x.rank))
    square = g.op("Mul", x, x)
    return square if g.use.scalar == 2 else g.op("Mul", square, x)


@rule("Pow")
def half_power(g: Builder, x: Value, exponent: Value) -> Value:
    require(g.use.scalar == 0.5 and g.dtype in FLOATS and (exponent.rank == 0 or exponent.rank <= x.rank))
    return g.op("Sqrt", x)


@rule("Sqrt")
def square_root(g: Builder, x: Value) -> Value:
    return g.op("Pow", x, g.number(0.5))


@rule("Abs")
def absolute(g: Builder, x: Value) -> Value:
    require(g.dtype in SIGNED)
    return g.op("Max", x, g.op("Neg", x))


@rule(*_MIRRORS)
def mirrored(g: Builder, *operands: Value) -> Value:
    """For floats alone, as the lowest integer has no negative."""
    require(g.use.op in ("Floor", "Ceil") or g.dtype in FLOATS)
    return g.op("Neg", g.op(_MIRRORS[g.use.op], *(g.op("Neg", x) for x in operands)))


@rule("Greater", "Less")
def swapped(g: Builder, a: Value, b: Value) -> Value:
    return g.op("Less" if g.use.op == "Greater" else "Greater", b, a)


@rule("And", "Or")
def de_morgan(g: Builder, a: Value, b: Value) -> Value:
    return g.op("Not", g.op("Or" if g.use.op == "And" else "And", g.op("Not", a), g.op("Not", b)))


@rule("Not")
def equal_to_false(g: Builder, x: Value) -> Value:
    return g.op("Equal", x, g.number(False, "bool"))


@rule("Xor")
def unequal(g: Builder, a: Value, b: Value) -> Value:
    return g.op("Not", g.op("Equal", a, b))


@rule("IsNaN")
def unequal_to_itself(g: Builder, x: Value) -> Value:
    return unequal(g, x, x)


@rule("Gemm")
def gemm(
    g: Builder,
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    if may_differ(transA, 0):
        a = transposed(g, a, 2 if g.opset < 29 or g.untyped else a.rank)
    if may_differ(transB, 0):
        b = transposed(g, b, 2)
    product = g.op("MatMul", a, scaled(g, b, alpha))  # b is mostly a weight, so that this folds
    return g.op("Add", product, scaled(g, c, beta)) if c and may_differ(beta, 0) else product


@rule("MatMul")
def matrix_product(g: Builder, a: Value, b: Value) -> Value:
    require(a.rank == b.rank == 2)
    return g.op("Gemm", a, b, g.number([0]) if g.opset < 11 else None)


def transposed(g: Builder, x: Value, rank: int) -> Value:
    """With its last two axes swapped."""
    return g.op("Transpose", x, perm=[*range(rank - 2), rank - 1, rank - 2]) if rank > 1 else x


def scaled(g: Builder, x: Value, factor: float) -> Value:
    return g.op("Mul", x, g.number(factor)) if may_differ(factor, 1) else x
