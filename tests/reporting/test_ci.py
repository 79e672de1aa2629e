"""The action and the workflows, as files. scripts/rehearse_action.py runs them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.models import chain, save
from tests.places import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
MANUAL = (ROOT / "docs/ci.md").read_text()
EXAMPLES = [
    block.content
    for block in MarkdownIt().parse(MANUAL + (ROOT / "docs/tutorial.md").read_text())
    if "OWNER/onnxcov@main\n        with:" in block.content
]


def test_no_input_is_pasted_into_a_script():
    scripts = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]
    assert len(scripts) == 8
    assert not [script for script in scripts if "${{" in script]


def test_every_input_is_used_and_in_the_manual():
    steps = yaml.safe_dump(ACTION["runs"]["steps"])
    assert [
        name for name in ACTION["inputs"] if f"inputs.{name} " not in steps or f"| `{name}` |" not in MANUAL
    ] == []


def test_the_workflow_and_the_manuals_examples_pass_actionlint(tmp_path):
    if not shutil.which("actionlint"):
        pytest.skip("needs actionlint on the PATH")
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    workflows = shutil.copytree(ROOT / ".github/workflows", tmp_path / ".github/workflows")
    assert len(EXAMPLES) == 3
    for number, example in enumerate(EXAMPLES):  # as a local action, so that its inputs are checked too
        (workflows / f"example{number}.yml").write_text(example.replace("OWNER/onnxcov@main", "./"))
    result = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_actions_gate_counts_unreadable_files_and_keeps_its_baseline(cli):
    def check(baseline):
        inputs = dict.fromkeys(("FAIL_UNDER", "OPTIONS", "ALLOW_MISSING"), "") | {"BASELINE": baseline}
        inputs |= {"CENSUS": "onnxcov.db", "BACKEND": "tensorrt", "OUTPUT": "site"}
        runner = {"RUNNER_TEMP": ".", "GITHUB_ACTION_PATH": str(ROOT), "GITHUB_OUTPUT": "outputs"}
        cli("scan", "models")
        script = ["bash", ROOT / "scripts/action.sh", "check"]
        subprocess.run(script, env=os.environ | inputs | runner, check=True)
        return Path("outputs").read_text().split()[-3:]

    Path("onnxcov").mkdir()
    Path("onnxcov/venv").symlink_to(sys.prefix)
    for name in "ab":
        save(chain("Relu"), f"models/{name}.onnx")
    assert check("") == ["covered=2", "total=2", "passed=true"]
    before = Path("site/check.json").read_text()
    Path("models/a.onnx").write_text("not a model")
    assert check("site/check.json") == ["covered=1", "total=2", "passed=false"]
    assert Path("site/check.json").read_text() == before != Path("site/check-failed.json").read_text()


def test_the_action_runs_the_models_and_fails_at_its_last_step(cli):
    def step(name, **inputs):
        runner = {"RUNNER_TEMP": ".", "GITHUB_OUTPUT": "outputs", "GITHUB_STEP_SUMMARY": "job.md"}
        inputs |= {"CENSUS": "onnxcov.db", "BACKEND": "tensorrt", "OUTPUT": "site", "VERIFY_OPTIONS": "-j1"}
        return subprocess.call(["bash", ROOT / "scripts/action.sh", name], env=os.environ | inputs | runner)

    for folder in ("onnxcov", "site"):
        Path(folder).mkdir()
    Path("onnxcov/venv").symlink_to(sys.prefix)
    Path("none.py").write_text("def prepare(model, device): raise NotImplementedError")
    save(chain("Relu"), "models/a.onnx")
    cli("scan", "models")
    assert step("verify", RUNTIME="") == 0 and not Path("outputs").exists()
    assert step("verify", RUNTIME="none.py") == 0 and Path("outputs").read_text() == "passed=false\n"
    assert Path("site/failures/none/unsupported-Relu/model.onnx").is_file()
    for file in ("onnxcov/verdict.md", "site/summary.md"):
        Path(file).touch()
    assert step("summary") == 0 and "covered yet fails" in Path("job.md").read_text()
    assert Path("job.md").read_text().startswith("> [!CAUTION]\n> Models failed on the runtime.")
    assert [step("gate", PASSED="true", VERIFIED=each) for each in ("false", "true", "")] == [1, 0, 0]


def test_every_step_tells_python_where_its_library_is(tmp_path):
    for name in ("tool/bin/python", "onnxcov/venv/bin/python", "onnxcov/venv/bin/onnxcov"):
        (program := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        program.write_text('#!/bin/sh\necho "$LD_LIBRARY_PATH"\n')
        program.chmod(0o755)

    def step(name, **inputs):
        inputs |= {
            "RUNNER_TEMP": str(tmp_path),
            "GITHUB_ACTION_PATH": str(ROOT),
            "LD_LIBRARY_PATH": "/theirs",
        }
        return subprocess.check_output(
            ["bash", ROOT / "scripts/action.sh", name], env=os.environ | inputs, text=True
        )

    first = step("install", PYTHON=f"{tmp_path}/tool/bin/python", PACKAGES="")
    assert first == step("scan", MODELS="models", CENSUS="")
    assert first.strip().split(":")[0] == f"{tmp_path}/tool/lib"
