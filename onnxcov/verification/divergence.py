"""Finding the first node whose outputs differ from ONNX Runtime's.

Each node is checked and then hands on ONNX Runtime's values in place of its own. So no node inherits
another's rounding, and one that differs does so by its own arithmetic.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

import numpy as np
from onnx import ModelProto, NodeProto

from onnxcov.executor.interpreter import Executor
from onnxcov.executor.program import Observer, describe
from onnxcov.executor.values import Array, Value
from onnxcov.graph.building import build_model, type_of
from onnxcov.graph.walker import NodeKey, node_key, subgraphs
from onnxcov.runtimes.interface import RunError
from onnxcov.testdata.comparison import (
    beyond_rounding,
    difference,
    narrowest,
    node_difference,
    type_or_shape_difference,
)
from onnxcov.testdata.tolerances import (
    accumulates,
    holds_any,
    in_one_order,
    is_random,
    mixes,
    node_tolerances,
    only_moves,
    without_gate_error,
)

RUNS_CHECKED_IN_A_LOOP = 4

Runner = Callable[[ModelProto, Mapping[str, Value]], Mapping[str, Value]]


class Divergence(Exception):
    def __init__(self, node: NodeProto, words: str) -> None:
        super().__init__(words)
        self.node, self.words, self.place = node, words, describe(node)


@dataclass(frozen=True)
class NodeComparer:
    """What nodes are compared with."""

    opsets: Mapping[str, int]
    run: Runner | None
    """Asks ONNX Runtime about one node; None where the reference is another model's."""
    strict: bool
    """To their rounding rather than their tolerance, since their errors are to excuse the outputs'."""
    same_inputs: bool = True
    """Whether the reference had the very same inputs, so that small values and a drift can be judged."""

    def check(
        self,
        node: NodeProto,
        inputs: list[Value],
        outputs: list[Value],
        reference: Mapping[str, Value],
        inside: str = "",
    ) -> None:
        """Raises Divergence. `inside` is the narrowest type in the node's subgraphs."""
        for name, output, own in zip(
            node.output, outputs, node_tolerances(node, inputs, outputs), strict=True
        ):
            if name not in reference:
                continue
            ours, theirs = in_one_order(node, output), in_one_order(node, reference[name])
            ours = without_gate_error(node, inputs, ours, theirs)
            tolerance = replace(own, precision=narrowest([own.precision, inside]))
            if self.same_inputs:
                words = node_difference(ours, theirs, tolerance, only_moves(node), mixes(node))
            else:
                words = difference(ours, theirs, tolerance)
            if self.strict and not words:
                words = beyond_rounding(ours, theirs, tolerance, inputs if accumulates(node) else ())
            if words:
                raise Divergence(node, words)


def first_divergence(check: "MainGraphCheck", feeds: Mapping[str, Value]) -> Divergence | None:
    found = _search(check.executor, feeds, check)
    if not (subgraphs(found.node) if found else check.executor.has_subgraphs):
        return found
    inner = _search(
        check.executor, feeds, replace(check, check_inner=_SingleNodeCheck(check.comparer), inside="")
    )
    if found and inner and inner.node != found.node and holds_any(found.node, [node_key(inner.node)]):
        inner.place += f" inside {found.place}"
    return inner


def first_divergence_alone(
    executor: Executor, feeds: Mapping[str, Value], comparer: NodeComparer
) -> Divergence | None:
    """In the memory of one node, as each is a model of its own. Raises RunError if one is refused.

    A Loop or Scan cannot stand alone, so only the nodes inside it are checked.
    """
    check = _SingleNodeCheck(comparer)
    found = _search(executor, feeds, check)
    if not found and check.unchecked:
        raise RunError(f"the model is too large to compare whole, and {check.unchecked}")
    return found


def _search(executor: Executor, feeds: Mapping[str, Value], observe: Observer) -> Divergence | None:
    try:
        executor.run(feeds, observe)
    except Divergence as found:
        return found
    return None


class _SingleNodeCheck:
    """Checks nodes, each as a model of its own. `unchecked` tells of one that it could not."""

    def __init__(self, comparer: NodeComparer) -> None:
        self.comparer = comparer
        self.runs: Counter[int] = Counter()
        self.made: WeakValueDictionary[str, Array] = WeakValueDictionary()
        self.unchecked = ""

    def passes_on_its_branch(self, node: NodeProto, inputs: list[Value], outputs: list[Value]) -> bool:
        """Whether it is an If that gave the very tensors that the right branch made."""
        if (node.domain, node.op_type) != ("", "If"):
            return False
        branch = dict(subgraphs(node))["then_branch" if inputs[0].item() else "else_branch"]
        made = {name for inner in branch.node for name in inner.output}
        pairs = [pair for pair in zip(branch.output, outputs, strict=False) if pair[0].name in made]
        return bool(pairs) and all(self.made.get(info.name) is output for info, output in pairs)

    def __call__(self, node: NodeProto, inputs: list[Value], outputs: list[Value]) -> None:
        self.runs[id(node)] += 1
        if subgraphs(node) and not self.passes_on_its_branch(node, inputs, outputs):
            self.unchecked = f"{describe(node)} cannot run alone"
        named = zip(node.output, outputs, strict=True)
        self.made.update((name, output) for name, output in named if isinstance(output, np.ndarray))
        if subgraphs(node) or self.runs[id(node)] > RUNS_CHECKED_IN_A_LOOP or is_random(node, inputs):
            return
        if not self.comparer.run:
            self.unchecked = f"{describe(node)} has no reference of its own"
            return
        feeds = {name: value for name, value in zip(node.input, inputs, strict=True) if name}
        types = {name: type_of(value) for name, value in feeds.items()}
        # The outputs have no type, as a wrong one must not make ONNX Runtime refuse the node.
        alone = build_model([node], types, dict.fromkeys(node.output), self.comparer.opsets)
        try:
            reference = self.comparer.run(alone, feeds)
        except RunError as refusal:
            self.unchecked = f"at {describe(node)} {refusal}"
            return
        self.comparer.check(node, inputs, outputs, reference)


@dataclass
class MainGraphCheck:
    """The observer that checks each node of the main graph, and replaces its outputs. Raises Divergence."""

    executor: Executor
    reference: Mapping[str, Value]
    """ONNX Runtime's values in the main graph."""
    random: Collection[NodeKey]
    comparer: NodeComparer
    check_inner: _SingleNodeCheck | None = None
    inside: str = ""
    """The narrowest type in the subgraphs of the node under way."""

    def __call__(self, node: NodeProto, inputs: list[Value], outputs: list[Value]) -> None:
        if not self.executor.is_top_level(node):
            self.inside = narrowest(
                [self.inside, *(t.precision for t in node_tolerances(node, inputs, outputs))]
            )
            if self.check_inner:
                self.check_inner(node, inputs, outputs)
            return
        theirs = [self.reference.get(name, output) for name, output in zip(node.output, outputs, strict=True)]
        if not holds_any(node, self.random):
            if not self._checked_within(node, inputs, outputs) or type_or_shape_difference(outputs, theirs):
                self._check(node, inputs, outputs)
        elif not subgraphs(node) and (words := type_or_shape_difference(outputs, theirs)):
            raise Divergence(node, words)
        outputs[:] = theirs
        self.inside = ""
        if self.check_inner:
            self.check_inner.unchecked = ""

    def _check(self, node: NodeProto, inputs: list[Value], outputs: list[Value]) -> None:
        """Between two 16-bit nodes ONNX Runtime may keep float32, so that its inputs were not quite ours."""
        try:
            self.comparer.check(node, inputs, outputs, self.reference, self.inside)
        except Divergence:
            if any(name and name not in self.reference for name in node.input):
                # Alone, it would be given our reading of its weights, which only this can show to be wrong.
                loose = replace(self.comparer, strict=False, same_inputs=False)
                loose.check(node, inputs, outputs, self.reference, self.inside)
            alone = _SingleNodeCheck(self.comparer)
            alone(node, inputs, outputs)
            if alone.unchecked:
                raise

    def _checked_within(self, node: NodeProto, inputs: list[Value], outputs: list[Value]) -> bool:
        """A merged decoder is one If, in which rounding adds up as it does in a whole model."""
        inner = self.check_inner
        return inner is not None and not inner.unchecked and inner.passes_on_its_branch(node, inputs, outputs)
