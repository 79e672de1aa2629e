"""Running a model or a piece of it on the user's runtime, where a crash or a hang is a result like any other.

A trial that takes the worker down is noted in the checkpoint. The job then starts again, takes the same
steps, and finds each result there.
"""

import time
import traceback
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from onnxcov.base.errors import cause_of
from onnxcov.executor.values import Value
from onnxcov.runtimes.interface import NotSupported, RunCrashed, RunError, Runtime
from onnxcov.verification.checkpoint import Checkpoint
from onnxcov.verification.judging import judge
from onnxcov.verification.pieces import Piece, Places, TracedGraph
from onnxcov.verification.records import Status, Trial

PASSED = Trial("verified")
_LEAST_PATIENCE = 2.0
_SHARE_OF_LIMIT = 0.05


def failed(error: RunError) -> Trial:
    status: Status = "unsupported" if isinstance(error, NotSupported) else "error"
    lines = traceback.format_exception(error.__cause__ or error)
    return Trial("crashed" if isinstance(error, RunCrashed) else status, cause_of(error), "".join(lines))


@dataclass(frozen=True)
class Trials:
    """Those of one model on one set of inputs."""

    runtime: Runtime
    precision: str
    checkpoint: Checkpoint
    number: int
    """Which set of inputs."""

    def outputs(
        self, key: object, run: Callable[[], Mapping[str, Value]], seconds: float | None = None
    ) -> Mapping[str, Value] | Trial:
        """What `run` gives, or how it failed."""
        known = self.checkpoint.trials.get((self.number, key))
        if known:
            return known
        try:
            with self.checkpoint.inside("runtime", (self.number, key), seconds):
                return run()
        except RunError as error:
            return failed(error)

    def run(self, key: object, piece: Piece, seconds: float | None = None) -> Mapping[str, Value] | Trial:
        return self.outputs(key, lambda: self.runtime.load(piece.model).run(piece.feeds), seconds)

    def of(
        self, graph: TracedGraph, places: Places, exposed: Collection[int] = (), patient: bool = False
    ) -> Trial:
        """How a piece does. Only a `patient` trial has the full time limit, and runs once time is up."""
        key = (graph.path, places, tuple(exposed), patient)
        if known := self.checkpoint.trials.get((self.number, key)):
            return known
        self._count_time()  # of a trial that took the worker down, and of starting again
        if self.checkpoint.is_spent and not patient:
            return PASSED
        self.checkpoint.trial_started, piece = time.monotonic(), graph.cut(places, exposed)
        short = max(_LEAST_PATIENCE, _SHARE_OF_LIMIT * (self.checkpoint.seconds or 0))
        result = self.run(key, piece, None if patient else short)
        if not isinstance(result, Trial):
            verdict = judge(piece, result, self.precision)
            result = replace(
                Trial("mismatch", verdict.difference) if verdict.difference else PASSED,
                tolerances=tuple(verdict.tolerances),
            )
        self.checkpoint.trials[self.number, key] = result
        self._count_time()
        return result

    def _count_time(self) -> None:
        if (start := self.checkpoint.trial_started) is not None:
            self.checkpoint.search_seconds += time.monotonic() - start
            self.checkpoint.trial_started = None
