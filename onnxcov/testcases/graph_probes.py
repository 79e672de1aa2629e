"""Probes of what goes beyond one kernel: the form of a file, the loader's front end, and broadcasting."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper, parser

from onnxcov.census.records import FileForm
from onnxcov.testcases.probes import Probe, probe_case
from onnxcov.testcases.records import MODEL_FILE
from onnxcov.testcases.reshaping import Test, executed_test

PLAIN = "plain"
"""The loader's probe that the others are variants of."""
NO_OPSET = "no_opset"
"""The one that imports no opset."""
IDLE_FUNCTION = "idle_function"
"""The one with a local function that nothing calls. A loader that takes it passes over functions."""

_ARITHMETIC = ("Add", "Sub", "Mul", "Div")
_SHAPES = (((2, 3, 4), ()), ((2, 3, 4), (4,)), ((2, 3, 4), (3, 4)), ((2, 1, 4), (3, 1)))
_NO_OPS = {
    "Identity": "Identity(a)",
    "Dropout": "Dropout(a)",
    "Cast": "Cast<to = 1>(a)",
    "Transpose": "Transpose<perm = [0, 1]>(a)",
    "Flatten": "Flatten(a)",
}
_WEIGHTS = "weights.bin"


def graph_probes(ops: frozenset[str] | None, folder: Path) -> Iterator[Probe]:
    plain = _test("b = Add(x, w) y = Relu(b)", {"x": (3, 4)}, w=_values((3, 4), 1))
    yield Probe(case := probe_case(folder / "loader_plain", plain), "loader", PLAIN)
    for form, change in (*_FORMS.items(), (NO_OPSET, _without_opset), (IDLE_FUNCTION, _beside_function)):
        written = probe_case(folder / f"loader_{form}", plain)
        model = ModelProto.FromString(plain.model.SerializeToString())
        change(model, written.folder)
        (written.folder / MODEL_FILE).write_bytes(model.SerializeToString())
        yield Probe(replace(case, name=written.name, folder=written.folder), "loader", form)
    for op, node in _NO_OPS.items():
        test = _test(f"a = Relu(x) b = {node} y = Relu(b)", {"x": (3, 4)})
        yield Probe(probe_case(folder / f"drop_{op}", test), "drop", op)
    halves = {"a": np.array([2]), "b": np.array([-1])}
    test = _test("s = Concat<axis = 0>(a, b) y = Reshape(x, s)", {"x": (3, 4)}, **halves)
    yield Probe(probe_case(folder / "fold_constant", test), "folding", "constant")
    nodes = "n = Shape(x) a = Gather(n, at) s = Concat<axis = 0>(a, b) y = Reshape(x, s)"
    test = _test(nodes, {"x": (2, 3, 4)}, at=np.array([0]), b=np.array([-1]))
    for info in (*test.model.graph.input, *test.model.graph.output):
        info.type.tensor_type.shape.dim[0].dim_param = "batch"
    yield Probe(probe_case(folder / "fold_static", test), "folding", "static")
    yield from _branching(folder) if ops is None or "If" in ops else ()
    for op in (op for op in _ARITHMETIC if ops is None or op in ops):
        for number, (first, second) in enumerate(_SHAPES):
            test = _test(f"y = {op}(a, b)", {"a": first, "b": second})
            yield Probe(probe_case(folder / f"broadcast_{op}_{number}", test))


def _branching(folder: Path) -> Iterator[Probe]:
    """An `If` with two outputs; and what PyTorch writes to squeeze an axis whose size is free."""
    nodes = """m = ReduceMax<keepdims = 0>(x) c = Greater(m, zero) a, b = If<
        then_branch = first () => (float[3,4] p, float[3,4] q) { p = Relu(x) q = Add(x, x) },
        else_branch = second () => (float[3,4] r, float[3,4] s) { r = Mul(x, x) s = Relu(x) }>(c)
        y = Add(a, b)"""
    yield Probe(probe_case(folder / "if_even", _test(nodes, {"x": (3, 4)}, zero=np.float32(0)), at=2))
    nodes = """n = Shape(x) size = Gather(n, one) c = Equal(size, one) y = If<
        then_branch = squeezed () => (float[3,4] p) { p = Squeeze(x, one) },
        else_branch = kept () => (float[3,?,4] q) { q = Identity(x) }>(c)"""
    test = _test(nodes, {"x": (3, 1, 4)}, one=np.array([1]))
    test.model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "length"
    test.model.graph.output[0].type.tensor_type.ClearField("shape")
    case = probe_case(folder / "if_uneven", test)
    yield Probe(replace(case, use=case.use.with_fixed_sizes))  # as the corpus's cases have it


def _values(shape: tuple[int, ...], seed: int) -> np.typing.NDArray[np.float32]:
    return np.asarray(np.random.RandomState(seed).normal(size=shape), np.float32)


def _test(nodes: str, shapes: dict[str, tuple[int, ...]], **stored: np.typing.ArrayLike) -> Test:
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> probe () => (float y) {{ {nodes} }}')
    model.graph.input.extend(
        helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()
    )
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(v), name) for name, v in stored.items())
    return executed_test(
        model, {name: _values(shape, 2 + n) for n, (name, shape) in enumerate(shapes.items())}
    )


def _beside_function(model: ModelProto, _: Path) -> None:
    body = [helper.make_node("Relu", ["p"], ["q"])]
    model.functions.append(helper.make_function("local", "Step", ["p"], ["q"], body, model.opset_import))
    model.opset_import.add(domain="local", version=1)


def _in_function(model: ModelProto, folder: Path) -> None:
    _beside_function(model, folder)
    model.graph.node[1].domain, model.graph.node[1].op_type = "local", "Step"


def _unsorted(model: ModelProto, _: Path) -> None:
    model.graph.node.reverse()


def _spelt_out(model: ModelProto, _: Path) -> None:
    model.opset_import.add(domain="ai.onnx", version=model.opset_import[0].version)
    for node in model.graph.node:
        node.domain = "ai.onnx"


def _without_opset(model: ModelProto, _: Path) -> None:
    model.ClearField("opset_import")


def _sparse(model: ModelProto, _: Path) -> None:
    dense = numpy_helper.to_array(model.graph.initializer.pop())
    parts = numpy_helper.from_array(dense.ravel(), "w"), numpy_helper.from_array(np.arange(dense.size), "at")
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, dense.shape))


def _typed(model: ModelProto, _: Path) -> None:
    tensor = model.graph.initializer[0]
    tensor.float_data.extend(numpy_helper.to_array(tensor).ravel().tolist())
    tensor.ClearField("raw_data")


def _external(model: ModelProto, folder: Path) -> None:
    tensor = model.graph.initializer[0]
    (folder / _WEIGHTS).write_bytes(tensor.raw_data)
    for key, value in (("location", _WEIGHTS), ("offset", "0"), ("length", str(len(tensor.raw_data)))):
        tensor.external_data.add(key=key, value=value)
    tensor.data_location = TensorProto.EXTERNAL
    tensor.ClearField("raw_data")


_FORMS: dict[FileForm, Callable[[ModelProto, Path], None]] = {
    "local_functions": _in_function,
    "unsorted_nodes": _unsorted,
    "ai.onnx_domain": _spelt_out,
    "sparse_initializers": _sparse,
    "typed_fields": _typed,
    "external_data": _external,
}
