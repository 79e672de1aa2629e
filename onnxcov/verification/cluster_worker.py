"""A cluster's machine in a verification. This runs in a Dask worker's threads, which only watch processes."""

import multiprocessing
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.workers import Pool
from onnxcov.census.freshness import stamp_of
from onnxcov.runtimes.targets import Target
from onnxcov.verification.jobs import Finished, Job, Stamps
from onnxcov.verification.records import Outcome
from onnxcov.verification.runner import Runner

IDLE_SECONDS = 60
"""After so long with no job the processes end, as the client may have been killed."""


@dataclass(frozen=True)
class Terms:
    """How one run's jobs are run on one machine."""

    run: str
    """Tells it from other clients' runs."""
    target: Target | None
    pool: Pool
    folder: Path


@dataclass
class _Runners:
    """A run's, one for each job under way. They are kept between jobs, as a process takes long to start."""

    idle: list[Runner] = field(default_factory=list)
    busy: set[Runner] = field(default_factory=set)
    timer: threading.Timer | None = None


_RUNS: dict[str, _Runners] = {}
_LOCK = threading.Lock()


def join(terms: Terms, needed: Stamps, files: Mapping[str, Stamps]) -> dict[str, str] | str:
    """For each job whose `files` this machine lacks, the first of them; or why it can run no job at all."""
    multiprocessing.current_process().daemon = False  # Dask's are daemons, which may start no processes
    if unseen := _first_unseen(needed):
        return f"it lacks {unseen}, or has another file there"
    try:
        with _runner(terms):
            return {name: unseen for name, stamps in files.items() if (unseen := _first_unseen(stamps))}
    except (OnnxcovError, OSError) as error:
        return cause_of(error)


def verify(terms: Terms, job: Job) -> Finished:
    multiprocessing.current_process().daemon = False
    with _runner(terms) as runner:
        results = [finished for _, finished in runner.run([job])]
    return results[0] if results else Finished(Outcome("unavailable", "the run was stopped"))


def leave(run: str) -> None:
    with _LOCK:
        runners = _RUNS.pop(run, _Runners())
    for runner in list(runners.busy):
        runner.abort()
    for runner in runners.idle:
        runner.close()


@contextmanager
def _runner(terms: Terms) -> Iterator[Runner]:
    with _LOCK:
        runners = _RUNS.setdefault(terms.run, _Runners())
        if runners.timer:
            runners.timer.cancel()
        runner = runners.idle.pop() if runners.idle else None
    runner = runner or Runner(terms.target, terms.pool, terms.folder)
    runners.busy.add(runner)
    is_sound = False
    try:
        yield runner
        is_sound = True
    finally:
        with _LOCK:
            runners.busy.remove(runner)
            if is_kept := is_sound and _RUNS.get(terms.run) is runners:
                runners.idle.append(runner)
            if not runners.busy:
                runners.timer = threading.Timer(IDLE_SECONDS, _leave_if_idle, [terms.run])
                runners.timer.daemon = True
                runners.timer.start()
        if not is_kept:
            runner.close()


def _leave_if_idle(run: str) -> None:
    with _LOCK:
        runners = _RUNS.get(run, _Runners())
        idle, runners.idle = runners.idle, []
    for runner in idle:
        runner.close()


def _first_unseen(stamps: Stamps) -> str:
    return next((path for path, stamp in stamps if stamp_of(Path(path)) != stamp), "")
