"""A Python module with the `onnx.backend` interface as a runtime."""

import importlib
import sys
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.optional import switch_off_telemetry
from onnxcov.executor.values import Value
from onnxcov.runtimes.interface import Refusal, Runtime, as_values, writable
from onnxcov.runtimes.targets import Target
from onnxcov.testcases.contents import Contents, Data


def open_module(target: Target) -> Runtime:
    """Anything with the interface of `onnx.backend.base.Backend`."""
    name, member = target.words
    is_file = name.endswith(".py")
    sys.path.insert(0, str(Path(name).parent if is_file else Path.cwd()))
    switch_off_telemetry()  # the module may build on one of those runtimes
    module = _import_file(Path(name)) if is_file else importlib.import_module(name)
    backend = reduce(getattr, member.split("."), module) if member else _backend_in(module)
    if not any(callable(getattr(backend, each, None)) for each in ("prepare", "run_model")):
        raise OnnxcovError("it has no prepare(model, device); name the backend in it as MODULE:CLASS")
    if hasattr(backend, "supports_device") and backend.supports_device(target.device) is False:
        raise OnnxcovError(f"it does not support the device {target.device}; name another with --device")

    def run(contents: Contents, data: Data) -> list[Value]:
        model, feeds = contents.with_weights(), writable(data.inputs)
        inputs = [feeds[info.name] for info in model.graph.input if info.name in feeds]
        names = [info.name for info in model.graph.output]
        if hasattr(backend, "is_compatible") and not backend.is_compatible(model):
            raise Refusal("is_compatible says no", lacking=True)
        if hasattr(backend, "prepare"):
            outputs = backend.prepare(model, target.device).run(inputs)
        else:
            outputs = backend.run_model(model, inputs, target.device)
        if isinstance(outputs, Mapping):
            return as_values([outputs[name] for name in names])
        return as_values(outputs if isinstance(outputs, list | tuple) else [outputs])

    package = sys.modules.get(module.__name__.partition(".")[0])
    return Runtime(run, str(getattr(module, "__version__", getattr(package, "__version__", "")))[:40])


def _import_file(path: Path) -> Any:
    from importlib.util import module_from_spec, spec_from_file_location

    spec: Any = spec_from_file_location(path.stem, path)
    module = module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)
    spec.loader.exec_module(module)
    return module


def _backend_in(module: Any) -> Any:
    """The module itself, or else the one class in it that can prepare a model."""
    own = (each for each in vars(module).values() if getattr(each, "__module__", "") == module.__name__)
    classes = [each for each in own if isinstance(each, type) and hasattr(each, "prepare")]
    return classes[0] if len(classes) == 1 and not hasattr(module, "prepare") else module
