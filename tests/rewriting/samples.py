"""Random single nodes for each operator that has a rule or a function body."""

from dataclasses import dataclass, field

import numpy as np
from onnx import TensorProto, helper, numpy_helper

SAMPLERS = {}
FLOATS = (np.float32, np.float32, np.float32, np.float64, np.float16)
NUMBERS = (*FLOATS, np.int32, np.int64)
OPSETS = (7, 9, 10, 11, 12, 13, 14, 17, 18, 20, 21, 23, 24)


@dataclass
class Stored:
    """An input that is always an initializer."""

    array: np.ndarray


@dataclass
class Sample:
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: int = 1
    read: tuple | None = None
    """The outputs that the graph has, if not all."""


class Draw:
    def __init__(self, seed, op, opsets):
        self.rng, self.op = np.random.default_rng(seed), op
        self.opset = self.pick(*opsets)
        self.float, self.number = self.pick(*FLOATS), self.pick(*NUMBERS)

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def shape(self, low=0, high=4):
        return [self.between(1, 4) for _ in range(self.between(low, high))]

    def tensor(self, shape, dtype=None, scale=3):
        if dtype is bool:
            return np.asarray(self.rng.random(shape) < 0.5)
        return np.asarray(self.rng.standard_normal(shape) * scale).astype(dtype or self.float)

    def wild(self, shape, dtype=None):
        """With values at which a careless formula overflows."""
        return self.tensor(shape, dtype, self.pick(1, 3, 100))

    def positive(self, shape, dtype=None):
        return np.asarray(self.rng.random(shape) * 3 + 0.1).astype(dtype or self.float)

    def broadcast(self, shape):
        return [self.pick(size, size, 1) for size in shape[self.between(0, len(shape)) :]]

    def axis(self, rank):
        return self.between(-rank if self.opset >= 11 else 0, rank - 1)

    def axes(self, rank, count):
        axes = self.rng.permutation(rank)[:count]
        return [int(axis) - rank * self.between(0, self.opset >= 11) for axis in axes]

    def listed(self, name, numbers, since):
        """Further inputs and attributes, for a list that became an input."""
        return ([Stored(np.array(numbers, np.int64))], {}) if self.opset >= since else ([], {name: numbers})

    def some(self, **attributes):
        return {name: value for name, value in attributes.items() if self.pick(True, True, False)}


def samples(ops, since=7, until=24):
    def register(sampler):
        for op in ops.split():
            SAMPLERS[op] = sampler, [opset for opset in OPSETS if since <= opset <= until]
        return sampler

    return register


@samples("Identity Neg Abs Relu Sigmoid Softplus Softsign Floor Ceil Reciprocal Size Selu Elu")
@samples("com.microsoft.Gelu")
@samples("Shrink", 9)
@samples("ThresholdedRelu", 10)
@samples("Celu", 12)
@samples("HardSwish", 14)
@samples("Mish", 18)
@samples("Swish", 24)
def unary(d):
    return Sample([d.wild(d.shape(), d.number if d.op in ("Identity", "Neg", "Abs") else None)])


@samples("Sqrt")
def positive(d):
    return Sample([d.positive(d.shape())])


@samples("IsNaN", 9)
def with_nans(d):
    x = d.tensor(d.shape())
    return Sample([np.where(x > 0, x, np.nan).astype(x.dtype)])


@samples("Gelu", 20)
def gelu(d):
    return Sample([d.wild(d.shape())], d.some(approximate=d.pick("none", "tanh")))


@samples("LeakyRelu com.microsoft.QuickGelu")
def with_alpha(d):
    return Sample([d.wild(d.shape())], d.some(alpha=d.pick(0.2, 1.5, -0.5)))


@samples("HardSigmoid")
@samples("Affine", 7, 9)
def with_alpha_and_beta(d):
    return Sample([d.wild(d.shape())], d.some(alpha=d.pick(0.3, 1.0, -2.0), beta=0.25))


@samples("ImageScaler", 7, 9)
def image_scaler(d):
    x = d.tensor(d.shape(4, 4))
    return Sample([x], {"bias": [0.5 * c - 1 for c in range(x.shape[1] or 1)], "scale": d.pick(1.0, 0.25)})


@samples("Sub Greater Less PRelu")
@samples("GreaterOrEqual LessOrEqual", 12)
def binary(d):
    shape, dtype = d.shape(), d.number if d.opset >= 9 else d.float
    return Sample([d.tensor(shape, dtype), d.tensor(d.broadcast(shape), dtype)])


@samples("And Or Xor Not")
def logical(d):
    shape = d.shape()
    return Sample([d.tensor(shape, bool), d.tensor(d.broadcast(shape), bool)][: 1 if d.op == "Not" else 2])


@samples("Sum Mean Max Min")
def variadic(d):
    shape = d.shape()
    return Sample([d.tensor(d.broadcast(shape) if d.opset > 7 else shape) for _ in range(d.between(1, 4))])


@samples("Pow")
def power(d):
    exponent = np.full(d.pick((), (), (1,)), d.pick(2, 3, 0.5, 0.5, 1.5), d.float)
    return Sample([d.positive(d.shape()) * (d.pick(1, -1) if exponent >= 2 else 1), Stored(exponent)])


@samples("Clip")
def clip(d):
    x, bounds = d.tensor(d.shape()), d.some(min=-1.0, max=d.pick(2.0, 6.0))
    if d.opset < 11:
        return Sample([x], bounds)
    return Sample([x, *(np.array(bounds[end], x.dtype) if end in bounds else None for end in ("min", "max"))])


@samples("Cast")
def cast(d):
    x = d.tensor(d.shape(), d.number)
    return Sample([x], {"to": d.pick(helper.np_dtype_to_tensor_dtype(x.dtype), TensorProto.FLOAT)})


@samples("CastLike", 15)
def cast_like(d):
    return Sample([d.tensor(d.shape()), d.tensor(d.shape(), d.number)])


@samples("Dropout")
def dropout(d):
    x, outputs = d.tensor(d.shape()), d.between(1, 2)
    if d.opset < 12:
        return Sample([x], d.some(ratio=0.3), outputs, read=(0,))
    more = [np.array(0.3, np.float32), Stored(np.array(False))][: d.between(0, 2)]
    return Sample([x, *more], d.some(seed=1), outputs, read=(0,))


@samples("Flatten")
def flatten(d):
    x = d.tensor(d.shape(1))
    return Sample([x], {"axis": d.pick(d.axis(x.ndim), d.axis(x.ndim), x.ndim)})


@samples("Squeeze")
def squeeze(d):
    shape = d.shape(1)
    axes = d.axes(len(shape), d.between(1, len(shape)))
    for axis in axes:
        shape[axis] = 1
    more, attributes = d.listed("axes", axes, 13) if d.between(0, 4) else ([], {})
    return Sample([d.tensor(shape, d.number), *more], attributes)


@samples("Unsqueeze")
def unsqueeze(d):
    shape, count = d.shape(), d.between(1, 3)
    if d.opset >= 14 and shape and not d.between(0, 3):
        shape[-1] = 0
    more, attributes = d.listed("axes", d.axes(len(shape) + count, count), 13)
    return Sample([d.tensor(shape, d.number), *more], attributes)


@samples("ConstantOfShape", 9)
def constant_of_shape(d):
    value = numpy_helper.from_array(d.tensor([1], d.number))
    return Sample([np.array(d.shape(1), np.int64)], d.some(value=value))


@samples("Split")
def split(d):
    shape, count = d.shape(1), d.between(1, 4)
    axis = d.axis(len(shape))
    if d.pick(True, False):
        sizes = [d.between(0 if d.opset >= 13 else 1, 3) for _ in range(count)]
        shape[axis], (more, attributes) = sum(sizes), d.listed("split", sizes, 13)
    else:
        more, attributes = [], {"num_outputs": count} if d.opset >= 18 else {}
        shape[axis] = 3 * count - (d.between(0, 2) if attributes else 0)
    read = d.pick(None, None, sorted({0, count - 1}))
    return Sample([d.tensor(shape), *more], {"axis": axis, **attributes}, count, read)


@samples("GatherND", 11)
def gather_nd(d):
    data, outer = d.tensor(d.shape(1), d.number), d.shape(0, 2)
    sizes = np.array(data.shape[: d.between(1, data.ndim)])
    outer, ends = outer if sizes.all() else [0], np.maximum(sizes, 1)
    return Sample([data, d.rng.integers(-ends, ends, [*outer, len(sizes)])])


@samples("DepthToSpace")
def depth_to_space(d):
    block, (n, c, h, w) = d.between(1, 3), d.shape(4, 4)
    mode = d.some(mode=d.pick("DCR", "CRD")) if d.opset >= 11 else {}
    return Sample([d.tensor([n, c * block * block, h, w])], {"blocksize": block, **mode})


@samples("SpaceToDepth")
def space_to_depth(d):
    block, (n, c, h, w) = d.between(1, 3), d.shape(4, 4)
    return Sample([d.tensor([n, c, h * block, w * block])], {"blocksize": block})


@samples("Upsample", 7, 9)
def upsample(d):
    x, mode = d.tensor(d.shape(4, 4), np.float32), d.some(mode=d.pick("nearest", "linear"))
    scales = [1.0, 1.0, d.pick(1.0, 2.0, 1.5), d.pick(2.0, 3.0, 2.5)]
    if d.opset < 9:
        return Sample([x], {"scales": scales, **mode})
    return Sample([x, np.array(scales, np.float32)], mode)


@samples("Gemm com.microsoft.FusedGemm")
def gemm(d):
    (m, k, n), turned = d.shape(3, 3), d.some(transA=d.between(0, 1), transB=d.between(0, 1))
    a = d.tensor([k, m] if turned.get("transA") else [m, k])
    b = d.tensor([n, k] if turned.get("transB") else [k, n])
    c = [d.tensor(d.broadcast([m, n]))] if d.opset < 11 or d.between(0, 2) else []
    fused = {"activation": d.pick("Relu", "Tanh", "Sigmoid")} if "Fused" in d.op else {}
    return Sample([a, b, *c], turned | d.some(alpha=0.5, beta=d.pick(0.0, 2.0)) | fused)


@samples("MatMul com.microsoft.FusedMatMul")
def matmul(d):
    (m, k, n), batch = d.shape(3, 3), d.shape(0, 1)
    given = d.some(transA=d.between(0, 1), transB=d.between(0, 1), alpha=0.5) if "Fused" in d.op else {}
    a = d.tensor(batch + ([k, m] if given.get("transA") else [m, k]))
    return Sample([a, d.tensor([n, k] if given.get("transB") else [k, n])], given)


@samples("Softmax LogSoftmax")
def softmax(d):
    x = d.wild(d.shape(2))
    return Sample([x], d.some(axis=d.axis(x.ndim)))


@samples("GlobalAveragePool GlobalMaxPool")
def global_pool(d):
    return Sample([d.tensor(d.shape(3, 5))])


@samples("ReduceMean ReduceSum ReduceMin ReduceL1 ReduceL2 ReduceSumSquare")
@samples("ReduceLogSum", 18)
def reduction(d):
    x = (d.positive if d.op == "ReduceLogSum" else d.tensor)(d.shape(1))
    axes, since = d.axes(x.ndim, d.between(1, x.ndim)), 13 if d.op == "ReduceSum" else 18
    more, attributes = d.listed("axes", axes, since) if d.between(0, 3) else ([], {})
    return Sample([x, *more], attributes | d.some(keepdims=d.between(0, 1)))


@samples("BatchNormalization")
def batch_normalization(d):
    x = d.tensor(d.shape(2))
    weights = [d.tensor([x.shape[1]]) for _ in range(3)]
    return Sample([x, *weights, d.positive([x.shape[1]])], d.some(epsilon=0.01, momentum=0.5))


@samples("InstanceNormalization")
def instance_normalization(d):
    x = d.tensor([*d.shape(2, 3), 5])
    return Sample([x, d.tensor([x.shape[1]]), d.tensor([x.shape[1]])], d.some(epsilon=0.01))


@samples("MeanVarianceNormalization", 9)
def mean_variance_normalization(d):
    return Sample([d.tensor([*d.shape(3, 3), 5])], d.some(axes=[2, 3]))


@samples("GroupNormalization", 18)
def group_normalization(d):
    groups = d.between(1, 3)
    x, weights = d.tensor([*d.shape(1, 1), 2 * groups, *d.shape(0, 2), 5]), groups * (1 + (d.opset >= 21))
    return Sample([x, d.tensor([weights]), d.tensor([weights])], {"num_groups": groups})


@samples("LayerNormalization SimplifiedLayerNormalization", 11)
@samples("RMSNormalization", 23)
def layer_normalization(d):
    x, is_full = d.wild([*d.shape(1, 3), 5]), d.op == "LayerNormalization"
    axis = d.axis(x.ndim)
    weights = [d.tensor(x.shape[axis:]) for _ in range(d.between(1, 1 + is_full))]
    outputs = d.pick(1, 3) if is_full and d.opset >= 17 else 1
    return Sample([x, *weights], {"axis": axis, **d.some(epsilon=0.01)}, outputs)


@samples("com.microsoft.SkipLayerNormalization")
def skip_layer_normalization(d):
    shape = [*d.shape(2, 2), 6]
    inputs = [d.tensor(shape), d.tensor(shape), *(d.tensor([6]) for _ in range(d.between(1, 3)))]
    return Sample(inputs, d.some(epsilon=0.01), *d.pick((1, None), (4, (0, 3))))


@samples("com.microsoft.BiasGelu com.microsoft.FastGelu")
def biased_gelu(d):
    x = d.tensor(d.shape(1))
    return Sample([x, d.tensor(x.shape[-1:])][: 2 if "Bias" in d.op else d.between(1, 2)])


@samples("Attention", 23)
def attention(d):
    batch, length, size = d.shape(3, 3)
    heads, shared = d.pick((1, 1), (4, 2), (2, 2))
    q, k, v = (d.tensor([batch, count, length, size], np.float32, 1) for count in (heads, shared, shared))
    attributes = d.some(is_causal=1, scale=0.5)
    if d.pick(True, False):
        q, k, v = (x.reshape(batch, length, x.shape[1] * size) for x in (q, k, v))
        attributes |= {"q_num_heads": heads, "kv_num_heads": shared}
    return Sample([q, k, v], attributes)


@samples("RotaryEmbedding", 23)
def rotary_embedding(d):
    batch, heads, length, half = d.shape(4, 4)
    caches = [d.tensor([batch, length, half], np.float32) for _ in range(2)]
    shape, attributes = d.pick(
        ([batch, heads, length, 2 * half], {}), ([batch, length, heads * 2 * half], {"num_heads": heads})
    )
    return Sample([d.tensor(shape, np.float32), *caches], attributes | d.some(interleaved=1))


@samples("SoftmaxCrossEntropyLoss NegativeLogLikelihoodLoss", 12)
def loss(d):
    batch, *rest = d.shape(1, 3)
    inputs = [d.tensor([batch, 3, *rest]), d.rng.integers(0, 3, [batch, *rest])]
    return Sample(inputs, {"reduction": d.pick("none", "sum", "mean")})
