"""Finishing one rewritten graph: constants are computed, and what nothing needs is dropped."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from onnx import GraphProto, NodeProto, TensorProto, numpy_helper

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.executor.program import describe
from onnxcov.graph.inlining import tell_nodes_apart
from onnxcov.graph.walker import given_names, made_names, needed_names
from onnxcov.operators.names import operator_name
from onnxcov.rewriting.evaluation import Evaluator
from onnxcov.rewriting.names import rename
from onnxcov.rewriting.records import Changes, Lowered

SMALL_CONSTANT_BYTES = 64 << 10
MOST_GROWTH = 2
"""A larger constant may take so many times the bytes that it is computed from, unless there is no kernel."""


class Entry(NamedTuple):
    node: NodeProto
    fate: Literal["runs", "folds", "vanishes"]
    """Only an `Identity` vanishes."""
    is_new: bool = True
    instead: Callable[[], list["Entry"] | None] | None = None
    """For a node that folds: what can compute its outputs at run time, if anything can."""


@dataclass
class Tally:
    folded: Counter[str] = field(default_factory=Counter)
    lowered: Counter[Lowered] = field(default_factory=Counter)
    unfolded: list[str] = field(default_factory=list)

    def failed(self, node: NodeProto, error: ModelError) -> None:
        where, cause = describe(node), cause_of(error)
        self.unfolded.append(cause if cause.startswith(where) else f"{where}: {cause}")

    @property
    def changes(self) -> Changes:
        return Changes(
            dict(sorted(self.folded.items())), dict(sorted(self.lowered.items())), (*self.unfolded,)
        )


def finish(graph: GraphProto, entries: Sequence[Entry], evaluator: Evaluator, tally: Tally) -> None:
    """The entries become the graph's nodes. Going backwards, only the constants that are read get stored."""
    outputs = {value.name for value in graph.output}
    read, kept = set(outputs), list[Entry]()
    failed_before = len(tally.unfolded)
    waiting = list(entries)
    while waiting:
        entry = waiting.pop()
        node, wanted = entry.node, [name for name in entry.node.output if name and name in read]
        if entry.fate == "folds" and node.op_type == "Identity" and outputs.isdisjoint(node.output):
            tally.folded.update(["Identity"] * (not entry.is_new))
            entry = Entry(node, "vanishes")  # exporters share weights so, and they should stay shared
        if entry.instead and any(_swells(name, evaluator) for name in wanted) and (steps := entry.instead()):
            waiting += steps
            continue
        if wanted and entry.fate == "folds":
            try:
                graph.initializer.extend([_constant(node, name, evaluator) for name in wanted])
                wanted = []
            except ModelError as error:
                tally.failed(node, error)
        if wanted:
            kept.append(entry)
            read |= needed_names(node)
        elif not entry.is_new:
            tally.folded[operator_name(node.domain, node.op_type)] += 1
    tally.unfolded[failed_before:] = tally.unfolded[failed_before:][::-1]
    nodes, new_names = _without_copies(graph, kept)
    del graph.node[:]
    graph.node.extend(nodes)
    rename(graph, new_names)
    tell_nodes_apart(graph.node)
    _drop_unread(graph, {new_names.get(name, name) for name in read} | {value.name for value in graph.input})


def _swells(name: str, evaluator: Evaluator) -> bool:
    try:
        size = evaluator.value(name).nbytes
        return size > SMALL_CONSTANT_BYTES and size > MOST_GROWTH * evaluator.source_bytes(name)
    except ModelError:  # too large to compute, for one
        return True


def _constant(node: NodeProto, name: str, evaluator: Evaluator) -> TensorProto:
    if node.op_type == "Constant" and len(node.attribute) == 1 and node.attribute[0].HasField("t"):
        tensor = TensorProto()
        tensor.CopyFrom(node.attribute[0].t)  # which may stay in its external file
        tensor.name = name
        return tensor
    return numpy_helper.from_array(evaluator.value(name), name)


def _without_copies(graph: GraphProto, backwards: Sequence[Entry]) -> tuple[list[NodeProto], dict[str, str]]:
    """An output of the graph keeps its name, so there the copy's input takes it; elsewhere the reverse."""
    named = {value.name: value.name for value in graph.output}
    made = made_names(entry.node for entry in backwards)
    nodes, aliases = [], []
    for node, fate, *_ in backwards:
        if fate != "vanishes":
            nodes.append(node)
        elif (copy := node.output[0]) not in named:
            aliases.append((copy, node.input[0]))
        elif (source := node.input[0]) in made and source not in named:
            named[source] = named[copy]
        else:
            nodes.append(node)
    for copy, source in reversed(aliases):
        named[copy] = named.get(source, source)
    return nodes[::-1], {old: new for old, new in named.items() if old != new}


def _drop_unread(graph: GraphProto, read: set[str]) -> None:
    for place in reversed(range(len(graph.initializer))):
        if graph.initializer[place].name not in read:
            del graph.initializer[place]
    for place in reversed(range(len(graph.sparse_initializer))):
        if graph.sparse_initializer[place].values.name not in read:
            del graph.sparse_initializer[place]
    inner = made_names(graph.node) - given_names(graph) - {value.name for value in graph.output}
    declared = {value.name: value for value in graph.value_info if value.name in inner}
    del graph.value_info[:]
    graph.value_info.extend(declared.values())
