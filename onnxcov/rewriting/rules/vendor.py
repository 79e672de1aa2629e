"""ONNX Runtime's fused operators, and the experimental ones that left the standard."""

import math
from collections.abc import Sequence

import numpy as np

from onnxcov.rewriting.builder import Builder, Value, require
from onnxcov.rewriting.registry import rule
from onnxcov.rewriting.rules.activation import axes_from
from onnxcov.rewriting.rules.arithmetic import scaled, transposed
from onnxcov.rewriting.rules.normalization import standardized


@rule("Affine")
def affine(g: Builder, x: Value, *, alpha: float = 1.0, beta: float = 0.0) -> Value:
    return g.op("Add", scaled(g, x, alpha), g.number(beta))


@rule("ImageScaler")
def image_scaler(g: Builder, x: Value, *, bias: Sequence[float], scale: float = 1.0) -> Value:
    return g.op("Add", scaled(g, x, scale), g.number(np.reshape(list(bias), (-1, 1, 1))))


@rule("com.microsoft.FusedGemm")
def fused_gemm(
    g: Builder, a: Value, b: Value, c: Value | None = None, *, activation: str, **gemm: float
) -> Value:
    require(activation in ("Relu", "Sigmoid", "Tanh"))
    return g.op(activation, g.op("Gemm", a, b, c, **gemm))


@rule("com.microsoft.FusedMatMul")
def fused_matmul(
    g: Builder,
    a: Value,
    b: Value,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Value:
    require(not transBatchA and not transBatchB)
    a, b = (transposed(g, x, x.rank) if wanted else x for x, wanted in ((a, transA), (b, transB)))
    return g.op("MatMul", a, scaled(g, b, alpha))


@rule("com.microsoft.Gelu", "com.microsoft.BiasGelu", "com.microsoft.FastGelu")
def standard_gelu(g: Builder, x: Value, bias: Value | None = None) -> Value:
    approximate = "tanh" if g.use.op.endswith("FastGelu") else None
    return g.op("Gelu", g.op("Add", x, bias) if bias else x, approximate=approximate)


@rule("com.microsoft.Gelu", "com.microsoft.BiasGelu", "com.microsoft.FastGelu")
def gelu_before_opset_20(g: Builder, x: Value, bias: Value | None = None) -> Value:
    require(g.opset < 20)
    dtype = bias.dtype if bias else x.dtype

    def times(value: Value, factor: float) -> Value:
        return g.op("Mul", value, g.number(factor, dtype))

    x = g.op("Add", x, bias) if bias else x
    if g.use.op.endswith("FastGelu"):
        cubic = g.op("Mul", x, g.op("Add", times(g.op("Mul", x, x), 0.044715), g.number(1, dtype)))
        gate = g.op("Tanh", times(cubic, math.sqrt(2 / math.pi)))
    else:
        gate = g.op("Erf", times(x, math.sqrt(0.5)))
    return g.op("Mul", times(x, 0.5), g.op("Add", gate, g.number(1, dtype)))


@rule("com.microsoft.QuickGelu")
def quick_gelu(g: Builder, x: Value, *, alpha: float = 1.702) -> Value:
    return g.op("Mul", x, g.op("Sigmoid", scaled(g, x, alpha)))


@rule("com.microsoft.SkipLayerNormalization")
def skip_layer_normalization(
    g: Builder,
    x: Value,
    skip: Value,
    gamma: Value,
    beta: Value | None = None,
    bias: Value | None = None,
    *,
    epsilon: float = 1e-12,
) -> list[Value | None]:
    total = g.op("Add", x, skip)
    total = g.op("Add", total, bias) if bias else total
    if g.opset >= 17:
        return [g.op("LayerNormalization", total, gamma, beta, epsilon=epsilon), None, None, total]
    y = g.op("Mul", standardized(g, total, gamma.dtype, axes_from(g, x, -1), epsilon)[0], gamma)
    return [g.op("Add", y, beta) if beta else y, None, None, total]
