"""Expected outputs: a model's stored ones, or those of ONNX Runtime, the reference runtime."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from onnx import ModelProto

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.heap import large_blocks_apart, return_free_memory
from onnxcov.executor.values import Value
from onnxcov.runtimes.interface import RunError, RunFailed, Session
from onnxcov.runtimes.onnxruntime import exact_session
from onnxcov.testdata.files import DataSet
from onnxcov.verification.checkpoint import Checkpoint
from onnxcov.verification.records import Outcome


class ReferenceRuntime:
    """`absence` says why ONNX Runtime cannot be asked about this model; it is empty while it can.

    `packs` is that of `exact_session`. It holds for every run, as their outputs are compared with each other.
    """

    def __init__(
        self, model: Path | ModelProto, folder: Path, checkpoint: Checkpoint, absence: str, packs: bool = True
    ) -> None:
        self._model, self._folder, self._checkpoint = model, folder, checkpoint
        self._session: Session | None = None
        self.absence, self._packs = absence, packs
        self.finds_it_invalid = False
        """Whether it refused the model for another cause than a kernel that it lacks."""

    @large_blocks_apart()
    def outputs(self, feeds: Mapping[str, Value]) -> dict[str, Value]:
        """Raises RunError, with a whole clause for its message."""
        if not self.absence and not self._session:
            try:
                with self._checkpoint.inside("reference"):
                    self._session = exact_session(self._model, self._folder, self._packs)
            except OnnxcovError as refusal:  # also an installed runtime that cannot be imported
                self.absence = f"ONNX Runtime refuses the model: {refusal}"
                self.finds_it_invalid = isinstance(refusal, RunFailed)
        if not self._session:
            raise RunError(self.absence)
        try:
            with self._checkpoint.inside("reference"):
                return self._session.run(feeds)
        except RunError as refusal:
            raise RunError(f"ONNX Runtime fails on these inputs: {refusal}") from None

    def run_other(
        self, model: ModelProto, feeds: Mapping[str, Value], folder: Path | None = None
    ) -> dict[str, Value]:
        """For a model made from this one. `folder` has its external data, if that is elsewhere."""
        other = ReferenceRuntime(model, folder or self._folder, self._checkpoint, self.absence, self._packs)
        return other.outputs(feeds)

    def release(self) -> None:
        """Frees the loaded model's memory, until it is next needed."""
        with self._checkpoint.inside("reference"):
            self._session = None
        return_free_memory()


@dataclass(frozen=True)
class Case:
    feeds: Mapping[str, Value]
    expected: Mapping[str, Value]
    """Always the original model's."""
    source: str
    """Where the expected outputs are from; if there are none, why not."""
    stored: bool = False
    """Whether they are from test data, and not ONNX Runtime's."""


@dataclass(frozen=True)
class Setup:
    """One model's verification, whatever it is run on."""

    model: ModelProto
    """The original, prepared."""
    reference: ReferenceRuntime
    checkpoint: Checkpoint
    compare: Callable[["Setup", Case], Outcome]
    takes: Callable[[DataSet], bool] = lambda _data: True
