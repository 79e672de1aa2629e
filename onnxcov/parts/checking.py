"""Runs a joined model, and its stages in turn, on the same inputs."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from onnx import ModelProto

from onnxcov.base.errors import ModelError, OnnxcovError
from onnxcov.base.optional import is_installed
from onnxcov.executor.errors import NoKernelError, UnsupportedError
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.values import Array, Value
from onnxcov.graph.loading import load_model
from onnxcov.parts.joining import Joined
from onnxcov.parts.ports import Dim, Misfit, Seam, fits
from onnxcov.parts.records import Verdict
from onnxcov.parts.stages import Stage
from onnxcov.runtimes.onnxruntime import exact_session
from onnxcov.testcases.weakness import weakness_of_outputs
from onnxcov.testdata.comparison import outputs_difference, type_or_shape_difference
from onnxcov.testdata.files import DataSet
from onnxcov.testdata.inputs import attempts
from onnxcov.testdata.tolerances import ToleranceTracker

T = TypeVar("T")
Values = Mapping[str, Value]
Run = Callable[[Values], Values]


@dataclass(frozen=True)
class Checked:
    verdict: Verdict
    data: DataSet | None = None
    """With the outputs of the stages in turn."""


class _StageFailed(OnnxcovError):
    def __init__(self, label: str, error: ModelError) -> None:
        super().__init__(f"{label}: {error}")
        self.lacks_kernel = isinstance(error, NoKernelError | UnsupportedError)


def check_joined(stages: Sequence[Stage], joined: Joined, folder: Path, given: Values) -> Checked:
    """On the executor, or on ONNX Runtime where that lacks a kernel. `folder` has the external data."""
    try:
        try:
            data, tracker = _expected(stages, joined, given, _on_executor), ToleranceTracker()
        except _StageFailed as failure:
            if not (failure.lacks_kernel and is_installed("onnxruntime")):
                raise
            data = _expected(stages, joined, given, _on_onnxruntime)
            return _compared(data, lambda feeds: _on_onnxruntime(joined.model, folder)(feeds), None)
    except (_StageFailed, ModelError) as failure:
        return Checked(Verdict("not run", str(failure)))
    return _compared(data, lambda feeds: Executor(joined.model, folder).run(feeds, tracker), tracker)


def _on_executor(model: ModelProto, folder: Path | None) -> Run:
    return Executor(model, folder).run


def _on_onnxruntime(model: ModelProto, folder: Path | None) -> Run:
    return exact_session(model, folder).run


def _compared(data: DataSet, run: Run, tracker: ToleranceTracker | None) -> Checked:
    verdict = Verdict("verified", runtime="executor" if tracker else "onnxruntime")
    try:
        actual = run(data.inputs)
    except ModelError as error:
        return Checked(replace(verdict, status="mismatch", reason=f"only the joined model fails: {error}"))
    tracker = tracker or ToleranceTracker()
    if tracker.random:
        words = type_or_shape_difference([*actual.values()], [*data.outputs.values()])
    else:
        words = outputs_difference(actual, data.outputs, tracker.tolerance)
    if words:
        return Checked(replace(verdict, status="mismatch", reason=words))
    weakness = weakness_of_outputs([[*data.outputs.values()]])
    tolerances = {name: tracker.tolerance(name) for name in data.outputs}
    return Checked(
        replace(verdict, weakness=weakness, random=bool(tracker.random), tolerances=tolerances), data
    )


def _expected(
    stages: Sequence[Stage], joined: Joined, given: Values, load: Callable[[ModelProto, Path | None], Run]
) -> DataSet:
    """From the first inputs that all the stages take. A model is run as its own file has it."""

    def as_given(stage: Stage) -> Run:
        return load(load_model(stage.path), stage.path.parent) if stage.path else load(stage.model, None)

    runs = [_for(stage, partial(as_given, stage)) for stage in stages]
    failures: list[OnnxcovError] = []
    for attempt in attempts(joined.model, given=given):
        try:
            return _in_turn(stages, runs, joined, attempt.feeds(), given)
        except (_StageFailed, Misfit) as failure:
            failures.append(failure)
    raise next((failure for failure in failures if isinstance(failure, Misfit)), failures[0])


def _for(stage: Stage, work: Callable[[], T]) -> T:
    try:
        return work()
    except ModelError as error:
        raise _StageFailed(stage.label, error) from None


def _in_turn(
    stages: Sequence[Stage], runs: Sequence[Run], joined: Joined, guessed: Values, given: Values
) -> DataSet:
    """A part's input that is not given is drawn as the part has it, in the sizes that reach the part."""
    results: list[Values] = []
    feeds: dict[str, Value] = {}
    for index, (stage, run) in enumerate(zip(stages, runs, strict=True)):
        own, sizes = {}, dict[Dim, int]()
        for port in (port for port in stage.inputs if port.name in stage.fed):
            source = stage.fed[port.name]
            own[port.name] = value = results[-1][source.name]
            if isinstance(value, np.ndarray):
                if not fits(real := replace(source, shape=value.shape), port):
                    raise Seam(stages[index - 1].label, stage.label, ()).misfit([real], [port])
                sizes.update(zip(port.shape or (), value.shape, strict=False))
        for name, (place, own_name) in joined.inputs.items():
            if place == index and name in guessed:
                is_drawn = own_name in stage.samples and name not in given
                value = _drawn(stage, own_name, guessed[name], sizes) if is_drawn else guessed[name]
                feeds[name] = own[own_name] = value
        results.append(_for(stage, partial(run, own)))
    return DataSet("", feeds, {name: results[index][own] for name, (index, own) in joined.outputs.items()})


def _drawn(stage: Stage, name: str, guess: Array, sizes: Mapping[Dim, int]) -> Array:
    declared = next(port.shape or () for port in stage.inputs if port.name == name)
    shape = tuple(
        sizes.get(dim, size) if dim else size for dim, size in zip(declared, guess.shape, strict=True)
    )
    random = np.random.default_rng(zlib.crc32(name.encode()))
    return np.asarray(stage.samples[name](random, shape), guess.dtype)
