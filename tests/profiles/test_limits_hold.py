"""A limit is applied, reported as unchecked, or refused. It is never passed over."""

import subprocess
import sys

import pytest
from onnx import parser

from onnxcov.base.errors import OnnxcovError
from onnxcov.census.uses import count_uses
from onnxcov.coverage.support import judge
from onnxcov.profiles.loading import PROFILES, resolve_backend
from onnxcov.profiles.reader import read_profile
from tests.profiles.reading import load, says


def model(inputs, node, opset=17, imports="", functions=""):
    head = f'<ir_version: 10, opset_import: ["": {opset}{imports}]>'
    parsed = parser.parse_model(f"{head} g ({inputs}) => (float y) {{ {node} }} {functions}")
    parsed.graph.output[0].ClearField("type")
    return parsed


def use_of(*arguments):
    return count_uses(model(*arguments))[0].use


def outcome(profile, use):
    verdict = judge(profile, use)
    return [blocker.unit.name for blocker in verdict.blockers] or (
        "unchecked" if verdict.unchecked else "passed"
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ops: [Gather: {operand_types: {Tidx: int32}}]", "no operand 'Tidx'; did you mean Tind"),
        ("ops: [Gather: {operand_types: {input 2: int32}}]", "no input 2; positions count from 0"),
        ("ops: [Gather: {operand_types: {T: int32, T: float}}]", "T is given twice"),
        ("ops: [Conv: {attributes: {dilation: 1}}]", "no attribute 'dilation'; did you mean dilations"),
        ("ops: [Conv: {attributes: {group: one}}]", "group is of type int, and cannot be one"),
        ("ops: [Conv: {attributes: {group: [[1, 2]]}}]", "group is of type int"),
        ("ops: [Cast: {attributes: {to: flaot}}]", "cannot be flaot"),
        ("opsets: {onnx: 7-11}\nops: [Abs]", "has the domain 'onnx'"),
        ("opsets: {ai.onnx: 7-11, '': 7-20}\nops: [Abs]", "ai.onnx are given twice"),
    ],
)
def test_a_mistyped_limit_is_an_error(tmp_path, text, cause):
    with pytest.raises(OnnxcovError, match=rf"p\.yaml, line 2: .*{cause}"):
        load(tmp_path / "p.yaml", f"name: npu\n{text}")


def test_a_mistyped_column_of_a_profiles_sheet_is_an_error(tmp_path):
    with pytest.raises(OnnxcovError, match="line 1: unknown column 'typse'; did you mean types"):
        load(tmp_path / "p.csv", "op,status,versions,opsets,typse\nAbs,full,,,float\n")


def test_custom_operators_and_measurements_may_have_any_names(tmp_path):
    warnings = []
    text = "opsets: {com.acme: 1-2}\nops: [com.acme.Warp: {attributes: {any: 1}}]"
    assert load(tmp_path / "p.yaml", text).supports("com.acme.Warp")
    load(tmp_path / "p.yaml", "measured: true\nops: [Abs: {attributes: {odd: 1}}]", warnings)
    assert says(warnings, "line 2", "no attribute 'odd'")


@pytest.mark.parametrize("name", ["cuda", "directml", "ort-cpu", "ort-mobile"])
def test_built_in_profiles_name_only_operands_that_exist(name):
    assert read_profile(PROFILES / f"{name}.yaml") == resolve_backend(name)


def test_a_built_in_profile_loads_without_onnx():
    code = (
        "import sys, onnxcov.profiles.loading as r; r.resolve_backend('cuda'); print('onnx' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


X = "float[1,1,8,8] x"
CONV, SAME = "y = Conv(x, w)", 'y = Conv<auto_pad="SAME_UPPER">(x, w)'
GRU = ("float[5,1,3] x, float[1,12,3] w, float[1,12,4] r", "y = GRU(x, w, r)")
BRANCH = "y = If(c) <then_branch = a () => (float z) {z = Conv(x, w)}, else_branch = b () => (float x) {}>"


@pytest.mark.parametrize(
    ("limit", "written", "expected"),
    [
        ("kernel_shape: [1, 3]", (f"{X}, float[1,1,7,7] w", CONV), ["Conv kernel_shape=[7,7]"]),
        ("kernel_shape: [1, 3]", (f"{X}, float[1,1,7,7] w, bool c", BRANCH), ["Conv kernel_shape=[7,7]"]),
        ("kernel_shape: [1, 3]", (f"{X}, float[1,1,3,1] w", CONV), "passed"),
        ("kernel_shape: [1, 3]", (f"{X}, float[1,1,k,k] w", CONV), "unchecked"),
        ("kernel_shape: []", (f"{X}, float[1,1,7,7] w", CONV), "passed"),
        ("strides: [2]", (f"{X}, float[1,1,7,7] w", CONV), "passed"),
        ("pads: [0]", (f"{X}, float[1,1,3,2] w", SAME), ["Conv pads=[1,0,1,1]"]),
        ("hidden_size: [8]", GRU, ["GRU hidden_size=4"]),
        ("perm: [[0, 2, 3, 1]]", (X, "y = Transpose(x)"), ["Transpose perm=[3,2,1,0]"]),
        ("axes: [2, 3]", (X, "y = ReduceMean(x)"), ["ReduceMean axes=[0,1,2,3]"]),
        ("axes: [2, 3]", (f"{X}, int64[1] a", "y = ReduceMean(x, a)", 18), "unchecked"),
        ("dtype: [float16]", ("float[2,2] x", "y = EyeLike(x)"), ["EyeLike dtype=1"]),
    ],
)
def test_a_limit_holds_where_the_value_is_implied(tmp_path, limit, written, expected):
    use = use_of(*written)
    assert outcome(load(tmp_path / "p.yaml", f"- {use.op}: {{attributes: {{{limit}}}}}"), use) == expected


def test_an_older_census_leaves_it_unchecked(tmp_path):
    use = use_of(f"{X}, float[1,1,7,7] w", CONV)._replace(implied=None)
    assert outcome(load(tmp_path / "p.yaml", "- Conv: {attributes: {kernel_shape: 3}}"), use) == "unchecked"


def test_a_type_parameter_holds_in_versions_that_call_it_otherwise(tmp_path):
    use = use_of("uint8[1,1,8,8] x, float[4] s", "y = Resize(x, s)", 10)
    assert outcome(load(tmp_path / "p.yaml", "- Resize: {operand_types: {T1: float}}"), use) == [
        "Resize uint8"
    ]


@pytest.mark.parametrize("imports", [(17, ', "": 11'), (11, ', "": 17'), (17, ', "ai.onnx": 11')])
def test_the_highest_import_of_a_domain_counts(imports):
    twice = model(X, "y = Softmax(x)", *imports)
    assert count_uses(twice)[0].use.opset == 17
    assert [(entry.domain, entry.version) for entry in twice.opset_import] == [("", 17)]


def test_the_highest_import_counts_in_a_function():
    function = '<domain: "f", opset_import: ["": 13, "ai.onnx": 11]> F (a) => (b) { b = Softmax(a) }'
    assert use_of(X, "y = f.F(x)", 17, ', "f": 1', function).version == 13


FLOAT_ONLY = "!globally_allowed_types;float\nai.onnx;17;Abs,Add,Cast"
ONE_HOT = 'ai.onnx;17;OneHot{"custom": [["int64_t", "float", "int32_t"]]}'


@pytest.mark.parametrize(
    ("config", "written", "expected"),
    [
        (FLOAT_ONLY, ("int64[2] x", "y = Abs(x)"), ["Abs int64"]),
        (FLOAT_ONLY, ("int64[2] x", "y = Add(x, x)"), "passed"),
        (FLOAT_ONLY, (X, "y = Cast<to=11>(x)"), ["Cast double"]),
        (
            'ai.onnx;6;Abs{"inputs": {"0": ["float"]}}\nai.onnx;13;Abs',
            ("int8[2] x", "y = Abs(x)"),
            ["Abs int8"],
        ),
        (ONE_HOT, ("int64[2] x, int32 d, float[2] v", "y = OneHot(x, d, v)"), "passed"),
        (ONE_HOT, ("int64[2] x, int64 d, float[2] v", "y = OneHot(x, d, v)"), ["OneHot int64"]),
    ],
)
def test_the_types_of_a_reduced_build(tmp_path, config, written, expected):
    assert outcome(load(tmp_path / "ops.config", config), use_of(*written)) == expected


@pytest.mark.parametrize(
    "line", ["!globally_allowed_type;float", "!globally_allowed_types;flaot", 'ai.onnx;7;Add{"input": {}}']
)
def test_a_mistyped_line_of_types_is_an_error(tmp_path, line):
    with pytest.raises(OnnxcovError, match="line 2"):
        load(tmp_path / "ops.config", f"ai.onnx;13;Abs\n{line}")
