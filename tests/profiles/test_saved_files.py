"""Files as Windows and spreadsheets save them."""

from pathlib import Path
from textwrap import dedent

import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.sheets import read_sheet
from tests.profiles.reading import entries, load
from tests.profiles.test_grids import MARKUPS

FILES = {
    **MARKUPS,
    "ops.config": "# ours\nai.onnx;13;Add,Conv\n",
    "ops.h": "#define OPS() \\\n  OP(Add) \\\n  OP(Conv)\n",
    "ops.py": "versions = {\n  'Add': [7],\n}\n",
    "ops.yaml": "format: 1\nops:\n  - Add: {versions: 7}\n",
}


@pytest.mark.parametrize("file", FILES)
def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path, file):
    text = dedent(FILES[file]).lstrip("\n")
    clean = entries(load(tmp_path / file, text))
    assert clean and entries(load(tmp_path / file, "\ufeff" + text.replace("\n", "\r\n"))) == clean


def test_another_encoding_is_named(cli):
    Path("ops.csv").write_text("Conv,не поддерживается\n", encoding="cp1251")
    assert cli("backends", "show", "ops.csv").refused("ops.csv", "save it as UTF-8")


def costs(text):
    rows = read_sheet(Path("costs.csv"), text, {"op": ("operator",), "cost": ("days",)})
    return {row.text("op"): row.amount("cost") for row in rows}


@pytest.mark.parametrize(
    "text",
    [
        "op,cost\nConv,1.5\n",
        "sep=;\nOur estimates;\n;\nOperator;Days\nConv;1,5\n;\n",
        'COST\tOP\tOwner\n"1.5"\t Conv \tme\n',
        "op,cost\n# a remark\nop,cost\nConv,1.50,,\n",
    ],
)
def test_a_sheet_in_any_dress(text):
    assert costs(text) == {"Conv": 1.5}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("op;cost\nConv;1,500", "line 2: cost 1,500 is ambiguous; write 1500 or 1.500"),
        ("op,cost\nConv,1,5", "line 2: more than 2 cells"),
        ("op,cost\nConv,nan", "line 2: cost must be a plain number"),
        ("op,cost,days\n", "two columns mean cost"),
        ("op,price\n", "found no header row with the columns op, cost"),
    ],
)
def test_a_sheet_in_doubt_is_refused(text, cause):
    with pytest.raises(OnnxcovError, match=cause):
        costs(text)
