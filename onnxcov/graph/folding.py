"""Which nodes need not run, because their outputs are known beforehand.

Each value has two times: when its content is known, and when its shape is. Both follow from the graph's
inputs and `operators.dependence` alone. Declared shapes of inner values are ignored: files get them wrong.
"""

from collections import ChainMap
from collections.abc import Iterator, Mapping, MutableMapping
from functools import lru_cache
from typing import NamedTuple

from onnx import GraphProto, ModelProto, ValueInfoProto

from onnxcov.graph.walker import Scope, Site, stored_names, subgraphs
from onnxcov.operators.dependence import dependence_of
from onnxcov.operators.names import operator_name
from onnxcov.operators.types import Dynamic, Fold

FIRST_IR_WITH_OVERRIDES = 4
"""Before it, every initializer had to be listed as an input."""

Given = Mapping[str, tuple[Fold, Fold]]
"""For a graph that is part of a larger one: when each input is known, and when its shape is."""

_FOLDS: tuple[Fold, ...] = ("constant", "static", "never", "never")
_DYNAMIC: tuple[Dynamic | None, ...] = ("no", "inputs", None, "data")
_CONSTANT, _STATIC, _NEVER, _DATA = range(4)  # the last is known to depend on values at run time
_Times = tuple[int, int]  # of the content, and of the shape
_KNOWN, _UNKNOWN = (_CONSTANT, _CONSTANT), (_DATA, _NEVER)


class NodeFold(NamedTuple):
    fold: Fold
    """When the outputs are known. For an `If`: when its condition is, and a branch can take its place."""
    constants: tuple[Fold, ...]
    """When each input is known. One that is left out is `constant`."""
    shapes: tuple[Fold, ...]
    """When each input's shape is known."""
    dynamic: Dynamic | None = None


Visit = tuple[Site, str, list[str], list[str], NodeFold]
"""A node with its operator, inputs and outputs, which are slow to ask protobuf for again, and its fold."""


def node_folds(model: ModelProto) -> list[NodeFold]:
    """One for each node of a prepared model, in the order of `walk`."""
    return [fold for *_, fold in walk_with_folds(model)]


def walk_with_folds(model: ModelProto, given: Given | None = None) -> Iterator[Visit]:
    graph = model.graph
    times = {value.name: (_DATA, _shape_time(value)) for value in graph.input}
    overridable = set(times) if model.ir_version >= FIRST_IR_WITH_OVERRIDES else set()
    times.update(dict.fromkeys({"", *stored_names(graph)} - overridable, _KNOWN))
    for name, (content, shape) in (given or {}).items():
        times[name] = (_FOLDS.index(content), _FOLDS.index(shape))
    return _visit(Scope(graph), times, _CONSTANT)


def _shape_time(value: ValueInfoProto) -> int:
    if not value.type.tensor_type.HasField("shape"):
        return _DATA
    fixed = all(dim.dim_value > 0 for dim in value.type.tensor_type.shape.dim)
    return _CONSTANT if fixed else _STATIC


def _visit(scope: Scope, times: MutableMapping[str, _Times], entered: int) -> Iterator[Visit]:
    """`entered` is when it is known that the graph runs exactly once."""
    for position, node in enumerate(scope.graph.node):
        site, op = Site(node, scope, position), operator_name(node.domain, node.op_type)
        inputs, outputs = node.input[:], node.output[:]
        fold, output_times = _step(op, tuple([times.get(name, _UNKNOWN) for name in inputs]), entered)
        yield site, op, inputs, outputs, fold
        for name in outputs:
            if name:
                times[name] = output_times
        if subgraphs(node):
            yield from _visit_inner(site, times, entered, _FOLDS.index(fold.fold) if op == "If" else _NEVER)


def _visit_inner(
    site: Site, times: MutableMapping[str, _Times], entered: int, decided: int
) -> Iterator[Visit]:
    """`decided` is when it is known which of the node's subgraphs runs."""
    node, results = site.node, []
    for attribute, graph in subgraphs(node):
        own = dict.fromkeys(stored_names(graph), _KNOWN) | {value.name: _UNKNOWN for value in graph.input}
        inner_times = ChainMap(own, times)
        yield from _visit(site.enter(attribute, graph), inner_times, max(entered, decided))
        results.append(_times_of_outputs(graph, inner_times))
    if decided != _NEVER:
        for name, *in_branches in zip(node.output, *results, strict=False):
            if name:
                content, shape = (max(decided, *column) for column in zip(*in_branches, strict=True))
                times[name] = (content, shape)


def _times_of_outputs(graph: GraphProto, times: Mapping[str, _Times]) -> list[_Times]:
    return [times.get(value.name, _UNKNOWN) for value in graph.output]


@lru_cache(maxsize=1 << 12)
def _step(op: str, inputs: tuple[_Times, ...], entered: int) -> tuple[NodeFold, _Times]:
    """A node's fold, and the times of its outputs."""
    constants = tuple(_FOLDS[content] for content, _ in inputs)
    shapes = tuple(_FOLDS[shape] for _, shape in inputs)
    if op == "If":
        return NodeFold(constants[0] if constants else "never", constants, shapes), _UNKNOWN
    computable, shaped_by, shape_only = dependence_of(op)
    if op == "Dropout" and len(inputs) > 2:  # it may be in training mode
        computable = False
    needed = (times[place == shape_only] for place, times in enumerate(inputs))
    content = max(needed, default=_CONSTANT) if computable else _DATA
    taken = max((shape for _, shape in inputs), default=_CONSTANT)
    shape = _DATA if computable else max(taken, _NEVER)
    if shaped_by is not None:
        shape = max([entered, *(times[place not in shaped_by] for place, times in enumerate(inputs))])
    shape = min(content, shape)
    return NodeFold(_FOLDS[content], constants, shapes, _DYNAMIC[max(taken, shape)]), (content, shape)
