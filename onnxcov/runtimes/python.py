"""The runtimes that are Python: our executor, `onnx.reference`, and any `onnx.backend` module."""

import importlib
import sys
from collections.abc import Mapping
from functools import reduce
from importlib import metadata
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.executor.errors import NoKernelError, UnsupportedError
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.kernels import all_kernels
from onnxcov.executor.values import Value
from onnxcov.runtimes.interface import Feeds, ModelSource, NotSupported, Run, RunError, Runtime
from onnxcov.runtimes.targets import PRECISIONS


class ExecutorRuntime(Runtime):
    def open(self) -> None:
        all_kernels()
        self.version = metadata.version("onnxcov")

    def prepare(self, model: ModelSource) -> Run:
        return Executor(model.proto, model.folder).run

    def classify(self, error: Exception, model: ModelSource) -> RunError:
        lacks_it = isinstance(error, NoKernelError | UnsupportedError)
        return NotSupported(cause_of(error)) if lacks_it else super().classify(error, model)


class OnnxReference(Runtime):
    version = onnx.__version__

    def open(self) -> None:
        importlib.import_module("onnx.reference.ops")

    def prepare(self, model: ModelSource) -> Run:
        evaluator = importlib.import_module("onnx.reference").ReferenceEvaluator(model.with_weights())

        def run(feeds: Feeds) -> list[Value]:
            with np.errstate(all="ignore"):
                return _as_values(evaluator.run(None, _writable(feeds)))

        return run


class BackendModule(Runtime):
    """Anything with the interface of `onnx.backend.base.Backend`."""

    def open(self) -> None:
        (name, member), device = self.target.words, self.target.device
        is_file = name.endswith(".py")
        sys.path.insert(0, str(Path(name).parent if is_file else Path.cwd()))
        module = _import_file(Path(name)) if is_file else importlib.import_module(name)
        self._backend = backend = (
            reduce(getattr, member.split("."), module) if member else _backend_in(module)
        )
        if not any(callable(getattr(backend, each, None)) for each in ("prepare", "run_model")):
            raise OnnxcovError("it has no prepare(model, device); name the backend in it as MODULE:CLASS")
        if hasattr(backend, "supports_device") and backend.supports_device(device) is False:
            raise OnnxcovError(f"it does not support the device {device}; name another with --device")
        package = sys.modules.get(module.__name__.partition(".")[0])
        self.version = str(getattr(module, "__version__", getattr(package, "__version__", "")))[:40]
        self.precision = str(getattr(backend, "PRECISION", ""))
        if self.precision not in ("", *PRECISIONS):
            raise OnnxcovError(f"its PRECISION must be one of {', '.join(PRECISIONS)}")

    def prepare(self, model: ModelSource) -> Run:
        backend, device, proto, graph = (
            self._backend,
            self.target.device,
            model.with_weights(),
            model.proto.graph,
        )
        if hasattr(backend, "is_compatible") and not backend.is_compatible(proto):
            raise NotSupported("is_compatible says no")
        prepared: Any = backend.prepare(proto, device) if hasattr(backend, "prepare") else None

        def run(feeds: Feeds) -> list[Value]:
            given = _writable(feeds)
            inputs = [given[info.name] for info in graph.input if info.name in given]
            outputs = (
                prepared.run(inputs)
                if hasattr(backend, "prepare")
                else backend.run_model(proto, inputs, device)
            )
            if isinstance(outputs, Mapping):
                outputs = [outputs[info.name] for info in graph.output]
            return _as_values(outputs if isinstance(outputs, list | tuple) else [outputs])

        return run


def _import_file(path: Path) -> Any:
    spec: Any = spec_from_file_location(path.stem, path)
    module = module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)
    # Not from cached bytecode, which misses an edit within the second that keeps the file's size.
    exec(spec.loader.source_to_code(path.read_bytes(), spec.origin), vars(module))
    return module


def _backend_in(module: Any) -> Any:
    """The module itself, or else the one class in it that can prepare a model."""
    own = (each for each in vars(module).values() if getattr(each, "__module__", "") == module.__name__)
    classes = [each for each in own if isinstance(each, type) and hasattr(each, "prepare")]
    return classes[0] if len(classes) == 1 and not hasattr(module, "prepare") else module


def _writable(inputs: Feeds) -> dict[str, Value]:
    return {name: value.copy() if isinstance(value, np.ndarray) else value for name, value in inputs.items()}


def _as_values(outputs: Any) -> list[Value]:
    """A framework's own tensors become arrays."""
    return [
        _as_values(each)
        if isinstance(each, list)
        else each
        if isinstance(each, dict | None)
        else np.asarray(each)
        for each in outputs
    ]
