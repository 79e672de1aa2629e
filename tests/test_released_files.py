"""Kits, cases, results and records that the first release wrote must open whole in every later one."""

import json
import shutil
from pathlib import Path

import pytest

import onnxcov
from onnxcov.census.journal import Journal
from tests.models import chain, save
from tests.places import ROOT

RELEASED = ROOT / "tests/fixtures/release-1"


@pytest.fixture(autouse=True)
def released(cli):
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("folder", "ops"), [("kit", ["Relu", "Softmax"]), ("components", ["Relu"]), ("failures", ["Softmax"])]
)
def test_cases_run(cli, folder, ops):
    result = cli("conform", "--on", "reference", "--cases", folder, "--format", "json").json
    assert [row["op"] for row in result["ops"]] == ops
    assert (result["runtimes"][0]["passed"], result["left_out"]) == (len(ops), [])


def test_a_kit_and_a_component_are_still_known_as_ours(cli):
    assert cli("component", "Relu", "--shape", "2,3", "-o", "components").code == 0
    assert [path.name for path in Path("components").glob("test_*")] == ["test_relu_2x3"]
    assert cli("scan", "fetched").code == cli("roadmap", "--kit", "kit").code == 0
    assert [path.parent.name.split("_")[1] for path in Path("kit").rglob("case.json")] == ["relu"]


def test_results_of_conform_reach_a_report(cli):
    assert cli("report", "--census", "census.db", "--conformance", "conform.json", "-o", "site").code == 0
    assert "Softmax-13" in Path("site/index.html").read_text()
    assert "lacking" in Path("site/summary.md").read_text()


def test_a_measured_profile_tells_what_failed():
    result = onnxcov.check(onnxcov.scan("kit"), "measured.yaml")
    assert [[b["detail"] for b in model["blockers"]] for model in result["models"]] == [[], ["failed"]]


def test_a_scan_goes_on_beside_a_journal_and_removes_it(cli):
    """Its readings lack what a scan now records, and its locations may hold passwords."""
    assert Journal(Path("census.db")).path.exists()
    assert cli("scan", save(chain("Relu"), "m.onnx"), "--census", "census.db").code == 0
    assert not Journal(Path("census.db")).path.exists()


def test_a_receipt_of_fetch_is_read():
    from onnxcov.sources.download_folder import DownloadFolder
    from onnxcov.sources.records import RemoteFile

    (stored,) = Path("fetched/.onnxcov-fetch").glob("*.json")
    receipt = DownloadFolder(Path("fetched")).receipt(
        RemoteFile("relu.onnx", ("http://127.0.0.1/relu.onnx",))
    )
    assert receipt == json.loads(stored.read_text())
