"""Files that would take time or memory without end, and inputs that fuzzing found."""

from pathlib import Path

import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.profiles.constraints.values import OperandTypes
from onnxcov.profiles.loading import parse_backend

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
