"""Runs the shell steps of action.yml and of our workflow for real, with no GitHub runner.

Other people's actions are stood in for. The action installs onnxcov from this checkout into a new
environment; that takes its dependencies from this Python's, unless --fresh is given.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parent.parent
SHELL = ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c")
CALLS_US = ".ci/run"
OPERATORS = ["Conv", "Relu", "MaxPool", "ConstantOfShape", "Reshape", "Gemm", "Softmax", "Dropout", "LRN"]

Step = dict[str, Any]


@dataclass
class Job:
    workspace: Path
    temp: Path
    code: int = 0
    log: str = ""
    artifacts: dict[str, list[str]] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.summary.write_text("")

    @property
    def summary(self) -> Path:
        return self.temp / "summary"

    def run(self, steps: list[Step], context: dict[str, str]) -> "Job":
        for step in steps:
            outcome = f"steps.{step.get('id')}.outcome"
            context[outcome] = "skipped"
            if self.code or not holds(step.get("if"), context) or step.get("run") == CALLS_US:
                continue
            values = step.get("env" if "run" in step else "with", {})
            given = {key: filled(str(value), context) for key, value in values.items()}
            outputs = self.shell(step["run"], given) if "run" in step else self.use(step["uses"], given)
            context |= {f"steps.{step.get('id')}.outputs.{key}": value for key, value in outputs.items()}
            context[outcome] = "failure" if self.code else "success"
            self.code = 0 if step.get("continue-on-error") else self.code
        return self

    def shell(self, script: str, variables: dict[str, str]) -> dict[str, str]:
        expect("${{" not in script, f"no expression is pasted into a script: {script}")
        (outputs := self.temp / "outputs").write_text("")
        runner = {
            "RUNNER_TEMP": str(self.temp),
            "PATH": f"{self.temp / 'python/bin'}{os.pathsep}{os.environ['PATH']}",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_JOB": "coverage",
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "GITHUB_SHA": "0123456789abcdef0123456789abcdef01234567",
        }
        if "--fresh" not in sys.argv:
            runner["PYTHONPATH"] = sysconfig.get_path("purelib")
        environment = os.environ | runner | variables
        done = subprocess.run(
            [*SHELL, script], cwd=self.workspace, env=environment, capture_output=True, text=True
        )
        self.code, self.log = done.returncode, self.log + done.stdout + done.stderr
        return dict(line.split("=", 1) for line in outputs.read_text().splitlines())

    def use(self, action: str, inputs: dict[str, str]) -> dict[str, str]:
        name = action.partition("@")[0]
        if name == "./":
            self.use_ours(inputs)
        elif name in ("actions/upload-artifact", "actions/upload-pages-artifact"):
            files = (self.workspace / inputs["path"]).iterdir()
            if (artifact := inputs.get("name", "github-pages")) in self.artifacts:
                self.code = 1  # 409 Conflict
            else:
                self.artifacts[artifact] = sorted(file.name for file in files)
        elif name == "actions/setup-python":
            if not (python := self.temp / "python/bin/python").exists():
                venv.create(self.temp / "python", symlinks=True, with_pip="--fresh" in sys.argv)
            return {"python-path": str(python)}
        else:
            expect(name == "actions/checkout", f"{action} has a stand-in")
        return {}

    def use_ours(self, inputs: dict[str, str]) -> "Job":
        action = yaml.safe_load((ROOT / "action.yml").read_text())
        expect(inputs.keys() <= action["inputs"].keys(), f"the action takes {list(inputs)}")
        context = {f"inputs.{k}": inputs.get(k, it.get("default", "")) for k, it in action["inputs"].items()}
        context["steps.verify.outputs.passed"] = ""  # set only where a runtime is given
        self.run(action["runs"]["steps"], context)
        if self.code < 2:
            self.outputs = {key: filled(it["value"], context) for key, it in action["outputs"].items()}
        return self

    def expect(self, truth: object, what: str) -> None:
        expect(truth, f"{what}\n{self.log}")
        print(f"ok: {what}")


def filled(text: str, context: dict[str, str]) -> str:
    """A name that is not known is a mistake here, though a runner would leave it empty."""
    return re.sub(r"\$\{\{\s*(.*?)\s*\}\}", lambda found: context[found[1]], text)


def holds(condition: str | None, context: dict[str, str]) -> bool:
    if condition is None:
        return True
    name, comparison, value = condition.split()
    return (context[name] == value.strip("'")) == (comparison == "==")


def expect(truth: object, what: str) -> None:
    if not truth:
        sys.exit(f"not so: {what}")


def rehearse_workflow(temp: Path) -> None:
    jobs = yaml.safe_load((ROOT / ".github/workflows/ci.yml").read_text())["jobs"]
    # The action's job writes beside the checkout, not into it.
    (elsewhere := temp / "elsewhere").mkdir()
    job = Job(elsewhere, temp).run(jobs["action"]["steps"], {})
    job.expect(
        job.outputs.items() >= {"covered": "982", "total": "2190", "passed": "true"}.items(),
        "the zoo's gate passes",
    )
    job.expect(job.code == 0 and "9 more operators" in job.summary.read_text(), "its summary has the plan")
    job = Job(ROOT, temp).run(jobs["test"]["steps"] + jobs["site"]["steps"], {})
    job.expect(job.code == 0 and "index.html" in job.artifacts["github-pages"], "the site is built")
    job.expect((ROOT / "build/site/index.html").stat().st_size < 2_000_000, "its page is under 2 MB")


def rehearse_gates(temp: Path) -> None:
    models = "our models; $(touch executed)"
    workspace = workspace_with_models(temp / "backend", models)
    inputs = {"models": f"{models}\r\n\n", "backend": "ours.yaml", "compare": "nnapi", "history": "runs.json"}

    job = Job(workspace, temp).use_ours(inputs | {"fail-under": "50%"})
    job.expect(job.code == 1 and job.outputs["covered"] == "3", "3 models of 9 fail a gate of 50%")
    job.expect(
        {"index.html", "check.json"} <= {*job.artifacts["onnxcov-report"]}, "the report is kept all the same"
    )
    job.expect("--fail-under 50% needs 5" in job.summary.read_text(), "the summary says why it failed")
    job.expect(not (workspace / "executed").exists(), "an input is not read as code")

    again = Job(workspace, temp, artifacts=job.artifacts)
    again.use_ours({"census": "zoo", "backend": "ours.yaml", "output": "second"})
    names = ["onnxcov-report", again.outputs.get("artifact")]
    again.expect(again.code == 0 and list(again.artifacts) == names, "a second use gets a name of its own")

    (workspace / "ours.yaml").write_text(json.dumps(OPERATORS[:-1]))
    job = Job(workspace, temp).use_ours(inputs | {"baseline": "onnxcov-report/check.json", "artifact": ""})
    job.expect(job.code == 1 and "blocked by LRN" in job.summary.read_text(), "a drop fails, and is named")
    kept = json.loads((workspace / "onnxcov-report/check.json").read_text())
    job.expect(kept["covered"] == 3, "a failed gate leaves its baseline")
    job.expect(not job.artifacts, "an empty artifact name uploads nothing")
    job.expect((workspace / "runs.json").read_text().count("0123456") == 2, "both runs are in the history")

    job = Job(workspace, temp).use_ours({"backend": "ours.yaml"})
    job.expect(job.code == 2 and "Give the input models" in job.log, "no corpus never passes")
    job = Job(workspace, temp).use_ours({"backend": "missing.yaml", "census": "zoo"})
    job.expect(job.code == 2 and "missing.yaml" in job.log, "a missing profile never passes")


def rehearse_gitlab(temp: Path) -> None:
    """The manual's job, with the onnxcov that the workflow installed."""
    [example] = re.findall(r"(?s)```yaml\n(onnx-coverage:.*?)```", (ROOT / "docs/ci.md").read_text())
    recipe = yaml.safe_load(example)["onnx-coverage"]
    job = Job(workspace_with_models(temp / "gitlab", "models"), temp)
    job.shell("\n".join(recipe["script"]), {"CI_COMMIT_SHORT_SHA": "01234567"})
    junit = job.workspace / recipe["artifacts"]["reports"]["junit"]
    job.expect(job.code == 0 and junit.exists(), "the GitLab job passes, and leaves its JUnit file")


def workspace_with_models(workspace: Path, folder: str) -> Path:
    """The nine networks that ship with onnx, and a backend that covers three."""
    light = Path(find_spec("onnx").origin).parent / "backend/test/data/light"
    shutil.copytree(light, workspace / folder, ignore=shutil.ignore_patterns("*.pb"))
    (workspace / "ours.yaml").write_text(json.dumps(OPERATORS))
    return workspace


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rehearse_workflow(Path(folder))
        rehearse_gates(Path(folder))
        rehearse_gitlab(Path(folder))
