"""One-node models, run by the executor and by ONNX Runtime."""

import numpy as np
import pytest
from onnx import ValueInfoProto, helper, numpy_helper

from onnxcov.base.optional import import_onnxruntime, is_installed
from onnxcov.executor.interpreter import Executor
from onnxcov.operators.names import split_operator
from onnxcov.operators.schemas import all_schemas


def declare(name, array):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def graph_of(nodes, inputs, outputs, **more):
    """Inputs and outputs are names, or declarations where the type matters."""
    inputs, outputs = (
        [ValueInfoProto(name=v) if isinstance(v, str) else v for v in values] for values in (inputs, outputs)
    )
    return helper.make_graph(nodes, "graph", inputs, outputs, **more)


def model_of(graph, opsets=None, **more):
    imports = [helper.make_opsetid(domain, version) for domain, version in (opsets or {"": 21}).items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10, **more)


def one_node(op, inputs, opset=None, outputs=1, **attributes):
    """The model and its feeds. None is an omitted input; `opset` is that of the operator's own domain.

    An attribute that has the name of one of these parameters goes into the dictionary `attributes`.
    """
    attributes |= attributes.pop("attributes", {})
    domain, name = split_operator(op)
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    feeds = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    attributes = {
        k: numpy_helper.from_array(v) if isinstance(v, np.ndarray) else v for k, v in attributes.items()
    }
    node = helper.make_node(name, names, [f"y{i}" for i in range(outputs)], domain=domain, **attributes)
    graph = graph_of([node], [declare(*feed) for feed in feeds.items()], node.output)
    return model_of(graph, {"": 21, domain: opset or (1 if domain else 21)}), feeds


def run_op(op, *inputs, opset=None, outputs=1, **attributes):
    """The executor's output, or the list of them if there are several."""
    model, feeds = one_node(op, inputs, opset, outputs, **attributes)
    results = list(Executor(model).run(feeds).values())
    return results[0] if outputs == 1 else results


def run_on_runtime(model, feeds):
    if not is_installed("onnxruntime"):
        pytest.skip("needs onnxruntime")
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return runtime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    ).run(None, feeds)


def agrees_with_runtime(op, *inputs, opset=None, outputs=1, rtol=1e-4, atol=1e-5, **attributes):
    """Asserts that both give the same types, shapes and values. Returns True, to stand after `assert`."""
    model, feeds = one_node(op, inputs, opset, outputs, **attributes)
    assert_same(list(Executor(model).run(feeds).values()), run_on_runtime(model, feeds), rtol, atol)
    return True


def assert_same(got, expected, rtol=0, atol=0):
    if isinstance(expected, list):
        assert isinstance(got, list) and len(got) == len(expected)
        for pair in zip(got, expected, strict=True):
            assert_same(*pair, rtol, atol)
    elif isinstance(expected, dict):
        assert got == pytest.approx(expected, rel=rtol, abs=atol)
    elif expected is None:
        assert got is None
    else:
        assert isinstance(got, np.ndarray)
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind in "Oiub":
            np.testing.assert_array_equal(got, expected)
        else:
            wide = np.result_type(expected.dtype if expected.dtype.kind == "c" else np.float64)
            np.testing.assert_allclose(got.astype(wide), expected.astype(wide), rtol, atol)


def floats(*shape, dtype=np.float32):
    """Seeded by the shape, so that a test's values do not depend on the tests before it."""
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def whole(dtype, *shape, most=None):
    limits = np.iinfo(dtype)
    low, high = (limits.min, limits.max) if most is None else (max(limits.min, -most), most)
    return np.random.default_rng(shape).integers(low, high, shape, dtype, endpoint=True)


def versions(op, since=7, until=23):
    """An opset for each version of the operator, within those that ONNX Runtime has kernels for."""
    found = {max(schema.since_version, since) for schema in all_schemas()[op]}
    return sorted(opset for opset in found if opset <= until)
