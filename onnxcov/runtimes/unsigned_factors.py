"""Keeps ONNX Runtime's products of 8-bit integers exact on every processor.

On x86 without VNNI, it adds pairs of uint8 times int8 in 16 bits, which saturate. Its own remedy
(`session.x64quantprecision`) is an optimisation, and those are off here. With 128 added to the signed factor
and to its zero point, the same product is one of uint8 times uint8, which is exact.
"""

from collections import ChainMap
from collections.abc import Iterator
from itertools import count

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper

from onnxcov.graph.inference import with_inferred_types
from onnxcov.graph.prepare import opsets_of, prepare
from onnxcov.graph.values import UNKNOWN, ValueType, declared_types
from onnxcov.graph.walker import subgraphs, walk
from onnxcov.operators.names import operator_name

_QUANTISED_INSIDE = (0, 0)
_FACTORS = {
    "MatMulInteger": ((0, 2), (1, 3)),
    "ConvInteger": ((0, 2), (1, 3)),
    "QLinearMatMul": ((0, 2), (3, 5)),
    "QLinearConv": ((0, 2), (3, 5)),
    "com.microsoft.QGemm": ((0, 2), (3, 5)),
    "com.microsoft.MatMulIntegerToFloat": ((0, 4), (1, 5)),
    "com.microsoft.QAttention": ((0, 6), (1, 7)),
    "com.microsoft.DynamicQuantizeMatMul": (_QUANTISED_INSIDE, (1, 3)),
    "com.microsoft.DynamicQuantizeLSTM": (_QUANTISED_INSIDE, (1, 9), (2, 11)),
}
"""The places of each factor and of its zero point among the inputs."""
_SHIFT = 128


def multiplies_bytes(model: ModelProto) -> bool:
    graphs = (model.graph, *(GraphProto(node=function.node) for function in model.functions))
    return any(_factors(site.node) for graph in graphs for site in walk(graph))


def with_unsigned_factors(model: ModelProto) -> ModelProto:
    """A copy with the same outputs, in which no product has one signed factor and one unsigned."""
    copy = ModelProto()
    copy.CopyFrom(model)
    prepare(copy)
    if "" not in opsets_of(copy):
        copy.opset_import.add(domain="", version=13)
    names = (f"onnxcov.unsigned.{number}" for number in count())
    _make_unsigned(copy.graph, with_inferred_types(copy).graph, ChainMap(), names)
    return copy


def _factors(node: NodeProto) -> tuple[tuple[int, int], ...]:
    return _FACTORS.get(operator_name(node.domain, node.op_type), ())


def _make_unsigned(
    graph: GraphProto, typed: GraphProto, outer: ChainMap[str, ValueType], names: Iterator[str]
) -> None:
    types = outer.new_child(declared_types(typed))
    nodes: list[NodeProto] = []
    for node, typed_node in zip(graph.node, typed.node, strict=True):
        for (_, inner), (_, typed_inner) in zip(subgraphs(node), subgraphs(typed_node), strict=True):
            _make_unsigned(inner, typed_inner, types, names)
        for place, zero_place in _mixed_in(node, types):
            node.input.extend([""] * (zero_place + 1 - len(node.input)))
            for each in (place, zero_place):
                nodes += _shifted(node.input[each], names)
                node.input[each] = nodes[-1].output[0]
        nodes.append(node)
    if len(nodes) > len(graph.node):
        del graph.node[:]
        graph.node.extend(nodes)


def _mixed_in(node: NodeProto, types: ChainMap[str, ValueType]) -> list[tuple[int, int]]:
    """The node's signed factors, unless all are signed."""
    factors = _factors(node)
    inputs = dict(enumerate(node.input)) if factors else {}
    signed = [
        places
        for places in factors
        if any(types.get(inputs.get(place, ""), UNKNOWN).name == "int8" for place in places)
    ]
    return signed if len(signed) < len(factors) else []


def _shifted(name: str, names: Iterator[str]) -> list[NodeProto]:
    """Nodes whose last gives the value plus 128, as uint8. A zero point that is left out is 0."""
    shift = helper.make_tensor("", TensorProto.INT32, [], [_SHIFT])
    nodes = [helper.make_node("Constant", [], [next(names)], value=shift)]
    if name:
        nodes.append(helper.make_node("Cast", [name], [next(names)], to=TensorProto.INT32))
        nodes.append(helper.make_node("Add", [node.output[0] for node in nodes], [next(names)]))
    return [*nodes, helper.make_node("Cast", nodes[-1].output, [next(names)], to=TensorProto.UINT8)]
