"""Probes of nodes that a component cannot be: those with no schema, and those whose sizes follow the data."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import helper, numpy_helper, shape_inference

from onnxcov.executor.values import Array
from onnxcov.graph.building import build_model, type_of
from onnxcov.operators.names import split_operator
from onnxcov.testcases.components.building import build
from onnxcov.testcases.components.records import Request
from onnxcov.testcases.probes import Probe, probe_case
from onnxcov.testcases.reshaping import Test, executed_test

_SIZED_BY_DATA = ("NonMaxSuppression", "NonZero", "Unique")
_EXPERIMENTAL = ("Affine", "Crop", "ImageScaler")
"""These left the default domain after opset 9."""

_Node = tuple[str, Sequence[Array], Sequence[Array], dict[str, Any]]
"""An operator, its inputs that are fed, those after them that are stored, and its attributes."""


def node_probes(ops: frozenset[str] | None, folder: Path) -> Iterator[Probe]:
    nodes = [node for element in (np.float32, np.float16) for node in _in_floats(element)]
    nodes += [node for element in (np.uint8, np.int8) for node in _quantized(element)]
    for number, node in enumerate(nodes):
        if ops is None or node[0] in ops:
            yield Probe(probe_case(folder / f"vendor_{number}", _test(node)))
    # In a transformer, the next layer reads the sum too. Some exporters name the statistics as well.
    for number, node in enumerate(nodes):
        if ".Skip" in node[0] and (ops is None or node[0] in ops):
            for form, more in enumerate((("", "", "sum"), ("mean", "deviation", "sum"))):
                yield Probe(probe_case(folder / f"vendor_{number}_{form}", _test(node, more)))
    for op in _SIZED_BY_DATA:
        if ops is None or op in ops:
            yield Probe(probe_case(folder / f"named_{op}", _with_named_sizes(op), at=0))


def _in_floats(element: type[np.floating[Any]]) -> Iterator[_Node]:
    """As ONNX Runtime's optimisers and the older converters write them."""
    source = np.random.RandomState(0)

    def of(*shape: int) -> Array:
        return source.uniform(-1, 1, shape).astype(element)

    x, y, z, image, vendor = of(1, 4, 32), of(1, 4, 32), of(1, 4, 32), of(1, 3, 8, 6), "com.microsoft."
    yield from ((vendor + op, [x], [], {}) for op in ("Gelu", "QuickGelu"))
    yield from ((vendor + op, [x], [of(32)], {}) for op in ("BiasGelu", "FastGelu"))
    yield vendor + "FusedMatMul", [x, y], [], {"alpha": 0.5, "transB": 1}
    yield vendor + "FusedGemm", [of(3, 8)], [of(8, 4), of(4)], {"activation": "Relu"}
    yield vendor + "FusedConv", [image], [of(2, 3, 3, 3)], {"activation": "Relu", "kernel_shape": [3, 3]}
    yield vendor + "SkipLayerNormalization", [x, y], [of(32), of(32)], {"epsilon": 1e-5}
    yield vendor + "SkipSimplifiedLayerNormalization", [x, y], [of(32)], {"epsilon": 1e-5}
    yield "SimplifiedLayerNormalization", [x], [of(32)], {"axis": -1, "epsilon": 1e-5}
    yield vendor + "Attention", [x], [of(32, 96) / 4, of(96)], {"num_heads": 2}
    yield vendor + "MultiHeadAttention", [x, y, z], [], {"num_heads": 2}
    yield vendor + "RotaryEmbedding", [x, np.arange(4)[None]], [of(8, 8), of(8, 8)], {"num_heads": 2}
    blocks, sizes = source.randint(0, 256, (8, 1, 16)).astype(np.uint8), {"K": 32, "N": 8, "block_size": 32}
    yield vendor + "MatMulNBits", [x], [blocks, of(8)], {"bits": 4, **sizes}
    yield "Affine", [image], [], {"alpha": 2.0, "beta": 0.5}
    yield "Crop", [image], [], {"border": [1, 1, 2, 2]}
    yield "ImageScaler", [image], [], {"scale": 0.5, "bias": [1.0, 2.0, 3.0]}


def _quantized(element: type[np.integer[Any]]) -> Iterator[_Node]:
    """As ONNX Runtime's quantiser writes them."""
    source, limits, vendor = np.random.RandomState(0), np.iinfo(element), "com.microsoft.QLinear"
    x, y = source.randint(limits.min, limits.max, (2, 1, 3, 8, 6)).astype(element)
    zero, lowest = np.array(limits.min + 128, element), np.array(limits.min, element)
    own, wider = ([np.array(scale, np.float32), zero] for scale in (0.021, 0.047))
    unit = [np.array(1 / 256, np.float32), lowest]
    yield from ((vendor + op, [x], [*own, y, *own, *wider], {}) for op in ("Add", "Mul"))
    yield vendor + "Sigmoid", [x], [*own, *unit], {}
    yield vendor + "Softmax", [x], [*own, *unit], {"axis": -1, "opset": 13}
    yield vendor + "LeakyRelu", [x], [*own, *own], {"alpha": 0.1}
    yield vendor + "AveragePool", [x], [*wider, *own], {"kernel_shape": [2, 2]}
    yield vendor + "GlobalAveragePool", [x], [*wider, *own], {}


def _test(node: _Node, more: Sequence[str] = ()) -> Test:
    """Of `more` outputs, nothing reads the statistics."""
    op, fed, stored, attributes = node
    domain, name = split_operator(op)
    feeds = {f"x{number}": value for number, value in enumerate(fed)}
    weights = [numpy_helper.from_array(value, f"w{number}") for number, value in enumerate(stored)]
    inputs = [*feeds, *(tensor.name for tensor in weights)]
    model = build_model(
        [helper.make_node(name, inputs, ["y", *more], domain=domain, **attributes)],
        {key: type_of(value) for key, value in feeds.items()},
        dict.fromkeys(["y", *more[-1:]]),
        {"": 9 if op in _EXPERIMENTAL else 17} | ({domain: 1} if domain else {}),
        weights,
    )
    return executed_test(model, feeds)


def _with_named_sizes(op: str) -> Test:
    """Inside a graph whose author has named each size that shape inference cannot tell."""
    component = build(Request((op,)))
    graph = component.model.graph
    for place, info in enumerate(graph.output):
        inner = graph.node[0].output[place] = f"inner_{place}"
        graph.node.append(helper.make_node("Identity", [inner], [info.name]))
        info.type.tensor_type.ClearField("shape")
    model = shape_inference.infer_shapes(component.model)
    for info in (*model.graph.value_info, *model.graph.output):
        for dim in (dim for dim in info.type.tensor_type.shape.dim if dim.dim_param):
            dim.dim_param = "count"
    return Test(model, [component.data], [*component.tolerances.values()])
