"""tract as a runtime."""

import os
import re
from functools import cache
from typing import Any

import numpy as np

from onnxcov.base.optional import import_runtime
from onnxcov.executor.values import Array, Value
from onnxcov.runtimes.interface import (
    SAYS_UNSUPPORTED,
    Feeds,
    ModelSource,
    NotSupported,
    Run,
    RunError,
    RunFailed,
    Runtime,
    last_words,
    require_tensors,
)
from onnxcov.testdata.files import required_inputs

_TYPES = {
    "bool": "bool",
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
}


class Tract(Runtime):
    """Optimised, as its Python package always runs a model."""

    def open(self) -> None:
        os.environ.setdefault("RUST_LIB_BACKTRACE", "0")  # with one, its first error takes seconds
        self._tract = import_runtime("tract")
        self.version = self._tract.version()

    def prepare(self, model: ModelSource) -> Run:
        require_tensors(model, _TYPES)
        names = [info.name for info in required_inputs(model.proto.graph)]

        @cache
        def compiled(facts: tuple[str, ...]) -> Any:
            return self._compiled(model, facts)

        def run(feeds: Feeds) -> list[Value]:
            arrays = [feeds[name] for name in names]
            facts = tuple(",".join([*map(str, a.shape), _TYPES[a.dtype.name]]) for a in arrays)
            try:
                outputs = compiled(facts).run(arrays)
            except self._tract.TractError as error:
                try:  # sizes that the file names may contradict fixed ones
                    outputs = compiled(()).run(arrays)
                except self._tract.TractError:
                    raise error from None
            return [self._array(tensor) for tensor in outputs]

        return run

    def classify(self, error: Exception, model: ModelSource) -> RunError:
        if not isinstance(error, self._tract.TractError):
            return super().classify(error, model)
        said = re.sub(r"(?s)Stack backtrace:.*", "", str(error))
        words = last_words(re.sub(r"(?m)^Caused by:|^\s+\d+: ", "", said))
        return (NotSupported if SAYS_UNSUPPORTED.search(said) else RunFailed)(words)

    def _compiled(self, model: ModelSource, facts: tuple[str, ...]) -> Any:
        """For inputs of these shapes and types; with none, for those that the model declares."""
        loaded = self._tract.onnx().load(model.path)
        for index, fact in enumerate(facts):
            loaded.set_input_fact(index, fact)
        for index in range(loaded.output_count() if facts else 0):
            loaded.set_output_fact(index, None)
        return loaded.into_model().into_runnable()

    def _array(self, tensor: Any) -> Array:
        try:
            return np.asarray(tensor.to_numpy())
        except self._tract.TractError:  # sizes have a type of their own in tract
            return np.asarray(tensor.convert_to(self._tract.DatumType.I64).to_numpy())
