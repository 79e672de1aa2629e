"""Waiting on several connections at once."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, as_completed
from contextlib import suppress
from typing import TypeVar

DEFAULT_CONNECTIONS = 8

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Job], Result], jobs: Sequence[Job], threads: int | None = None
) -> Iterator[tuple[Job, Result]]:
    """Each job with its result, as they finish."""
    futures: dict[Future[Result], Job] = {Future(): job for job in jobs}
    waiting = deque(futures)

    def serve() -> None:
        with suppress(IndexError):
            while future := waiting.popleft():
                try:
                    future.set_result(work(futures[future]))
                except Exception as error:
                    future.set_exception(error)

    # Unlike an executor's, these threads are daemons: Ctrl-C does not wait for a download.
    for _ in range(min(threads or DEFAULT_CONNECTIONS, len(jobs))):
        threading.Thread(target=serve, daemon=True).start()
    try:
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        waiting.clear()
