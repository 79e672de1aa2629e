"""Which nodes need not run, because their outputs are known beforehand.

Each value has two times: when its content is known, and when its shape is. Both follow from the graph's
inputs and `operators.dependence` alone. Declared shapes of inner values are ignored: files get them wrong.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from onnx import GraphProto, ModelProto, ValueInfoProto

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
Times = tuple[int, int]
"""When a value's content is known, and when its shape is."""
KNOWN_TIMES, UNKNOWN_TIMES = (_CONSTANT, _CONSTANT), (_DATA, _NEVER)
ALWAYS_ENTERED = _CONSTANT


class NodeFold(NamedTuple):
    fold: Fold
    """When the outputs are known. For an `If`: when its condition is, and a branch can take its place."""
    constants: tuple[Fold, ...]
    """When each input is known. One that is left out is `constant`."""
    shapes: tuple[Fold, ...]
    """When each input's shape is known."""
    dynamic: Dynamic | None = None


def first_times(model: ModelProto, given: Given | None = None) -> dict[str, Times]:
    """Of the main graph's inputs and weights."""
    times = {value.name: (_DATA, _shape_time(value)) for value in model.graph.input}
    overridable = set(times) if model.ir_version >= FIRST_IR_WITH_OVERRIDES else set()
    times.update(dict.fromkeys(stored_names(model.graph) - overridable, KNOWN_TIMES))
    for name, (content, shape) in (given or {}).items():
        times[name] = (_FOLDS.index(content), _FOLDS.index(shape))
    return times


def first_inner_times(graph: GraphProto) -> dict[str, Times]:
    """Of a subgraph's."""
    return dict.fromkeys(stored_names(graph), KNOWN_TIMES) | {v.name: UNKNOWN_TIMES for v in graph.input}


def _shape_time(value: ValueInfoProto) -> int:
    if not (tensor := value.type.tensor_type).HasField("shape"):
        return _DATA
    fixed = all(dim.dim_value > 0 for dim in tensor.shape.dim[:])
    return _CONSTANT if fixed else _STATIC


def decided_at(op: str, fold: NodeFold) -> int:
    """When it is known which of a node's subgraphs runs, and that it runs once."""
    return _FOLDS.index(fold.fold) if op == "If" else _NEVER


def times_after_branches(decided: int, in_branches: Iterable[Times]) -> Times:
    """Of an output of an `If`."""
    if decided == _NEVER:
        return UNKNOWN_TIMES
    content, shape = (max(decided, *column) for column in zip(*in_branches, strict=True))
    return content, shape


@lru_cache(maxsize=1 << 12)
def fold_of(op: str, entered: int, *inputs: Times) -> tuple[NodeFold, Times]:
    """A node's fold, and the times of its outputs. `entered` is when it is known that its graph runs once."""
    constants = tuple(_FOLDS[content] for content, _ in inputs)
    shapes = tuple(_FOLDS[shape] for _, shape in inputs)
    if op == "If":
        return NodeFold(constants[0] if constants else "never", constants, shapes), UNKNOWN_TIMES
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
