import pytest

from onnxcov.base.optional import is_installed
from onnxcov.verification.checkpoint import Checkpoint
from onnxcov.verification.records import Settings
from onnxcov.verification.single_model import verify_file
from tests.models import parse, save
from tests.sources.server import Server


@pytest.fixture
def with_runtime():
    if not is_installed("onnxruntime"):
        pytest.skip("needs onnxruntime")


@pytest.fixture
def verify(tmp_path, with_runtime):
    """Verifies a model, or its text, in this process. It is saved as `model.onnx` in `tmp_path`."""

    def run(model, no_runtime="", **settings):
        path = save(parse(model) if isinstance(model, str) else model, tmp_path / "model.onnx")
        return verify_file(path, Settings(**settings), Checkpoint(tmp_path / "checkpoint"), no_runtime)

    return run


@pytest.fixture
def hub(monkeypatch, hub_settings):
    with Server() as server:
        hub_settings(HF_ENDPOINT=server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
