"""Calls on the workers of a Dask cluster. Nothing else in onnxcov knows Dask."""

import logging
import pickle
import threading
import warnings
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.optional import import_runtime
from onnxcov.base.privacy import typed_without_secrets

CONNECT_SECONDS = 5
SILENCE_SECONDS = 120
"""A scheduler that answers nothing for so long is taken for gone."""
FAREWELL_SECONDS = 5
_LOGGERS = ("asyncio", "distributed", "distributed.client", "tornado", "tornado.application")

Result = TypeVar("Result")


class Machine(NamedTuple):
    """A Dask worker."""

    address: str
    threads: int
    memory_bytes: int
    """0 where it has no limit."""


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self.address = client, address

    def machines(self) -> list[Machine]:
        """Those that are there now."""
        client = self._client
        with suppress(OSError):
            if client.status == "running":
                found = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=SILENCE_SECONDS)
                workers = sorted(found["workers"].items())
                return [Machine(name, its["nthreads"], its["memory_limit"] or 0) for name, its in workers]
        raise self._gone()

    def call(self, machine: Machine, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        """In one of its threads. If the machine goes, the future never ends, and must be cancelled."""
        if self._client.status != "running":
            raise self._gone()
        executor = self._client.get_executor(workers=[machine.address], pure=False)
        future: Future[Result] = executor.submit(pickle.loads, pickle.dumps(_Call(function, arguments)))
        return future

    def tell(
        self, machines: Collection[Machine], function: Callable[..., object], *arguments: object
    ) -> None:
        """At once, also where all threads are busy. It must be quick, and may not arrive."""

        addresses, call = [machine.address for machine in machines], pickle.dumps(_Call(function, arguments))
        if addresses and self._client.status == "running":
            with suppress(Exception):
                send = partial(self._client.run, pickle.loads, call, workers=addresses, on_error="ignore")
                _within(FAREWELL_SECONDS, send)

    def _gone(self) -> OnnxcovError:
        return OnnxcovError(f"--scheduler {self.address}: it is gone; run this again to go on")


@dataclass(frozen=True)
class _Call:
    """Unpickling it makes the call. So Dask passes on plain bytes, and the scheduler needs no onnxcov."""

    function: Callable[..., object]
    arguments: tuple[object, ...]

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return self.function, self.arguments


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    shown = typed_without_secrets(address)
    distributed = import_runtime("distributed", "'dask[distributed]'")
    with _logs_silenced():
        try:
            with warnings.catch_warnings(action="ignore"):  # of versions; those that matter are checked later
                connect = partial(distributed.Client, address, timeout=CONNECT_SECONDS, set_as_default=False)
                client = _within(2 * CONNECT_SECONDS, connect)
        except (ValueError, TypeError):
            raise OnnxcovError(f"--scheduler {shown}: write its address as tcp://HOST:PORT") from None
        except Exception:  # whatever another kind of server makes it raise
            fix = "check the address, or start one with: dask scheduler"
            raise OnnxcovError(f"--scheduler {shown}: no Dask scheduler answers there; {fix}") from None
        try:
            yield Cluster(client, shown)
        finally:
            with suppress(OSError, CancelledError):
                client.close(timeout=FAREWELL_SECONDS)


def _within(seconds: float, call: Callable[[], Result]) -> Result:
    """Raises TimeoutError. Dask waits for ever on a port that accepts and then says nothing."""
    future = Future[Result]()

    def attempt() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return future.result(seconds)


@contextmanager
def _logs_silenced() -> Iterator[None]:
    """They are tracebacks of what the caller is told in one line."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _LOGGERS)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
