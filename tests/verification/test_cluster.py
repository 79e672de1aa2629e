"""`verify --scheduler` gives the verdicts of one machine, whatever becomes of the workers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from onnxcov.base.optional import is_installed
from tests.conftest import Outcome
from tests.models import chain, save
from tests.sources.samples import light, with_external_data
from tests.sources.server import Server, closed_port
from tests.verification.clusters import LoopbackCluster

pytestmark = [
    pytest.mark.skipif(not is_installed("distributed"), reason="needs the dask extra"),
    pytest.mark.skipif(sys.platform != "linux", reason="needs /proc"),
    pytest.mark.usefixtures("with_runtime"),
]

IMPORTS = """
from onnxcov.base import cluster
from onnxcov.cli.main import main
from onnxcov.verification import on_cluster
"""
KILLER = """
import os, pathlib, onnxruntime.backend

def prepare(model, device="CPU"):
    if model.graph.node[0].op_type == "Tanh" and not (mark := pathlib.Path("killed")).exists():
        mark.touch()
        os.kill(os.getppid(), 9)
        os._exit(1)
    return onnxruntime.backend.prepare(model, device)
"""


@pytest.fixture
def cluster(tmp_path_factory, hub):
    with LoopbackCluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


def verify(*options, before=""):
    """In a process of its own, as Dask's client leaves threads behind."""
    program = f"{IMPORTS}\n{before}\nmain()"
    command = [sys.executable, "-c", program, "verify", "--format", "json", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    return Outcome(done.returncode, done.stdout, done.stderr)


def test_local_remote_and_shipped_models_get_the_verdicts_of_one_machine(cli, cluster, hub):
    cluster.add_worker("--nthreads", "2")
    save(chain("Abs", "Sigmoid"), "models/wrong.onnx")
    save(chain("Erf"), "models/crashes.onnx")
    hub.publish("a/b", {"m.onnx": with_external_data("m.bin"), "m.bin": bytes(16), "n.onnx": light("Tan")})
    cli("scan", "models", "hf:a/b")
    shutil.copy(Path(__file__).with_name("flawed_runtime.py"), "flawed.py")
    shipped = ["--census=onnxcov.db", "--census=modern", "--select=onnxcov", "--select=*/llama/genai-int4"]
    there, here = verify(*shipped, "--scheduler", cluster.address), verify(*shipped)
    assert there.out == here.out and there.json["statuses"]["verified"] == 5

    there = verify("--on", "flawed.py", "--scheduler", cluster.address)
    subgraphs = {path: path.read_bytes() for path in Path("verify-failures").rglob("*.onnx")}
    assert [cause["status"] for cause in there.json["causes"]] == ["crashed", "mismatch", "unsupported"]
    assert there.out == verify("--on", "flawed.py").out
    assert len(subgraphs) == 3 and all(path.read_bytes() == same for path, same in subgraphs.items())
    assert not list(cluster.folder.glob("onnxcov-*"))


def test_a_killed_worker_loses_no_result(cli, cluster):
    cluster.add_worker("--nthreads", "1")
    for op in ("Abs", "Tanh", "Relu"):
        save(chain(op), f"models/{op}.onnx")
    cli("scan", "models")
    Path("killer.py").write_text(KILLER)
    result = verify("--on", "killer.py", "--scheduler", cluster.address)
    assert Path("killed").exists() and (result.code, result.json["statuses"]["verified"]) == (0, 3)
    assert not list(cluster.folder.glob("onnxcov-*"))


def test_a_path_that_no_worker_sees_is_named(cli, cluster, hub):
    cluster.add_worker("--nthreads", "1")
    save(chain("Relu"), "models/mine.onnx")
    Path("models/unseen.onnx").symlink_to("/proc/self/cwd/models/mine.onnx")  # a file for this process alone
    cli("scan", "models/unseen.onnx", hub.put("remote.onnx", light()))
    options = ("--scheduler", cluster.address)
    remote, unseen = verify(*options).json["models"]
    assert (remote["status"], unseen["status"]) == ("verified", "unavailable")
    assert unseen["reason"].startswith("no worker sees unseen.onnx as it is here; put it on a disk")
    assert verify(*options, "--select", "unseen*").refused("no worker sees", str(Path.cwd()))


def test_a_cluster_that_cannot_do_the_work_is_one_line(cli, cluster, tmp_path):
    options = ("--census", "modern", "--select", "*/llama/genai-int4", "--scheduler", cluster.address)
    assert verify(*options, before="on_cluster.PATIENCE_SECONDS = 0").refused(
        "no worker", f"dask worker {cluster.address}"
    )

    (other := tmp_path / "site" / "onnxruntime-0.1.dist-info").mkdir(parents=True)
    (other / "METADATA").write_text("Name: onnxruntime\nVersion: 0.1\n")
    cluster.add_worker("--no-nanny", PYTHONPATH=f"{other.parent}:{os.environ.get('PYTHONPATH', '')}")
    assert verify(*options).refused("onnxruntime is 0.1 there", "install the same")

    end_scheduler = (
        f"import os; on_cluster.Queue.placed = lambda *_: os.kill({cluster.scheduler.pid}, 9) or ()"
    )
    result = verify(*options, before=end_scheduler)
    assert result.refused("it is gone; run this again") and "distributed" not in result.err


def test_an_unreachable_scheduler_is_one_line(cli):
    with closed_port() as nobody, Server() as web:
        for address in (nobody, web.url):
            result = verify(
                "--scheduler", address.replace("http", "tcp"), before="cluster.CONNECT_SECONDS = 0.5"
            )
            assert result.refused("no Dask scheduler answers") and result.err.count("\n") == 1
        assert verify("--scheduler", nobody).refused("tcp://HOST:PORT")
