"""Restrictions in words become limits where all of a clause is understood, and only there."""

from functools import partial
from pathlib import Path

import pytest

from onnxcov.profiles.writer import profile_text
from tests.profiles import reading
from tests.profiles.reading import entries, load, says, write

table = partial(reading.table, keep_words=False)


def grid(op, words):
    return f"|Operator|Supported|Limitations|\n|-|-|-|\n|Identity|yes||\n|{op}|yes|{words}|"


def attribute(**allowed):
    return {"attributes": allowed}


READ = [
    ("Softmax", "4D only", {"ranks": 4}),
    ("Add", "Supports up to 4 dimensions", {"ranks": "0-4"}),
    ("Relu", "Input rank must be >=3 & <=5", {"ranks": "3-5"}),
    ("Conv", "2D convolution only", {"ranks": 4}),
    ("Conv", "4D only", {"ranks": 4}),
    ("MaxPool", "2D or 3D", {"ranks": "4-5"}),
    ("Conv", "Conv3d is not supported", {"ranks": "0-4, 6+"}),
    ("ReduceMean", "Only 4-D tensors", {"ranks": {"input 0": 4}}),
    ("Gather", "indices: only supports 1 dimension", {"ranks": {"indices": 1}}),
    ("Conv", "Weights `W` must be an initializer", {"constant_inputs": ["W"]}),
    ("Gemm", "B and bias have to be constant", {"constant_inputs": ["B", "C"]}),
    ("TopK", "Dynamic k isn't supported", {"constant_inputs": ["K"]}),
    ("Conv", "kernel 1 to 7", attribute(kernel_shape=["1-7"])),
    ("Conv", "stride <= 4, dilation = 1", attribute(strides=["1-4"], dilations=[1])),
    ("Conv", "Kernel size: 1x1 or 3x3", attribute(kernel_shape=[[1, 1], [3, 3]])),
    ("Conv", "strides: unlimited<br>group: only 1", attribute(group=[1])),
    ("Conv", "No dilation", attribute(dilations=[1])),
    ("AveragePool", "count_include_pad must be 1", attribute(count_include_pad={"only": [1]})),
    ("Pad", "not wrap", attribute(mode={"not": ["wrap"]})),
    ("Pad", "No wrap mode. No edge mode.", attribute(mode={"not": ["wrap", "edge"]})),
    ("Resize", "Only nearest and bilinear modes", attribute(mode=["nearest", "linear"])),
    ("Softmax", "Only along the last axis", {"axis": [-1]}),
    ("Concat", "axis cannot be 0", {"axis": {"not": [0]}}),
    ("Relu", "Batch size must be 1", {"sizes": {"0": 1}}),
    ("Relu", "Width, height: < 8,192", {"sizes": {"-1": "1-8191", "-2": "1-8191"}}),
    ("Conv", "Input channels divisible by 8", {"sizes": {"input 0": {"1": {"multiple_of": 8}}}}),
    ("Pad", "constant_value must be zero", {"values": {"constant_value": [0]}}),
    ("Add", "No broadcasting", {"broadcasting": "none"}),
    ("MaxPool", "Indices not supported", {"absent": ["Indices"]}),
    ("Relu", "Only after Conv or Gemm", {"only_after": ["Conv", "Gemm"]}),
    ("Relu", "Only when fused into a convolution", {"only_after": ["Conv"]}),
    ("Pad", "Only when fused into Conv", {"only_before": ["Conv"]}),
    ("Erf", "Supported only as part of GELU", {"only_in": ["Gelu"]}),
    ("Pow", "Only supported within the LayerNorm pattern", {"only_in": ["LayerNormalization"]}),
    ("Reshape", "Static shapes only", {"static_shapes": True}),
    ("Relu", "FP16 and INT8 only", {"types": ["float16", "int8"]}),
    ("Softmax", "rank 4, or rank 3 if the axis is last", [{"ranks": 4}, {"ranks": 3, "axis": [-1]}]),
    ("Softmax", "If rank is 3, axis must be -1", [{"ranks": "0-2, 4+"}, {"axis": [-1]}]),
    ("Conv", "stride must be 1 when group > 1", [attribute(group={"not": ["2+"]}), attribute(strides=[1])]),
    ("Softmax", "仅支持4维输入", {"ranks": 4}),
    ("Conv", "只支持二维卷积", {"ranks": 4}),
    ("Conv", "权重必须为常量", {"constant_inputs": ["W"]}),
    ("Conv", "卷积核大小范围[1,7]。步长不超过4", attribute(kernel_shape=["1-7"], strides=["1-4"])),
    ("Conv", "通道数必须是8的倍数", {"sizes": {"1": {"multiple_of": 8}}}),
    ("Pad", "仅支持constant模式", attribute(mode=["constant"])),
    ("Add", "暂不支持广播", {"broadcasting": "none"}),
    ("Softmax", "axis仅支持最后一维", {"axis": [-1]}),
    ("Softmax", "当rank为3时,axis必须为-1", [{"ranks": "0-2, 4+"}, {"axis": [-1]}]),
    ("Reshape", "不支持动态形状", {"static_shapes": True}),
    ("Erf", "仅支持在GELU模式中使用", {"only_in": ["Gelu"]}),
    ("Relu", "只能与Conv融合", {"only_after": ["Conv"]}),
    ("Relu", "仅支持在Conv之后", {"only_after": ["Conv"]}),
]


@pytest.mark.parametrize(("op", "words", "limits"), READ)
def test_a_usual_wording_is_a_limit_that_reads_back(tmp_path, op, words, limits):
    read = table(grid(op, words))
    assert entries(read)[op] == limits
    assert load(tmp_path / "p.yaml", profile_text(read.profile)).ops == read.profile.ops


@pytest.mark.parametrize(
    ("op", "words"),
    [
        *[("Conv", "3D only"), ("Conv", "2D input only"), ("BatchNormalization", "2D only")],
        *[("Conv", "4D only on the GPU"), ("Conv", "Supports 3D convolution"), ("Conv", "kernel [1, 7]")],
        *[("Relu", "kernel 1 to 7"), ("Relu", "No broadcasting"), ("Relu", "last axis only")],
        *[("Conv", "W is not supported"), ("Conv", "stride must be 1.5"), ("Pad", "No warp mode")],
        *[("Add", "A or B must be constant"), ("TopK", "sorted is not supported")],
        *[("Softmax", "5D, axis = 0 not supported"), ("Softmax", "3D only if axis is last")],
        *[("Conv", "stride = 2 and dilation = 2 is not supported"), ("Conv", "stride 1. stride 2.")],
        *[("Conv", "4D only. Otherwise it is slow."), ("Conv", "On the DSP: group 1; stride 2")],
        *[("Conv", "Slower when stride > 2"), ("Conv", "步长为2时性能较差"), ("Cast", "No int4")],
        *[("GridSample", "mode of linear or zeros"), ("com.example.Blur", "4D only")],
    ],
)
def test_what_is_unclear_or_not_in_the_schema_stays_words(op, words):
    assert entries(table(grid(op, words)))[op] == {"restriction": words}


def test_the_rest_of_a_cell_stays_words():
    read = table(grid("MaxPool", "2D only. Slow for large windows.<br>Indices not supported"))
    assert entries(read)["MaxPool"] == {
        "ranks": 4,
        "absent": ["Indices"],
        "restriction": "Slow for large windows.",
    }


def test_what_follows_a_denial_is_not_taken_for_a_demand():
    found = entries(table(grid("Softmax", "Not supported: 5D; axis = 0")))["Softmax"]
    assert found == {"ranks": "0-4, 6+", "restriction": "axis = 0"}


def test_types_narrow_those_of_their_column():
    read = table("|Op|Types|Limitations|\n|-|-|-|\n|Relu|FP32, INT8|int8 is not supported|\n|Abs|FP32||")
    assert entries(read)["Relu"] == {"types": ["float"]}


def test_a_failed_test_is_not_a_missing_operator():
    text = "|Op|Result|\n|-|-|\n|Relu|Passed!|\n|Sum|Failed!|"
    assert entries(table(text))["Sum"] == "untested"
    assert entries(table(text.replace("Failed!", "untested")))["Sum"] == "untested"
    assert says(table(text).warnings, "failed test", "--mark")
    assert entries(table(text, marks={"failed!": "partial"}))["Sum"] == "partial"


def test_import_shows_what_it_read(cli):
    write("ops.md", grid("Conv", "2D only. Ask us."))
    said = cli("backends", "import", "ops.md", "-o", "p.yaml").err
    assert "Conv: '2D only.' -> {ranks: 4}" in said and "1 clause carried as words: Conv" in said
    cli("backends", "import", "ops.md", "--keep-words", "-o", "words.yaml")
    assert "restriction: 2D only. Ask us." in Path("words.yaml").read_text()


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_show_puts_limits_and_the_front_end_in_words(cli, form):
    write(
        "p.yaml",
        """
        qdq: true
        front_end:
          {folds: static, drops: [Identity], expands: true, fuses: [Conv+Relu, Gelu], casts: {double: float}}
        ops:
          - Conv: {ranks: 4, constant_inputs: [W], sizes: {channels: {range: 1-64, multiple_of: 8}}}
          - Pad: {attributes: {mode: {not: wrap}}, values: {pads: 0+}, absent: [axes], only_before: Conv}
          - Add: {broadcasting: none, static_shapes: true}
          - Softmax: {axis: last}
        """,
    )
    shown = cli("backends", "show", "p.yaml", "--format", form).out
    for words in (
        *("QDQ:", "sizes are fixed", "change nothing: Identity", "function body", "double in float"),
        *("compute Gelu, Relu (only after Conv)", "static shapes; no broadcasting", "axis -1"),
        "rank 4; constant W; size of axis 1: 1-64 and a multiple of 8",
        "mode: anything but wrap; without axes; constant pads: 0+; only before Conv",
    ):
        assert words in shown
