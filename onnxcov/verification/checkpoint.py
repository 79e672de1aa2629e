"""A worker's note of where it is, from which the parent learns whose fault its death was."""

import faulthandler
import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from onnxcov.base.files import write_file
from onnxcov.base.workers import Lost
from onnxcov.verification.records import Outcome, Trial

Place = Literal["executor", "reference", "runtime"]
"""`runtime` is the one that `--on` names."""
TrialKey = tuple[int, object]
"""The number of the inputs, and which piece of the model; None for all of it as it is."""

LEAST_SEARCH_SECONDS = 60.0
MOST_RESTARTS = 60


@dataclass
class Checkpoint:
    path: Path
    """In a scratch folder that only this run can write to."""
    seconds: float | None = None
    """If set, the worker ends itself when one call to a runtime takes longer."""
    place: Place = "executor"
    reference_seconds: float = 0.0
    provisional: Outcome | None = None
    """What the outputs showed, which holds whatever becomes of the comparison node by node."""
    more_to_run: bool = False
    """Whether other data sets follow the one under way."""
    trials: dict[TrialKey, Trial] = field(default_factory=dict)
    under_way: TrialKey | None = None
    search_seconds: float = 0.0
    trial_started: float | None = None
    """By the monotonic clock, for a trial whose time is not yet in `search_seconds`."""
    restarts: int = 0

    @classmethod
    def read(cls, path: Path, seconds: float | None = None) -> "Checkpoint":
        return pickle.loads(path.read_bytes()) if path.exists() else cls(path, seconds)

    @property
    def outcome(self) -> Outcome | None:
        """The model's, if the outputs have settled it."""
        return (
            self.provisional
            if self.provisional and (self.provisional.failed or not self.more_to_run)
            else None
        )

    @property
    def is_spent(self) -> bool:
        """Whether the search for faults must settle for what it has."""
        most = max(self.seconds or 0, LEAST_SEARCH_SECONDS)
        return self.search_seconds > most or self.restarts > MOST_RESTARTS

    def save_provisional(self, outcome: Outcome | None) -> None:
        self.provisional = outcome
        self._save()

    @contextmanager
    def inside(
        self, place: Place, trial: TrialKey | None = None, seconds: float | None = None
    ) -> Iterator[None]:
        """`seconds` shortens the limit."""
        self.place, self.under_way, start = place, trial, time.monotonic()
        self._save()
        try:
            with self._watched(min(self.seconds, seconds or self.seconds)) if self.seconds else nullcontext():
                yield
        finally:
            self.place, self.under_way = "executor", None
            self.reference_seconds += (time.monotonic() - start) * (place == "reference")
            self._save()

    def real_loss(self, lost: Lost) -> Lost:
        """To the parent, a worker that ended itself looks like one that crashed."""
        return Lost("timeout", f"no answer within {self.seconds:g} s") if self._stack("hang") else lost

    def note_loss(self, lost: Lost) -> None:
        """Makes the loss the result of the trial under way, for when the job starts again."""
        assert self.under_way
        fix = "; raise --timeout" * (lost.kind == "timeout") + "; raise --memory" * lost.out_of_memory
        # An earlier model may have corrupted the worker's memory, so a first crash must happen again.
        if self.restarts or lost.kind != "crashed":
            stack = self._stack("hang") or self._stack("crash")
            self.trials[self.under_way] = Trial(lost.kind, lost.reason + fix, stack)
        self.place, self.under_way, self.provisional = "executor", None, None
        self.restarts += 1
        self._save()

    @contextmanager
    def _watched(self, seconds: float) -> Iterator[None]:
        """Python writes its stack on a crash or a hang, also from inside native code."""
        with self.path.with_name("hang").open("w") as hang, self.path.with_name("crash").open("w") as crash:
            faulthandler.enable(crash, all_threads=False)
            faulthandler.dump_traceback_later(seconds, file=hang, exit=True)
            try:
                yield
            finally:
                faulthandler.cancel_dump_traceback_later()
                faulthandler.disable()

    def _stack(self, name: str) -> str:
        path = self.path.with_name(name)
        return path.read_text(errors="replace") if self.place != "executor" and path.exists() else ""

    def _save(self) -> None:
        write_file(self.path, pickle.dumps(self))
