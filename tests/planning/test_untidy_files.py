from pathlib import Path
from unicodedata import normalize

import pytest

from onnxcov.planning.costs_and_weights import read_costs
from onnxcov.planning.unit_names import UnitReader

NAME = "café.onnx"


@pytest.fixture
def plan(cli):
    Path("counts.csv").write_text(f"model,op\n{normalize('NFD', NAME)},Conv\nb,Relu\n", encoding="utf-8")
    return lambda *options: cli("plan", "--census", "counts.csv", *options)


def test_a_quote_left_open_does_not_swallow_the_rows_after_it(cli):
    Path("counts.csv").write_text('model,op,group\na,Conv,"vision\nb,Relu,text\n')
    assert cli("hist", "--census", "counts.csv").refused("line 2", "quote is left open")


def test_a_quote_that_is_open_only_under_another_separator_is_read(cli):
    Path("counts.csv").write_text('model;group;op\na;"x,";Conv\nb;y;Relu')
    assert "Relu" in cli("hist", "--census", "counts.csv").out


def test_marks_under_any_heading_are_not_taken_for_a_list_of_what_is_had(plan):
    Path("have.csv").write_text("Operator,Ready\nConv,yes\nRelu,no\n")
    assert plan("--have", "have.csv").refused("pass it as --backend")


def test_a_weight_finds_a_name_as_macos_spells_it(plan):
    Path("weights.csv").write_text(f"model,weight\n{normalize('NFC', NAME)},0\n", encoding="utf-8")
    result = plan("--weights", "weights.csv", "--budget", 1)
    assert result.code == 0 and "adding Relu" in result.out


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("a;Conv;", "count cell is empty"),
        ("a;Conv", "count cell is empty"),
        ("a;Conv;2,000", "write 2000 or 2"),
        *(
            (f"a;{text};1", "not an operator")
            for text in ("Conv, Relu", "Conv (fused)", "12", "Total", "n/a", "卷积")
        ),
    ],
)
def test_a_row_of_counts_in_doubt_is_refused(cli, row, words):
    Path("counts.csv").write_text(f"model;op;count\n{row}\n", encoding="utf-8")
    assert cli("hist", "--census", "counts.csv").refused("line 2", words)


def test_a_budget_in_doubt_is_refused(plan):
    assert plan("--budget", "1.200").refused("1.200 is ambiguous")


def test_spaces_between_thousands(tmp_path):
    (path := tmp_path / "costs.csv").write_text("op;cost\nConv;1\u00a0200,5\nRelu;12'000\n", encoding="utf-8")
    assert read_costs(path, UnitReader(set())) == {"Conv": 1200.5, "Relu": 12000}
