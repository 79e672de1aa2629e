"""Builds a part, and runs it on every runtime at hand."""

import numpy as np
import onnx

from onnxcov.base.optional import is_installed
from onnxcov.executor.interpreter import Executor
from onnxcov.operators.catalogue import newest_opset
from onnxcov.parts.records import PartsJob
from onnxcov.parts.stages import build_stages
from onnxcov.runtimes.onnxruntime import ONNX_RUNTIME, OnnxRuntime

OPSETS = (11, 13, 18, min(newest_opset(""), 23))


def built(part, opset=None, shape=None, dtype=None, **options):
    texts = {k: ",".join(map(str, v)) if isinstance(v, tuple) else v for k, v in options.items()}
    job = PartsJob((part,), tuple(f"{name}={text}" for name, text in texts.items()), opset, dtype, shape)
    [stage], _ = build_stages(job)
    onnx.checker.check_model(stage.model, full_check=True)
    return stage.model


def results(model, *inputs):
    """The outputs of the executor, then of ONNX Runtime."""
    dtypes = [onnx.helper.tensor_dtype_to_np_dtype(i.type.tensor_type.elem_type) for i in model.graph.input]
    feeds = {i.name: np.asarray(v, t) for i, v, t in zip(model.graph.input, inputs, dtypes, strict=True)}
    yield Executor(model).run(feeds)
    if is_installed("onnxruntime"):
        yield OnnxRuntime(ONNX_RUNTIME).load(model).run(feeds)


def assert_gives(model, inputs, expected, atol=1e-5):
    for outputs in results(model, *inputs):
        [actual] = outputs.values()
        assert actual.shape == np.shape(expected)
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=atol)


def drawn(*shape, low=0.0, high=1.0):
    return np.random.default_rng(shape).uniform(low, high, shape).astype(np.float32)
