"""The gate counts what it did not see, nothing private is written, and no file of the user's is lost."""

import json
import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from onnxcov.base.privacy import public_text
from onnxcov.testcases.folders import copy_folders
from tests.conformance.corpora import scan
from tests.conformance.test_results import stored_case
from tests.models import chain, parse, save

RIGHT = ([-1, 0, 1, 2], [0, 0, 1, 2])


def codes(cli, *more):
    """By default, under a gate of one half, and under one just above."""
    gates = ((), ("--fail-under", "50%"), ("--fail-under", "51%"))
    return [cli("conform", "--on", "reference", *more, *gate).code for gate in gates]


@pytest.mark.parametrize("fate", ["changed", "gone", "unreadable", "cannot run"])
def test_a_model_that_was_not_seen_counts_against_the_gate(cli, fate):
    other = Path("models/other.onnx")
    save(parse("g (float[4] x) => (float[4] y) { y = ours.Magic(x) }", ours=1), other)
    if fate == "unreadable":
        other.write_text("no model")
    elif fate != "cannot run":
        save(chain("Neg"), other)
    save(chain("Relu"), "models/good.onnx")
    cli("scan", "models", "-j", 1)
    if fate == "changed":
        save(chain("Neg", "Abs"), other)
    elif fate == "gone":
        other.unlink()
    assert codes(cli) == [1, 0, 1]
    report = cli("conform", "--on", "reference", "--format", "junit").out
    assert ElementTree.fromstring(report).attrib["errors"] == "1"
    assert str(Path.cwd()) not in report


@pytest.mark.parametrize("file", ["model.onnx", "test_data_set_0/output_0.pb"])
@pytest.mark.parametrize("content", [None, b"\xff"])
def test_a_case_that_cannot_be_read_counts_against_the_gate(cli, file, content):
    for name in "ab":
        stored_case(f"cases/{name}", chain("Relu"), RIGHT)
    path = Path("cases/b", file)
    path.write_bytes(content) if content else path.unlink()
    assert codes(cli, "--cases", "cases") == [1, 0, 1]


def test_a_linked_case_is_run_and_a_link_that_leads_back_ends(cli):
    stored_case("cases/a", chain("Relu"), RIGHT)
    stored_case("elsewhere/b", chain("Neg"), RIGHT)
    Path("cases/b").symlink_to("../elsewhere/b")
    Path("cases/again").symlink_to(".")
    assert codes(cli, "--cases", "cases") == [1, 0, 1]


def test_nothing_written_holds_a_path_or_a_secret(cli, monkeypatch):
    here = Path.cwd()
    monkeypatch.setenv("OUR_TOKEN", "SECRET-in-the-environment")
    Path("talker.py").write_text("import os, sys\nsys.exit(f'{sys.argv} {os.environ[\"OUR_TOKEN\"]}')")
    save(chain("Relu"), "models/net.onnx")
    cli("scan", here / "models", "-j", 1)
    on = shlex.join([sys.executable, "-S", str(here / "talker.py"), "--key=SECRET1", "SECRET2", "{model}"])
    out = here / "out"
    given = ("conform", "--on", on, "--failures", out / "failures")
    said = cli(
        *given,
        "-o",
        out / "r.json",
        "--save-profile",
        out / "p.yaml",
        "--no-probe",
        "--save-cases",
        out / "cases",
    ).err
    said += cli(*given, "-o", out / "r.xml", "--format", "junit", "--cases", out / "cases").err
    said += cli("conform", "--on", "./absent --key SECRET3").err
    cli("roadmap", "--kit", out / "kit")
    (out / "c.json").write_text(cli("component", "Relu", "-o", out / "parts", "--format", "json").out)
    written = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file()).decode(
        errors="replace"
    )
    assert [word for word in ("SECRET", str(here.parent), sys.prefix, "/onnxcov-") if word in written] == []
    assert "SECRET" not in said
    (problem,) = json.loads((out / "r.json").read_text())["runtimes"][0]["problems"]
    assert "'--key=***', '***', 'model.onnx'" in problem["reason"]
    assert "--on RUNTIME --cases out/failures/talker/" in Path(problem["folder"], "failure.txt").read_text()


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ('File "/build/ann/src/conv.py", line 3', 'File "conv.py", line 3'),
        (r"cannot open C:\Users\ann\w.bin", "cannot open w.bin"),
        ("no answer from https://ann:word@example.org/run", "no answer from https://example.org/run"),
        ("node /encoder/layer.0/Add: 1/2 of it", "node /encoder/layer.0/Add: 1/2 of it"),
    ],
)
def test_a_reason_keeps_its_sense(text, public):
    assert public_text(text) == public


@pytest.mark.parametrize("add", [Path.mkdir, lambda path: path.symlink_to("x")], ids=["folder", "link"])
def test_a_case_that_was_added_to_stays_whole(tmp_path, add):
    (source := tmp_path / "source").mkdir()
    (source / "x").write_text("ours")
    copy_folders(tmp_path / "root", {"a": source})
    add(tmp_path / "root/a/mine")
    copy_folders(tmp_path / "root", {})
    assert sorted(path.name for path in (tmp_path / "root/a").iterdir()) == ["mine", "x"]


@pytest.mark.parametrize(("edit", "code"), [({"weak": "too small"}, 2), ({"mine": 1}, 2), ({}, 0)])
@pytest.mark.parametrize("sealed", [True, False])
def test_an_edited_component_record_is_not_replaced(cli, edit, code, sealed):
    cli("component", "Neg", "-o", "out")
    path = Path("out/test_neg/component.json")
    record = json.loads(path.read_text()) | edit
    if not sealed:
        del record["sha256"]
        code = 2 if "mine" in edit else 0  # without a digest, only a new key shows
    path.write_text(json.dumps(record, indent=2) + "\n")
    assert cli("component", "Neg", "-o", "out").code == code


def test_a_measured_profile_has_no_constant_for_free_once_that_failed(cli):
    text = "g (float[2] x) => (float[2] y) { c = Constant<value = float[2] {1, 2}>() y = Add(x, c) }"
    scan(cli, net=parse(text))
    Path("lacking.py").write_text("def run_model(*_):\n    raise NotImplementedError")
    cli("conform", "--on", "lacking.py", "--op", "Constant", "--save-profile", "p.yaml")
    (model,) = cli("check", "--backend", "p.yaml", "--format", "json").json["models"]
    assert {blocker["op"] for blocker in model["blockers"]} == {"Add", "Constant"}
