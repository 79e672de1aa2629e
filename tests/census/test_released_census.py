"""A census that the first release wrote must open whole in every later one."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import onnxcov
from onnxcov.census.records import Failure, Occurrence, Use, Verification
from tests.models import chain, save
from tests.places import ROOT


@pytest.fixture
def released(cli):
    return shutil.copy(ROOT / "tests/fixtures/release-1/census.db", "onnxcov.db")


def test_every_record_is_there(released):
    census = onnxcov.load_census(released)
    branches, custom = census.models
    assert census.title == "models"
    assert census.failed == (Failure("empty.onnx", "an empty file; download it again", "/corpus/empty.onnx"),)
    assert (branches.name, branches.size) == ("text/branches/model.onnx", 323)
    assert (branches.family, branches.group, branches.detail) == ("text/branches", "text", "full")
    kernels = ("Erf", "If", "LeakyRelu", "Pow", "Reshape", "Shape")
    assert branches.verification == Verification("verified", "matches ONNX Runtime", kernels)
    found = {occurrence.use.op: occurrence for occurrence in branches.occurrences}
    assert found.keys() == {*kernels, "Identity"}
    power = Use("Pow", 18, 15, "float", ("float", "float"), ("float",), (), (2, 0), "never", scalar=2.0)
    power = power._replace(constants=("never", "constant"), shapes=("static", "constant"), quantized=())
    assert found["Pow"] == Occurrence(power, 1, "Pow#1")
    assert (found["Identity"].use.pinned, found["Identity"].place) == (True, "If#4/else_branch/Identity#0")
    (thing,) = (occurrence.use for occurrence in custom.occurrences)
    assert (thing.op, thing.opset, thing.version, thing.model_opset) == ("example.Thing", 1, None, 18)
    assert thing.attributes == (("mode", "fast"), ("sizes", (1, 2)))


def test_it_can_be_planned_on_and_added_to(cli, released):
    assert len(cli("plan", "--fold", "static", "--format", "json").json["steps"]) == 7
    before = onnxcov.load_census(released)
    assert cli("scan", "--append", save(chain("Relu"), "z.onnx")).code == 0
    assert onnxcov.load_census(released).models[:2] == before.models


def test_a_later_format_is_refused(cli, released):
    with closing(sqlite3.connect(released)) as db:
        db.execute("PRAGMA user_version = 999")
    assert cli("hist").refused("format 999", "upgrade onnxcov")
