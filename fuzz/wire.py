"""Fuzzes the readers of binary models, and the counting of what they read.

Usage: python -m fuzz.wire [CORPUS...] -max_total_time=180 -timeout=10 -rss_limit_mb=2000 -max_len=4096

It needs atheris. A file may be refused, but only with a ModelError; the uses of one that is read must be
fit to store. With `--infer`, onnx's shape inference runs too. That is C++ and may crash, which `scan`
survives and the fuzzer does not.
"""

import json
import random
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import atheris
import numpy as np
from google.protobuf.message import DecodeError, Message
from onnx import ModelProto, helper, numpy_helper, parser

with atheris.instrument_imports(include=["onnxcov"]):
    from onnxcov.base.errors import ModelError
    from onnxcov.census.uses import count_uses
    from onnxcov.graph import nodes_only, reader

HEAD = '<ir_version: 10, opset_import: ["" : 18, "local" : 1, "ai.onnx.ml" : 3]>'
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
)


def shrink_thresholds() -> None:
    """So that files of a few hundred bytes reach the code that is meant for large ones."""
    reader.SMALL_BYTES, reader.LIST_BYTES, reader.WINDOW_BYTES = 24, 16, 64
    nodes_only.NEAR_BYTES, nodes_only.TAIL_BYTES = 16, 128


def read(data: bytes) -> None:
    for read_model, typed in ((reader.read_structure, True), (nodes_only.read_nodes, False)):
        with suppress(ModelError):
            uses = count_uses(read_model(BytesIO(data), len(data)), infer="--infer" in sys.argv, typed=typed)
            json.dumps(uses, ensure_ascii=False, allow_nan=False).encode()


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Mostly changes one inner message, so that the lengths around it stay right and the file is read."""
    choice = random.Random(seed)
    if choice.random() < 0.7:
        with suppress(DecodeError):
            model = ModelProto.FromString(data)
            inner = choice.choice(list(messages(model)))
            inner.ParseFromString(atheris.Mutate(inner.SerializeToString(), max_size))
            return model.SerializeToString()[:max_size]
    return atheris.Mutate(data, max_size)


def messages(message: Message) -> Iterator[Message]:
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                yield from messages(inner)


def seeds() -> Iterator[ModelProto]:
    for text in GRAPHS:
        model = parser.parse_model(HEAD + text)
        yield model
        weights = numpy_helper.from_array(np.arange(100, dtype=np.float32), "weights")
        model.graph.initializer.append(weights)
        yield model
    values, indices = (numpy_helper.from_array(np.arange(8, dtype=t), "sparse") for t in ("f", "q"))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [9]))
    lists = {"ints": range(300, 330), "floats": [0.5] * 9, "strings": ["a", "b"], "tensors": [values]}
    model.graph.node.append(helper.make_node("Custom", ["sparse"], ["out"], "name", domain="local", **lists))
    yield model


def main() -> None:
    shrink_thresholds()
    with tempfile.TemporaryDirectory() as folder:
        for number, model in enumerate(seeds()):
            Path(folder, str(number)).write_bytes(model.SerializeToString())
        atheris.Setup([*sys.argv, folder], read, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
