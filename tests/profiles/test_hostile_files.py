"""Files that would take time or memory without end, and inputs that fuzzing found."""

from pathlib import Path

import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.profiles.constraints.values import OperandTypes, Types
from onnxcov.profiles.lists import parse_unit, split_units
from onnxcov.profiles.loading import parse_backend
from onnxcov.render.backends import render_profile

LAUGHS = "a0: &a0 [Abs, Abs]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(25))
HEADER = "|Op|Supported|\n|-|-|\n"
REFUSED = {
    "aliases.yaml": (LAUGHS, "with aliases counted in full"),
    "long-alias.yaml": (f"- &a {'x' * 100_000}\n" + "- *a\n" * 1000, "with aliases counted in full"),
    "cycle.yaml": ("&a [*a]", "names no anchor"),
    "deep.yaml": ("[" * 40 + "]" * 40, "nested deeper than the limit of 32"),
    "deeper.yaml": ("[" * 100_000, "nest"),
    "types.yaml": (f"- Abs: {{types: '{'seq(' * 100_000}'}}", "longer than the limit of 4,000"),
    "many.txt": ("".join(f"com.acme.Op{n}\n" for n in range(20_001)), "limit of 20,000 operators"),
    "large.md": (HEADER + " " * (2 << 20), "larger than the limit of 2 MB"),
    "wide.md": ("|a" * 200 + "\n" + "|-" * 200, "limit of 128 columns"),
    "long.md": (HEADER + "|Abs|Y|\n" * 70_000, "limit of 200,000 cells"),
    "spans.md": ("<table><tr><td colspan=999>Abs", "limit of 128 columns"),
    "long.rst": ("+-+\n" * 10_001, "limited to 10,000 lines"),
    "deep.rst": ("+-+\n\n" + "- " * 900 + "a", "not readable as reStructuredText"),
    "deep.py": ("ops = {'Abs': " + "[" * 100_000, "found no table|cannot tell what"),
    "short-aliases.yaml": (
        f"- Abs: &a [&v {{}}{',*v' * 500}]\n" + "- Add: *a\n" * 500,
        "with aliases counted in full",
    ),
    "columns.csv": ("op,status,versions,opsets" + ",types" * 100_000, "two columns mean types"),
    "short-rows.rst": (f".. csv-table::\n\n   {'a,' * 900}\n" + "   a\n" * 100, "limit of 128 columns"),
    "simple.rst": ("= " * 900 + "\na" * 3000 + "\n" + "= " * 900, "limit of 128 columns"),
}
NOTES, MANY, WORDS = "|Op|Supported|Notes|\n|-|-|-|\n", "If," * 1300, "a b; " * 700
REPEATING = {
    "merged.md": f"<table><tr><td>Op<td>Notes<tr><td>Abs<td rowspan=999>{WORDS}" + "<tr><td>Add" * 998,
    "names.md": f"{NOTES}|{MANY}|yes|{WORDS}|",
    "footnotes.md": NOTES + "|Abs|yes[1]||\n" * 400 + f"\n[1] {WORDS}",
    "matrix.md": f"|Op|{'|'.join(map(str, range(1, 100)))}|\n|-|-|\n|{MANY}|{'y|' * 99}",
    "bullets.md": "".join(f"- {','.join(f'a.B{n}' for n in range(300))},Abs: {c * 1800}\n" for c in "abc"),
    "kernels.config": 'ai.onnx;11;OneHot{"custom":['
    + ",".join(['["float","float","float"]'] * 200)
    + "]}"
    + ",OneHot" * 200,
    "padded.rst": f".. csv-table::\n\n   {'a,' * 100}\n" + "   a\n" * 1000,
    "simple.rst": "= " * 100 + "\na" * 1000 + "\n" + "= " * 100,
}


def read(file, text):
    return parse_backend(Path(file), text, "", lambda _warning: None)


@pytest.mark.parametrize("file", REFUSED)
def test_past_a_limit_a_file_is_refused(file):
    text, cause = REFUSED[file]
    with pytest.raises(OnnxcovError, match=cause) as refusal:
        read(file, text)
    assert str(refusal.value).startswith(file) and len(str(refusal.value)) < 300


@pytest.mark.parametrize("unit", ["[", "*a", "<a ", "<!--", "(", "1,", "opset ", "`"])
def test_runs_of_markup_are_read_in_one_pass(unit):
    run = unit * 50_000
    assert read("ops.md", f"{HEADER}|Abs|Y|\n|Add|Y {run}|\n\n{run}").ops["Abs"].status == "full"


def test_a_table_never_reads_another_file(tmp_path):
    (secret := tmp_path / "secret.csv").write_text("Operator,Supported\nDet,yes\n")
    with pytest.raises(OnnxcovError):
        read("ops.rst", f".. csv-table::\n   :file: {secret}\n\n.. include:: {secret}\n")


def test_a_container_of_an_unknown_type_is_no_type():
    text = "|Op|Version|Types|\n|-|-|-|\n|SequenceAt|11+|S = seq(tensor(flat)), seq(tensor(bool))|"
    assert read("ops.md", text).ops["SequenceAt"].variants[0].get(OperandTypes).allowed == {
        "S": ("seq(bool)",)
    }


@pytest.mark.parametrize("file", REPEATING)
def test_text_that_a_table_repeats_counts_each_time(file):
    with pytest.raises(OnnxcovError, match="written out, it is larger than the limit"):
        read(file, REPEATING[file])


def test_a_merged_cell_and_a_row_of_many_operators_are_still_read():
    rows = f"<tr><td>{'If,' * 30}<td rowspan=200>{'Slow. ' * 100}" + "<tr><td>Add" * 199
    assert read("ops.md", f"<table><tr><td>Op<td>Notes{rows}").ops["Add"].status == "partial"


def test_a_letter_that_grows_in_lower_case_is_no_misspelt_type():
    text = "|Op|Types|\n|-|-|\n|Add|float|\n|Abs|float, \N{LATIN CAPITAL LETTER I WITH DOT ABOVE}nt8|"
    assert read("ops.md", text).ops["Abs"].variants[0].get(Types).allowed == ("float",)


def test_a_build_config_gives_a_profile_that_reads_back():
    profile = read("ops.config", 'ai.onnx;13;abs{"inputs": {"0": ["float"], "9": ["float"]}}')
    assert profile.ops["Abs"].restriction == "It limits the types of input 9, which the schema does not have."
    assert read("p.yaml", render_profile(profile, "yaml")).ops == profile.ops


def test_json_may_hold_an_emoji():
    profile = read("p.yaml", "- Abs: {restriction: '\N{CONSTRUCTION SIGN} \\ud83d\\udea7'}")
    assert read("p.json", render_profile(profile, "json")).ops == profile.ops


def test_half_a_character_in_python_source_is_no_text():
    assert read("ops.py", "a = {'Abs': [6]}\na_notes = {'Abs': 'x \\ud800'}").ops["Abs"].restriction == "x ?"


def test_runs_in_a_list_are_read_in_one_pass():
    assert split_units("a=[Abs,[1]") == ["a=", "Abs", "1"]  # an open bracket is not followed past the next
    assert parse_unit("-" * 200_000 + "\N{NO-BREAK SPACE}") is None


def test_a_mistake_in_a_sheets_limits_has_the_line_of_its_row():
    with pytest.raises(OnnxcovError, match="line 4: unknown key 'rank'"):
        read("p.csv", "op,status,versions,opsets,limits\n\nAbs,yes,,,\nAdd,yes,,,rank: 1\n")


@pytest.mark.parametrize(
    "entry",
    [
        "ai.onnx.FusedConv",
        "ai.onnx.note",
        "a.B: {attributes: {mode: [two words]}}",
        "a.B: {attributes: {'a;b': 1}}",
        "a.B: {attributes: {pads: [[], 3]}}",
        "a.B: {operand_types: {'a;b': float}}",
        r'a.B: {attributes: {mode: "a\nb\u00a0c\u200b"}}',
    ],
)
@pytest.mark.parametrize("form", ["yaml", "csv"])
def test_odd_names_and_values_read_back(entry, form):
    profile = read("p.yaml", f"- {entry}")
    assert read(f"p.{form}", render_profile(profile, form)).ops == profile.ops
