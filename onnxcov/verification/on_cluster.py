"""Verifying on a cluster: its machines come and go, and each job ends on one of them."""

import math
import secrets
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from onnxcov.base.cluster import Cluster, Machine
from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.installation import installation
from onnxcov.base.memory import LEAST_DEFAULT_BYTES
from onnxcov.base.workers import Pool
from onnxcov.verification import cluster_worker
from onnxcov.verification.cluster_worker import Terms
from onnxcov.verification.jobs import Finished, Job, files_of_all
from onnxcov.verification.placement import Place, Queue
from onnxcov.verification.records import Outcome, Settings

PATIENCE_SECONDS = 60
"""The wait for a machine, where there is none that can take a job."""
POLL_SECONDS = 1.0
_GONE = "the worker died"
_SHARE_IT = "put it on a disk that they share, under the same path, or scan it by its address"

_Ends = Iterator[tuple[Job, Finished]]


@dataclass(frozen=True)
class _Pending:
    machine: Machine
    on_answer: Callable[[Any], _Ends | None]
    on_failure: Callable[[str], _Ends | None]


def on_cluster(
    cluster: Cluster, note: Callable[[str], object], jobs: Sequence[Job], settings: Settings, pool: Pool
) -> Generator[tuple[Job, Finished], None, None]:
    run = _Run(cluster, note, jobs, settings, pool)
    try:
        yield from run.results()
    finally:
        run.end()


class _Run:
    def __init__(
        self,
        cluster: Cluster,
        note: Callable[[str], object],
        jobs: Sequence[Job],
        settings: Settings,
        pool: Pool,
    ) -> None:
        self._cluster, self._note, self._settings, self._pool = cluster, note, settings, pool
        self._name, self._queue, self._total = secrets.token_hex(8), Queue(jobs), len(jobs)
        self._files = {job.name: job.files for job in jobs if job.files}
        self._packages = [settings.on.adapter.package] if settings.on else []
        self._places: dict[Machine, Place] = {}
        self._refused: dict[Machine, str] = {}
        self._pending: dict[Future[Any], _Pending] = {}
        self._seen_by_none: dict[str, str] | None = None

    def results(self) -> _Ends:
        polled, idle_since = -math.inf, None
        while self._queue.waiting or any(place.running for place in self._places.values()):
            if time.monotonic() > polled + POLL_SECONDS:
                yield from self._follow_machines()
                polled = time.monotonic()
            machines = {place: machine for machine, place in self._places.items()}
            for job, place in self._queue.placed(machines):
                self._start(job, machines[place])
            if self._pending:
                idle_since = None
                for future in wait(self._pending, POLL_SECONDS, FIRST_COMPLETED).done:
                    yield from self._answered(future)
            elif self._queue.waiting:
                yield from self._give_up()
                idle_since = self._wait_for_a_machine(idle_since)

    def end(self) -> None:
        self._cluster.tell(self._places, cluster_worker.leave, self._name)

    def _follow_machines(self) -> _Ends:
        present = self._cluster.machines()
        self._refused = {machine: why for machine, why in self._refused.items() if machine in present}
        for machine in [machine for machine in self._places if machine not in present]:
            del self._places[machine]
            for future in [future for future, each in self._pending.items() if each.machine == machine]:
                future.cancel()
                yield from self._answered(future)
        for machine in present:
            if machine not in self._places and machine not in self._refused:
                slots = min(machine.threads, self._pool.workers or machine.threads)
                self._places[machine] = Place(slots, machine.memory_bytes or math.inf)
                self._ask(machine, partial(self._compare_software, machine), installation, self._packages)

    def _ask(self, machine: Machine, on_answer: Callable[[Any], None], *call: Any) -> None:
        refuse = partial(self._refuse, machine)
        self._pending[self._cluster.call(machine, *call)] = _Pending(machine, on_answer, refuse)

    def _answered(self, future: Future[Any]) -> _Ends:
        pending = self._pending.pop(future)
        if future.cancelled():
            yield from pending.on_failure(_GONE) or ()
        elif isinstance(error := future.exception(), ModuleNotFoundError):
            yield from pending.on_failure(f"{error.name or 'onnxcov'} is missing there; install it") or ()
        else:
            yield from (
                pending.on_failure(cause_of(error)) if error else pending.on_answer(future.result())
            ) or ()

    def _compare_software(self, machine: Machine, theirs: dict[str, str]) -> None:
        """Other versions might give other verdicts."""
        if machine not in self._places:
            return None
        for package, version in installation(self._packages).items():
            if theirs.get(package) != version:
                there, here = theirs.get(package) or "missing", version or "missing"
                return self._refuse(machine, f"{package} is {there} there and {here} here; install the same")
        needed = files_of_all(self._settings)
        admit = partial(self._admit, machine)
        return self._ask(machine, admit, cluster_worker.join, self._terms(machine), needed, self._files)

    def _admit(self, machine: Machine, unseen: dict[str, str] | str) -> None:
        if isinstance(unseen, str):
            self._refuse(machine, unseen)
        elif place := self._places.get(machine):
            place.unseen, place.is_ready = unseen, True
            earlier = unseen if self._seen_by_none is None else self._seen_by_none
            self._seen_by_none = {name: file for name, file in earlier.items() if name in unseen}

    def _refuse(self, machine: Machine, why: str) -> None:
        if self._places.pop(machine, None) and why != _GONE:
            self._refused[machine] = why
            if self._places:  # or else it is the error
                self._note(f"Worker {machine.address} is left out: {why}.")

    def _terms(self, machine: Machine) -> Terms:
        pool, memory = self._pool, self._pool.memory_bytes
        if memory is None and machine.memory_bytes:
            memory = max(machine.memory_bytes, LEAST_DEFAULT_BYTES)
        threads = max(1, machine.threads // (pool.workers or machine.threads))
        return Terms(
            self._name, self._settings.on, Pool(1, pool.seconds, memory, threads=threads), Path.cwd()
        )

    def _start(self, job: Job, machine: Machine) -> None:
        place = self._places[machine]
        future = self._cluster.call(machine, cluster_worker.verify, self._terms(machine), job)
        self._pending[future] = _Pending(
            machine, partial(self._finished, job, place), partial(self._failed, job, place)
        )

    def _finished(self, job: Job, place: Place, finished: Finished) -> _Ends:
        if result := self._queue.finished(job, place, finished, self._places.values()):
            yield job, result

    def _failed(self, job: Job, place: Place, why: str) -> _Ends:
        if why != _GONE:
            yield from self._finished(
                job, place, Finished(Outcome("unavailable", f"its worker failed: {why}"))
            )
        elif result := self._queue.lost(job, place):
            yield job, result

    def _give_up(self) -> _Ends:
        """On the jobs that no machine has seen, and those that none is left to try."""
        unseen, queue = self._seen_by_none or {}, self._queue
        if len(unseen) == self._total:
            raise self._error(f"no worker sees {min(unseen.values())} as it is here; {_SHARE_IT}")
        ended = dict(queue.unavailable) if self._places else {}
        for name, file in unseen.items():
            reason = f"no worker sees {Path(file).name} as it is here; {_SHARE_IT}"
            ended[name] = Finished(Outcome("unavailable", reason))
        yield from ((job, ended[job.name]) for job in queue.waiting if job.name in ended)
        queue.waiting = [job for job in queue.waiting if job.name not in ended]

    def _wait_for_a_machine(self, since: float | None) -> float | None:
        if not self._queue.waiting:
            return None
        if self._refused and not self._places and self._seen_by_none is None:
            machine, why = min(self._refused.items())
            raise self._error(f"worker {machine.address}: {why}")
        if since is None:
            self._note(f"Waiting up to {PATIENCE_SECONDS} s for a worker.")
            since = time.monotonic()
        elif time.monotonic() > since + PATIENCE_SECONDS:
            fix = f"start one with: dask worker {self._cluster.address}"
            raise self._error(
                f"no worker for {self._queue.waiting[0].name} within {PATIENCE_SECONDS} s; {fix}"
            )
        time.sleep(POLL_SECONDS / 4)
        return since

    def _error(self, message: str) -> OnnxcovError:
        return OnnxcovError(f"--scheduler {self._cluster.address}: {message}")
