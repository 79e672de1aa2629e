"""A gate never passes on what it did not see."""

import os
import shutil
from pathlib import Path

import pytest

import onnxcov
from tests.models import chain, save
from tests.profiles.reading import write

CHECK = ("check", "-b", "ours.txt")
GATES = [("--fail-under", "100%"), ("--baseline", "main.json")]


@pytest.fixture(autouse=True)
def covered_corpus(cli):
    for name in "ab":
        save(chain("Relu"), f"models/{name}.onnx")
    write("ours.txt", "Relu\nAbs")
    cli("scan", "models")
    assert cli(*CHECK, "-o", "main.json").code == 0


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize("fate", ["unreadable", "changed", "changed at the same size", "gone", "appended"])
def test_an_unseen_model_counts_against_it(cli, gate, fate):
    Path("models/a.onnx").unlink()
    if fate == "unreadable":
        write("models/a.onnx", "not a model")
        cli("scan", "models")
    elif fate.startswith("changed"):
        os.utime(save(chain("Abs" if fate == "changed" else "Tanh"), "models/a.onnx"), (1, 1))
    elif fate == "appended":
        assert "left out a.onnx: gone" in cli("scan", "--append", "models").out
    result = cli(*CHECK, *gate, "--format", "json")
    assert (result.code, result.json["gate"]) == (1, {"covered": 1, "total": 2})
    assert onnxcov.check(onnxcov.load_census(), "ours.txt")["gate"] == {"covered": 1, "total": 2}
    assert "A gate takes these as not covered: 1 " in cli(*CHECK).out
    assert cli(*CHECK, *gate, "--skip", "a.onnx").code == 0
    assert cli(*CHECK, "--fail-under", "50%").code == 0


@pytest.mark.parametrize("gate", GATES)
def test_a_fresh_checkout_passes(cli, gate):
    os.utime("models/a.onnx", (1, 1))
    assert cli(*CHECK, *gate).code == 0


@pytest.mark.parametrize("gate", GATES)
def test_missing_files_can_be_trusted_but_changed_ones_cannot(cli, gate):
    shutil.rmtree("models")
    result = cli(*CHECK, *gate)
    assert result.code == 1 and "--allow-missing" in result.err
    assert cli(*CHECK, *gate, "--allow-missing").code == 0
    save(chain("Erf"), "models/a.onnx")
    assert cli(*CHECK, *gate, "--allow-missing").code == 1


def test_only_a_passed_gate_renews_its_baseline(cli):
    before = Path("main.json").read_text()
    renew = ("--baseline", "main.json", "-o", "./main.json")
    result = cli("check", "-b", write("less.txt", "Abs"), *renew)
    assert (result.code, result.json["covered"], Path("main.json").read_text()) == (1, 0, before)
    assert cli("check", "-b", write("more.txt", "Relu\nErf"), *renew).code == 0
    assert '"more"' in Path("main.json").read_text()


@pytest.mark.parametrize("option", [*GATES, ("--census", "onnxcov.db")])
def test_an_option_that_takes_one_value_is_refused_twice(cli, option):
    assert cli(*CHECK, *option, "=".join(option)).refused(option[0], "once")


def test_a_later_format_wins(cli):
    assert cli(*CHECK, "--format", "csv", "--format", "json").json["total"] == 2


def test_backends_of_one_name_are_told_apart_without_absolute_paths(cli):
    Path("old").mkdir()
    old, new = Path(write("old/ours.txt", "Abs")).absolute(), Path("ours.txt").absolute()
    result = cli("check", "-b", old, "-b", new, "--format", "json")
    assert result.json["backends"][0]["name"] == "old/ours.txt"
    assert str(Path.cwd()) not in result.out
