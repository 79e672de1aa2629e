"""What a table says in words, or in columns that we do not know, is never taken for plain support."""

import pytest

from onnxcov.base.errors import OnnxcovError
from tests.profiles.reading import entries, load, says, table


def statuses(read):
    return {op: support.status for op, support in read.profile.ops.items()}


def erf(words, heading="Limitations", ticked=False):
    status, tick = (" Supported |", " ✅ |") if ticked else ("", "")
    text = f"| Operator |{status} {heading} |\n|-|-|\n| Abs |{tick} |\n| Erf |{tick} {words} |"
    return statuses(table(text))["Erf"]


@pytest.mark.parametrize("ticked", [False, True])
@pytest.mark.parametrize(
    "words",
    [
        *(
            "Not supported",
            "Currently not supported.",
            "Not supported (use Tanh)",
            "Erf is not implemented yet",
        ),
        *(
            "Unsupported<br>Ask us",
            "Cannot be imported",
            "only inside a pattern",
            "Only when fused",
        ),
        *("Supported only as part of attention", "Only supported within the RoPE pattern"),
        *("Float only. Not supported as a standalone operator", "不支持", "暂时不支持。", "该算子目前不支持"),
        *("Erf as a standalone layer is not supported", "Pattern matching only"),
        *("1.类型: float<br>2.不支持导入", "仅支持在RoPE模式中使用", "只能与其他算子融合", "不支持单独使用"),
    ],
)
def test_words_that_deny_the_operator(words, ticked):
    assert erf(words, ticked=ticked) == "no"


@pytest.mark.parametrize(
    "words",
    [
        *("5-D is not supported", "Not supported for 3-D", "Not supported: dilations", "axes: not supported"),
        *("axes:<br>Not supported", "Broadcasting only within a fused pattern", "May be fused into Conv"),
        *("axis: unlimited<br>mode: only constant", "No limit on rank, but float only", "bias: none"),
        *("Supported only in certain patterns", "不支持uint8类型", "alpha: 暂不支持", "仅支持constant模式"),
        "stride无限制,但仅支持4维",
    ],
)
def test_words_that_restrict_it(words):
    assert erf(words) == "partial"


@pytest.mark.parametrize(
    "words",
    [
        "No limit",
        "No known restrictions.",
        "axis: Unlimited<br>keepdims: Unlimited",
        "无限制。",
        "axis: 无限制",
    ],
)
@pytest.mark.parametrize("heading", ["Limitations", "约束", "Attributes", "Types", "Opsets"])
def test_words_that_restrict_nothing(words, heading):
    assert erf(words, heading, ticked=True) == "full"


@pytest.mark.parametrize("heading", ["Notes", "说明"])
def test_a_denial_counts_in_a_column_that_is_otherwise_ignored(heading):
    assert erf("| not supported", f"Limitations | {heading}", ticked=True) == "no"


def test_words_in_the_status_or_a_footnote():
    read = table("""
        | Operator | Status |
        |-|-|
        | Abs | No restrictions |
        | Add | Yes (no limit) |
        | Erf | Yes, only inside a pattern |
        | Pow | Yes [1] |

        [1] Only as part of attention.
    """)
    assert statuses(read) == {"Abs": "full", "Add": "full", "Erf": "no", "Pow": "no"}


def test_words_in_a_list_and_in_a_matrix():
    expected = {"Abs": "full", "Erf": "no"}
    assert statuses(table("- Abs: no limit\n- Erf (only inside a pattern)")) == expected
    matrix = "| Op | 12 | 13 | Notes |\n|-|-|\n| Abs | ✅ | ✅ | 无限制 |\n| Erf | ✅ | ✅ | 不支持导入 |"
    assert statuses(table(matrix)) == expected


def test_a_chinese_heading_over_what_is_lacking():
    text = "## 支持的算子\n\n| 算子 |\n|-|\n| Abs、Add |\n\n## 暂不支持的算子\n\n| 算子 |\n|-|\n| Erf |"
    assert statuses(table(text)) == {"Abs": "full", "Add": "full", "Erf": "no"}


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        ("Operator,Prêt\n", "oui", "pas encore"),
        ("Operator,Progress\n", "100%", "0%"),
        ("算子,算子运行位置\n", "NPU加速", "CPU计算"),
        ("Operator,Sprint 4\n", "shipped", ""),
        ("", "ja", "nein"),
    ],
)
def test_a_column_that_may_be_a_status_is_asked_about(tmp_path, header, yes, no):
    text = f"{header}Conv,{yes}\nAdd,{yes}\nRelu,{no}\n"
    with pytest.raises(OnnxcovError, match=r"may say which operators are supported.*--column status="):
        load(tmp_path / "t.csv", text)
    read = table(text, file="t.csv", columns={"2": "status"}, marks={yes.lower(): "full"})
    assert statuses(read) == {"Add": "full", "Conv": "full", "Relu": "no"}


def test_a_column_that_asks_something_else_is_not():
    text = "Operator,Category,Unit\nConv,nn,a\nRelu,nn,b\nAdd,math,b\n"
    assert set(statuses(table(text, file="t.csv", columns={"Unit": "ignore"})).values()) == {"full"}


def test_a_column_of_the_backends_layers_is_not_asked_about():
    text = "ONNX op,Acme layer\nAdd,Elt\nMul,Elt\nConv,Cnv\nRelu,Act\nGemm,Fc\nPad,Border\n"
    assert set(statuses(table(text, file="t.csv")).values()) == {"full"}


def test_yes_and_no_among_the_remarks_are_a_status():
    assert statuses(table("Operator,Comment\nConv,yes\nRelu,no\n", file="t.csv")) == {
        "Conv": "full",
        "Relu": "no",
    }


def test_a_list_with_words_beside_its_names(tmp_path):
    with pytest.raises(OnnxcovError, match="line 1: cannot tell what 'ja' means"):
        load(tmp_path / "ops.txt", "Conv ja\nRelu nein\n")


@pytest.mark.parametrize(("lead", "other"), [("", "W8A8"), ("By quantization scheme:", "INT8")])
def test_quantisation_schemes_are_tables(lead, other):
    text = f"{lead}\n\n| Op | FP16 | {other} |\n|-|-|-|\n| Abs | Y | |\n| Add | Y | Y |"
    with pytest.raises(OnnxcovError, match="holds 2 tables"):
        table(text)
    assert entries(table(text, "FP16")) == {"Abs": "full", "Add": "full"}
    assert entries(table(text, other)) == {"Abs": "no", "Add": "full"}


DEVICES = "| Name | Types on CPU | Types on GPU |\n|-|-|-|\n"


@pytest.mark.parametrize(
    ("title", "names"),
    [("Acme-only layers", "Gelu"), ("内部算子", "Gelu"), ("More", "Gelu Dense Mad Narrow")],
)
def test_the_backends_own_layers_are_no_operators(title, names):
    own = "".join(f"| {name} | float | float |\n" for name in names.split())
    text = f"## Operators\n\n{DEVICES}| Abs | float | float |\n| Det | float | - |\n"
    read = table(f"{text}\n## {title}\n\n{DEVICES}{own}", "GPU")
    assert entries(read) == {"Abs": {"types": ["float"]}, "Det": "no"}
    assert says(read.notes, "also in the file", title)


def test_a_file_of_own_layers_alone_is_read_only_on_request():
    text = "## Internal layers\n\n| Layer | Supported |\n|-|-|\n| Gelu | yes |"
    with pytest.raises(OnnxcovError, match="the backend's own layers"):
        table(text)
    assert entries(table(text, "Internal")) == {"Gelu": "full"}


def test_the_column_headed_onnx_wins_over_the_backends_names():
    text = "| Acme op | ONNX op |\n|-|-|\n| Abs | Abs |\n| Gelu | |\n| Swish | |\n| Mish | |"
    assert entries(table(text)) == {"Abs": "full"}


def test_types_that_are_all_unknown_are_a_restriction():
    read = table("| Op | Types |\n|-|-|\n| Abs | float |\n| Add | Q15 |")
    assert entries(read)["Add"] == {"restriction": "Q15"}
