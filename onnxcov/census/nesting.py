"""What a use records of local functions and of branches, on which loaders differ."""

from collections.abc import Mapping, Sequence

from onnx import ModelProto

from onnxcov.census.records import OMITTED, Call
from onnxcov.census.tracing import Values
from onnxcov.graph.outline import Outline
from onnxcov.graph.walker import walk
from onnxcov.operators.names import operator_name

MOST_CALLS = 16
"""Distinct ones. A model with more has functions of its own, which no backend has as operators."""


def calls_in(model: ModelProto) -> tuple[Call, ...]:
    """The calls that the graph makes to local functions. Ask before the model is prepared."""
    functions = {(function.domain, function.name) for function in model.functions}
    calls: dict[Call, None] = {}
    for node in (site.node for site in walk(model.graph)) if functions else ():
        if (node.domain, node.op_type) in functions:
            inputs, outputs = (tuple(None if n else OMITTED for n in s) for s in (node.input, node.output))
            calls[str(operator_name(node.domain, node.op_type)), inputs, outputs] = None
    return tuple(calls) if len(calls) <= MOST_CALLS else ()


def has_uneven_branches(graph: Outline, position: int, values: Mapping[Outline, Values]) -> bool:
    """Whether this `If`, or one inside it, is known to give an output of another rank in each branch."""
    branches = [branch for _, branch in graph.inner.get(position, ())]
    held = (inner for branch in branches for inner in branch.with_inner())
    nested = ((inner, at) for inner in held for at in inner.inner if inner.op_types[at] == "If")
    return _differ(branches, values) or any(
        _differ([branch for _, branch in inner.inner[at]], values) for inner, at in nested
    )


def _differ(branches: Sequence[Outline], values: Mapping[Outline, Values]) -> bool:
    ranks = ([values[each][info.name].type.rank for info in each.scope.graph.output] for each in branches)
    return any(len(set(output) - {None}) > 1 for output in zip(*ranks, strict=False))
