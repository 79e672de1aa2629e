"""FLOPs and bytes, against counts worked out from formulas and published ones."""

import json
from pathlib import Path

import onnx
import pytest

from onnxcov.census.records import total_cost
from onnxcov.census.uses import count_uses
from onnxcov.commands.hist import HistRequest, hist
from onnxcov.commands.request import Console
from onnxcov.commands.scan import ScanRequest, scan
from onnxcov.graph.dimensions import input_sizes
from onnxcov.render.hist import render_hist
from tests.models import parse

LIGHT = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
PRODUCT = "g (float[batch,seq,8] x, float[8,4] w) => (y) { y = MatMul(x, w) }"


def costs(graph, opset=18, **dims):
    model = parse(graph, opset) if isinstance(graph, str) else graph
    model.opset_import.add(domain="com.microsoft", version=1)
    return count_uses(model, sizes=input_sizes(model.graph, dims))


def flops(found, *ops):
    return total_cost(each for each in found if each.use.op in ops).flops


def test_a_product_at_the_default_sizes_and_at_given_ones():
    [found] = costs(PRODUCT)
    assert (found.flops, found.bytes) == (2 * 128 * 8 * 4, 4 * (128 * 8 + 8 * 4 + 128 * 4))
    [found] = costs(PRODUCT, batch=3, **{"x:1": 5})
    assert (found.flops, found.input_shapes) == (2 * 15 * 8 * 4, ((3, 5, 8), (8, 4)))


@pytest.mark.parametrize(("name", "multiply_adds"), [("resnet50", 4.09e9), ("vgg19", 19.63e9)])
def test_published_counts(name, multiply_adds):
    found = costs(onnx.load(LIGHT / f"light_{name}.onnx"))
    assert flops(found, "Conv", "Gemm") / 2 == pytest.approx(multiply_adds, abs=0.005e9)
    assert total_cost(found)[2:] == (0, 0)


def test_shapes_that_the_graph_computes_are_followed():
    found = costs("""g (float[batch,seq,8] x, float[4,3] w) => (y)
        <int64 one = {1}, int64[1] axes = {0}, int64[2] rest = {-1, 4}> {
        s = Shape(x)  n = Gather(s, one)  u = Unsqueeze(n, axes)  t = Concat<axis=0>(u, rest)
        r = Reshape(x, t)  y = MatMul(r, w) }""")
    assert [each.input_shapes for each in found if each.use.op == "MatMul"] == [((128, 2, 4), (4, 3))]


def test_an_unknown_cost_is_none():
    found = costs("g (float[4] x) => (y) { a = com.microsoft.New(x)  b = NonZero(x)  y = Neg(b) }")
    assert [(each.flops, each.bytes) for each in found] == [(None, None), (0, None), (None, None)]
    assert total_cost(found) == (None, None, 2, 3)


@pytest.mark.parametrize(("condition", "expected"), [("Not(on)", (4, 0, 4)), ("IsNaN(z)", (None, None, 4))])
def test_only_the_branch_that_runs_counts(condition, expected):
    found = costs(f"""g (float[4] x, bool on, float z) => (y) {{ c = {condition}
        r = If(c) <then_branch = t () => (a) {{ a = Neg(x) }}, else_branch = e () => (b) {{ b = Abs(x) }}>
        y = Exp(r) }}""")
    assert tuple(flops(found, op) for op in ("Neg", "Abs", "Exp")) == expected


@pytest.mark.parametrize(
    ("inputs", "node", "expected"),
    [
        ("float[1,4,8,8] a, float[6,2,3,3] b", "Conv<group=2, strides=[2,2]>(a, b)", 2 * 6 * 9 * 18),
        ("float[1,4,8,8] a, float[4,6,2,2] b", "ConvTranspose<strides=[2,2]>(a, b)", 2 * 256 * 24),
        ("float[5,3] a, float[7,5] b", "Gemm<transA=1, transB=1>(a, b)", 2 * 3 * 5 * 7),
        ("float[2,3,5] a, float[2,5,7] b", 'Einsum<equation="...ij,...jk->...ik">(a, b)', 4 * 3 * 5 * 7),
        ("float[3,32] a, uint8[8,1,16] b", "com.microsoft.MatMulNBits<K=32, N=8>(a, b)", 2 * 3 * 32 * 8),
        ("float[1,2,5,4] a, float[1,2,7,4] b", "Attention(a, b, b)", 10 * 7 * (4 * 4 + 3)),
        (
            "float[1,5,16] a, float[1,5,8] b, float[1,2,3,4] c",
            "com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2>(a, b, b, c, c)",
            20 * 8 * (4 * 4 + 3),
        ),
    ],
)
def test_counts_by_hand(inputs, node, expected):
    [found] = costs(f"g ({inputs}) => (y) {{ y = {node} }}", 23)
    assert found.flops == expected
    assert found.bytes


def test_sizes_that_explode_become_unknown():
    nodes = " ".join(f"x{n + 1} = Gather(x{n}, x{n})" for n in range(12))
    found = costs(f"g (int64[9,9] x0) => (y) {{ {nodes} y = Neg(x12) }}")
    assert flops(found, "Neg") is None


def test_a_scan_follows_dim_and_hist_shows_what_is_unknown(tmp_path):
    onnx.save(parse(PRODUCT.replace("y = ", "z = other.New(x)  y = ")), tmp_path / "m.onnx")
    census, notes = tmp_path / "c.db", []
    console = Console(note=notes.append)
    for dims in ({}, {"seq": 2, "btch": 1}):
        scan(ScanRequest(sources=(str(tmp_path),), census=census, dims=dims, jobs=1), console)
    result = hist(HistRequest(census=(str(census),), by="flops"), console)
    assert result.census.models[0].dims == (("batch", 1), ("seq", 2))
    assert "did you mean batch?" in notes[0]
    ops = json.loads(render_hist(result, "json"))["ops"]
    assert [(op["op"], op["flops"], op["bytes"]) for op in ops] == [
        ("MatMul", 128, 224),
        ("other.New", None, None),
    ]
    assert render_hist(result, "text", 40).splitlines()[1] == "'other.New' unknown"


@pytest.mark.parametrize(
    "node",
    [
        "Einsum<equation=1>(x, x)",
        'MaxPool<kernel_shape="a">(x)',
        "MaxPool<kernel_shape=[1.5]>(x)",
        "com.microsoft.MultiHeadAttention<num_heads=[1]>(x, x, x)",
    ],
)
def test_an_attribute_of_the_wrong_kind_leaves_the_cost_unknown(node):
    [found] = costs(f"g (float[2,2,2] x) => (float[2,2,2] y) {{ y = {node} }}")
    assert found.flops is None


def test_of_two_constants_for_one_value_the_later_counts():
    found = costs("""g (float[12] x) => (y) {
        s = Constant<value = int64[2] {3, 4}>()  r = Reshape(x, s)  y = Neg(r)
        s = Constant<value = int64[2] {2, 6}>() }""")
    assert [each.input_shapes for each in found if each.use.op == "Neg"] == [((2, 6),)]


def test_nodes_that_differ_only_in_a_stored_value_are_told_apart():
    """What follows for a node is remembered, within a model and from one to the next."""
    graph = """g (float[N,12] x) => (y) <int64[2] s = {{-1, {}}}> {{
        n = Identity(s)  r = Reshape(x, n)  y = Neg(r) }}"""
    for width in (3, 4, 3):
        [neg] = (each for each in costs(graph.format(width)) if each.use.op == "Neg")
        assert neg.input_shapes == ((12 // width, width),)
