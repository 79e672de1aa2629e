"""Bringing an untidy model into the one form that the rest of the code reads."""

import heapq
from collections import defaultdict

from google.protobuf.message import DecodeError, EncodeError
from onnx import GraphProto, ModelProto

from onnxcov.base.errors import ModelError
from onnxcov.graph.inlining import inline_functions, opsets_from
from onnxcov.graph.walker import free_names, given_names, subgraphs

FIRST_IR_WITH_OPSETS = 3


def prepare(model: ModelProto) -> None:
    """In place: one import and one spelling of each domain, no local functions, nodes in running order."""
    _import_once(model)
    if not model.opset_import and model.ir_version < FIRST_IR_WITH_OPSETS:
        model.opset_import.add(domain="", version=1)
    try:
        inline_functions(model)
        _tidy(model.graph)
    except (DecodeError, EncodeError):  # protobuf copies a node by writing and reading it
        raise ModelError("nested deeper than protobuf reads (about 30 subgraphs) once inlined") from None
    except UnicodeDecodeError:  # protobuf reads such a name as bytes, and will not write it
        raise ModelError("damaged: a name in a function or its call is not UTF-8 text") from None


def opsets_of(model: ModelProto) -> dict[str, int]:
    return opsets_from(model.opset_import)


def _import_once(model: ModelProto) -> None:
    unplaced = opsets_of(model)
    for position in reversed(range(len(model.opset_import))):
        entry = model.opset_import[position]
        if entry.domain == "ai.onnx":
            entry.domain = ""
        if entry.domain in unplaced:
            entry.version = unplaced.pop(entry.domain)
        else:
            del model.opset_import[position]


def _tidy(graph: GraphProto) -> None:
    needs: list[list[str]] = []
    maker: dict[str, int] = {}
    for position, node in enumerate(graph.node):
        if not isinstance(node.op_type, str) or not isinstance(node.domain, str) or not node.op_type:
            raise ModelError(f"damaged: node {position} has no readable operator name")
        if node.domain == "ai.onnx":
            node.domain = ""
        needs.append(node.input[:])
        if inner := subgraphs(node):
            for _, subgraph in inner:
                _tidy(subgraph)
            needs[-1] += free_names(node)
        for name in node.output[:]:
            maker.setdefault(name, position)
    maker.pop("", None)
    if any(maker.get(name, -1) >= position for position, names in enumerate(needs) for name in names):
        given = given_names(graph)
        _sort(
            graph, [{maker[name] for name in names if name in maker and name not in given} for names in needs]
        )


def _sort(graph: GraphProto, sources: list[set[int]]) -> None:
    """Move nodes no more than need be. Nodes in a cycle go last, where running them fails by name."""
    readers = defaultdict(list)
    for position, makers in enumerate(sources):
        for maker in makers:
            readers[maker].append(position)
    ready = [position for position, makers in enumerate(sources) if not makers]
    order = []
    while ready:
        order.append(position := heapq.heappop(ready))
        for reader in readers[position]:
            sources[reader].discard(position)
            if not sources[reader]:
                heapq.heappush(ready, reader)
    order += [position for position, makers in enumerate(sources) if makers]
    nodes = [graph.node[position] for position in order]
    del graph.node[:]
    graph.node.extend(nodes)
