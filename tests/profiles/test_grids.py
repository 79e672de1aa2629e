"""The general reader, on small tables in the manners that backends publish."""

import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.profiles.spans import Span
from onnxcov.profiles.tables import NoTableError
from tests.profiles.reading import entries, says, table


def test_status_types_and_restrictions():
    read = table("""
        Our runtime loads models of opset 9 to opset 20.

        | Operator | Supported | Supported Types | Restrictions |
        |---|---|---|---|
        | [**Conv**](https://example.com/Conv-11) | Y | FP32, FP16 | `group` must be 1.<br>2-D only |
        | Argmax | Y | FP32, INF64
        | Det | N |
    """)
    assert entries(read) == {
        "ArgMax": {"types": ["float", "int64"]},
        "Conv": {"types": ["float", "float16"], "restriction": "group must be 1. 2-D only"},
        "Det": "no",
    }
    assert read.profile.opsets == {"": Span(9, 20)}
    assert says(read.notes, "Argmax as ArgMax") and says(read.warnings, "INF64 read as int64")


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        *[("✅", "❌"), ("&#10004;", "&#10006;"), ("√", ""), ("O", "X"), ("1", "0")],
        *[(r":white\_check\_mark:", ":x:"), ("Supported", "Can't be supported"), ("TRUE", "FALSE")],
        *[("✔️", "Not yet supported"), ("支持", "暂不支持")],
    ],
)
def test_marks(yes, no):
    read = table(f"|Op|Status|\n|-|-|\n|Relu|{yes}|\n|Det|{no}|")
    assert entries(read) == {"Det": "no", "Relu": "full"}
    assert read.warnings == ()


def test_a_lone_x_is_never_guessed():
    text = "|Op|NPU|\n|-|-|\n|Relu|x|\n|Det||"
    with pytest.raises(OnnxcovError, match=r"'x' could mean yes or no.*--mark"):
        table(text)
    assert entries(table(text, marks={"x": "full"})) == {"Det": "no", "Relu": "full"}


def test_an_unclear_mark_is_reported():
    read = table("|Op|Supported|\n|-|-|\n|Relu|yes|\n|Abs|yes|\n|Celu|E|")
    assert entries(read)["Celu"] == "no"
    assert says(read.warnings, "unclear marks", "'e'")


def test_versions_that_restate_the_specification_are_ignored():
    read = table("""
        |**Operator**|**Since version**|**Implemented**|**Shape inference**|
        |-|-|-|-|
        |<a href="x#Abs">Abs</a>|<a href="x#Abs-13">13</a>, <a href="x#Abs-6">6</a>|✅|✅|
        |<a href="x#Det">Det</a>|<a href="x#Det-11">11</a>|
        |Gather|13, 11, 1|✅ (axis=0)||
        |**Function**|**Since version**|
        |Celu|12|✅|✅|
    """)
    assert entries(read) == {"Abs": "full", "Celu": "full", "Det": "no", "Gather": {"restriction": "axis=0"}}


def test_a_label_with_a_mark_is_no_operator():
    read = table("|Op|Support|\n|-|-|\n|Abs|Supported|\n|Function|Not supported|\n|Celu|Planned|")
    assert entries(read) == {"Abs": "full", "Celu": "no"}


def test_the_backends_own_release_is_no_opset():
    read = table("""
        | ONNX Operator | Supported | SDK Version | Notes |
        |---|---|---|---|
        | Abs | Y | 4.0 | |
        | Acos | Y | 5.1 | |
        | Add | Y | 18 | |
        | Det | N | N/A | |
    """)
    assert entries(read) == {"Abs": "full", "Acos": "full", "Add": "full", "Det": "no"}


@pytest.mark.parametrize(
    ("heading", "add", "conv", "expected"),
    [
        ("Supported Opsets", "6 - *", "none", {"Add": {"opsets": "6+"}, "Conv": "no"}),
        ("Web Backend", "7-12, 13+", "", {"Add": {"opsets": "7+"}, "Conv": "no"}),
        ("Supported Version", "7, 1", "11", {"Add": {"opsets": "1+"}, "Conv": {"opsets": "11+"}}),
        (
            "Opset",
            "ai.onnx(7-12,13+)",
            "ai.onnx(11+)",
            {"Add": {"versions": "7-13"}, "Conv": {"versions": 11}},
        ),
        # The last opset that changed the operator: it stays supported until the next change.
        ("Up to Opset", "14", "11", {"Add": {"versions": "1-14"}, "Conv": {"versions": "1-11"}}),
        ("Max opset", "17", "17", {"Add": {"opsets": "1-17"}, "Conv": {"opsets": "1-17"}}),
    ],
)
def test_what_version_numbers_mean(heading, add, conv, expected):
    assert entries(table(f"|Op|{heading}|\n|-|-|\n|Add|{add}|\n|Conv|{conv}|")) == expected


def test_one_row_for_each_version():
    read = table("|Operator|default|\n|-|-|\n|Add-13|√|\n|Add-7|√|\n|Add-6||\n|Scatter-11(deprecated)|√|")
    assert entries(read) == {"Add": {"versions": "7, 13"}, "Scatter": {"versions": 11}}


def test_overrides():
    text = "Up to opset 17.\n\n|Op|Opset|Ours|Theirs|\n|-|-|-|-|\n|Conv|11|no|yes|"
    read = table(text, columns={"theirs": "status"}, versions="schema", max_opset=0, min_opset=7)
    assert entries(read) == {"Conv": {"versions": 11}}
    assert read.profile.opsets == {"": Span(7)}
    with pytest.raises(OnnxcovError, match="no column is called 'GPU'; it has Op, Opset"):
        table(text, columns={"GPU": "status"})


@pytest.mark.parametrize(
    ("sentence", "span"),
    [
        ("It supports operators up to Opset 19.", Span(1, 19)),
        ("Supported ONNX opset_version >= 11.", Span(11)),
        ("Opsets 14\N{EN DASH}17 are supported.", Span(14, 17)),
        ("For example, `4-6` means opset version 4 to 6.", None),
    ],
)
def test_caps_in_prose(sentence, span):
    assert table(f"{sentence}\n\n|Op|Note|\n|-|-|\n|Abs||").profile.opsets.get("") == span


def test_domains():
    read = table("""
        |Domain|Operation|Supported|
        |-|-|-|
        ||Gelu|yes|
        |com.microsoft|Gelu|no|
        ||ai.onnx.ml::Binarizer|yes|
        ||com.acme:Warp|yes|
        ||ZipMap|yes|
    """)
    assert entries(read) == {
        **dict.fromkeys(["Gelu", "ai.onnx.ml.Binarizer", "ai.onnx.ml.ZipMap", "com.acme.Warp"], "full"),
        "com.microsoft.Gelu": "no",
    }


def test_a_column_for_each_type():
    read = table("|Operator|int8|float32|\n|-|-|-|\n|Add|✔|✔|\n|Conv|✔|✖|\n|Det|✖|✖|")
    assert entries(read) == {"Add": {"types": ["float", "int8"]}, "Conv": {"types": ["int8"]}, "Det": "no"}


CHIPS = """
    | Node | 310 | 410 |
    |---|---|---|
    | Abs | N | Y |
    | Conv | Y<sub>1</sub> | Y[^wide] |
    | Div | N<sub>2</sub> | Y |

    1. Kernels up to 3x3.
    2. Only by a constant.

    [^wide]: Up to 4,096 channels.
"""


def test_a_column_for_each_chip_with_footnotes():
    with pytest.raises(OnnxcovError, match=r"holds 2 tables; pick one of 310, 410, as in 'ops\.md#310'"):
        table(CHIPS)
    assert entries(table(CHIPS, "310")) == {
        "Abs": "no",
        "Conv": {"restriction": "Kernels up to 3x3."},
        "Div": "no",
    }
    assert entries(table(CHIPS, "410"))["Conv"] == {"restriction": "Up to 4,096 channels."}


def test_a_column_of_types_for_each_device():
    text = """
        |Name|Supported data types with `Device.CPU`|Supported data types with `Device.GPU`|Notes|
        |-|-|-|-|
        |Abs|float, int|float*||
        |Shape|-|-||
        |TopK|float|Not supported||
        |ScatterElements|float|float (no reduction)||
    """
    assert entries(table(text, "GPU")) == {
        "Abs": {"types": ["float"]},
        "ScatterElements": {"types": ["float"], "restriction": "no reduction"},
        "Shape": "full",
        "TopK": "no",
    }
    assert {"float", "int32", "int64"} <= set(entries(table(text, "CPU"))["Abs"]["types"])


def test_the_column_of_onnx_names_wins_and_fused_patterns_are_no_support():
    read = table("""
        | Our Operators | ONNX Operators | arm |
        |---|---|---|
        | Convolution | Conv | yes |
        | HardSwish | HardSigmoid + Mul | yes |
        | PRelu | LeakyRelu / PRelu | yes |
        | Sum | | |
        | Abs | Abs | |
    """)
    assert entries(read) == {"Abs": "no", "Conv": "full", "LeakyRelu": "full", "PRelu": "full"}
    assert says(read.warnings, "rows skipped", "HardSigmoid + Mul")


def test_remarks_decide_and_other_frameworks_stand_aside():
    read = table("""
        ## ONNX operators
        | Operators | Remarks |
        |---|---|
        | Abs | Not Supported |
        | Add | Unlimited |
        | Conv | batch of 1 |
        | Relu | |

        ## Caffe operators
        | Operators | Remarks |
        |---|---|
        | Softmax | |
    """)
    assert entries(read) == {
        "Abs": "no",
        "Add": "full",
        "Conv": {"restriction": "batch of 1"},
        "Relu": "full",
    }


def test_sections_make_one_list():
    many = ", ".join(["Abs", "Add"] * 60)
    read = table(f"""
        ## Supported
        | Category | Operators |
        |---|---|
        | Maths | {many} |
        | Windows | Conv, MaxPool |

        ## Not supported
        | Operator | Reason |
        |---|---|
        | Loop | control flow |

        ## Options
        | Name | Description |
        |---|---|
        | threads | how many |
    """)
    assert entries(read) == {**dict.fromkeys(["Abs", "Add", "Conv", "MaxPool"], "full"), "Loop": "no"}


def test_a_column_of_what_is_not_supported_is_a_restriction():
    read = table("|Operator|Is Supported|Not Supported Feature|\n|-|-|-|\n|Abs|✅||\n|Pad|✅|wrap|")
    assert entries(read) == {"Abs": "full", "Pad": {"restriction": "Not Supported Feature: wrap"}}


def test_a_column_that_marks_what_is_unsupported():
    read = table("|Operator|Unsupported|\n|-|-|\n|Abs|no|\n|Pad|yes|\n|Relu||")
    assert entries(read) == {"Abs": "full", "Pad": "no", "Relu": "full"}


MARKUPS = {
    "grid.rst": """
        +-----------+-----------+---------------+
        | Operator  | Supported | Limitations   |
        +===========+===========+===============+
        | Leaky     | ✅        |               |
        | Relu      |           |               |
        +-----------+-----------+---------------+
        | Pad       | ✅        | no ``wrap``   |
        |           |           | mode          |
        +-----------+-----------+---------------+
        | Det       | ❌        |               |
        +-----------+-----------+---------------+
    """,
    "simple.rst": """
        =========  =========  ============
        Operator   Supported  Limitations
        =========  =========  ============
        LeakyRelu  yes
        Pad        yes        no wrap mode
        Det        no
        =========  =========  ============
    """,
    "list.rst": """
        .. list-table:: Operators
           :header-rows: 1

           * - Operator
             - Supported
             - Limitations
           * - `LeakyRelu <https://example.com>`_
             - yes
             -
           * - :ref:`Pad <pad>`
             - yes
             - no wrap mode
           * - Det
             - no
             -
    """,
    "html.md": """
        <h2>Operators</h2>
        <table>
          <tr><th>Kind</th><th>Operator</th><th>Supported</th><th>Limitations</th></tr>
          <tr><td rowspan="2">Common</td><td><b>LeakyRelu</b></td><td colspan="2">yes</td></tr>
          <tr><td>Pad<td>&#x2705;<td>no <code>wrap</code><br>mode
          <tr><td>Rare</td><td>Det</td><td>no</td><td></td></tr>
        </table>
    """,
    "plain.csv": "Operator,Supported,Limitations\nLeakyRelu,yes,\nPad,yes,no wrap mode\nDet,no,\n",
    "titled.csv": 'Our NPU;;\n;;\nOP;STATUS;LIMITS\nleakyrelu;YES;\n;;\n"Pad";YES;no wrap mode\nDet;NO',
    "tabs.txt": "Limitations\tSupported\tOp\n\tTRUE\tLeakyRelu\nno wrap mode\tTRUE\tPad\n\tFALSE\tDet\n",
}


@pytest.mark.parametrize("file", MARKUPS)
def test_every_markup_reads_alike(file):
    expected = {"Det": "no", "LeakyRelu": "full", "Pad": {"restriction": "no wrap mode"}}
    assert entries(table(MARKUPS[file], file=file)) == expected


def test_a_catalogue_of_schemas_is_called_one():
    read = table("op_type,opset,inputs,outputs,attr1\nAbs,13,1,1,\nElu,6,1,1,alpha\n", file="ops.csv")
    assert entries(read) == {"Abs": "full", "Elu": "full"}
    assert says(read.warnings, "catalogue")


def test_a_table_of_something_else():
    with pytest.raises(NoTableError, match="found no table of ONNX operators"):
        table("|Model|Runs|\n|-|-|\n|ResNet|yes|")
