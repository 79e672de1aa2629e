import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.sheets import read_pairs

COLUMNS = {"op": (), "cost": ("days",)}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "days;op\n1,5;Relu\n4;Conv\n5,5;Total\n"),
        ("a.csv", "Relu,1.5\nConv,4\n"),
        ("a.yaml", "Relu: 1.5\nConv: 4\n"),
        ("a.json", '{"Relu": 1.5, "Conv": 4}'),
    ],
)
def test_pairs_are_read_from_a_sheet_or_a_mapping(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    rows = read_pairs(tmp_path / name, COLUMNS)
    assert [(row.text("op"), row.amount("cost")) for row in rows] == [("Relu", 1.5), ("Conv", 4)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("op,cost\n", "holds no rows"), (",1\n", "line 1: the op cell is empty"), ("Erf,\n", "no cost for Erf")],
)
def test_a_gap_is_named(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(OnnxcovError, match=cause):
        read_pairs(tmp_path / "a.csv", COLUMNS)
