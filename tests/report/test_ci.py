"""The action and the workflows, as files. scripts/rehearse_action.py runs them."""

import shutil
import subprocess

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.places import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
MANUAL = (ROOT / "docs/ci.md").read_text()
EXAMPLES = [
    block.content
    for block in MarkdownIt().parse(MANUAL)
    if "OWNER/onnxcov@main\n        with:" in block.content
]


def test_no_input_is_pasted_into_a_script():
    scripts = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]
    assert len(scripts) == 6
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
    assert len(EXAMPLES) == 2
    for number, example in enumerate(EXAMPLES):  # as a local action, so that its inputs are checked too
        (workflows / f"example{number}.yml").write_text(example.replace("OWNER/onnxcov@main", "./"))
    result = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
