"""Rewriting a model: what folds becomes a constant, and what has no kernel is lowered."""

import io
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.census.records import Use
from onnxcov.census.uses import node_uses
from onnxcov.executor.interpreter import drop_redefined_constants
from onnxcov.executor.values import Array
from onnxcov.executor.weights import read_tensor
from onnxcov.graph.folding import FIRST_IR_WITH_OVERRIDES
from onnxcov.graph.inference import with_inferred_types
from onnxcov.graph.prepare import opsets_of, prepare
from onnxcov.graph.reader import read_structure
from onnxcov.graph.walker import all_graphs, subgraphs, walk
from onnxcov.rewriting.evaluation import Evaluator, taken_branch
from onnxcov.rewriting.lowering import Chooser, Lowering
from onnxcov.rewriting.names import make_unique, rename
from onnxcov.rewriting.opsets import move_to_opset_10
from onnxcov.rewriting.records import Changes, Lowered, Rewriting, Supports
from onnxcov.rewriting.sketch import numpy_type
from onnxcov.rewriting.tidying import Entry, Tally, finish
from onnxcov.rewriting.values import Ahead, Source


def rewrite(
    model: ModelProto,
    folder: Path | None,
    rewriting: Rewriting,
    supports: Supports | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    *,
    sparingly: bool = False,
    compact: bool = False,
) -> Changes:
    """In place. `folder` holds the external data, to which the tensors that stay still refer.

    Without `supports`, there is a kernel for everything. With `--fold static`, the inputs get the `shapes`.
    `sparingly` leaves a node that could fold as it is, if there is a kernel for it. `compact` runs
    or lowers a node, where it can, that would fold to far more bytes than it reads.
    """
    uses = _uses_as_scanned(model)
    prepare(model)
    if rewriting.fold == "static":
        _fix_inputs(model.graph, shapes or {})
    _leave_old_format(model)
    rewriter = _Rewriter(model, uses, folder, rewriting, supports or (lambda _: True), sparingly, compact)
    rewriter.rewrite_graph(model.graph)
    if rewriter.opset > opsets_of(model).get("", 0):
        move_to_opset_10(model, rewriter.names)
    rename(model.graph, rewriter.names.to_restore)
    return rewriter.tally.changes


def without_weights(model: ModelProto) -> ModelProto:
    """A copy, as a scan reads it."""
    content = model.SerializeToString()
    return read_structure(io.BytesIO(content), len(content))


def _uses_as_scanned(model: ModelProto) -> list[Use]:
    """By the census's own steps, so that the rules decide here as they did for a plan."""
    structure = without_weights(model)
    prepare(structure)
    return [use for _, use in node_uses(with_inferred_types(structure))]


def _fix_inputs(graph: GraphProto, shapes: Mapping[str, Sequence[int]]) -> None:
    shapes = {**{tensor.name: tensor.dims for tensor in graph.initializer}, **shapes}
    for value in graph.input:
        dims = value.type.tensor_type.shape.dim
        if value.name in shapes and len(shapes[value.name]) == len(dims):
            for dim, size in zip(dims, shapes[value.name], strict=True):
                dim.dim_value = size


def _leave_old_format(model: ModelProto) -> None:
    """It wants every weight listed as an input. Listed in a later one, a weight is no longer constant."""
    if model.ir_version < FIRST_IR_WITH_OVERRIDES:
        model.ir_version = FIRST_IR_WITH_OVERRIDES
        for graph in all_graphs(model.graph):
            stored = {tensor.name for tensor in graph.initializer}
            inputs = [value for value in graph.input if value.name not in stored]
            del graph.input[:]
            graph.input.extend(inputs)


class _Rewriter:
    def __init__(
        self,
        model: ModelProto,
        uses: Sequence[Use],
        folder: Path | None,
        rewriting: Rewriting,
        supports: Supports,
        sparingly: bool,
        compact: bool,
    ) -> None:
        self.names, self.tally = make_unique(model.graph), Tally()
        self.opset = opsets_of(model).get("", 0)
        self._folder, self._rewriting, self._supports, self._compact = folder, rewriting, supports, compact
        self._stays: Supports = supports if sparingly else lambda _: False
        self._uses = {tuple(s.node.output): use for s, use in zip(walk(model.graph), uses, strict=True)}
        drop_redefined_constants(model)
        if dropped := len(uses) - sum(1 for _ in walk(model.graph)):
            self.tally.folded["Constant"] += dropped
            prepare(model)  # the definition that is left may stand after its readers
        self._chooser, self._evaluator = Chooser(rewriting, supports), Evaluator(model, folder)
        self._samples = Evaluator(model, folder, free=1)
        self._folded: set[str] = set()

    def rewrite_graph(self, graph: GraphProto) -> None:
        finish(graph, list(self._entries(graph, graph)), self._evaluator, self.tally)

    def _entries(self, source: GraphProto, home: GraphProto) -> Iterator[Entry]:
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
                entries = [Entry(node, "runs", is_new=False)]
            yield from entries

    def _in_place_of(self, node: NodeProto, use: Use, home: GraphProto) -> list[Entry] | None:
        if use.op == "If" and self._rewriting.folds(use.fold):
            return self._branch_of(node, home)
        if self._rewriting.drops(use) and not self._stays(use):
            if self._rewriting.folds(use.fold):
                return [self._folding(node, None, use)._replace(is_new=False)]
            self.tally.lowered[Lowered(use.op, ())] += 1
            return [self._copy(node)]
        return self._lowered(node, use)

    def _lowered(self, node: NodeProto, use: Use) -> list[Entry] | None:
        if (lowering := self._chooser.lowering(use)) is None:
            return None
        entries = list(self._steps(node, lowering))
        self.tally.lowered[lowering.summary] += 1
        self.opset = max(self.opset, lowering.recipe.opset or 0)
        return entries

    def _branch_of(self, node: NodeProto, home: GraphProto) -> list[Entry]:
        branch = taken_branch(node, self._evaluator.value(node.input[0]))
        home.initializer.extend(branch.initializer)
        home.sparse_initializer.extend(branch.sparse_initializer)
        entries = list(self._entries(branch, home))
        for inner, name in zip(branch.output, node.output, strict=True):
            entries.append(self._copy(helper.make_node("Identity", [inner.name], [name])))
        self.tally.folded["If"] += 1
        return entries

    def _copy(self, identity: NodeProto, opset: int | None = None) -> Entry:
        source = identity.input[0]
        if source in self._folded or self._evaluator.is_stored(source):
            return self._folding(identity, opset)
        return Entry(identity, "vanishes")

    def _folding(self, node: NodeProto, opset: int | None, use: Use | None = None) -> Entry:
        self._evaluator.redefine(node, opset)
        self._folded.update(node.output)
        if self._compact and use and use.constants:
            return Entry(node, "folds", instead=partial(self._at_run_time, node, use))
        return Entry(node, "folds")

    def _at_run_time(self, node: NodeProto, use: Use) -> list[Entry] | None:
        """For a node that could fold. It is lowered as if its first input were not known."""
        if self._supports(use):
            return [Entry(node, "runs")]
        unknown = use._replace(fold="never", constants=("never", *(use.constants or ())[1:]))
        try:
            return (
                [Entry(node, "vanishes")] if self._rewriting.drops(unknown) else self._lowered(node, unknown)
            )
        except ModelError:
            return None

    def _steps(self, node: NodeProto, lowering: Lowering) -> Iterator[Entry]:
        recipe, stem = lowering.recipe, node.name or "".join(node.output[:1])
        actual = {"": ""} | {f"input {place}": name for place, name in enumerate(node.input)}
        actual |= {f"output {place}": name for place, name in enumerate(node.output)}
        computed = {name: self._ahead(ahead, node, actual) for name, ahead in recipe.computed.items()}
        tensors = {**recipe.stored, **{name: numpy_helper.from_array(a) for name, a in computed.items()}}
        for name, tensor in tensors.items():
            actual[name] = self.names.fresh(f"{stem}/{name}")
            constant = helper.make_node("Constant", [], [actual[name]], value=tensor)
            self._samples.define(constant, recipe.opset)
            yield self._folding(constant, recipe.opset)
        for (template, use), inner in zip(recipe.steps, lowering.inner, strict=True):
            actual |= {
                name: self.names.fresh(f"{stem}/{name}") for name in template.output if name not in actual
            }
            step = NodeProto(op_type=use.op, name=f"{stem}/{use.op}", attribute=template.attribute)
            step.input.extend(actual[name] for name in template.input)
            step.output.extend(actual[name] for name in template.output)
            self._evaluator.define(step, recipe.opset)
            self._samples.define(step, recipe.opset)
            if inner:
                yield from self._steps(step, inner)
            elif self._rewriting.folds(use.fold):
                yield self._folding(step, recipe.opset, use)
            elif self._rewriting.drops(use):
                yield self._copy(step, recipe.opset)
            else:
                yield Entry(step, "runs")

    def _ahead(self, ahead: Ahead, node: NodeProto, actual: Mapping[str, str]) -> Array:
        def look_up(source: Source) -> Array:
            if source.kind == "attribute":
                return read_tensor(next(a.t for a in node.attribute if a.name == source.name), self._folder)
            finders = {"input": self._evaluator.value, "shape": self._evaluator.shape}
            return finders.get(source.kind, self._samples.shape)(actual[source.name])

        arrays = [look_up(source) for source in ahead.sources]
        try:
            return np.asarray(ahead.compute(*arrays), numpy_type(ahead.dtype))
        except (ValueError, IndexError, TypeError, ArithmeticError) as error:
            raise ModelError(f"its operands do not fit together: {cause_of(error)}") from None
