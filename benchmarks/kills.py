"""Kills `scan`, `fetch` and `verify` at random moments, a hundred times in all.

After each kill the census must open and be the old or the new one, no file may be wrong under its final
name, and no worker may live on. The next run must then give what an undisturbed one gives.
"""

import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import chdir, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import psutil

from onnxcov.census import store
from onnxcov.cli.main import run
from tests.sources.samples import archive, heavy, held, light, with_external_data, write
from tests.sources.server import Server

OPS = ("Abs", "Neg", "Relu", "Tanh", "Sigmoid", "Exp")
CENSUS = Path("onnxcov.db")
WRITE_SECONDS = 0.01
# Runs start with these imported, so that kills land in the work and not in the imports.
PRELOADED = ["onnxcov.census.scanning", "onnxcov.sources.fetching", "onnxcov.cli.verify"]

_context = multiprocessing.get_context("forkserver")


class Trial(NamedTuple):
    name: str
    kills: int
    arguments: list[str]
    state: Callable[[], dict]
    """What the command makes, by name."""
    whole: bool = False
    """Whether the state must change in one step."""
    writing: bool = False
    """Whether to wait with the kill until the census is being written."""


def models_in_census() -> dict:
    return {model.name: model for model in store.read(CENSUS).models} if CENSUS.exists() else {}


def _command(arguments: list[str], folder: Path) -> None:
    os.chdir(folder)
    log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    for stream in (1, 2):
        os.dup2(log, stream)
    sys.exit(run(arguments))


def start(arguments: list[str]) -> multiprocessing.process.BaseProcess:
    process = _context.Process(target=_command, args=(arguments, Path.cwd()))
    process.start()
    return process


def finish(arguments: list[str]) -> None:
    (process := start(arguments)).join()
    if process.exitcode:
        raise SystemExit(
            f"onnxcov {' '.join(arguments)} exited {process.exitcode}:\n{Path('log').read_text()}"
        )


def killed_after(seconds: float, trial: Trial) -> bool:
    """Whether it was still running."""
    process, workers = start(trial.arguments), []
    while trial.writing and process.is_alive() and not Path(f"{CENSUS}-journal").exists():
        time.sleep(0.0005)
    process.join(seconds)
    with suppress(psutil.NoSuchProcess):
        workers = [] if trial.writing else psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.join()
    deadline = time.monotonic() + 30
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    worker.kill()
                    raise SystemExit(f"{trial.name}: a worker outlived the kill")
                time.sleep(0.01)
    return process.exitcode < 0


def attempt(trial: Trial, chance: random.Random) -> Counter[str]:
    """How often the kills left the state as before, in between, or done."""

    def reset() -> None:
        for path in Path().glob("onnxcov.db*"):
            path.unlink()
        shutil.rmtree("out", ignore_errors=True)
        if census:
            CENSUS.write_bytes(census)

    census, before = CENSUS.exists() and CENSUS.read_bytes(), trial.state()
    started = time.monotonic()
    finish(trial.arguments)
    seconds, after = time.monotonic() - started, trial.state()
    found: Counter[str] = Counter()
    misses = 0
    while found.total() < trial.kills:
        reset()
        if not killed_after(chance.uniform(0, WRITE_SECONDS if trial.writing else seconds), trial):
            if (misses := misses + 1) > 5 * trial.kills:
                raise SystemExit(f"{trial.name}: it always ends before the kill")
            seconds *= 0.9
            continue
        state = trial.state()
        stage = "before" if state == before else "done" if state == after else "between"
        wrong = [name for name, value in state.items() if value not in (before.get(name), after.get(name))]
        if wrong or (trial.whole and stage == "between") or not before.keys() & after.keys() <= state.keys():
            raise SystemExit(f"{trial.name}: a kill left a wrong state {wrong}")
        finish(trial.arguments)
        if trial.state() != after:
            raise SystemExit(f"{trial.name}: the run after a kill gave another result")
        found[stage] += 1
    return found


def trials(hub: Server) -> Iterator[Trial]:
    """Each starts from the census that the one before it left."""
    for number in range(300):
        write(f"local/{number}.onnx", light(*OPS[: 1 + number % len(OPS)]))
    hub.publish("a/b", {f"{n}.onnx": heavy(OPS[n % len(OPS)], each=400_000, seed=n) for n in range(24)})
    hub.publish("a/b", {"x/m.onnx": with_external_data("w.bin"), "x/w.bin": bytes(3_000_000)})
    test_data = archive({f"test_data_set_{n}/input_0.pb": heavy(seed=n) for n in range(5)})
    urls = hub.put("tested.onnx", heavy()), hub.put("tested.tar.gz", test_data)
    write("list.yaml", "- hf:a/b\n- url: {}\n  test_data: {}".format(*urls))

    yield Trial("scan, no census yet", 15, ["scan", "local"], models_in_census, whole=True)
    yield Trial("scan --append, remote", 20, ["scan", "--append", "hf:a/b"], models_in_census, whole=True)
    yield Trial("scan, as it writes", 20, ["scan", "local"], models_in_census, whole=True, writing=True)
    yield Trial("fetch --test-data", 35, ["fetch", "list.yaml", "--to", "out", "--test-data"], held)
    yield Trial(
        "verify",
        10,
        ["verify", "--select", "1*"],
        lambda: {n: _status_only(m) for n, m in models_in_census().items()},
    )


def _status_only(model):
    return replace(model, verification=model.verification and model.verification.status)


def main() -> None:
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as folder, Server() as hub:
        os.environ.update(HF_ENDPOINT=hub.url, HF_TOKEN="")
        _context.set_forkserver_preload(PRELOADED)
        print(f"{'':24}{'kills':>6}  left it: as before  in between  done")
        with chdir(folder):
            for trial in trials(hub):
                found = attempt(trial, chance)
                stages = f"{found['before']:20}{found['between']:12}{found['done']:6}"
                print(f"{trial.name:24}{found.total():6}{stages}", flush=True)
    print(
        "Every census opened, no file was wrong, no worker lived on, and every next run completed the work."
    )


if __name__ == "__main__":
    main()
