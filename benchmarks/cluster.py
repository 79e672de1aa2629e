"""What a model costs on a Dask cluster on loopback, and from that, what the whole zoo would take."""

import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from heapq import heapreplace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpus import full_size_networks
from benchmarks.processes import ONNXCOV
from onnxcov.base.optional import is_installed
from onnxcov.base.wording import byte_size
from onnxcov.base.workers import usable_cores
from onnxcov.census.loading import load_census
from tests.verification.clusters import LoopbackCluster

SMALL = ("--census", "modern", "--select", "*-fp32", "--skip", "vision")
ZOO_WORKERS = 32
BYTES_PER_SECOND = (1.25e9, 125e6)
"""For all workers together: 10 and 1 Gbit/s."""


class Run(NamedTuple):
    seconds: float
    statuses: dict[str, str]
    disk_bytes: int
    """The most that the temporary folder held."""


def verify(folder: Path, scratch: Path, *options: str) -> Run:
    command = [*ONNXCOV, "verify", "--afresh", "--format", "json", "-o", folder / "result.json", *options]
    start, most = time.perf_counter(), 0
    environment = os.environ | {"TMPDIR": str(scratch), "XDG_CACHE_HOME": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            with suppress(OSError):  # files come and go
                most = max(most, sum(path.stat().st_size for path in scratch.glob("onnxcov-*/**/*")))
            time.sleep(0.1)
        if process.returncode > 1:
            raise SystemExit(process.communicate()[1].decode())
    seconds, models = time.perf_counter() - start, json.loads((folder / "result.json").read_text())["models"]
    return Run(seconds, {model["name"]: model["status"] for model in models}, most)


def compare(label: str, folder: Path, cluster: LoopbackCluster, workers: int, *options: str) -> Run:
    here = verify(folder, cluster.folder, *options, "--jobs", str(workers))
    there = verify(folder, cluster.folder, *options, "--scheduler", cluster.address)
    if here.statuses != there.statuses:
        raise SystemExit(f"{label}: the cluster's verdicts differ from one machine's")
    count, verified = len(there.statuses), sum(each == "verified" for each in there.statuses.values())
    print(
        f"{label}: {verified} of {count} verified on both. One machine {here.seconds:.1f} s, "
        f"the cluster {there.seconds:.1f} s ({there.seconds / here.seconds:.2f} times), "
        f"{workers * there.seconds / count:.2f} s of a worker for each. Disk: {byte_size(there.disk_bytes)}"
    )
    return there


def zoo_hours(seconds_per_model: float, seconds_per_byte: float) -> None:
    """The largest first, each to the worker that is free soonest."""
    sizes = sorted((model.size or 0 for model in load_census("zoo").models), reverse=True)
    busy = [0.0] * ZOO_WORKERS
    for size in sizes:
        heapreplace(busy, busy[0] + seconds_per_model + seconds_per_byte * size)
    print(f"At {seconds_per_model:.2f} s a model and {seconds_per_byte * 1e9:.1f} s a GB, the zoo's")
    print(f"{len(sizes):,} models ({byte_size(sum(sizes))}) take {sum(busy) / 3600:.1f} hours of one worker,")
    print(f"and {max(busy) / 60:.0f} minutes on {ZOO_WORKERS}, plus the download:")
    for rate in BYTES_PER_SECOND:
        print(f"  {sum(sizes) / rate / 60:.0f} minutes at {rate * 8e-9:g} Gbit/s")


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    class Quiet(SimpleHTTPRequestHandler):
        def handle(self) -> None:
            with suppress(OSError):  # a probe hangs up after the headers
                super().handle()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def main() -> None:
    if not is_installed("distributed"):
        print("Skipped: it needs the dask extra")
        return
    networks, workers = full_size_networks(), min(usable_cores(), 4)
    total = sum(path.stat().st_size for path in networks)
    with (
        tempfile.TemporaryDirectory() as name,
        LoopbackCluster(folder := Path(name)) as cluster,
        serving(networks[0].parent) as address,
    ):
        cluster.add_worker("--nworkers", str(workers), "--nthreads", "1")
        urls = [f"{address}/{path.name}" for path in networks]
        subprocess.run([*ONNXCOV, "scan", *urls], cwd=folder, capture_output=True, check=True)
        verify(folder, folder, "--select", "*squeezenet*", "--scheduler", cluster.address)  # until it is up
        small = compare("Shipped graphs", folder, cluster, workers, *SMALL)
        large = compare(f"Nine remote networks of {byte_size(total)}", folder, cluster, workers)
    per_model = workers * small.seconds / len(small.statuses)
    zoo_hours(per_model, (workers * large.seconds - per_model * len(networks)) / total)


if __name__ == "__main__":
    main()
