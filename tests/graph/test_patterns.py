"""Patterns, QDQ groups, neighbours and the other facts that a use records of its surroundings."""

from collections import Counter
from io import BytesIO

import pytest

from onnxcov.census.uses import count_uses
from onnxcov.graph.patterns import Wiring
from onnxcov.graph.reader import read_structure
from tests.models import parse

NUMBERS = """<float root = {1.4142135}, float one = {1}, float two = {2}, float half = {0.5},
    float eps = {1e-5}, float[4] w = {1,2,3,4}, int8 zero = {0}, int64[1] last = {-1}>"""
ERF = "d = Div(x, root)  e = Erf(d)  a = Add(e, one)"
ROOT = "p = Pow({}, two)  v = ReduceMean(p, last)  a = Add(v, eps)  s = Sqrt(a)"


def found_in(nodes):
    return count_uses(parse(f"g (float[n,4] x, bool c) => (y) {NUMBERS} {{ {nodes} }}", 18))


def uses_in(nodes):
    return {each.use.op: each.use for each in found_in(nodes)}


@pytest.mark.parametrize(
    ("pattern", "nodes"),
    [
        ("Gelu", f"{ERF} m = Mul(x, a)  y = Mul(m, half)"),  # PyTorch's TorchScript exporter
        ("Gelu", f"{ERF} m = Mul(half, a)  y = Mul(x, m)"),  # its dynamo exporter
        ("RMSNormalization", f"{ROOT.format('x')} r = Div(one, s)  m = Mul(x, r)  y = Mul(w, m)"),
        ("RMSNormalization", f"{ROOT.format('x')} r = Reciprocal(s)  m = Mul(x, r)  y = Mul(w, m)"),
        (
            "LayerNormalization",
            f"u = ReduceMean(x, last) z = Sub(x, u) {ROOT.format('z')}"
            " d = Div(z, s) m = Mul(d, w) y = Add(m, w)",
        ),
        ("Swish", "s = Sigmoid(x)  y = Mul(s, x)"),
        ("", f"{ERF} m = Mul(x, a)  y = Mul(m, two)"),
        ("", "s = Sigmoid(x)  m = Mul(s, x)  y = Add(m, s)"),
    ],
)
def test_patterns(pattern, nodes):
    assert {each.use.pattern for each in found_in(nodes)} == {pattern}


def test_a_subgraph_has_patterns_and_sees_the_numbers_around_it():
    branch = f"t () => (o) {{ {ERF} m = Mul(x, a)  o = Mul(m, half) }}"
    uses = uses_in(f"y = If(c) <then_branch = {branch}, else_branch = f () => (b) {{ b = Neg(x) }}>")
    assert (uses["Erf"].pattern, uses["Erf"].sizes, uses["Neg"].pattern) == ("Gelu", ((None, 4),), "")


def test_sizes_values_axes_broadcasting_and_neighbours():
    uses = uses_in("a = Add(x, w)  r = Relu(a)  y = ReduceSum(r, last)")
    assert (uses["Add"].sizes, uses["Add"].broadcasting) == (((None, 4), (4,)), "vector")
    assert (uses["Add"].values, uses["Add"].dynamic) == (None, "inputs")
    assert (uses["Relu"].after, uses["Relu"].before) == (("Add",), "ReduceSum")
    assert (uses["ReduceSum"].values, uses["ReduceSum"].axes) == ((None, (-1,)), (1,))


def test_a_qdq_group_needs_both_sides():
    start = "q = QuantizeLinear(x, half, zero)  d = DequantizeLinear(q, half, zero)"
    uses = uses_in(f"{start} t = Tanh(d)  y = QuantizeLinear(t, half, zero)")
    assert (uses["Tanh"].quantized, uses["DequantizeLinear"].pattern) == (("int8", "int8"), "QDQ")
    uses = uses_in(f"{start} y = Tanh(d)")
    assert (uses["Tanh"].quantized, uses["DequantizeLinear"].pattern) == ((), "")


def test_every_real_qdq_model_has_its_products_in_groups(shared):
    paths = sorted(shared.glob("modern/qdq/*.onnx"))
    assert paths
    for content in (path.read_bytes() for path in paths):
        found = count_uses(read_structure(BytesIO(content), len(content)))
        heavy = [each.use for each in found if each.use.op in ("Conv", "MatMul", "Gemm")]
        assert {use.in_quantized_types.dtype for use in heavy if use.quantized} in ({"int8"}, {"uint8"})


@pytest.mark.parametrize(
    "step",
    ["x{1} = Sqrt(x{0})", "s{0} = Sigmoid(x{0}) x{1} = Mul(s{0}, x0)", "x{1} = DequantizeLinear(x{0}, half)"],
)
def test_the_work_grows_with_the_graph(step, monkeypatch):
    calls, sole_reader = Counter(), Wiring._sole_reader
    for size in (200, 400):
        monkeypatch.setattr(Wiring, "_sole_reader", lambda *a, n=size: calls.update([n]) or sole_reader(*a))
        chain = " ".join(step.format(n, n + 1) for n in range(size))
        found_in(f"x0 = Neg(x) {chain} y = Neg(x{size})")
    assert calls[400] <= 2.1 * calls[200]
