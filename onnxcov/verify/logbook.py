"""A worker's note of where it is, from which the parent learns whose fault its death was."""

import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from onnxcov.base.files import write_file
from onnxcov.verify.records import Outcome

Place = Literal["executor", "reference", "runtime"]
"""`runtime` is the one that `--on` names."""


@dataclass
class Logbook:
    path: Path
    """In a scratch folder that only this run can write to."""
    place: Place = "executor"
    reference_seconds: float = 0.0
    standing: Outcome | None = None
    """What the outputs showed, which holds whatever becomes of the comparison node by node."""
    more_to_run: bool = False
    """Whether other data sets follow the one under way."""

    @classmethod
    def read(cls, path: Path) -> "Logbook":
        return pickle.loads(path.read_bytes()) if path.exists() else cls(path)

    @property
    def outcome(self) -> Outcome | None:
        """The model's, if the outputs have settled it."""
        return self.standing if self.standing and (self.standing.failed or not self.more_to_run) else None

    def stand(self, outcome: Outcome | None) -> None:
        self.standing = outcome
        self._save()

    @contextmanager
    def inside(self, place: Place) -> Iterator[None]:
        self.place, start = place, time.monotonic()
        self._save()
        try:
            yield
        finally:
            self.place = "executor"
            self.reference_seconds += (time.monotonic() - start) * (place == "reference")
            self._save()

    def _save(self) -> None:
        write_file(self.path, pickle.dumps(self))
