"""A real Dask cluster on loopback, started as a user starts one."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

DASK = Path(sys.executable).with_name("dask")
ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class LoopbackCluster:
    """Its processes work in `folder`, which is also their temporary folder."""

    def __init__(self, folder):
        self.folder, self._processes = Path(folder), []

    def __enter__(self):
        file = self.folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        for _ in range(1200):
            with contextlib.suppress(OSError, ValueError):
                self.address = json.loads(file.read_text())["address"]
                return self
            time.sleep(0.05)
        self.__exit__()
        raise TimeoutError("the scheduler did not start")

    def __exit__(self, *_):
        for process in self._processes:
            kill(process)

    def add_worker(self, *options, **variables):
        return self._start("worker", self.address, *options, **variables)

    def _start(self, *arguments, **variables):
        environment = os.environ | {"TMPDIR": str(self.folder)} | variables
        with (self.folder / "log").open("ab") as log:
            command = [DASK, *arguments, *ON_LOOPBACK]
            process = subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=log, stderr=log, start_new_session=True
            )
        self._processes.append(process)
        return process


def kill(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
