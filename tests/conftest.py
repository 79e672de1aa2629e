import importlib
import json
import os
import shutil
from dataclasses import dataclass

import huggingface_hub.constants
import pytest
from hypothesis import settings

from onnxcov.base.optional import switch_off_telemetry
from onnxcov.cli.main import run
from tests.places import LIGHT, SHARED

switch_off_telemetry()  # before any test imports a runtime by itself
settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--write-golden", action="store_true", help="Write the files in tests/golden again.")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refused(self, *words):
        """Whether it exited 2 with one error line that holds all the words."""
        errors = [line for line in self.err.splitlines() if line.startswith("error: ")]
        return self.code == 2 and len(errors) == 1 and all(word in errors[0] for word in words)


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command line in an empty folder: `cli("hist", "--format", "json").json`."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capfd.readouterr()
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capfd.readouterr())

    return call


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real data in ../shared")
    return SHARED


@pytest.fixture
def light_models(tmp_path):
    """The folder `models`, with the nine zoo networks that ship with onnx."""
    return shutil.copytree(LIGHT, tmp_path / "models", ignore=shutil.ignore_patterns("*.pb"))


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(autouse=True)
def hub_settings(monkeypatch, tmp_path_factory):
    """Hides the user's token and cache. Call it with the variables that a test sets.

    A test that wants a Hub starts one of its own. Here, on the discard port, none listens.
    """

    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        importlib.reload(huggingface_hub.constants)  # which reads them once

    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGINGFACE_", "HUGGING_FACE_", "TRANSFORMERS_OFFLINE")):
            monkeypatch.delenv(name)
    set_variables(HF_ENDPOINT="http://127.0.0.1:9", HF_HOME=tmp_path_factory.getbasetemp() / "huggingface")
    return set_variables
