"""Running many jobs, where one that hangs or dies costs only itself: `Pool`, and its local processes."""

import contextlib
import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, Literal, TypeVar

from onnxcov.base.errors import cause_of
from onnxcov.base.memory import LEAST_DEFAULT_BYTES, memory_at_hand, memory_cap

Job = TypeVar("Job")
Result = TypeVar("Result")
Progress = Callable[[int, str], contextlib.AbstractContextManager[Callable[[int], object]]]
"""Given a total and its unit, a function that advances by so many."""

START_SECONDS = 300
MOST_WORKERS_BY_DEFAULT = 8

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_ENVIRONMENT_LOCK = threading.RLock()
_to_parent: Connection | None = None
"""In a worker."""


@dataclass(frozen=True)
class Lost:
    """Why a job has no result: it raised, ran out of time, or took its process down."""

    kind: Literal["error", "timeout", "crashed"]
    reason: str
    out_of_memory: bool = False


@dataclass(frozen=True)
class Limits:
    seconds: float | None = None
    memory_bytes: int | None = None


def no_progress(_total: int, _unit: str) -> contextlib.AbstractContextManager[Callable[[int], object]]:
    return contextlib.nullcontext(lambda _steps: None)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def half_the_memory() -> int | None:
    at_hand = memory_at_hand()
    return at_hand and max(at_hand // 2, LEAST_DEFAULT_BYTES)


def _no_retry(_job: object, _lost: Lost) -> None:
    return None


@dataclass(frozen=True)
class Pool:
    """How a verb runs its jobs."""

    workers: int | None = None
    """By default one a core, up to `MOST_WORKERS_BY_DEFAULT`."""
    seconds: float | None = None
    memory_bytes: int | None = None
    """For each worker. By default half of all memory, and 0 for no limit."""
    progress: Progress = no_progress
    threads: int | None = None
    """For each worker's libraries. By default the workers share the cores."""

    @property
    def limits(self) -> Limits:
        return Limits(self.seconds, half_the_memory() if self.memory_bytes is None else self.memory_bytes)

    def sized_for(self, jobs: int) -> "Pool":
        workers = self.workers or min(usable_cores(), MOST_WORKERS_BY_DEFAULT)
        return replace(self, workers=min(workers, jobs or 1))

    def run(
        self,
        work: Callable[[Job], Result],
        jobs: Sequence[Job],
        unit: str = "",
        *,
        prepare: Callable[[], object] | None = None,
        fork: bool = False,
        depth: int = 1,
        retry: Callable[[Job, Lost], Job | None] = _no_retry,
    ) -> Generator[tuple[Job, Result | Lost], None, None]:
        """The jobs on `Workers` that end with them. Progress is shown in `unit`, if any."""
        workers = Workers(self.sized_for(len(jobs)), work, prepare=prepare, fork=fork, depth=depth)
        with (
            contextlib.closing(workers),
            (self.progress if unit else no_progress)(len(jobs), unit) as advance,
        ):
            for job, result in workers.run(jobs, retry):
                advance(1)
                yield job, result


class Workers(Generic[Job, Result]):
    """A pool's processes, which are started as jobs come and last until `close`.

    `prepare` runs once in each, off the jobs' clock. With `fork`, workers on Linux share the
    caller's imports and start at once; leave it off for work that uses a library with threads.
    A worker holds `depth` jobs at once, so that it never waits between them; they must then be small.
    """

    def __init__(
        self,
        pool: Pool,
        work: Callable[[Job], Result],
        *,
        prepare: Callable[[], object] | None = None,
        fork: bool = False,
        depth: int = 1,
    ) -> None:
        self._most, self._depth = pool.workers or 1, depth
        method = "fork" if fork and sys.platform == "linux" else "spawn"
        threads = pool.threads or max(1, usable_cores() // self._most)
        self._start = partial(_Worker[Job], method, work, prepare, pool.limits, threads)
        self._started: list[_Worker[Job]] = []
        self._is_aborted = False

    def run(
        self, jobs: Iterable[Job], retry: Callable[[Job, Lost], Job | None] = _no_retry
    ) -> Generator[tuple[Job, Result | Lost], None, None]:
        """Each job with its result, as they finish. `retry` may replace a lost job, which then comes next."""
        waiting = deque(jobs)
        self._deal(waiting)
        while busy := [worker for worker in self._started if worker.jobs]:
            soonest = min(worker.deadline for worker in busy) - time.monotonic()
            ready = wait([worker.pipe for worker in busy], min(max(soonest, 0), 1))
            if self._is_aborted:
                return
            answers = [answer for worker in busy if (answer := worker.answer(worker.pipe in ready))]
            for worker in [worker for worker in busy if worker.pipe.closed]:
                self._started.remove(worker)
                waiting.extendleft(reversed(worker.jobs))
            done = []
            for job, result in answers:
                if isinstance(result, Lost) and (other := retry(job, result)) is not None:
                    waiting.appendleft(other)
                else:
                    done.append((job, result))
            self._deal(waiting)
            yield from done  # only now, so that the workers are not idle while the caller is busy

    def abort(self) -> None:
        """From another thread: `run` ends within a second, with no further result."""
        self._is_aborted = True

    def close(self) -> None:
        while self._started:
            self._started.pop().stop()

    def _deal(self, waiting: deque[Job]) -> None:
        started = self._started
        while waiting and (len(started) < self._most or any(len(w.jobs) < self._depth for w in started)):
            if len(started) < self._most and all(worker.jobs for worker in started):
                started.append(self._start())
            min(started, key=lambda worker: len(worker.jobs)).give(waiting.popleft())


@contextlib.contextmanager
def off_the_clock() -> Iterator[None]:
    """In a job: a wait that bounds itself, such as a download. The job's time starts anew after it."""
    if _to_parent:
        _to_parent.send(_Clock.STOP)
    try:
        yield
    finally:
        if _to_parent:
            _to_parent.send(_Clock.START)


class _Clock(Enum):
    STOP = auto()
    START = auto()


@contextlib.contextmanager
def _with_threads(count: int) -> Iterator[None]:
    """For a process started inside the block, unless the user has set a number of threads."""
    with _ENVIRONMENT_LOCK:
        unset = [name for name in _THREAD_VARIABLES if name not in os.environ]
        os.environ.update(dict.fromkeys(unset, os.environ.get("OMP_NUM_THREADS") or str(count)))
        try:
            yield
        finally:
            for name in unset:
                os.environ.pop(name, None)


class _Worker(Generic[Job]):
    def __init__(
        self,
        method: str,
        work: Callable[[Job], Any],
        prepare: Callable[[], object] | None,
        limits: Limits,
        threads: int,
    ) -> None:
        context: Any = multiprocessing.get_context(method)
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, work, prepare, limits), daemon=True)
        with _with_threads(threads), _holding_back_ctrl_c(method):
            self.process.start()
        far_end.close()
        self.jobs: deque[Job] = deque()
        self.seconds = limits.seconds or math.inf
        self.started = False
        self.deadline = time.monotonic() + START_SECONDS

    def give(self, job: Job) -> None:
        if self.started:
            if not self.jobs:
                self.deadline = time.monotonic() + self.seconds
            with contextlib.suppress(OSError):  # a dead worker shows at the next read
                self.pipe.send(job)
        self.jobs.append(job)

    def answer(self, is_ready: bool) -> tuple[Job, Any] | None:
        """The oldest job with its result, or None while there is none yet."""
        if not is_ready:
            if time.monotonic() < self.deadline or self.pipe.poll():
                return None
            self.stop()
            seconds = self.seconds if self.started else START_SECONDS
            return self.jobs.popleft(), Lost("timeout", f"no answer within {seconds:g} s")
        try:
            message = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join(1)
            self.stop()
            return self.jobs.popleft(), Lost("crashed", ending(self.process.exitcode))
        if self.started:
            self.deadline = math.inf if message is _Clock.STOP else time.monotonic() + self.seconds
            return None if isinstance(message, _Clock) else (self.jobs.popleft(), message)
        if isinstance(message, Lost):
            self.stop()
            return self.jobs.popleft(), message
        self.started, held, self.jobs = True, self.jobs, deque()
        for job in held:
            self.give(job)
        return None

    def stop(self) -> None:
        if sys.platform != "win32" and not self.pipe.closed:
            with contextlib.suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.join()
        self.pipe.close()


@contextlib.contextmanager
def _holding_back_ctrl_c(method: str) -> Iterator[None]:
    """A worker inherits the mask, or it would print a traceback for a Ctrl-C while it starts."""
    if sys.platform == "win32":
        yield
        return
    if method == "spawn":
        resource_tracker.ensure_running()  # which would clear the mask later
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def ending(exit_code: int) -> str:
    """How a process ended, in words."""
    if exit_code < 0:
        return f"the process died on signal {-exit_code} ({signal.strsignal(-exit_code)})"
    return f"the process exited with code {exit_code}"


def _serve(
    pipe: Connection, work: Callable[[Any], Any], prepare: Callable[[], object] | None, limits: Limits
) -> None:
    global _to_parent
    _to_parent = pipe
    if sys.platform != "win32":
        os.setpgrp()  # so that Ctrl-C reaches the parent alone, and what a job starts dies with it
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # drops one that waits
        for number in (signal.SIGINT, signal.SIGTERM):  # a forked worker has the parent's handlers
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # standard output is for results
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, OSError, KeyboardInterrupt):
        ready = _attempt(prepare) if prepare else None
        pipe.send(ready if isinstance(ready, Lost) else None)
        if limits.memory_bytes and sys.platform == "linux":
            import resource

            most = min(limits.memory_bytes, memory_cap() or sys.maxsize)  # a cap from outside is never raised
            resource.setrlimit(resource.RLIMIT_DATA, (most, most))
        while True:
            pipe.send(_attempt(work, pipe.recv()))


def _attempt(work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return work(*arguments)
    except MemoryError:
        return Lost("error", "out of memory", out_of_memory=True)
    except Exception as error:
        return Lost("error", cause_of(error))


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
        os._exit(1)
