"""The formats that have a reader of their own."""

import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.profiles.spans import Span
from tests.profiles.reading import entries, says, table

KERNELS = """
    ## Operators implemented by CPUExecutionProvider

    | Op Name | Parameters | OpSet Version | Types Supported |
    |---|---|---|---|
    |**Operator Domain:** *ai.onnx*||||
    |Conv|*in* X:**T**<br> *out* Y:**T**|11+|**T** = tensor(float)|
    |||[1, 10]|**T** = tensor(double), tensor(float)|
    |SequenceAt|*in* s:**S**|11+|**I** = tensor(int64)<br/> **S** = seq(tensor(float))|
    | |
    |**Operator Domain:** *com.microsoft*||||
    |Gelu|*in* X:**T**|1+|**T** = tensor(float)|

    ## Operators implemented by GPUExecutionProvider

    | Op Name | Parameters | OpSet Version | Types Supported |
    |---|---|---|---|
    |**Operator Domain:** *ai.onnx*||||
    |Cast|(*in* input:**T1**, *out* output:**T2**)|9|**T1** = tensor(float16)|
    | | ||**T2** = tensor(float)|
"""


def test_kernel_list():
    assert entries(table(KERNELS, "cpu")) == {
        "Conv": [
            {"versions": 11, "operand_types": {"T": ["float"]}},
            {"versions": "1-10", "operand_types": {"T": ["double", "float"]}},
        ],
        "SequenceAt": {"versions": 11, "operand_types": {"I": ["int64"], "S": ["seq(float)"]}},
        "com.microsoft.Gelu": {"versions": 1, "operand_types": {"T": ["float"]}},
    }
    assert entries(table(KERNELS, "2")) == {
        "Cast": {"versions": 9, "operand_types": {"T1": ["float16"], "T2": ["float"]}}
    }
    with pytest.raises(
        OnnxcovError, match="has no table called 'NPU'; pick one of CPUExecutionProvider, GPU"
    ):
        table(KERNELS, "NPU")


def test_build_config():
    text = """
        # ai.onnx;12;Det
        ai.onnx;12,14;Add,Conv
        ai.onnx;9;Cast{"inputs": {"0": ["float", "int32_t"]}, "outputs": {"0": ["bool"]}},Relu
        com.acme;1;Warp
    """
    assert entries(table(text, file="ops.config")) == {
        "Add": {"versions": "7, 14"},
        "Cast": {"versions": 9, "operand_types": {"input 0": ["float", "int32"], "output 0": ["bool"]}},
        "Conv": {"versions": 11},
        "Relu": {"versions": 6},
        "com.acme.Warp": {"versions": 1},
    }
    limited = table("!globally_allowed_types;float,int8_t\nai.onnx;13;Add")
    assert entries(limited)["Add"]["types"] == ["float", "int32", "int64", "int8"]
    with pytest.raises(OnnxcovError, match="line 2 is not of the form"):
        table("ai.onnx;13;Add\nai.onnx;Conv")


def test_matrix_of_versions():
    read = table("""
        |||||
        |:-:|:-:|:-:|:-:|
        |**ONNX Operator**|**Opset 9**|**Opset 10**|**Opset 11**|
        |Abs|6|6|6|
        |Det|-|-|**11**:small_red_triangle:|
        |RoiAlign|-|**10**:small_orange_diamond:|10:small_orange_diamond:|
        |Upsample|**9**|**10**\\*|10\\*|

        1. RoiAlign: needs a sampling ratio.
    """)
    assert entries(read) == {
        "Abs": {"opsets": "9-11"},
        "Det": "no",
        "RoiAlign": {"opsets": "10-11", "restriction": "needs a sampling ratio."},
        "Upsample": {"opsets": 9},
    }
    assert read.profile.opsets == {"": Span(9, 11)}


def test_matrix_of_words():
    read = table(
        "|Operator|Opset 14|Opset 17|\n|-|-|-|\n|Add|Constrained|Constrained|\n|Relu|Supported|Supported|"
    )
    assert entries(read) == {"Add": {"opsets": "14-17", "restricted": True}, "Relu": {"opsets": "14-17"}}


def test_matrix_that_marks_only_changes_beside_one_for_export():
    read = table("""
        Import
        ------

        ========  ==  ==  ==  ==
        Operator  6   7   12  13
        ========  ==  ==  ==  ==
        Abs       ✓           X
        Add       X   ✓       ✓
        ========  ==  ==  ==  ==

        Export
        ------

        ========  ==  ==  ==  ==
        Operator  6   7   12  13
        ========  ==  ==  ==  ==
        Abs       ✓   ✓   ✓   ✓
        ========  ==  ==  ==  ==
    """)
    assert entries(read) == {"Abs": {"opsets": "6-12"}, "Add": {"opsets": "7-13"}}
    assert says(read.notes, "also in the file", "Export")


def test_python_dictionaries_are_parsed_and_never_run(tmp_path):
    witness = tmp_path / "ran"
    text = f"""
        open({str(witness)!r}, "w")
        backend_opset_version = {{'Abs': [1, 6], 'Det': [], 'Pad': [2]}}
        frontend_opset_version = {{'Det': [11]}}
        backend_partial_support = {{'Pad': 'constant mode ' 'only'}}
    """
    assert entries(table(text, file="ops.py")) == {
        "Abs": {"versions": "1, 6"},
        "Det": "no",
        "Pad": {"versions": 2, "restriction": "constant mode only"},
    }
    with pytest.raises(OnnxcovError, match="holds code, which is never run"):
        table(f"ops = {{'Abs': [1], 'Add': open({str(witness)!r}, 'w')}}", file="ops.py")
    assert not witness.exists()


def test_a_dictionary_of_converters_lists_its_keys():
    text = """
        def converters(opset):
            return {"Abs": Abs.convert(opset), "Add": add, "Relu": lambda x: x}
    """
    assert entries(table(text, file="frontend.py")) == {"Abs": "full", "Add": "full", "Relu": "full"}


def test_macro_header():
    text = r"""
        #define LIST_UNARY() \
          UNARY(Abs) /* UNARY(Det) */ \
          UNARY(Relu)
        #define LIST_OTHERS(X) X(1, "Conv", conv) X(2, "Warp", warp)
        #define UNARY(name) REGISTER(name, Kernel)
        // UNARY(Loop)
    """
    assert entries(table(text, file="ops.h")) == dict.fromkeys(["Abs", "Conv", "Relu", "Warp"], "full")


def test_macro_calls_in_a_file_to_include():
    text = "#ifndef OP\n#define OP(name)\n#endif\nOP(Abs)\n// OP(Det)\nOP(Relu);\n#undef OP\n"
    assert entries(table(text, file="ops.def")) == {"Abs": "full", "Relu": "full"}


def test_task_list():
    assert entries(table("- [x] Conv\n- [ ] **Relu**\n- [X] `Add`")) == {
        "Add": "full",
        "Conv": "full",
        "Relu": "no",
    }


def test_a_task_may_name_several_operators_or_a_restriction():
    text = "- [x] Conv (2-D only)\n- [x] Add, Sub\n- [x] Relu by the kernel team\n- [ ] Loop / If"
    assert entries(table(text)) == {
        **dict.fromkeys(["Add", "Relu", "Sub"], "full"),
        **dict.fromkeys(["If", "Loop"], "no"),
        "Conv": {"restriction": "2-D only"},
    }


def test_macros_under_if_0_do_not_count():
    text = (
        "OP(Abs)\n#if 0 // later\nOP(Det)\n#ifdef A\nOP(If)\n#else\n#endif\nOP(Loop)\n#else\nOP(Relu)\n#endif"
    )
    assert entries(table(text, file="ops.def")) == {"Abs": "full", "Relu": "full"}


LISTS = {
    "bullets": "- Det\n- Loop",
    "markdown": "| Operator | Kind |\n|--|--|\n| Det | algebra |\n| Loop | control |",
    "with opsets": "| Operator | Opset |\n|--|--|\n| Det | 11+ |\n| Loop | 1-13 |",
    "html": "<table><tr><th>Operator<tr><td>Det<tr><td>Loop</table>",
    "rst": "==== =======\nOp   Kind\n==== =======\nDet  algebra\nLoop control\n==== =======",
}


@pytest.mark.parametrize("listed", LISTS.values(), ids=LISTS)
@pytest.mark.parametrize(
    ("above", "status"),
    [
        ("We try hard. The following operators are not supported:", "no"),
        ("We do not yet support these ops.", "no"),
        ("Unsupported operators:", "no"),
        ("Operators that are not in this list are not supported:", "full"),
        ("Training is not supported.", "full"),
        ("A dash means not implemented.", "full"),
    ],
)
def test_the_sentence_above_a_list_can_turn_it_round(listed, above, status):
    read = table(f"{above}\n\n{listed}\n")
    assert {op: support.status for op, support in read.profile.ops.items()} == {"Det": status, "Loop": status}
    assert says(read.warnings, "despite the sentence") == (status == "full")


@pytest.mark.parametrize("listed", LISTS.values(), ids=LISTS)
@pytest.mark.parametrize(
    ("outer", "inner", "status"),
    [
        ("Unsupported operators", "Control flow", "no"),
        ("Operators", "Planned", "no"),
        ("Unsupported operators", "Supported since", "full"),
        ("Supported and unsupported operators", "Control flow", "full"),
    ],
)
def test_so_can_a_heading_at_any_level(listed, outer, inner, status):
    headings = f"{outer}\n{'=' * 40}\n\n{inner}\n{'-' * 40}"
    read = table(
        f"<h1>{outer}</h1><h2>{inner}</h2>{listed}" if "<" in listed else f"{headings}\n\n{listed}\n"
    )
    assert {support.status for support in read.profile.ops.values()} == {status}


@pytest.mark.parametrize(
    "text",
    [
        "## Unsupported\n### Control\n- Loop\n- If\n## Kernels\n### Math\n- Add\n- Mul",
        "| Supported ops | Unsupported ops |\n|--|--|\n| Add | Loop |\n| Mul | If |",
        "| Unsupported ops | Supported ops |\n|--|--|\n| Loop | Add |\n| If | Mul |",
        "|Op|Opset|\n|-|-|\n|Add|all|\n|Not supported|\n|If|1+|\n|Loop|1+|\n|Supported|\n|Mul|all|",
    ],
    ids=["sections", "side by side", "the other way round", "labels"],
)
def test_both_kinds_in_one_file(text):
    assert entries(table(text)) == {"Add": "full", "Mul": "full", "If": "no", "Loop": "no"}


@pytest.mark.parametrize(
    ("heading", "cell"), [("Unsupported types", "INT64"), ("Unsupported opsets", "1-10")]
)
def test_a_column_of_what_is_lacking_is_a_restriction(heading, cell):
    read = table(f"| Operator | {heading} |\n|--|--|\n| Conv | {cell} |\n| Relu | - |")
    assert entries(read) == {"Conv": {"restriction": f"{heading}: {cell}"}, "Relu": "full"}


def test_what_is_struck_out_does_not_count():
    read = table("""
        | Operator | Supported  | Types          |
        |----------|------------|----------------|
        | Conv     | yes        | FP32, ~~FP16~~ |
        | ~~Det~~  | yes        | INT8           |
        | Relu     | ~~yes~~ no | FP32           |
        | Tanh     | ~~yes~~    | FP32           |
    """)
    assert entries(read) == {"Conv": {"types": ["float"]}, "Relu": "no", "Tanh": "no"}


def test_lists_in_running_text():
    read = table("""
        # Our runtime

        If you add a model, Shape and Size may matter. It loads models up to opset 18.

        ## ONNX

        These are implemented.

        Abs, Add, Conv, ConvLike,
        Relu and Tanh.

        * *Gemm*
        * LpNormalization (when p = 2)

        These are not supported yet:

        - Det
        - Loop

        ## TensorFlow

        Pad, Softmax, Tile, Transpose
    """)
    assert entries(read) == {
        **dict.fromkeys(["Abs", "Add", "Conv", "ConvLike", "Gemm", "Relu", "Tanh"], "full"),
        "LpNormalization": {"restriction": "when p = 2"},
        "Det": "no",
        "Loop": "no",
    }
    assert read.profile.opsets == {"": Span(1, 18)}
