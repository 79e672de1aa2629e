"""A census holds no secret, and no absolute path but in a location."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from onnxcov import load_census
from onnxcov.census import store
from onnxcov.census.records import Verification
from tests.models import chain, save
from tests.places import ROOT

ADDRESS = "https://me:SECRET@example.org/a.onnx?sig=SECRET"


@pytest.fixture
def old_census(cli):
    shutil.copy(ROOT / "tests/fixtures/release-1/census.db", "onnxcov.db")
    with closing(sqlite3.connect("onnxcov.db", isolation_level=None)) as db:
        db.execute("PRAGMA secure_delete = OFF")
        db.execute("UPDATE about SET title = ?", (f"/home/me/our models, {ADDRESS} + /home/me/b.onnx",))
        db.execute("UPDATE models SET name = '/home/me/' || id || '/m.onnx', location = ?", (ADDRESS,))
        db.execute("INSERT INTO failures VALUES (?, ?, ?)", (ADDRESS, f"{ADDRESS}: not found", ADDRESS))
        db.execute("CREATE TABLE deleted AS SELECT ?", (ADDRESS * 5000,))
        db.execute("DROP TABLE deleted")


def test_an_older_census_is_cleaned_as_it_is_read(old_census):
    census = load_census()
    assert census.title == "our models, https://example.org/a.onnx + b.onnx"
    assert [model.name for model in census.models] == ["2/m.onnx", "m.onnx"]
    assert "SECRET" not in repr(census) and "/home" not in repr(census)


def test_a_scan_leaves_no_old_secret_on_disk(cli, old_census):
    assert cli("scan", "--append", save(chain("Relu"), "z.onnx")).code == 0
    assert b"SECRET" not in Path("onnxcov.db").read_bytes()


def test_nor_does_a_result(old_census):
    store.save_verifications(Path("onnxcov.db"), {"m.onnx": Verification("error", f"at {ADDRESS}")})
    assert load_census().models[1].verification.status == "error"
    assert b"SECRET" not in Path("onnxcov.db").read_bytes()


def test_an_older_journal_goes_even_if_the_scan_fails(cli):
    Path("onnxcov.db.partial").write_text(f'\n[1, "{ADDRESS}", "", []]')
    Path("empty.onnx").touch()
    assert cli("scan", "empty.onnx").code == 2
    assert not Path("onnxcov.db.partial").exists()


def test_absolute_sources_reach_no_result(cli):
    folders = [save(chain("Relu"), f"{name}/m.onnx").parent.absolute() for name in "ab"]
    said = [cli("scan", *folders, "--format", "json")]
    said += [cli("check", *models, "-b", "tensorrt", "--format", "json") for models in ([], folders)]
    assert [result.out for result in said if str(Path.cwd()) in result.out] == []
    assert said[1].json["corpus"] == said[2].json["corpus"] == "a, b"
