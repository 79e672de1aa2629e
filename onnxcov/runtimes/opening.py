"""Opens the runtime that a target names. Any may crash or hang, so do it only in a worker process."""

import importlib
from pathlib import Path

import numpy as np
import onnx

from onnxcov.base.optional import import_onnxruntime, threads_allowed
from onnxcov.executor.values import Value
from onnxcov.runtimes.interface import Runtime, as_values, writable
from onnxcov.runtimes.module import open_module
from onnxcov.runtimes.onnxruntime import Session
from onnxcov.runtimes.openvino import open_openvino
from onnxcov.runtimes.program import open_command
from onnxcov.runtimes.targets import Target
from onnxcov.testcases.contents import Contents, Data


def open_runtime(target: Target, scratch: Path) -> Runtime:
    if target.kind == "command":
        return open_command(target, scratch)
    if target.kind == "module":
        return open_module(target)
    openers = {"onnxruntime": _onnxruntime, "openvino": open_openvino, "reference": _reference}
    return openers.get(target.words[0], _executor)(target)


def _onnxruntime(_target: Target) -> Runtime:
    def run(contents: Contents, data: Data) -> list[Value]:
        return list(Session(contents.path, threads=threads_allowed() or 1).run(data.inputs).values())

    return Runtime(run, import_onnxruntime().__version__)


def _executor(_target: Target) -> Runtime:
    from importlib.metadata import version

    from onnxcov.executor.interpreter import Executor
    from onnxcov.executor.registry import all_kernels

    def run(contents: Contents, data: Data) -> list[Value]:
        return list(Executor(contents.model, contents.path.parent).run(data.inputs).values())

    all_kernels()
    return Runtime(run, version("onnxcov"))


def _reference(_target: Target) -> Runtime:
    from onnx.reference import ReferenceEvaluator

    def run(contents: Contents, data: Data) -> list[Value]:
        evaluator = ReferenceEvaluator(contents.with_weights())
        with np.errstate(all="ignore"):
            return as_values(evaluator.run(None, writable(data.inputs)))

    importlib.import_module("onnx.reference.ops")
    return Runtime(run, onnx.__version__)
