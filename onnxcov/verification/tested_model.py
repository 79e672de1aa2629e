"""What the executor runs: the model itself, or a rewritten one that must give the same outputs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from onnx import ModelProto

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.base.wording import some_of
from onnxcov.executor.errors import MissingWeightsError
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.values import Value
from onnxcov.graph.in_place import load_in_place
from onnxcov.graph.prepare import prepare
from onnxcov.graph.walker import all_tensors, walk
from onnxcov.operators.names import operator_name
from onnxcov.testdata.files import DataError, DataSet, check_fit, check_weights
from onnxcov.testdata.sizes import free_dimensions, tensor_type
from onnxcov.verification.records import Settings

Shapes = Mapping[str, tuple[int, ...]]

MOST_VALUES_KEPT = 1 << 24
"""With more weights than this, an executor lasts for one run, to be gone when ONNX Runtime runs."""


class BrokenPlanError(ModelError):
    """A rewrite did not deliver what the plan counted on."""


@dataclass(frozen=True)
class TestedModel:
    model: ModelProto
    """Prepared."""
    folder: Path
    executor: Callable[[], Executor]
    """Hold its result no longer than a run needs it."""
    rewritten: bool = False

    def taken(self, feeds: Mapping[str, Value]) -> Mapping[str, Value]:
        """Stored data may repeat the weights of an old model, which a rewrite turns into constants."""
        names = {info.name for info in self.model.graph.input}
        return {name: value for name, value in feeds.items() if name in names}


class TestedModels:
    """What is tested of one model. With `--fold static` there is one for each set of input shapes."""

    def __init__(self, original: ModelProto, folder: Path, path: Path, settings: Settings) -> None:
        """Refuses operators and weights here, so before ONNX Runtime is given the file."""
        self._original, self._folder, self._path, self._settings = original, folder, path, settings
        self._ran: set[str] = set()
        self._shapes: Shapes = {}
        self._current: TestedModel | None = None
        if not settings.rewriting and not settings.substitute:
            self._current = self._made(original, folder)
            return
        check_weights(original, folder)
        if settings.substitute:
            substitute = load_in_place(settings.substitute)
            prepare(substitute.model)
            self._current = self._made(substitute.model, substitute.folder)
        elif settings.rewriting.fold != "static":
            self._current = self._rewritten({})

    @property
    def ran(self) -> tuple[str, ...]:
        return tuple(sorted(self._ran))

    def fixed_dims(self) -> dict[str, int]:
        """The sizes that a substitute has fixed and the original leaves free."""
        if not self._settings.substitute or not self._current:
            return {}
        shapes = {info.name: tensor_type(info.type).shape.dim for info in self._current.model.graph.input}
        return {
            name: size
            for info in self._original.graph.input
            for axis, names in free_dimensions(info)
            if axis < len(shapes.get(info.name, ())) and (size := shapes[info.name][axis].dim_value) > 0
            for name in names
        }

    def takes(self, data: DataSet) -> bool:
        """False if a substitute was made for other sizes than these."""
        if self._settings.substitute and self._current:
            try:
                check_fit(replace(data, outputs={}), self._current.model.graph)
            except DataError:
                return False
        return True

    def suiting(self, feeds: Mapping[str, Value]) -> TestedModel:
        shapes = {name: value.shape for name, value in feeds.items() if isinstance(value, np.ndarray)}
        static = self._settings.rewriting.fold == "static" and not self._settings.substitute
        if not self._current or (static and shapes != self._shapes):
            self._current = None
            self._current, self._shapes = self._rewritten(shapes), shapes
        return self._current

    def original_outputs(self, feeds: Mapping[str, Value]) -> dict[str, Value]:
        """With all our kernels, for when nothing better can say whether a rewrite changed them."""
        return Executor(self._original, self._folder).run(feeds)

    def _made(self, model: ModelProto, folder: Path) -> TestedModel:
        make = partial(_executor, model, folder, self._settings, self._ran)
        first = make()  # which refuses what cannot run
        executor = make if is_large(model) else lambda: first
        return TestedModel(model, folder, executor, rewritten=model is not self._original)

    def _rewritten(self, shapes: Shapes) -> TestedModel:
        from onnxcov.rewriting.rewriter import rewrite

        settings, (model, folder, _) = self._settings, load_in_place(self._path)
        try:
            changes = rewrite(model, folder, settings.rewriting, settings.supports, shapes)
        except MissingWeightsError:
            raise
        except ModelError as error:
            raise BrokenPlanError(f"{settings.rewriting.flags} fails on it: {cause_of(error)}") from None
        used = {operator_name(site.node.domain, site.node.op_type) for site in walk(model.graph)}
        if settings.allowed is not None and (left := sorted(used - settings.allowed)):
            why = f" ({changes.unfolded[0]})" if changes.unfolded else ""
            raise BrokenPlanError(
                f"the plan does not hold: after {settings.rewriting.flags} it still uses {some_of(left)}{why}"
            )
        return self._made(model, folder)


def is_large(model: ModelProto) -> bool:
    return sum(math.prod(tensor.dims) for tensor in all_tensors(model)) > MOST_VALUES_KEPT


def _executor(model: ModelProto, folder: Path, settings: Settings, ran: set[str]) -> Executor:
    executor = Executor(model, folder, settings.allowed, settings.overrides)
    executor.ran = ran
    return executor
