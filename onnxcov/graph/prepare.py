"""Bringing an untidy model into the one form that the rest of the code reads."""

import heapq
from collections import defaultdict
from dataclasses import dataclass

from google.protobuf.message import DecodeError, EncodeError
from onnx import GraphProto, ModelProto

from onnxcov.base.errors import ModelError
from onnxcov.graph.inlining import inline_functions, opsets_from
from onnxcov.graph.outline import Outline, outline_of
from onnxcov.graph.walker import free_names, input_and_weight_names, walk

FIRST_IR_WITH_OPSETS = 3


@dataclass
class Tidied:
    """What `prepare` had to change."""

    inlined: bool = False
    sorted: bool = False
    respelt: bool = False


def prepare(model: ModelProto, tidied: Tidied | None = None) -> Outline:
    """In place: one import and one spelling of each domain, no local functions, nodes in running order."""
    if tidied and (functions := {(function.domain, function.name) for function in model.functions}):
        tidied.inlined = any((site.node.domain, site.node.op_type) in functions for site in walk(model.graph))
    _import_once(model)
    if not model.opset_import and model.ir_version < FIRST_IR_WITH_OPSETS:
        model.opset_import.add(domain="", version=1)
    try:
        inline_functions(model)
        outline = outline_of(model.graph)
        return outline_of(model.graph) if _tidy(outline, tidied or Tidied()) else outline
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


def _tidy(outline: Outline, tidied: Tidied) -> bool:
    """Whether it changed the graph, so that the outline no longer holds."""
    names = {*outline.op_types, *outline.domains}
    if not all(isinstance(name, str) for name in names) or not all(outline.op_types):
        for position, (op_type, domain) in enumerate(zip(outline.op_types, outline.domains, strict=True)):
            if not isinstance(op_type, str) or not isinstance(domain, str) or not op_type:
                raise ModelError(f"damaged: node {position} has no readable operator name")
    if has_changed := "ai.onnx" in names:
        tidied.respelt = True
        for node in outline.nodes:
            if node.domain == "ai.onnx":
                node.domain = ""
    needs = outline.inputs.copy()
    for position, held in outline.inner.items():
        for _, inner in held:
            has_changed |= _tidy(inner, tidied)
        needs[position] = [*needs[position], *free_names(outline.nodes[position])]
    last_first = reversed(list(enumerate(outline.outputs)))
    maker = {name: position for position, made in last_first for name in made if name}
    if not any(maker.get(name, -1) >= position for position, read in enumerate(needs) for name in read):
        return has_changed
    tidied.sorted = True
    given = input_and_weight_names(graph := outline.scope.graph)
    _sort(graph, [{maker[name] for name in read if name in maker and name not in given} for read in needs])
    return True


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
