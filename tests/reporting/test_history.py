import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from onnxcov.reporting.history import MOST_RUNS, find_trend, read_history, record
from tests.places import ROOT
from tests.reporting.corpora import write_backend, write_census

RELEASED = ROOT / "tests/fixtures/release-1/history.json"


def report(cli, *options):
    return cli(
        "report", "-o", "out", "--format", "markdown", *write_census(), "--history", "h.json", *options
    )


def test_runs_add_up_and_the_summary_gives_the_change(cli):
    report(cli, *write_backend("ours", "Conv"), "--label", "one")
    report(cli, *write_backend("ours", "Conv Relu"), *write_backend("theirs", "Conv"), "--label", "two")
    trend = find_trend(read_history(Path("h.json")))
    assert trend.series == (("ours", (1, 3)), ("theirs", (None, 1)))
    assert trend.shares(trend.series[1]) == [(1, pytest.approx(100 / 6))]
    assert "Change in models since one: ours +2." in Path("out/summary.md").read_text()


def test_with_no_backend_the_trend_is_of_what_you_have_or_of_the_plan(cli):
    report(cli, "--budget", "2")
    assert find_trend(read_history(Path("h.json"))).series == (("the plan", (2,)),)
    report(cli, "--have", "Conv,Relu,Add")
    assert find_trend(read_history(Path("h.json"))).series == (("what you have", (None, 3)),)


def test_the_first_releases_file_still_reads_and_grows(cli):
    shutil.copy(RELEASED, "h.json")
    assert report(cli).code == 0
    *released, latest = read_history(Path("h.json"))
    assert [(run.label, run.backends["ours"]) for run in released] == [("v0.1", 1), ("v0.2", 3), ("v0.3", 4)]
    assert latest.total == 6
    assert json.loads(Path("h.json").read_text())["runs"][:3] == json.loads(RELEASED.read_text())["runs"]


def test_a_long_history_shows_its_end():
    runs = read_history(RELEASED) * 100
    trend = find_trend(runs)
    assert trend.runs == runs[-MOST_RUNS:]
    assert [place for place, _ in trend.ticks(4)] == [49, 99, 149, 199]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format": 1', '"format": 2', "upgrade onnxcov"),
        ('"runs": [', '"runs": [\n<<<<<<< HEAD', "not JSON at line 2"),
        ('"runs"', '"models"', "not a history"),
        ('"total": 9', '"total": 0', "run 1: a key or a value"),
        ('"total": 9', '"total": "9"', "run 1: a key or a value"),
        ('"ours": 1', '"ours": 10', "run 1: a key or a value"),
        ('"label": "v0.1"', '"label": null', "run 1: a key or a value"),
        ("{", "[" * 100_000, "not a history"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_or_foreign_file_is_refused_and_left_alone(cli, old, new, words):
    Path("h.json").write_text(text := RELEASED.read_text().replace(old, new, 1))
    assert report(cli).refused("h.json", words)
    assert Path("h.json").read_text() == text
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "text", ["", "\ufeff" + RELEASED.read_text().replace("\n", "\r\n")], ids=["empty", "windows"]
)
def test_an_empty_file_and_one_saved_on_windows_read(cli, text):
    Path("h.json").write_bytes(text.encode())
    assert report(cli).code == 0
    assert len(read_history(Path("h.json"))) == (4 if text else 1)


def test_a_report_that_cannot_be_written_adds_no_run(cli):
    Path("out/summary.md").mkdir(parents=True)
    assert report(cli).refused("cannot write")
    assert not Path("h.json").exists()


def test_runs_that_end_together_all_count(tmp_path):
    path, run = tmp_path / "h.json", read_history(RELEASED)[0]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: record(path, replace(run, label=str(number))), range(24)))
    assert sorted(int(each.label) for each in read_history(path)) == list(range(24))
    assert list(tmp_path.iterdir()) == [path]


def test_the_lock_of_a_killed_run_is_taken_over(tmp_path):
    (lock := tmp_path / ".h.json.lock").mkdir()
    os.utime(lock, (0, 0))
    record(tmp_path / "h.json", read_history(RELEASED)[0])
    assert len(read_history(tmp_path / "h.json")) == 1
