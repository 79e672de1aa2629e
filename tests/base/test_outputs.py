"""No output replaces a file that cannot be made again, and every output replaces its own earlier self."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import write_file
from onnxcov.base.outputs import Output, guarded
from tests.models import chain
from tests.places import ROOT
from tests.test_command_line import RESULT_FILES, command_of, options_of, project, words  # noqa: F401

pytestmark = pytest.mark.usefixtures("project")

LOWER = ("lower", "models/neg.onnx", "-b", "ours.txt", "--no-compare", "-o")
KEPT = {
    "pointer.onnx": "version https://git-lfs.github.com/spec/v1\n",
    "text.json": '{\n  "ir_version": "10"}',
    "text.pbtxt": "ir_version: 10\ngraph {\n}",
    "counts.csv": "Our models\nModel name;Operator;Owner\na;Relu;me\n",
    "list.yaml": "# ours\nmodels:\n  - hf:a/b\n",
    "bare.yaml": "- url: https://example.com/a.onnx\n",
    "list.txt": "# ours\nhttps://example.com/a.onnx\n",
    "sheet.csv": "name,url\na,https://example.com/a.onnx\n",
    "npu.yaml": "title: Ours\nops: [Relu]\n",
}


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_no_result_replaces_what_runs_read(cli):
    for name, text in KEPT.items():
        Path(name).write_text(text)
    shutil.copy("onnxcov.db", "other.json")
    shutil.copy("models/relu.onnx", "renamed")
    shutil.copy(ROOT / "tests/fixtures/release-1/history.json", "runs.json")
    for name, value in (("weights", 0.7), ("more", 1.0)):  # the first reads as text
        model = chain("Relu")
        model.graph.initializer.append(numpy_helper.from_array(np.full(4, value, np.float32), "w"))
        onnx.save(model, f"{name}.onnx", save_as_external_data=True, location=name, size_threshold=0)
    Path("input_0.pb").write_bytes(numpy_helper.from_array(np.ones(2)).SerializeToString())
    Path("link.svg").symlink_to("models/relu.onnx")
    os.link("ours.txt", "hard.txt")
    before = everything()
    others = ("other.json", "renamed", "runs.json", "weights", "more", "input_0.pb", "link.svg", "hard.txt")
    for name in (*KEPT, *others, "models/relu.onnx", "new/../onnxcov.db", Path("ours.txt").absolute()):
        for line in (
            "plan -b ours.txt -o",
            "plan -b ours.txt --plot",
            "conform --on reference --save-profile",
        ):
            assert cli(*line.split(), name).refused(Path(name).name, "another name"), (line, name)
        assert cli(*LOWER, name).code == 2, name
    assert everything() == before


@pytest.mark.parametrize("verb", [verb for verb in RESULT_FILES if verb != "fetch"])
def test_a_result_replaces_its_earlier_self(cli, verb):
    for output_format in options_of(verb)["--format"].type.choices:
        path = Path("result.csv" if output_format == "csv" else f"{output_format}.txt")
        assert cli(*words(verb), "--format", output_format, "-o", path).code == 0
        with guarded([Output(path, "-o", command_of(verb).kinds.get(output_format, "result"))], []):
            pass


@pytest.mark.parametrize(
    "line",
    [
        "hist -o h.svg --plot ./h.svg",
        "conform --on reference -o p.yaml --save-profile p.yaml",
        "conform --on reference executor -o p-executor.yaml --save-profile p.yaml",
        "roadmap -o kit --kit kit",
        "report -o site --history site",
    ],
)
def test_two_outputs_are_not_one_file(cli, line):
    assert cli(*line.split()).refused("would both write")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("backends import ours.txt -o p.yaml", "p.yaml"),
        ("backends show ours.txt -o p.yaml", "p.yaml"),
        ("conform --on reference --op Relu --save-profile p.yaml", "p.yaml"),
        ("roadmap -o ROADMAP.md", "ROADMAP.md"),
        ("report -o site --format markdown", "site/summary.md"),
    ],
)
def test_what_people_edit_is_replaced_until_they_do(cli, line, name):
    assert cli(*line.split()).code == 0
    path = Path(name)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    path.chmod(0o440)
    assert cli(*line.split()).code == 0
    assert path.stat().st_mode & 0o777 == 0o440
    path.chmod(0o640)
    path.write_text(edited := path.read_text() + "# mine\n")
    assert cli(*line.split()).refused(name, "edited", "move or delete")
    assert path.read_text() == edited


def test_lower_replaces_only_its_own_unchanged_model(cli):
    assert cli(*LOWER, "out.onnx").code == 0
    Path("out.onnx").chmod(0o600)
    assert cli(*LOWER, "out.onnx").code == 0
    assert Path("out.onnx").stat().st_mode & 0o777 == 0o600
    assert cli("lower", "out.onnx", *LOWER[2:], "again.onnx").code == 0
    onnx.checker.check_model("again.onnx", full_check=True)
    model = onnx.load("out.onnx")
    model.graph.name = "edited"
    onnx.save(model, "out.onnx")
    assert cli(*LOWER, "out.onnx").refused("out.onnx", "another name")
    Path("new.onnx.data").write_text("another model's")
    assert cli(*LOWER, "new.onnx").refused("new.onnx.data")


def test_a_baseline_is_replaced_by_json_alone(cli):
    check = ("check", "-b", "ours.txt", "-o", "main.json")
    assert cli(*check).code == cli(*check, "--baseline", "main.json").code == 0
    assert cli(*check, "--baseline", "main.json", "--format", "text").refused("baseline")
    assert json.loads(Path("main.json").read_text())["total"] == 3


@pytest.mark.parametrize(
    "name", ["index.html", "summary.md", "plan.md", "junit.xml", "badge.svg", "hist.png"]
)
def test_a_report_spares_a_users_file_of_the_same_name(cli, name):
    write_file(Path("site", name), "# Ours\n")
    assert cli("report", "-o", "site").refused(name, "no report wrote")
    assert [path.name for path in Path("site").iterdir()] == [name]


@pytest.mark.parametrize("options", ["", "-b executor", "--budget 0", "--costs families --target 50%"])
def test_a_report_from_before_the_checksums_is_replaced(cli, options):
    line = ("report", "-o", "site", "--format", "markdown", "--format", "html", *options.split())
    assert cli(*line).code == 0
    for path in Path("site").iterdir():
        text, checksums = re.subn(r"\n<!-- onnxcov .*\n", "", path.read_text())
        assert checksums == 1
        path.write_text(text)
    assert cli(*line).code == 0


def test_a_run_that_writes_nothing_adds_no_checksum():
    path = Path("p.yaml")
    path.touch()
    with guarded([Output(path, "-o", "profile")], []):
        pass
    assert path.read_text() == ""
    path.write_text("ops: [Relu]\n")
    with pytest.raises(OnnxcovError, match="by hand"), guarded([Output(path, "-o", "profile")], []):
        pass
