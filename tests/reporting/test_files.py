"""The files beside the page."""

import csv
import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from onnxcov.census import store
from onnxcov.census.records import Verification
from onnxcov.render.report.files import FILES
from tests.models import chain, save
from tests.places import ROOT
from tests.reporting.corpora import write_backend, write_census, write_conformance, write_scanned


def written(cli, name, *options):
    [kind] = [file.format for file in FILES if file.name == name]
    outcome = cli("report", "-o", "out", "--format", kind, *options)
    assert outcome.code == 0, outcome.err
    return Path("out", name).read_text(encoding="utf-8")


def test_every_file_is_written_and_the_same_each_time(cli, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    options = (*write_census(), *write_backend("ours", "Conv Relu"))
    for folder in "ab":
        outcome = cli("report", "-o", folder, *options, "--history", f"{folder}.json")
    assert outcome.out == "ours covers 50% of 6 models; 4 more operators make it 100%.\n"
    first, second = ({file.name: file.read_bytes() for file in Path(folder).iterdir()} for folder in "ab")
    assert first.keys() == {file.name for file in FILES}
    assert [file.name for file in FILES if not re.match(file.opening, first[file.name])] == []
    assert first == second
    assert all(content.startswith(b"\x89PNG") for name, content in first.items() if name.endswith(".png"))
    assert b"3 (50.0%)" in first["backends.svg"]
    assert b"2027-01-15" in first["trend.svg"]
    assert b"ONNX coverage: 50.0%" in first["badge.svg"]


def test_the_manual_names_every_file():
    manual = (ROOT / "docs/report.md").read_text()
    assert [file.name for file in FILES if f"`{file.name}`" not in manual] == []


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        ((), "7 operators cover all 6 models"),
        (("--target", "30%"), "2 operators cover 33% of 6 models"),
        (("--target", "33.2%"), "2 operators cover 33.3% of 6 models"),
        (("--budget", "1"), "0 operators cover none of 6 models"),
        (("--never", "Softmax"), "6 operators cover 83% of 6 models"),
        (
            ("--have", "Conv", "--budget", "1"),
            "What you have covers none of 6 models; 1 more operator makes it 33%",
        ),
        (("--backend", "executor"), "executor covers all 6 models"),
        (("--backend", "executor", "--from-scratch"), "7 operators cover all 6 models"),
    ],
    ids=str,
)
def test_the_answer(cli, options, sentence):
    assert json.loads(written(cli, "report.json", *write_census(), *options))["title"] == sentence


def test_a_ranking_owns_up_to_a_smaller_set(cli):
    models = {f"big{n}": "Conv Relu Add Mul Sub Div Erf Exp Log Sin Cos Tan" for n in range(27)}
    options = write_census(models | {f"small{n}": "Abs" for n in range(3)})
    summary = written(cli, "summary.md", *options)
    assert summary.startswith("## 13 operators cover all 30 models")
    assert "For 90% alone, 12 operators will do" in summary


def test_the_plan_starts_from_the_first_backend_and_all_are_checked(cli):
    census, ours, theirs = write_census(), write_backend("ours", "Conv"), write_backend("theirs", "Conv Relu")
    data = json.loads(written(cli, "report.json", *census, *ours, *theirs))
    assert data["plan"]["steps"] == cli("plan", *census, *ours, "--format", "json").json["steps"]
    assert data["ops"] == cli("hist", *census, "--format", "json").json["ops"]
    assert [(backend["name"], backend["covered"]) for backend in data["backends"]] == [
        ("ours", 1),
        ("theirs", 3),
    ]
    assert data["models"][2]["lacks_on"] == {"ours": ["Add", "Relu"], "theirs": ["Add"]}


def test_the_models_sheet_says_when_each_runs_or_what_it_lacks(cli):
    sheet = written(cli, "models.csv", *write_census(), *write_backend("ours", "Conv Relu"), "--budget", "1")
    rows = {
        row["model"]: (row["step"], row["lacks"], row["lacks on ours"])
        for row in csv.DictReader(sheet.splitlines())
    }
    assert [rows[name] for name in "acd"] == [
        ("0", "", ""),
        ("1", "", "Add"),
        ("", "Erf; MatMul", "Add; Erf; MatMul"),
    ]


def test_junit_and_the_limits_hold_checks_verifications_and_unreadable_files(cli):
    statuses = {"Relu": "verified", "Abs": "mismatch", "Neg": "crashed", "Erf": "no-inputs"}
    for op in (*statuses, "Exp"):
        save(chain(op), f"models/{op}.onnx")
    Path("models/broken.onnx").write_text("not a model")
    cli("scan", "models", "--jobs", "1")
    results = {f"{op}.onnx": Verification(status, "why") for op, status in statuses.items()}
    results["Relu.onnx"] = replace(results["Relu.onnx"], weak=True)
    store.save_verifications(Path("onnxcov.db"), results)
    options = (*write_backend("ours", "Relu Abs"), *write_conformance())

    suites = ElementTree.fromstring(written(cli, "junit.xml", *options))
    totals = {
        s.get("name"): [int(s.get(key)) for key in ("tests", "failures", "errors", "skipped")] for s in suites
    }
    assert list(totals.items())[:3] == [
        ("scan", [1, 0, 1, 0]),
        ("check ours", [5, 3, 0, 0]),
        ("verify", [4, 1, 1, 1]),
    ]
    assert suites.find(".//testcase[@name='Erf.onnx']/failure").get("message") == "lacks Erf"
    summary = written(cli, "summary.md", *options)
    for words in (
        "Left out: 1 file",
        "1 mismatch",
        "1 not run",
        "weak evidence: 1 model",
        "| toy 1.0 | 1 of 3 |",
    ):
        assert words in summary


def test_markup_and_formulas_stay_text_in_every_format(cli):
    evil = "=cmd|'/c calc'!A1 <img src=x> [a](http://example.com) $x^$ @team"
    Path("b.yaml").write_text(json.dumps({"name": evil, "title": evil, "source": evil, "ops": ["Relu"]}))
    census = write_scanned({evil: "Relu Abs", "+1\x1b[31m": "Relu =<img>$\\x$", "fine": "Relu"}, "c.db")
    for _ in range(2):
        assert (
            cli("report", "-o", "out", *census, "-b", "b.yaml", "--history", "h", "--label", evil).code == 0
        )
    out, markdown = Path("out"), MarkdownIt("commonmark").enable("table")
    for path in out.glob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "@")) or "\x1b" in cell], path
    for path in out.glob("*.md"):
        html = markdown.render(path.read_text())
        assert "&lt;img" in html, path
        assert "<img" not in html and 'href="http://example.com' not in html, path
    for path in (*out.glob("*.svg"), out / "junit.xml"):
        assert not [element for element in ElementTree.parse(path).iter() if "img" in element.tag], path
    assert evil in [model["name"] for model in json.loads((out / "report.json").read_text())["models"]]
    assert evil in [case.get("name") for case in ElementTree.parse(out / "junit.xml").iter("testcase")]


def test_the_summary_fits_a_comment_whatever_the_names(cli):
    models = {f"{'*' * 900}{n}": f"com.{'x_' * 80}.Op{n}" for n in range(40)}
    backends = []
    for number in range(120):
        Path(f"{number}.yaml").write_text(json.dumps({"name": f"{number}{'*' * 300}", "ops": ["Relu"]}))
        backends += ["--backend", f"{number}.yaml"]
    summary = written(cli, "summary.md", *write_census(models), *backends, "--strategy", "greedy")
    assert 5_000 < len(summary) < 65_536
    assert "And 95 more." in summary


def test_files_of_an_earlier_report_are_named_and_kept(cli):
    written(cli, "backends.csv", *write_census(), *write_backend("ours", "Conv"))
    outcome = cli("report", "-o", "out", "--format", "csv", *write_census())
    assert "left as they were: backends.csv" in outcome.err
    assert Path("out/backends.csv").exists()


def test_it_never_replaces_an_input(cli):
    census = write_census(name="models.csv")
    before = Path("models.csv").read_text()
    assert cli("report", "-o", ".", *census).refused("models.csv", "another name")
    assert Path("models.csv").read_text() == before
    assert cli("report", "-o", "out", *census, "--history", "out/report.json").refused("report.json")


def test_bad_input_gets_one_line_and_writes_nothing(cli):
    census = write_census()
    assert cli("report", *census).refused("-o")
    assert cli("report", "-o", "census.csv", *census).refused("census.csv")
    assert cli("report", "-o", "census.csv/out", *census, "--format", "json").refused("cannot write")
    assert cli("report", "-o", "out", *census, "--conformance", "census.csv").refused("census.csv")
    assert cli("report", "-o", "out", *census, "-b", "tensort").refused("did you mean tensorrt")
    assert not Path("out").exists()


def test_the_headline_and_the_badge_own_up_to_unreadable_files(cli):
    save(chain("Relu"), "models/a.onnx")
    for name in "bc":
        Path(f"models/{name}.onnx").write_text("not a model")
    cli("scan", "models", "--jobs", "1")
    ours = write_backend("ours", "Relu")
    assert written(cli, "summary.md", *ours).startswith(
        "## ours covers the model (2 files could not be read)"
    )
    badge = written(cli, "badge.svg", *ours)
    assert "100.0%, 2 files unread" in badge
    assert 'fill="#cf222e"' in badge
    save(chain("Erf", "Abs"), "models/a.onnx")
    assert "1 file changed since the scan)" in written(cli, "summary.md", *ours)
    assert "1 changed" in written(cli, "badge.svg", *ours)
    assert ElementTree.fromstring(written(cli, "junit.xml", *ours)).get("errors") == "3"
