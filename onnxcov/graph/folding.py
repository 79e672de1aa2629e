"""Which nodes need not run, because their outputs are known beforehand.

Each value has two times: when its content is known, and when its shape is. Both follow from the graph's
inputs and `operators.dependence` alone. Declared shapes of inner values are ignored: files get them wrong.
"""

from collections import ChainMap
from collections.abc import Mapping, MutableMapping
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from onnx import GraphProto, ModelProto, ValueInfoProto

from onnxcov.graph.outline import Outline, outline_of
from onnxcov.graph.walker import stored_names
from onnxcov.operators.dependence import dependence_of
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


Visit = tuple[Outline, int, str, list[str], list[str], NodeFold]
"""A node's graph and its position there; then its operator, inputs, outputs and fold."""


def node_folds(model: ModelProto) -> list[NodeFold]:
    """One for each node of a prepared model, in the order of `walk`."""
    return [fold for *_, fold in walk_with_folds(model, outline_of(model.graph))]


def walk_with_folds(model: ModelProto, outline: Outline, given: Given | None = None) -> list[Visit]:
    graph = model.graph
    times = {value.name: (_DATA, _shape_time(value)) for value in graph.input}
    overridable = set(times) if model.ir_version >= FIRST_IR_WITH_OVERRIDES else set()
    times.update(dict.fromkeys({"", *stored_names(graph)} - overridable, _KNOWN))
    for name, (content, shape) in (given or {}).items():
        times[name] = (_FOLDS.index(content), _FOLDS.index(shape))
    visits: list[Visit] = []
    _visit(outline, times, _CONSTANT, visits)
    return visits


def _shape_time(value: ValueInfoProto) -> int:
    if not value.type.tensor_type.HasField("shape"):
        return _DATA
    fixed = all(dim.dim_value > 0 for dim in value.type.tensor_type.shape.dim)
    return _CONSTANT if fixed else _STATIC


def _visit(outline: Outline, times: MutableMapping[str, _Times], entered: int, visits: list[Visit]) -> None:
    """`entered` is when it is known that the graph runs exactly once."""
    time_of, inner = times.get, outline.inner
    for position, op, inputs, outputs in zip(count(), outline.ops, outline.inputs, outline.outputs):
        fold, output_times = _step(op, entered, *map(time_of, inputs))
        visits.append((outline, position, op, inputs, outputs, fold))
        for name in outputs:
            if name:
                times[name] = output_times
        if position in inner:
            _visit_inner(times, entered, visits)


def _visit_inner(times: MutableMapping[str, _Times], entered: int, visits: list[Visit]) -> None:
    """The subgraphs of the last node visited."""
    outline, position, op, _, outputs, fold = visits[-1]
    decided = _FOLDS.index(fold.fold) if op == "If" else _NEVER  # when it is known which of them runs
    results = []
    for _, inner in outline.inner[position]:
        graph = inner.scope.graph
        own = dict.fromkeys(stored_names(graph), _KNOWN) | {value.name: _UNKNOWN for value in graph.input}
        inner_times = ChainMap(own, times)
        _visit(inner, inner_times, max(entered, decided), visits)
        results.append(_times_of_outputs(graph, inner_times))
    if decided != _NEVER:
        for name, *in_branches in zip(outputs, *results, strict=False):
            if name:
                content, shape = (max(decided, *column) for column in zip(*in_branches, strict=True))
                times[name] = (content, shape)


def _times_of_outputs(graph: GraphProto, times: Mapping[str, _Times]) -> list[_Times]:
    return [times.get(value.name, _UNKNOWN) for value in graph.output]


@lru_cache(maxsize=1 << 12)
def _step(op: str, entered: int, *given: _Times | None) -> tuple[NodeFold, _Times]:
    """A node's fold, and the times of its outputs."""
    inputs = [times or _UNKNOWN for times in given]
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
