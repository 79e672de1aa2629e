"""ONNX Runtime as a source of expected values, used so that its faults are known to be its own."""

from collections.abc import Mapping
from pathlib import Path

from onnx import ModelProto

from onnxcov.base.errors import OnnxcovError
from onnxcov.executor.values import Value
from onnxcov.runtimes.interface import RunError, RunFailed, Session
from onnxcov.runtimes.onnxruntime import exact_session
from onnxcov.verify.logbook import Logbook


class Oracle:
    """`absence` says why ONNX Runtime cannot be asked about this model; it is empty while it can."""

    def __init__(self, model: Path | ModelProto, folder: Path, logbook: Logbook, absence: str) -> None:
        self._model, self._folder, self._logbook = model, folder, logbook
        self._session: Session | None = None
        self.absence = absence
        self.finds_it_invalid = False
        """Whether it refused the model for another cause than a kernel that it lacks."""

    def outputs(self, feeds: Mapping[str, Value]) -> dict[str, Value]:
        """Raises RunError, with a whole clause for its message."""
        if not self.absence and not self._session:
            try:
                with self._logbook.inside("reference"):
                    self._session = exact_session(self._model, self._folder)
            except OnnxcovError as refusal:  # also an installed runtime that cannot be imported
                self.absence = f"ONNX Runtime refuses the model: {refusal}"
                self.finds_it_invalid = isinstance(refusal, RunFailed)
        if not self._session:
            raise RunError(self.absence)
        try:
            with self._logbook.inside("reference"):
                return self._session.run(feeds)
        except RunError as refusal:
            raise RunError(f"ONNX Runtime fails on these inputs: {refusal}") from None

    def run_other(
        self, model: ModelProto, feeds: Mapping[str, Value], folder: Path | None = None
    ) -> dict[str, Value]:
        """For a model made from this one. `folder` has its external data, if that is elsewhere."""
        return Oracle(model, folder or self._folder, self._logbook, self.absence).outputs(feeds)

    def release(self) -> None:
        """Frees the loaded model's memory, until it is next needed."""
        with self._logbook.inside("reference"):
            self._session = None
