"""What the executor runs: the model itself, or a rewritten one that must give the same outputs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from onnx import ModelProto

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.base.wording import some_of
from onnxcov.executor.errors import MissingWeightsError
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.values import Value
from onnxcov.graph.loading import load_model
from onnxcov.graph.prepare import prepare
from onnxcov.graph.walker import walk
from onnxcov.operators.names import operator_name
from onnxcov.testdata.files import DataError, DataSet, check_fit, check_weights
from onnxcov.testdata.sizes import free_dimensions, tensor_type
from onnxcov.verification.records import Settings

Shapes = Mapping[str, tuple[int, ...]]


class BrokenPlanError(ModelError):
    """A rewrite did not deliver what the plan counted on."""


@dataclass(frozen=True)
class TestedModel:
    model: ModelProto
    """Prepared."""
    folder: Path
    executor: Executor
    rewritten: bool = False

    def taken(self, feeds: Mapping[str, Value]) -> Mapping[str, Value]:
        """Stored data may repeat the weights of an old model, which a rewrite turns into constants."""
        names = {info.name for info in self.model.graph.input}
        return {name: value for name, value in feeds.items() if name in names}


class TestedModels:
    """What is tested of one model. With `--fold static` there is one for each set of input shapes."""

    def __init__(self, original: ModelProto, path: Path, settings: Settings) -> None:
        """Refuses operators and weights here, so before ONNX Runtime is given the file."""
        self._original, self._path, self._settings = original, path, settings
        self._ran_before: set[str] = set()
        self._shapes: Shapes = {}
        self._current: TestedModel | None = None
        if not settings.rewriting and not settings.substitute:
            self._current = self._made(original, path.parent)
            return
        check_weights(original, path.parent)
        if settings.substitute:
            self._current = self._made(_prepared(settings.substitute), settings.substitute.parent)
        elif settings.rewriting.fold != "static":
            self._current = self._rewritten({})

    @property
    def ran(self) -> tuple[str, ...]:
        return tuple(sorted(self._ran_before.union(self._current.executor.ran if self._current else ())))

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
            self._ran_before, self._current = set(self.ran), None
            self._current, self._shapes = self._rewritten(shapes), shapes
        return self._current

    def original_outputs(self, feeds: Mapping[str, Value]) -> dict[str, Value]:
        """With all our kernels, for when nothing better can say whether a rewrite changed them."""
        return Executor(self._original, self._path.parent).run(feeds)

    def _made(self, model: ModelProto, folder: Path) -> TestedModel:
        executor = Executor(model, folder, self._settings.allowed, self._settings.overrides)
        return TestedModel(model, folder, executor, rewritten=model is not self._original)

    def _rewritten(self, shapes: Shapes) -> TestedModel:
        from onnxcov.rewriting.rewriter import rewrite

        settings, folder, model = self._settings, self._path.parent, load_model(self._path)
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


def _prepared(path: Path) -> ModelProto:
    model = load_model(path)
    prepare(model)
    return model
