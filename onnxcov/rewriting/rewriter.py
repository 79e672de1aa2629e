"""Rewriting a model: what folds becomes a constant, what has no kernel is lowered, and dead nodes go."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.census.records import Use
from onnxcov.census.uses import node_uses
from onnxcov.executor.errors import ExecutorError
from onnxcov.executor.interpreter import drop_redefined_constants
from onnxcov.executor.program import describe
from onnxcov.executor.values import Array
from onnxcov.executor.weights import read_tensor
from onnxcov.graph.folding import FIRST_IR_WITH_OVERRIDES
from onnxcov.graph.inference import with_inferred_types
from onnxcov.graph.inlining import make_node_names_unique
from onnxcov.graph.prepare import opsets_of, prepare
from onnxcov.graph.reader import read_structure
from onnxcov.graph.walker import (
    all_graphs,
    input_and_weight_names,
    needed_names,
    output_names_of,
    subgraphs,
    walk,
)
from onnxcov.operators.dtypes import numpy_type
from onnxcov.operators.names import operator_name
from onnxcov.rewriting.builder import Precomputed, Source
from onnxcov.rewriting.evaluation import Evaluator, taken_branch
from onnxcov.rewriting.lowering import Lowering, LoweringSearch
from onnxcov.rewriting.opsets import move_to_opset_10
from onnxcov.rewriting.records import Changes, Lowered, Rewriting, Supports
from onnxcov.rewriting.renaming import make_unique, rename

SMALL_CONSTANT_BYTES = 64 << 10
MOST_GROWTH = 2
"""A larger constant may take so many times the bytes that it is computed from, unless there is no kernel."""

Store = Callable[[Array, str], TensorProto]
"""Makes the initializer for a computed constant, given its name."""


def rewrite(
    model: ModelProto,
    folder: Path | None,
    rewriting: Rewriting,
    supports: Supports | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    *,
    keep_supported: bool = False,
    compact: bool = False,
    store: Store = numpy_helper.from_array,
) -> Changes:
    """In place. `folder` holds the external data, to which the tensors that stay still refer.

    Without `supports`, there is a kernel for everything. With `--fold static`, the inputs get the `shapes`.
    `keep_supported` leaves a node that could fold as it is, if there is a kernel for it. `compact` runs
    or lowers a node, where it can, that would fold to far more bytes than it reads.
    """
    uses = _uses_as_scanned(model)
    prepare(model)
    if rewriting.fold == "static":
        _fix_inputs(model.graph, shapes or {})
    _upgrade_ir_version(model)
    rewriter = _Rewriter(
        model, uses, folder, rewriting, supports or (lambda _: True), keep_supported, compact, store
    )
    rewriter.rewrite_graph(model.graph)
    if rewriter.opset > opsets_of(model).get("", 0):
        move_to_opset_10(model, rewriter.names)
    rename(model.graph, rewriter.names.to_restore)
    return rewriter.tally.changes


def _uses_as_scanned(model: ModelProto) -> list[Use]:
    """By the census's own steps, so that the rules decide here as they did for a plan."""
    content = model.SerializeToString()
    structure = read_structure(io.BytesIO(content), len(content))
    prepare(structure)
    return [use for _, use in node_uses(with_inferred_types(structure))]


def _fix_inputs(graph: GraphProto, shapes: Mapping[str, Sequence[int]]) -> None:
    shapes = {**{tensor.name: tensor.dims for tensor in graph.initializer}, **shapes}
    for value in graph.input:
        dims = value.type.tensor_type.shape.dim
        if value.name in shapes and len(shapes[value.name]) == len(dims):
            for dim, size in zip(dims, shapes[value.name], strict=True):
                dim.dim_value = size


def _upgrade_ir_version(model: ModelProto) -> None:
    """Before IR version 4, every weight is listed as an input. From then on, a listed one is not constant."""
    if model.ir_version < FIRST_IR_WITH_OVERRIDES:
        model.ir_version = FIRST_IR_WITH_OVERRIDES
        for graph in all_graphs(model.graph):
            stored = {tensor.name for tensor in graph.initializer}
            inputs = [value for value in graph.input if value.name not in stored]
            del graph.input[:]
            graph.input.extend(inputs)


class _Entry(NamedTuple):
    node: NodeProto
    action: Literal["runs", "folds", "vanishes"]
    """Only an `Identity` vanishes."""
    is_new: bool = True
    at_run_time: Callable[[], list["_Entry"] | None] | None = None
    """For a node that folds: what can compute its outputs at run time, if anything can."""


@dataclass
class _Tally:
    folded: Counter[str] = field(default_factory=Counter)
    lowered: Counter[Lowered] = field(default_factory=Counter)
    unfolded: list[str] = field(default_factory=list)

    def failed(self, node: NodeProto, error: ModelError) -> None:
        where, cause = describe(node), cause_of(error)
        names_it = isinstance(error, ExecutorError) and error.node == where
        self.unfolded.append(cause if names_it else f"{where}: {cause}")

    @property
    def changes(self) -> Changes:
        return Changes(
            dict(sorted(self.folded.items())), dict(sorted(self.lowered.items())), (*self.unfolded,)
        )


class _Rewriter:
    def __init__(
        self,
        model: ModelProto,
        uses: Sequence[Use],
        folder: Path | None,
        rewriting: Rewriting,
        supports: Supports,
        keep_supported: bool,
        compact: bool,
        store: Store,
    ) -> None:
        self.names, self.tally = make_unique(model.graph), _Tally()
        self.opset = opsets_of(model).get("", 0)
        self._folder, self._rewriting, self._supports, self._compact = folder, rewriting, supports, compact
        self._stays: Supports = supports if keep_supported else lambda _: False
        self._uses = {tuple(s.node.output): use for s, use in zip(walk(model.graph), uses, strict=True)}
        drop_redefined_constants(model)
        if dropped := len(uses) - sum(1 for _ in walk(model.graph)):
            self.tally.folded["Constant"] += dropped
            prepare(model)  # the definition that is left may stand after its readers
        self._chooser, self._evaluator = LoweringSearch(rewriting, supports), Evaluator(model, folder)
        self._batch_of_one = Evaluator(model, folder, free=1)
        self._folded: set[str] = set()
        self._store = store

    def rewrite_graph(self, graph: GraphProto) -> None:
        _finish(graph, list(self._entries(graph, graph)), self._evaluator, self.tally, self._store)

    def _entries(self, source: GraphProto, home: GraphProto) -> Iterator[_Entry]:
        """For the nodes of `source`, which are to stand in `home`."""
        for node in source.node:
            use = self._uses[tuple(node.output)]
            try:
                entries = self._in_place_of(node, use, home)
            except ModelError as error:
                self.tally.failed(node, error)
                entries = None
            if entries is None:
                for _, inner in subgraphs(node):
                    self.rewrite_graph(inner)
                entries = [_Entry(node, "runs", is_new=False)]
            yield from entries

    def _in_place_of(self, node: NodeProto, use: Use, home: GraphProto) -> list[_Entry] | None:
        if use.op == "If" and self._rewriting.folds(use.fold):
            return self._branch_of(node, home)
        if self._rewriting.drops(use) and not self._stays(use):
            if self._rewriting.folds(use.fold):
                return [self._folding(node, None, use)._replace(is_new=False)]
            self.tally.lowered[Lowered(use.op, ())] += 1
            return [self._copy(node)]
        return self._lowered(node, use)

    def _lowered(self, node: NodeProto, use: Use) -> list[_Entry] | None:
        if (lowering := self._chooser.lowering(use)) is None:
            return None
        entries = list(self._steps(node, lowering))
        self.tally.lowered[lowering.summary] += 1
        self.opset = max(self.opset, lowering.replacement.opset or 0)
        return entries

    def _branch_of(self, node: NodeProto, home: GraphProto) -> list[_Entry]:
        branch = taken_branch(node, self._evaluator.value(node.input[0]))
        home.initializer.extend(branch.initializer)
        home.sparse_initializer.extend(branch.sparse_initializer)
        entries = list(self._entries(branch, home))
        for inner, name in zip(branch.output, node.output, strict=True):
            entries.append(self._copy(helper.make_node("Identity", [inner.name], [name])))
        self.tally.folded["If"] += 1
        return entries

    def _copy(self, identity: NodeProto, opset: int | None = None) -> _Entry:
        source = identity.input[0]
        if source in self._folded or self._evaluator.is_stored(source):
            return self._folding(identity, opset)
        return _Entry(identity, "vanishes")

    def _folding(self, node: NodeProto, opset: int | None, use: Use | None = None) -> _Entry:
        self._evaluator.redefine(node, opset)
        self._folded.update(node.output)
        if self._compact and use and use.constants:
            return _Entry(node, "folds", at_run_time=partial(self._at_run_time, node, use))
        return _Entry(node, "folds")

    def _at_run_time(self, node: NodeProto, use: Use) -> list[_Entry] | None:
        """For a node that could fold. It is lowered as if its first input were not known."""
        if self._supports(use):
            return [_Entry(node, "runs")]
        unknown = use._replace(fold="never", constants=("never", *(use.constants or ())[1:]))
        try:
            return (
                [_Entry(node, "vanishes")] if self._rewriting.drops(unknown) else self._lowered(node, unknown)
            )
        except ModelError:
            return None

    def _steps(self, node: NodeProto, lowering: Lowering) -> Iterator[_Entry]:
        replacement, stem = lowering.replacement, node.name or "".join(node.output[:1])
        actual = {"": ""} | {f"input {place}": name for place, name in enumerate(node.input)}
        actual |= {f"output {place}": name for place, name in enumerate(node.output)}
        computed = {
            name: self._precompute(constant, node, actual) for name, constant in replacement.computed.items()
        }
        tensors = {**replacement.stored, **{name: numpy_helper.from_array(a) for name, a in computed.items()}}
        for name, tensor in tensors.items():
            actual[name] = self.names.fresh(f"{stem}/{name}")
            constant = helper.make_node("Constant", [], [actual[name]], value=tensor)
            self._batch_of_one.define(constant, replacement.opset)
            yield self._folding(constant, replacement.opset)
        for (template, use), inner in zip(replacement.steps, lowering.inner, strict=True):
            actual |= {
                name: self.names.fresh(f"{stem}/{name}") for name in template.output if name not in actual
            }
            step = NodeProto(op_type=use.op, name=f"{stem}/{use.op}", attribute=template.attribute)
            step.input.extend(actual[name] for name in template.input)
            step.output.extend(actual[name] for name in template.output)
            self._evaluator.define(step, replacement.opset)
            self._batch_of_one.define(step, replacement.opset)
            if inner:
                yield from self._steps(step, inner)
            elif self._rewriting.folds(use.fold):
                yield self._folding(step, replacement.opset, use)
            elif self._rewriting.drops(use):
                yield self._copy(step, replacement.opset)
            else:
                yield _Entry(step, "runs")

    def _precompute(self, constant: Precomputed, node: NodeProto, actual: Mapping[str, str]) -> Array:
        def look_up(source: Source) -> Array:
            if source.kind == "attribute":
                return read_tensor(next(a.t for a in node.attribute if a.name == source.name), self._folder)
            finders = {"input": self._evaluator.value, "shape": self._evaluator.shape}
            return finders.get(source.kind, self._batch_of_one.shape)(actual[source.name])

        arrays = [look_up(source) for source in constant.sources]
        try:
            return np.asarray(constant.compute(*arrays), numpy_type(constant.dtype))
        except (ValueError, IndexError, TypeError, ArithmeticError) as error:
            raise ModelError(f"its operands do not fit together: {cause_of(error)}") from None


def _finish(
    graph: GraphProto, entries: Sequence[_Entry], evaluator: Evaluator, tally: _Tally, store: Store
) -> None:
    """The entries become the graph's nodes. Going backwards, only the constants that are read get stored."""
    outputs = {value.name for value in graph.output}
    read, kept = set(outputs), list[_Entry]()
    failed_before = len(tally.unfolded)
    waiting = list(entries)
    while waiting:
        entry = waiting.pop()
        node, wanted = entry.node, [name for name in entry.node.output if name and name in read]
        if entry.action == "folds" and node.op_type == "Identity" and outputs.isdisjoint(node.output):
            tally.folded.update(["Identity"] * (not entry.is_new))
            entry = _Entry(node, "vanishes")  # exporters share weights so, and they should stay shared
        if (
            entry.at_run_time
            and any(_grows_too_much(name, evaluator) for name in wanted)
            and (steps := entry.at_run_time())
        ):
            waiting += steps
            continue
        if wanted and entry.action == "folds":
            try:
                graph.initializer.extend([_constant(node, name, evaluator, store) for name in wanted])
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
    make_node_names_unique(graph.node)
    _drop_unread(graph, {new_names.get(name, name) for name in read} | {value.name for value in graph.input})


def _grows_too_much(name: str, evaluator: Evaluator) -> bool:
    try:
        size = evaluator.value(name).nbytes
        return size > SMALL_CONSTANT_BYTES and size > MOST_GROWTH * evaluator.source_bytes(name)
    except ModelError:  # too large to compute, for one
        return True


def _constant(node: NodeProto, name: str, evaluator: Evaluator, store: Store) -> TensorProto:
    if node.op_type == "Constant" and len(node.attribute) == 1 and node.attribute[0].HasField("t"):
        tensor = TensorProto()
        tensor.CopyFrom(node.attribute[0].t)  # which may stay in its external file
        tensor.name = name
        return tensor
    return store(evaluator.value(name), name)


def _without_copies(graph: GraphProto, backwards: Sequence[_Entry]) -> tuple[list[NodeProto], dict[str, str]]:
    """An output of the graph keeps its name, so there the copy's input takes it; elsewhere the reverse."""
    named = {value.name: value.name for value in graph.output}
    made = output_names_of(entry.node for entry in backwards)
    nodes, aliases = [], []
    for node, action, *_ in backwards:
        if action != "vanishes":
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
    inner = (
        output_names_of(graph.node) - input_and_weight_names(graph) - {value.name for value in graph.output}
    )
    declared = {value.name: value for value in graph.value_info if value.name in inner}
    del graph.value_info[:]
    graph.value_info.extend(declared.values())
