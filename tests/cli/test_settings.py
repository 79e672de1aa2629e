"""Settings in pyproject.toml and the environment, and shell completion."""

from pathlib import Path

import pytest
from click.shell_completion import ShellComplete

from onnxcov.cli.main import cli as root


@pytest.fixture(autouse=True)
def team(cli):
    Path(".git").mkdir()
    Path("one.csv").write_text("model,op\na,Relu\n")
    Path("two.csv").write_text("model,op\na,Relu\nb,Abs\nb,Erf\n")
    Path("ours.txt").write_text("Relu\n")


def settle(text):
    Path("pyproject.toml").write_text(f"[tool.onnxcov]\nformat = 'json'\n{text}\n")


def test_a_flag_beats_the_environment_which_beats_the_file(cli, monkeypatch):
    settle("census = 'one.csv'")
    assert cli("hist").json["total"] == 1
    monkeypatch.setenv("ONNXCOV_CENSUS", "two.csv")
    assert cli("hist").json["total"] == 2
    assert cli("hist", "--census", "zoo").json["total"] == 2190
    assert cli("hist", "-o", "h.csv").code == 0 and Path("h.csv").read_text().startswith("op,")


def test_a_verbs_own_table_and_paths_from_a_subfolder(cli, monkeypatch):
    settle("census = 'two.csv'\nbackend = ['ours.txt', 'nnapi']\n[tool.onnxcov.check]\nfail_under = '100%'")
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    checked = cli("check")
    assert (checked.code, [backend["name"] for backend in checked.json["backends"]]) == (1, ["ours", "nnapi"])
    assert sorted(step["op"] for step in cli("plan").json["steps"]) == ["Abs", "Erf"]
    assert cli("ops").code == 0


@pytest.mark.parametrize(
    ("setting", "options"),
    [("device = 'GPU'\nprecision = 'float16'", ()), ("lower = true", ("--on", "executor"))],
)
def test_a_setting_for_the_other_kind_of_verify_is_set_aside(cli, setting, options):
    settle(f"census = 'one.csv'\n{setting}")
    assert cli("verify", *options).json["statuses"]["unavailable"] == 1


def test_a_stronger_goal_sets_the_other_aside(cli, monkeypatch):
    settle("census = 'two.csv'\ntarget = '100%'\nlower = false\nfold = true")
    assert (len(cli("plan").json["steps"]), cli("plan").json["fold"]) == (3, "constant")
    assert len(cli("plan", "--budget", "1").json["steps"]) == 1
    monkeypatch.setenv("ONNXCOV_BUDGET", "1")
    assert len(cli("plan").json["steps"]) == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cenus = 'zoo'", "did you mean census"),
        ("[tool.onnxcov.chek]\nstrict = true", "did you mean check"),
        ("[tool.onnxcov.hist]\ntarget = '9%'", "hist has no option --target"),
        ("target = 'most'", "target"),
        ("target = ['1%', '2%']", "give one value"),
        ("target = ", "line 3"),
    ],
)
def test_a_mistake_names_the_file(cli, text, words):
    settle(text)
    assert cli("plan").refused("pyproject.toml", words)
    assert cli("plan", "--help").code == 0


def test_an_unknown_variable_is_an_error(cli, monkeypatch):
    monkeypatch.setenv("ONNXCOV_SOURCE", "as in the recipe for CI")
    assert cli("hist").code == 0
    monkeypatch.setenv("ONNXCOV_CENSSUS", "zoo")
    assert cli("hist").refused("ONNXCOV_CENSSUS", "did you mean census")


@pytest.mark.parametrize(
    ("words", "typed", "offered"),
    [
        ("check -b", "tens", ["tensorrt"]),
        ("backends show", "nna", ["nnapi"]),
        ("ops", "softp", ["Softplus"]),
        ("plan --have", "Conv,Hardm", ["Conv,Hardmax"]),
        ("plan", "--targ", ["--target"]),
    ],
)
def test_completion(words, typed, offered):
    found = ShellComplete(root, {}, "onnxcov", "_ONNXCOV_COMPLETE").get_completions(words.split(), typed)
    assert [item.value for item in found] == offered
