import subprocess
import sys

import pytest

from onnxcov.base import memory
from onnxcov.base.workers import half_the_memory
from tests.models import chain, save

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="memory limits hold on Linux only")


@pytest.mark.parametrize("cap", ["-d", "-v"])
def test_a_scan_under_a_hard_cap_below_its_own(tmp_path, cap):
    save(chain("Relu"), tmp_path / "m.onnx")
    command = ["sh", "-c", f'ulimit {cap} 1000000 && exec "$0" -m onnxcov scan m.onnx', sys.executable]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.startswith("1 model"), done.stderr


def test_the_limits_of_both_versions_of_control_groups(tmp_path):
    files = {
        "proc/self/cgroup": "5:cpu:/other\n4:memory:/job\n0::/batch/job\n",
        "sys/fs/cgroup/memory/job/memory.limit_in_bytes": "3000\n",
        "sys/fs/cgroup/batch/job/memory.max": "max\n",
        "sys/fs/cgroup/batch/memory.max": "2000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(memory.cgroup_limits(tmp_path)) == [3000, 2000]
    assert list(memory.cgroup_limits(tmp_path / "none")) == []


def test_the_default_follows_the_control_group(monkeypatch):
    monkeypatch.setattr(memory, "cgroup_limits", lambda _root: [2 << 30])
    assert half_the_memory() == 1 << 30
