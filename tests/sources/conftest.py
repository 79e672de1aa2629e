import pytest

from onnxcov.sources import http
from tests.sources.server import Server


@pytest.fixture(autouse=True)
def hub(monkeypatch, hub_settings):
    """The Hub of every test here, so that none can reach the real one."""
    with Server() as server:
        hub_settings(HF_ENDPOINT=server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(http, "PAUSES", (0.001,) * len(http.PAUSES))
        yield server


@pytest.fixture
def other():
    """A second host."""
    with Server() as server:
        yield server
