"""Waiting on several connections at once."""

from collections.abc import Callable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

DEFAULT_CONNECTIONS = 8

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Job], Result], jobs: Sequence[Job], threads: int | None = None
) -> Iterator[tuple[Job, Result]]:
    """Each job with its result, as they finish."""
    if not jobs:
        return
    # Unlike those of concurrent.futures, these threads are daemons: Ctrl-C does not wait for a download.
    with ThreadPool(min(threads or DEFAULT_CONNECTIONS, len(jobs))) as pool:
        yield from pool.imap_unordered(lambda job: (job, work(job)), jobs)
