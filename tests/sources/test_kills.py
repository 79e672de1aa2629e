"""The command as a process of its own, killed while a server keeps it waiting."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from onnxcov.sources.records import STATE_FOLDER
from tests.sources.samples import heavy, held, light, ops_by_model
from tests.sources.server import cut

MODEL = heavy()


@contextmanager
def killed_afterwards(*arguments):
    with subprocess.Popen(
        [sys.executable, "-m", "onnxcov", *arguments], stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def begun_download(hub):
    hub.publish("a/b", {"m.onnx": MODEL})
    hub.spoil("m.onnx", cut(300_000, stall=True), times=1)
    state = Path("out", STATE_FOLDER)
    with killed_afterwards("fetch", "hf:a/b", "--to", "out"):
        wait_for(lambda: [part.stat().st_size for part in state.glob("*.part")] == [300_000])
    assert not held()
    hub.requests.clear()
    return next(state.glob("*.part"))


def test_a_killed_download_goes_on_where_it_stopped(cli, hub):
    begun_download(hub)
    assert "needs 100.2 kB" in cli("fetch", "hf:a/b", "--to", "out").err
    assert [request.headers["Range"] for request in hub.asked("m.onnx")] == ["bytes=300000-"]
    assert held() == {"a/b/m.onnx": MODEL}


def test_it_starts_over_if_its_part_was_damaged(cli, hub):
    begun_download(hub).write_bytes(bytes(300_000))
    assert cli("fetch", "hf:a/b", "--to", "out").code == 0
    assert held() == {"a/b/m.onnx": MODEL}


def test_a_killed_crawl_goes_on_where_it_stopped(cli, hub):
    hub.publish("a/b", {f"{name}.onnx": light(name) for name in ("Abs", "Neg", "Tanh")})
    hub.spoil("Tanh", cut(0, stall=True), times=1)
    journal = Path("onnxcov.db.partial")
    with killed_afterwards("scan", "hf:a/b", "--jobs", "1"):
        wait_for(lambda: hub.stalled.is_set() and journal.exists() and b"Neg" in journal.read_bytes())
    with journal.open("ab") as file:
        file.write(b'\n[1, "a line that was cut sh')
    hub.requests.clear()
    found = ops_by_model(cli("scan", "hf:a/b", "--format", "json"))
    assert found == {f"a/b/{name}.onnx": {name: 1} for name in ("Abs", "Neg", "Tanh")}
    assert [request.path for request in hub.asked("resolve/")] == ["/a/b/resolve/main/Tanh.onnx"]
    assert not journal.exists()


def test_two_fetches_into_one_folder(cli, hub):
    files = {f"{n}.onnx": heavy(seed=n) for n in range(6)}
    hub.publish("a/b", files)
    command = [sys.executable, "-m", "onnxcov", "fetch", "hf:a/b", "--to", "out"]
    assert [process.wait() for process in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    assert held("out/a/b") == files
