"""Fuzzes the readers of binary models, shape inference, and the counting of what they read.

A file may be refused, but only with a ModelError. Of one that is read, the operators must be those that
protobuf finds in the whole file, and the records must come back from the journal's format unchanged.

onnx's shape inference is C++ and crashes on some models, which `scan` survives and the fuzzer does not.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BytesIO
from random import Random
from unittest.mock import patch

import msgspec
import numpy as np
from google.protobuf.message import DecodeError, EncodeError
from onnx import ModelProto, helper, numpy_helper, parser

from fuzz.driver import Harness, main
from fuzz.wire_mutations import change, change_bytes, repeat_nodes
from onnxcov.base.errors import ModelError
from onnxcov.census.records import Model, Occurrence
from onnxcov.census.uses import count_uses
from onnxcov.graph import inference, nodes_only, reader
from onnxcov.graph.dimensions import input_sizes
from onnxcov.graph.formats import parse_binary
from onnxcov.graph.walker import external_files

HEAD = """<ir_version: 10, producer_name: "pytorch",
    opset_import: ["" : 18, "local" : 1, "ai.onnx.ml" : 3, "com.microsoft" : 1]>"""
FUNCTION = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
GRAPHS = (
    """g (float[N,2,4,4] x, float[2,2,1,1] w) => (float[?,?] y) <int64[2] s = {0, -1}> {
        c = Conv<strides=[1,1], auto_pad="VALID">(x, w)  r = LeakyRelu<alpha=0.1>(c)  y = Reshape(r, s) }""",
    """g (bool c, float[2] x) => (float[2] y) {
        y = If(c) <then_branch = t () => (float[2] a) { a = Erf(x) },
                   else_branch = e () => (float[2] b) {
            k = Constant<value=float[2] {1,2}>() b = Add(x, k) }> }""",
    """g (int64 n, float[2] x) => (float[2] y) { y = Loop(n, , x) <body =
        b (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
            d = Identity(c)  w = local.F<a=2.0>(v) }> }"""
    f"{FUNCTION} F<a: float = 1.0>(x) => (y) {{ t = local.G(x)  y = Elu<alpha: float = @a>(t) }}"
    f"{FUNCTION} G(x) => (y) {{ s = Shape(x)  z = ConstantOfShape(s)  y = Sub(z, x) }}",
    """g (seq(float[2]) s, optional(float[2]) o, map(int64, float) m) => (int64[2] y) {
        y = Cast<to=7>(c)  c = ConcatFromSequence<axis=0>(s)  h = OptionalHasElement(o)
        v = ai.onnx.ml.DictVectorizer<int64_vocabulary=[1,2]>(m) }""",
    """g (float[N,"past + N",4] x) => (float[?,?] y)
        <int64[1] zero = {0}, int64[1] one = {1}, int64 i = {1}> {
        s = Shape(x)  n = Gather(s, i)  u = Unsqueeze(n, zero)  h = Slice(s, zero, one)  m = Mul(u, h)
        k = Constant<value_ints=[-1]>()  c = Concat<axis=0>(m, k)  r = Reshape(x, c)  a = Range(i, n, i)
        e = Expand(a, u)  t = Tile(r, c)  q = Squeeze(t)  f = Flatten(x)  y, z = Split<num_outputs=2>(q) }""",
    """g (float[N,4] x) => (float[N,4] y) <float two = {2}, float one = {1}, float half = {0.5},
        float root = {1.4142135}, int64[1] last = {-1}> {
        p = Pow(x, two)  v = ReduceMean(p, last)  a = Add(v, one)  s = Sqrt(a)  n = Div(x, s)
        d = Div(n, root)  e = Erf(d)  b = Add(e, one)  m = Mul(n, b)  g = Mul(m, half)  y = Identity(g) }""",
    """g (uint8[1,2] x) => (uint8[1,2] y) <float s = {0.1}, uint8 z = {0}, uint8[2,2] w = {1,2,3,4}> {
        a = DequantizeLinear(x, s, z)  b = DequantizeLinear(w, s, z)  m = MatMul(a, b)  r = Relu(m)
        y = QuantizeLinear(r, s, z) }""",
    """g (float[N,2,4] q, float[N,1,past,2] cache) => (float[N,2,4] y) {
        a, k, v = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1>(q, q, q, cache, cache)
        e = Einsum<equation="...ij,...kj->...ik">(a, q)  p = MaxPool<kernel_shape=[2]>(e)  y = Relu(a) }""",
)


def counted(read_model: Callable[[], ModelProto], **how: bool) -> Counter[str] | None:
    """The model's operators, or None if it is refused."""
    try:
        model = read_model()
        external_files(model)
        found = count_uses(model, sizes=input_sizes(model.graph, {}), **how)
    except ModelError:
        return None
    assert msgspec.json.decode(msgspec.json.encode(found), type=tuple[Occurrence, ...]) == found
    return Model("", found).ops


def check(data: bytes) -> bool:
    """With thresholds so low that a few hundred bytes reach the code that is meant for large files."""
    with (
        patch.multiple(reader, SMALL_BYTES=40, LIST_BYTES=32, WINDOW_BYTES=64),
        patch.multiple(nodes_only, NEAR_BYTES=16, TAIL_BYTES=128),
        patch.multiple(inference, MOST_COPIES=30, SLICE_NODES=3),
    ):
        ops = counted(lambda: reader.read_structure(BytesIO(data), len(data)))
        counted(lambda: nodes_only.read_nodes(BytesIO(data), len(data)), typed=False)
    if ops is not None:
        assert counted(lambda: parse_binary(data), infer=len(data) % 2 == 0) in (ops, None)
    return ops is not None


def mutate(data: bytes, random: Random) -> bytes | None:
    """Mostly changes the parsed model, or the bytes of one inner message, so that the file is still read."""
    if (how := random.random()) < 0.85:
        with suppress(DecodeError, EncodeError, LookupError, TypeError, ValueError):
            model = ModelProto.FromString(data)
            for _ in range(random.choice((1, 1, 2, 4))):
                (change if how < 0.7 else change_bytes)(model, random)
            return model.SerializeToString()
    return None


def stretch(data: bytes, random: Random, more: int) -> bytes:
    with suppress(DecodeError, EncodeError, LookupError, TypeError, ValueError):
        repeat_nodes(model := ModelProto.FromString(data), random, more)
        return model.SerializeToString()
    return data


def seeds() -> Iterator[bytes]:
    for text in GRAPHS:
        model = parser.parse_model(HEAD + text)
        yield model.SerializeToString()
        weights = numpy_helper.from_array(np.arange(100, dtype=np.float32), "weights")
        model.graph.initializer.append(weights)
        yield model.SerializeToString()
    values, indices = (numpy_helper.from_array(np.arange(8, dtype=t), "sparse") for t in ("f", "q"))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [9]))
    lists = {"ints": range(300, 330), "floats": [0.5] * 9, "strings": ["a", "b"], "tensors": [values]}
    model.graph.node.append(helper.make_node("Custom", ["sparse"], ["out"], "name", domain="local", **lists))
    yield model.SerializeToString()


HARNESS = Harness(check, seeds, ("onnxcov.graph", "onnxcov.census", "onnxcov.operators"), mutate, stretch)

if __name__ == "__main__":
    main(HARNESS)
