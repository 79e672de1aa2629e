"""A sheet with one row for each model."""

from pathlib import Path

import pytest

from onnxcov import OnnxcovError, load_census
from tests.profiles.reading import write

pytestmark = pytest.mark.usefixtures("cli")  # for its empty working folder

SURVEY = """model_id,downloads,quantization,ops
a/b,7,fp32,"Add, Relu"
a/b,7,q4,"MatMulNBits, relu"
a/b,7,fp32,"Relu, Add"
c,1,,Conv
"""


def test_variants_stay_apart_in_one_family():
    write("s.csv", SURVEY)
    assert [(m.name, m.family, m.group, list(m.ops)) for m in load_census("s.csv").models] == [
        ("a/b/fp32", "a/b", "fp32", ["Add", "Relu"]),
        ("a/b/q4", "a/b", "q4", ["Relu", "com.microsoft.MatMulNBits"]),
        ("c", "c", "", ["Conv"]),
    ]


@pytest.mark.parametrize(
    "cell", ["Add Relu", "Add;Relu", "Add|Relu|Add", "\"['Add', 'Relu']\"", '"Add\nRelu"']
)
def test_a_list_as_it_is_written(cell):
    write("s.csv", f"Model,Operators,Opset\nm,{cell},13\n")
    [model] = load_census("s.csv").models
    assert [found.use[:2] for found in model.occurrences] == [("Add", 13), ("Relu", 13)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model,ops\nm,22\n", "line 2: '22' is not an operator"),
        ("model,ops\nm,[]\n", "line 2: '..' is not an operator"),
        ("model,ops\nm,\n", "line 2: the ops cell is empty"),
        ("model,format,ops\nm,a,Add\nm,b,Relu\n", "line 3: m is listed before with other operators"),
        ("model,size\nm,2\n", "columns model, op, nor with model, ops"),
    ],
)
def test_refusals(text, cause):
    write("s.csv", text)
    with pytest.raises(OnnxcovError, match=cause):
        load_census("s.csv")


def test_it_has_no_counts_of_nodes(cli):
    write("s.csv", SURVEY)
    assert {bar["nodes"] for bar in cli("hist", "--census", "s.csv", "--format", "json").json["ops"]} == {
        None
    }
    assert cli("hist", "--census", "s.csv", "--by", "nodes").refused("counts of nodes")
    assert load_census("s.csv").to_frame()[["nodes", "flops"]].isna().all(axis=None)


def test_no_result_replaces_it(cli):
    write("s.csv", SURVEY)
    assert cli("hist", "--census", "zoo", "-o", "s.csv").refused("a census")
    assert Path("s.csv").read_text() == SURVEY


@pytest.mark.parametrize("header", ["model,count,op", "model,downloads,ops"])
@pytest.mark.parametrize("around", ["{}Total,5,\n", "```csv\n{}```\n"])
def test_a_total_and_a_code_fence_are_no_models(header, around):
    write("s.csv", around.format(f"{header}\na,2,Add\ntotal,3,Relu\n"))
    assert [model.name for model in load_census("s.csv").models] == ["a", "total"]
