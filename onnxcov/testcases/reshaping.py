"""A built case in the form that it is written in: inside its QDQ group, with free sizes, with plain names."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, NodeProto, helper, numpy_helper

from onnxcov.census.records import Use
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.values import Array, Value
from onnxcov.graph.building import build_model, type_of
from onnxcov.graph.prepare import opsets_of
from onnxcov.graph.walker import all_graphs
from onnxcov.operators.dtypes import numpy_type
from onnxcov.testcases.building import BuiltCase
from onnxcov.testdata.comparison import Tolerance
from onnxcov.testdata.files import DataSet
from onnxcov.testdata.tolerances import ToleranceTracker

GROUP_TYPES = frozenset(("int8", "uint8", "int16", "uint16", "int32"))


class Test(NamedTuple):
    model: ModelProto
    data_sets: Sequence[DataSet]
    tolerances: Sequence[Tolerance]


def executed_test(model: ModelProto, feeds: Mapping[str, Value]) -> Test:
    """With the executor's outputs. Raises ExecutorError."""
    outputs = Executor(model).run(feeds, tracker := ToleranceTracker())
    for info in model.graph.output:
        info.type.CopyFrom(type_of(outputs[info.name]))
    return Test(model, [DataSet("", feeds, outputs)], [*map(tracker.tolerance, outputs)])


def in_qdq_group(built: BuiltCase, use: Use) -> Test:
    """The node between `DequantizeLinear` and `QuantizeLinear`, with scales that suit the case's values."""
    sample, node = built.sample, NodeProto.FromString(built.sample.node.SerializeToString())
    types = use.in_quantized_types
    stored: dict[str, Value] = {name: sample.values[name] for name in sample.constants}
    feeds, scales, before, after = built.feeds, list[float](), [], []

    def parameters(name: str, element: str, scale: float) -> tuple[list[str], Array]:
        dtype = numpy_type(element)
        zero = np.asarray(0 if np.iinfo(dtype).min else np.iinfo(dtype).max // 2 + 1, dtype)
        stored.update({f"{name}_scale": np.asarray(scale, np.float32), f"{name}_zero": zero})
        return [f"{name}_scale", f"{name}_zero"], zero

    for name, element in dict(zip(node.input, types.inputs or (), strict=True)).items():
        value = sample.values.get(name)
        if element in GROUP_TYPES and element and isinstance(value, np.ndarray) and value.dtype.kind == "f":
            # A bias is added to the sum of products, so it has the product of their scales.
            scales.append(float(np.prod(scales[:2])) if element == "int32" and scales else _scale(value))
            names, zero = parameters(name, element, scales[-1])
            side = stored if name in stored else feeds
            del side[name]
            side[f"{name}_q"] = np.asarray(np.round(value / scales[-1]) + zero).astype(zero.dtype)
            before.append(helper.make_node("DequantizeLinear", [f"{name}_q", *names], [name]))
    outputs = []
    for name, element, value in zip(node.output, types.outputs or (), sample.outputs, strict=True):
        if element in GROUP_TYPES and element and isinstance(value, np.ndarray) and value.dtype.kind == "f":
            names, _ = parameters(name, element, _scale(value))
            after.append(helper.make_node("QuantizeLinear", [name, *names], [name := f"{name}_q"]))
        outputs.append(name)
    model = build_model(
        [*before, node, *after],
        {name: type_of(value) for name, value in feeds.items()},
        dict.fromkeys(outputs),
        opsets_of(built.model),
        [numpy_helper.from_array(value, name) for name, value in sorted(stored.items())],
    )
    return executed_test(model, feeds)


def _scale(value: Array) -> float:
    return float(np.abs(value[np.isfinite(value)]).max(initial=0)) / 127 or 1.0


def free_sizes(model: ModelProto, node: NodeProto, real: Use) -> None:
    """In place: the axes that are free in the real model are free in the case."""
    sides = zip((*node.input, *node.output), (*(real.sizes or ()), *(real.output_sizes or ())), strict=False)
    known = dict(sides)
    for info in (*model.graph.input, *model.graph.output):
        sizes = known.get(info.name)
        for axis, dim in enumerate(info.type.tensor_type.shape.dim):
            if sizes is None or sizes[axis : axis + 1] == (None,):
                dim.dim_param = f"size_{axis}_{dim.dim_value}"


def with_plain_names(test: Test) -> Test:
    """Letters, digits and underscores only: some loaders refuse names such as `func#0/c`."""
    model = ModelProto.FromString(test.model.SerializeToString())
    graphs, numbers = list(all_graphs(model.graph)), count()
    named: list[Any] = [each for g in graphs for each in (*g.input, *g.output, *g.value_info, *g.initializer)]
    nodes = [node for graph in graphs for node in graph.node]
    named += [*nodes, *(sparse.values for graph in graphs for sparse in graph.sparse_initializer)]
    taken = {each.name for each in named} | {name for node in nodes for name in node.output}
    fresh = (name for number in numbers if (name := f"value_{number}") not in taken)
    new = defaultdict[str, str](lambda: next(fresh))

    def plain(name: str) -> str:
        return name if isinstance(name, str) and re.fullmatch(r"\w*", name, re.ASCII) else new[name]

    for each in named:
        each.name = plain(each.name)
    for node in nodes:
        node.input[:], node.output[:] = [*map(plain, node.input)], [*map(plain, node.output)]
    data_sets = [
        DataSet("", *({plain(name): value for name, value in side.items()} for side in (d.inputs, d.outputs)))
        for d in test.data_sets
    ]
    return Test(model, data_sets, test.tolerances)
