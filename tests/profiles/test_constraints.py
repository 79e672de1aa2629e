"""Each kind of limit, from a profile's text and a model to the units that are missing."""

from pathlib import Path

import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.census.records import Use
from onnxcov.census.uses import count_uses
from onnxcov.coverage.support import judge
from onnxcov.profiles.constraints import CONSTRAINTS
from onnxcov.profiles.lists import parse_unit, split_units
from onnxcov.profiles.reader import parse_profile
from onnxcov.profiles.writer import profile_text
from tests.models import parse, save

W = "float[1,1,1,1] w = {2}"
CONV = f"g (float[1,1,4,4] x) => (float[1,1,4,4] y) <{W}, float[1] b = {{1}}> {{ y = Conv(x, w, b) }}"
CONV_3D = "g (float[1,1,2,2,2] x, float[1,1,1,1,1] w) => (float[1,1,2,2,2] y) { y = Conv(x, w) }"
CONV_RELU = f"g (float[1,1,4,4] x) => (float[1,1,4,4] y) <{W}> {{ c = Conv(x, w)  y = Relu(c) }}"
FREE = "g (float[N,4] x) => (float[N,4] y) { y = Relu(x) }"
BY_DATA = "g (float[4] x) => (int64[1,3] y) { n = NonZero(x)  y = Abs(n) }"
COMPUTED_SHAPE = "g (float[2,3] x) => (float[?,?] y) { s = Shape(x)  r = Reshape(x, s)  y = Relu(r) }"
CUSTOM = "g (float[4] x) => (float[] y) { c = com.microsoft.Gelu(x)  y = Relu(c) }"
PAD = "g (float[2] x) => (float[?] y) <int64[2] p = {1, -1}, float v = {0.5}> { y = Pad(x, p, v) }"
PAD_VARIABLE = "g (float[2] x, int64[2] p) => (float[?] y) { y = Pad(x, p) }"
POOL = "g (float[1,1,9,9] x) => (float[1,1,?,?] y) {{ y{} = MaxPool<kernel_shape = [{}]>(x) }}".format
SOFTMAX = "g (float[2,3,4] x) => (float[2,3,4] y) {{ y = Softmax{}(x) }}".format
REDUCE = "g (float[2,3,4] x) => (float[] y) <int64[2] a = {0, -1}> { y = ReduceSum(x, a) }"
ADD = "g (float[{}] a, float[{}] b) => (float[] y) {{ y = Add(a, b) }}".format
GELU = """g (float[4] x) => (float[4] y) <float r = {{{}}}, float one = {{1}}, float half = {{0.5}}> {{
    d = Div(x, r)  e = Erf(d)  a = Add(one, e)  m = Mul(x, a)  y = Mul(m, half) }}""".format
NORM = """g (float[2,4] x) => (float[2,4] y) <int64[1] a = {-1}, float two = {2}, float e = {0.001}> {
    m = ReduceMean(x, a)  c = Sub(x, m)  p = Pow(c, two)  v = ReduceMean(p, a)  s = Add(v, e)  r = Sqrt(s)
    y = Div(c, r) }"""
QDQ = """g (int8[1,1,4,4] x) => (int8[1,1,4,4] y)
    <int8[1,1,1,1] w = {{2}}, float s = {{0.1}}, int8 z = {{0}}> {{
    a = DequantizeLinear(x, s, z)  b = DequantizeLinear(w, s, z)  c = Conv(a, b)
    {} y = QuantizeLinear({}, s, z) }}""".format
NOISE = """g (float[4] x) => (float[4] y) <int64[1] s = {4}> {
    c = ConstantOfShape(s)  i = Identity(x)  k = Cast<to = 1>(i)  y = Add(k, c) }"""

BRANCHES = """g (bool c, float[1,4] x) => (float[] y) {{ y = If<
    then_branch = t () => (float[{}] p) {{ p = {}(x) }},
    else_branch = e () => (float[1,4] q) {{ q = Relu(x) }}>(c) }}""".format
UNSORTED = "g (float[4] x) => (float[4] y) { y = Relu(a)  a = Neg(x) }"

CASES = [
    ("- If: {even_branches: true}\n- Relu", BRANCHES("1,4", "Relu"), []),
    ("- If: {even_branches: true}\n- Relu, Squeeze", BRANCHES("4", "Squeeze"), ["If uneven branches"]),
    ("- Relu: {refuses: [unsorted_nodes]}\n- Neg", UNSORTED, ["loading unsorted_nodes"]),
    ("- Relu: {refuses: [unsorted_nodes]}", FREE, []),
    ("- Conv: {outside_qdq: true}", CONV, []),
    (
        "- Conv: {outside_qdq: true}\n- QuantizeLinear\n- DequantizeLinear",
        QDQ("", "c"),
        ["Conv in QDQ"],
    ),
    ("- Conv: {ranks: 4}", CONV, []),
    ("- Conv: {ranks: 4}", CONV_3D, ["Conv rank 5"]),
    ("ranks: 0-4\nops: [Conv]", CONV_3D, ["Conv rank 5"]),
    ("ranks: 0-4\nops: [Conv: {ranks: 3-5}]", CONV_3D, []),
    ("- Conv: {ranks: {B: 2}}", CONV, ["Conv rank 1"]),
    ("ranks: 0-4\nalso: [Conv rank 5]\nops: [Conv]", CONV_3D, []),
    ("static_shapes: true\nops: [Relu]", FREE, ["Relu dynamic shapes"]),
    ("static_shapes: true\nops: [Relu: {static_shapes: false}]", FREE, []),
    ("static_shapes: true\nfront_end: {folds: static}\nops: [Relu]", FREE, []),
    (
        "front_end: {folds: static}\nops: [NonZero, Abs: {static_shapes: true}]",
        BY_DATA,
        ["Abs dynamic shapes"],
    ),
    ("static_shapes: true\nops: [Shape, Reshape, Relu]", COMPUTED_SHAPE, []),
    ("- com.microsoft.Gelu\n- Relu: {static_shapes: true}", CUSTOM, ["shape?"]),
    ("- Conv: {sizes: 1-4}", CONV, []),
    ("sizes: 1-3\nops: [Conv]", CONV, ["Conv sizes of data"]),
    ("- Conv: {sizes: {batch: 1, width: {multiple_of: 8}}}", CONV, ["Conv sizes of data[-1]"]),
    ("- Conv: {sizes: {W: {0: {range: 2+, multiple_of: 2}}}}", CONV, ["Conv sizes of W[0]"]),
    ("- Relu: {sizes: {batch: 1}}", FREE, ["size?"]),
    ("- Softmax: {axis: last}", SOFTMAX(""), []),
    ("- Softmax: {axis: last}", SOFTMAX("<axis = 2>"), []),
    ("- Softmax: {axis: [1]}", SOFTMAX(""), ["Softmax axis 2"]),
    ("- Softmax: {axis: {not: -2}}", SOFTMAX("<axis = 1>"), ["Softmax axis 1"]),
    ("- Softmax: [{ranks: 4}, {ranks: 3, axis: last}]", SOFTMAX(""), []),
    ("- Softmax: [{ranks: 4}, {ranks: 3, axis: last}]", SOFTMAX("<axis = 0>"), ["Softmax rank 3"]),
    ("- ReduceSum: {axis: 1+}", REDUCE, ["ReduceSum axis 0"]),
    ("- ReduceSum: {attributes: {axes: [-1]}}", REDUCE, ["ReduceSum axes=[0,-1]"]),
    ("- Add: {broadcasting: false}", ADD("N,3", "N,3"), []),
    ("- Add: {broadcasting: none}", ADD("2,3", "1"), ["Add broadcasting scalar"]),
    ("- Add: {broadcasting: scalar}", ADD("2,3,4", "3,1"), ["Add broadcasting vector"]),
    ("- Add: {broadcasting: vector}", ADD("3,4", "2,3,4"), ["Add broadcasting unidirectional"]),
    ("broadcasting: unidirectional\nops: [Add]", ADD("2,1", "1,3"), ["Add broadcasting multidirectional"]),
    ("- Pad: {constant_inputs: [pads, 2]}", PAD, []),
    ("- Pad: {constant_inputs: [pads, 2]}", PAD_VARIABLE, ["Pad variable pads"]),
    ("- Pad: {values: {pads: 0+, constant_value: 0}}", PAD, ["Pad pads=[1,-1]", "Pad constant_value=0.5"]),
    ("- Pad: {values: {pads: -1..1, constant_value: {not: 0}}}", PAD, []),
    ("- Pad: {values: {pads: 0+}}", PAD_VARIABLE, ["Pad pads=variable"]),
    ("- Conv: {absent: [B]}", CONV, ["Conv with B"]),
    ("- MaxPool: {absent: [Indices]}", POOL("", "2,2"), []),
    ("- MaxPool: {absent: [Indices]}", POOL(", i", "2,2"), ["MaxPool with Indices"]),
    ("- MaxPool: {attributes: {kernel_shape: 1-7}}", POOL("", "3,7"), []),
    ("- MaxPool: {attributes: {kernel_shape: 1-7}}", POOL("", "3,9"), ["MaxPool kernel_shape=[3,9]"]),
    ("- MaxPool: {attributes: {kernel_shape: {not: 2}}}", POOL("", "3,2"), ["MaxPool kernel_shape=[3,2]"]),
    ("- MaxPool: {attributes: {ceil_mode: {not: 0}}}", POOL("", "2,2"), ["MaxPool ceil_mode=0"]),
    ("- MaxPool: {attributes: {strides: {only: 2}}}", POOL("", "2,2"), ["MaxPool strides=1"]),
    ("- Conv\n- Relu: {only_after: [Conv]}", CONV_RELU, []),
    ("- Relu: {only_after: [Conv]}", FREE, ["Relu alone"]),
    ("- Relu\n- Conv: {only_before: Relu}", CONV_RELU, []),
    ("- Conv: {only_before: Relu}", CONV, ["Conv alone"]),
    ("- Div, Add, Mul\n- Erf: {only_in: gelu}", GELU(1.4142135), []),
    ("- Div, Add, Mul\n- Erf: {only_in: gelu}", GELU(2), ["Erf alone"]),
    ("front_end: {fuses: [Gelu]}\nops: [com.microsoft.Gelu]", GELU(1.4142135), []),
    ("front_end: {fuses: [Gelu]}\nops: [Div, Add, Mul, Gelu: {types: int8}]", GELU(1.4142135), ["Erf"]),
    ("front_end: {fuses: [LayerNormalization]}\nops: [LayerNormalization]", NORM, []),
    ("front_end: {fuses: [Conv+Relu]}\nops: [Conv]", CONV_RELU, []),
    ("front_end: {fuses: [Conv+Relu]}\nops: [Conv]", FREE, ["Relu"]),
    ("front_end: {folds: true, drops: [Identity, Cast]}\nops: [Add]", NOISE, []),
    (
        "front_end: {folds: true, never_folds: ConstantOfShape}\nops: [Add]",
        NOISE,
        ["Cast", "ConstantOfShape", "Identity"],
    ),
    ("front_end: {casts: {float: float16}}\ntypes: float16\nops: [Relu]", FREE, []),
    ("front_end: {expands: true}\nops: [Max, CastLike, Constant]", FREE, []),
    ("qdq: true\ntypes: int8\nops: [Conv]", QDQ("", "c"), []),
    ("qdq: true\ntypes: int8\nops: [Conv, Relu: {only_after: Conv}]", QDQ("r = Relu(c)", "r"), []),
    ("qdq: true\ntypes: uint8\nops: [Conv]", QDQ("", "c"), ["Conv int8"]),
    ("qdq: true\ntypes: int8\nops: [Conv]", CONV, ["Conv float"]),
    ("ops: [Conv: {types: int8}, QuantizeLinear, DequantizeLinear]", QDQ("", "c"), ["Conv float"]),
]


def read(text):
    return parse_profile(Path("p.yaml"), text)


def missing(profile, uses):
    verdicts = [judge(profile, use) for use in uses]
    units = [blocker.unit.name for verdict in verdicts for blocker in verdict.blockers]
    return units or sorted({f"{kind.name}?" for verdict in verdicts for kind in verdict.unchecked})


def uses_in(graph):
    model = parse(graph)
    model.opset_import.add(domain="com.microsoft", version=1)
    return [found.use for found in count_uses(model)]


@pytest.mark.parametrize(("text", "graph", "expected"), CASES)
def test_a_limit_blocks_what_breaks_it(text, graph, expected):
    assert missing(read(text), uses_in(graph)) == expected


def test_each_key_has_a_case():
    assert [key for key in CONSTRAINTS if not any(f"{key}:" in text for text, *_ in CASES)] == [
        "operand_types"
    ]


@pytest.mark.parametrize("text", dict.fromkeys(text for text, *_ in CASES))
def test_a_profile_reads_back_from_each_format(cli, text):
    Path("p.yaml").write_text(text)
    assert read(profile_text(read(text))) == read(text)
    for suffix in ("json", "csv"):
        assert cli("backends", "show", "p.yaml", "-o", f"shown.{suffix}").code == 0
        again = cli("backends", "show", f"shown.{suffix}", "--format", "yaml").out
        assert read(again).ops == read(text).ops


@pytest.mark.parametrize(
    ("text", "graph", "units"), [case for case in CASES if case[2] and "?" not in case[2][0]]
)
def test_the_plan_has_the_units_that_check_names_and_have_takes_them(cli, text, graph, units):
    Path("p.yaml").write_text(text)
    assert cli("scan", save(parse(graph), "m.onnx")).code == 0
    planned = cli("plan", "-b", "p.yaml", "--format", "json").json["steps"]
    assert sorted(step["unit"] for step in planned) == sorted(units)
    assert [parse_unit(name).name for name in split_units(", ".join(units))] == units
    assert cli("plan", "-b", "p.yaml", "--have", ", ".join(units), "--format", "json").json["steps"] == []


@pytest.mark.parametrize(
    "limit",
    [
        *("ranks: 4", "static_shapes: true", "sizes: 1-2", "axis: 0", "broadcasting: none"),
        *("constant_inputs: [0]", "values: {input 0: 1}", "only_after: Conv", "only_in: Gelu"),
    ],
)
def test_what_an_older_census_lacks_is_unchecked(limit):
    verdict = judge(
        read(f"- Softmax: {{{limit}}}"), Use("Softmax", 13, 13, "float", ("float",), ("float",), ())
    )
    assert not verdict.blockers and len(verdict.unchecked) == 1


def test_counts_cannot_tell_what_folds_but_sizes_usually_do():
    profile = read("front_end: {folds: true, drops: Identity}\nops: [Add]")
    assert missing(profile, [Use("ConstantOfShape"), Use("Identity")]) == ["constant?"]
    assert missing(profile, [Use("Mul")]) == ["Mul"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("- Conv: {rank: 4}", "did you mean ranks"),
        ("- Conv: {ranks: four}", "not a rank or a range"),
        ("- Conv: {ranks: {w: 4}}", "no operand 'w'"),
        ("- Pad: {constant_inputs: [pad]}", "did you mean pads"),
        ("- Pad: {constant_inputs: [output]}", "is not an input"),
        ("- Conv: {absent: [W]}", "is not optional"),
        ("- Conv: {axis: 1}", "has no axis"),
        ("- Softmax: {axis: lst}", "an axis is a whole number"),
        ("- Conv: {sizes: {chanels: 1}}", "did you mean channels"),
        ("- Conv: {sizes: {1: {multipleof: 8}}}", "did you mean multiple_of"),
        ("- Conv: {attributes: {group: 7-1}}", "is empty"),
        ("- Conv: {attributes: {group: {but: 1}}}", "but"),
        ("- Pad: {values: {pads: small}}", "numbers or ranges"),
        ("- Add: {broadcasting: some}", "one of none"),
        ("- Relu: {only_after: Cnov}", "did you mean Conv"),
        ("- Erf: {only_in: Glu}", "did you mean Gelu"),
        ("- Relu: {static_shapes: maybe}", "static_shapes"),
        ("{ops: [Relu], front_end: {drops: Relu}}", "cannot be dropped"),
        ("{ops: [Relu], front_end: {fold: true}}", "did you mean folds"),
        ("{ops: [Relu], ranks: {W: 4}}", "no operand of all operators"),
        ("{ops: [Relu], also: [Conv]}", "no lifted limit"),
    ],
)
def test_a_mistyped_limit_names_its_line(text, words):
    with pytest.raises(OnnxcovError, match=f"p.yaml, line 2: .*{words}"):
        read(f"# ours\n{text}")


@pytest.mark.parametrize(
    ("limits", "code"), [("ranks: 0-6", 0), ("ranks: 0-5", 1), ("sizes: 1-12", 0), ("sizes: 1-11", 1)]
)
def test_lowering_keeps_the_limits(cli, limits, code):
    save(
        parse("g (float[1,3,4,4] x) => (float[1,12,2,2] y) { y = SpaceToDepth<blocksize = 2>(x) }"), "m.onnx"
    )
    Path("p.yaml").write_text(f"{limits}\nops: [Reshape, Transpose]")
    assert cli("check", "m.onnx", "-b", "p.yaml", "--lower", "--fail-under", "100%").code == code
    lowered = cli("lower", "m.onnx", "-b", "p.yaml", "-o", "out.onnx", "--no-compare")
    assert lowered.code == code and ("lacks SpaceToDepth" in lowered.out) == bool(code)


def test_a_roadmap_lists_what_the_loader_leaves_in_the_types_that_run(cli):
    Path("p.yaml").write_text("qdq: true\ntypes: uint8\nops: [Conv]")
    assert cli("scan", save(parse(QDQ("", "c")), "m.onnx")).code == 0
    [milestone] = cli("roadmap", "-b", "p.yaml", "--format", "json").json["milestones"][-1:]
    [item] = milestone["kernels"]
    assert (item["unit"], item["types"], item["constant_inputs"], item["dynamic"]) == (
        "Conv int8",
        ["int8"],
        ["W"],
        "no",
    )
    assert cli("verify", "-b", "p.yaml").code == 0
