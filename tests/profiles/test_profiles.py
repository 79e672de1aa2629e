"""The profile's format, bare lists, and the built-in profiles."""

from dataclasses import replace

import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.profiles.constraints.allowed import Allowed
from onnxcov.profiles.constraints.values import Attributes, OperandTypes, Types
from onnxcov.profiles.loading import resolve_backend
from onnxcov.profiles.profile import Profile, Support
from onnxcov.profiles.reader import read_profile
from onnxcov.profiles.spans import Span
from onnxcov.profiles.variant import Variant
from onnxcov.render.backends import render_profile
from tests.places import ROOT
from tests.profiles.reading import entries, load, says


def attributes(values):
    return Attributes({name: Allowed(allowed) for name, allowed in values.items()})


RELEASED = ROOT / "tests/fixtures/release-1/profile.yaml"


def test_the_first_releases_profile_reads_whole():
    small = Variant(constraints=(Types(("float16", "int8")),))
    resize = {"mode": ("nearest", "linear"), "cubic_coeff_a": (-0.5,)}
    conv = {"group": (1,), "strides": ((1, 1), (2, 2))}
    cast = {"T1": ("float",), "output 0": ("int64", "seq(float)")}
    ops = {
        "Relu": Support((small,)),
        "Add": Support((replace(small, versions=(Span(14, 14),)),)),
        "Det": Support(()),
        "Erf": Support((), untested=True),
        "Gemm": Support((replace(small, restriction=""),)),
        "Conv": Support(
            (Variant((Span(1, 1), Span(11, 11)), constraints=(Types(("float",)), attributes(conv))),)
        ),
        "Pad": Support(
            (replace(small, opsets=(Span(11),), restriction="constant pads only"),), note="wrap is planned"
        ),
        "Cast": Support((Variant(constraints=(OperandTypes(cast), attributes({"to": (10,)}))),)),
        "HardSwish": Support((replace(small, restriction="", through_body=True),)),
        "Softmax": Support(
            (Variant((Span(1, 11),), constraints=(Types(("float",)),)), replace(small, versions=(Span(13),)))
        ),
        "Resize": Support(
            (
                Variant((Span(13, 13),), constraints=(Types(("uint8",)), attributes(resize))),
                Variant((Span(18, 18),), constraints=(Types(("uint8",)),)),
            ),
            failed=(Variant((Span(19, 19),)),),
        ),
        "com.acme.Warp": Support((), untested=True),
    }
    warnings = []
    opsets = {"": Span(9, 20), "ai.onnx.ml": Span(1, 3)}
    assert read_profile(RELEASED, warnings.append) == Profile(
        *("npu", ops, "Our NPU", "the data sheet", "2026-12-01", opsets),
        falls_back=True,
        free_constants=False,
        measured=True,
    )
    assert warnings == []


@pytest.mark.parametrize("backend", [str(RELEASED), "ort-cpu", "ort-mobile", "webgl", "executor"])
@pytest.mark.parametrize("kind", ["yaml", "json", "csv"])
def test_what_show_writes_reads_back(tmp_path, backend, kind):
    profile = resolve_backend(backend)
    again = load(tmp_path / f"again.{kind}", render_profile(profile, kind))
    assert again.ops == profile.ops if kind == "csv" else again == profile


def test_an_attribute_limited_to_its_default_survives_a_sheet(tmp_path):
    profile = load(tmp_path / "p.yaml", "- Conv: {attributes: {group: []}}")
    assert entries(load(tmp_path / "p.csv", render_profile(profile, "csv"))) == entries(profile)


def test_an_operator_named_like_a_key_reads_back(tmp_path):
    profile = load(tmp_path / "ops.csv", "Operator,Supported\nAbs,yes\nAdd,yes\ntypes,no\n")
    assert entries(load(tmp_path / "p.yaml", render_profile(profile, "yaml")))["types"] == "no"


def test_a_profiles_sheet_after_a_spreadsheet(tmp_path):
    profile = read_profile(RELEASED)
    rows = render_profile(profile, "csv").splitlines()
    text = "\ufeffOur NPU,,,\r\n\r\n" + "\r\n".join([rows[0].upper(), *rows[1:], ",,,"])
    assert load(tmp_path / "saved.csv", text).ops == profile.ops


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("ops.yaml", "- Conv\n- Relu\n"),
        ("ops.yaml", "[Conv, Relu]"),
        ("ops.yaml", "Conv\nRelu\n"),
        ("ops.yaml", "Conv:\nRelu: yes\n"),
        ("ops.YML", "\ufeff---\r\nOps:\r\n  - ai.onnx.Conv  # 2-D\r\n  - onnx::Relu\r\n"),
        ("ops.json", '["Conv", "Relu"]'),
        ("ops", "format: 1\nops: Conv, Relu\n"),
        ("ops.txt", "# ours\nConv\n\n  relu \n"),
        ("ops.txt", "Conv, Relu"),
        ("ops.csv", '\ufeffOur kernels so far;;\r\nOperator;;\r\n"Conv";;\r\n;;\r\n"Relu";;\r\n'),
        ("ops.md", "# Ours\n\n- Conv\n- Relu\n"),
        ("ops.csv", "sep=;\nop\nConv\nRelu\n"),
    ],
)
def test_a_bare_list_is_a_profile(tmp_path, file, text):
    assert entries(load(tmp_path / file, text)) == {"Conv": "full", "Relu": "full"}


def test_unknown_and_repeated_names_are_reported(tmp_path):
    warnings = []
    text = "- Conv\n- Sofmax\n- Conv\n- com.acme.Warp\n- Pad\n"
    assert list(load(tmp_path / "p.yaml", text, warnings).ops) == ["Conv", "Sofmax", "com.acme.Warp", "Pad"]
    assert len(warnings) == 2
    assert says(warnings, "line 2", "Sofmax", "did you mean Softmax?")
    assert says(warnings, "line 3", "already listed on line 1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "found no table and no list of operators"),
        ("format: 2\nshiny: new\nops: [Abs]", "line 1: format 2 is not one that this onnxcov reads"),
        ("name: npu\nops: []", "lists no operators"),
        ("ops:\n\t- Abs", "line 2: not valid YAML .* spaces, not tabs"),
        ("ops:\n- Abs: {version: 13}", "line 2: unknown key 'version'; did you mean versions"),
        ("ops:\n- Abs:\n  types: [float]", "line 3: types belongs to an operator; indent it"),
        ("- Abs: {types: [flaot]}", "unknown type 'flaot'; did you mean float"),
        ("- Abs: {types: list(float)}", r"unknown type 'list\(float\)'"),
        ("- Abs: {versions: 13-7}", "'13-7' is not a version or a range"),
        ("- Abs: maybe", "'maybe' is not full, partial, no or untested"),
        ("- Abs\n- Abs: no", "line 2: line 1 says the opposite of Abs"),
        ("opsets: 17\nops: [Abs]", "opsets 17 is ambiguous; write 1-17 or 17-17"),
        ("- Abs\n---\n- Add", "a second YAML document"),
        ("- !!python/object/apply:os.getcwd []", "an operator|lists no operators"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, cause):
    with pytest.raises(OnnxcovError, match=rf"p\.yaml.*({cause})"):
        load(tmp_path / "p.yaml", text)


def test_a_list_with_marks_is_not_read_as_all_supported(tmp_path):
    with pytest.raises(OnnxcovError, match="line 2: cannot tell what 'no' means"):
        load(tmp_path / "ops.txt", "Conv\nRelu no\n")


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("/home/ann b/npu/ops.md#NPU", "ops.md#NPU"),
        (r"page 3 of C:\Users\ann\sheet.pdf", "page 3 of sheet.pdf"),
        ("https://ann:pw@example.com/a/ops.md?X-Amz-Signature=1", "https://example.com/a/ops.md"),
        ("docs/npu/ops.md, CPU / GPU", "docs/npu/ops.md, CPU / GPU"),
    ],
)
def test_a_source_keeps_no_secret_and_no_absolute_path(tmp_path, written, shown):
    assert load(tmp_path / "p.yaml", f"source: '{written}'\nops: [Abs]").source == shown


def test_anchors_share_limits(tmp_path):
    text = "- Add: &small {types: [int8]}\n- Mul: *small\n- Sub: {<<: *small, versions: 14}\n"
    assert entries(load(tmp_path / "p.yaml", text)) == {
        "Add": {"types": ["int8"]},
        "Mul": {"types": ["int8"]},
        "Sub": {"versions": 14, "types": ["int8"]},
    }


def test_a_sheet_saved_by_pandas_keeps_its_versions(tmp_path):
    sheet = "op,status,versions,opsets\nConv,full,11.0,\nAdd,full,,13.0\n"
    assert entries(load(tmp_path / "p.csv", sheet)) == {"Conv": {"versions": 11}, "Add": {"opsets": 13}}
