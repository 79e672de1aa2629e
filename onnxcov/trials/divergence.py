"""Finding the first node whose outputs differ from ONNX Runtime's.

Each node is checked and then hands on ONNX Runtime's values in place of its own. So no node inherits
another's rounding, and one that differs does so by its own arithmetic.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from onnx import ModelProto, NodeProto

from onnxcov.executor.interpreter import Executor
from onnxcov.executor.program import Observer, describe
from onnxcov.executor.values import Value
from onnxcov.graph.walker import subgraphs
from onnxcov.trials.comparison import beyond_rounding, difference, form_difference, narrowest
from onnxcov.trials.runtime import RuntimeRefusal
from onnxcov.trials.single_node import single_node_model
from onnxcov.trials.tolerances import holds_any, is_random, node_tolerances

RUNS_CHECKED_IN_A_LOOP = 4

Runner = Callable[[ModelProto, Mapping[str, Value]], Mapping[str, Value]]


class Divergence(Exception):
    def __init__(self, node: NodeProto, words: str) -> None:
        super().__init__(words)
        self.node, self.words, self.place = node, words, describe(node)


@dataclass(frozen=True)
class Referee:
    """What nodes are held to."""

    opsets: Mapping[str, int]
    run: Runner
    """Asks ONNX Runtime about one node."""
    strict: bool
    """To their rounding rather than their tolerance, since their errors are to excuse the outputs'."""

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
            tolerance = replace(own, precision=narrowest([own.precision, inside]))
            words = difference(output, reference[name], tolerance)
            if self.strict and not words:
                words = beyond_rounding(output, reference[name], tolerance)
            if words:
                raise Divergence(node, words)


def first_divergence(
    executor: Executor,
    feeds: Mapping[str, Value],
    reference: Mapping[str, Value],
    random: Sequence[NodeProto],
    referee: Referee,
) -> Divergence | None:
    """`reference` has ONNX Runtime's values in the main graph."""
    found = _search(executor, feeds, _Follower(executor, reference, random, referee))
    if found and subgraphs(found.node):
        check = _Isolator(found.node, referee)
        inner = _search(executor, feeds, _Follower(executor, reference, random, referee, check))
        if inner and inner.node != found.node:
            inner.place += f" inside {found.place}"
            return inner
    return found


def first_divergence_alone(
    executor: Executor, feeds: Mapping[str, Value], referee: Referee
) -> Divergence | None:
    """In the memory of one node, as each is a model of its own. Raises RuntimeRefusal if one is refused.

    A node with subgraphs cannot stand alone, so only the nodes inside it are checked.
    """
    check = _Isolator(None, referee)
    found = _search(executor, feeds, check)
    if not found and check.unchecked:
        raise RuntimeRefusal(f"the model is too large to compare whole, and {check.unchecked}")
    return found


def _search(executor: Executor, feeds: Mapping[str, Value], observe: Observer) -> Divergence | None:
    try:
        executor.run(feeds, observe)
    except Divergence as found:
        return found
    return None


class _Isolator:
    """Checks nodes, each as a model of its own: those in the subgraphs of `holder`, or with None all."""

    def __init__(self, holder: NodeProto | None, referee: Referee) -> None:
        self.holder, self.referee = holder, referee
        self.runs: Counter[int] = Counter()
        self.unchecked = ""

    def __call__(self, node: NodeProto, inputs: list[Value], outputs: list[Value]) -> None:
        self.runs[id(node)] += 1
        if self.runs[id(node)] > RUNS_CHECKED_IN_A_LOOP or is_random(node, inputs):
            return
        if self.holder and not holds_any(self.holder, [node]):
            return
        if subgraphs(node):
            self.unchecked = f"{describe(node)} cannot run alone"
            return
        alone = single_node_model(node, inputs, outputs, self.referee.opsets)
        for output in alone.graph.output:  # a wrong type or shape must not make ONNX Runtime refuse it
            output.ClearField("type")
        try:
            reference = self.referee.run(alone, {n: v for n, v in zip(node.input, inputs, strict=True) if n})
        except RuntimeRefusal as refusal:
            self.unchecked = f"at {describe(node)} {refusal}"
            return
        self.referee.check(node, inputs, outputs, reference)


class _Follower:
    """The observer that checks each node of the main graph, and replaces its outputs."""

    def __init__(
        self,
        executor: Executor,
        reference: Mapping[str, Value],
        random: Sequence[NodeProto],
        referee: Referee,
        check_inner: _Isolator | None = None,
    ) -> None:
        self.executor, self.reference, self.random = executor, reference, random
        self.referee, self.check_inner = referee, check_inner
        self.inside = ""  # the narrowest type in the subgraphs of the node under way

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
            self.referee.check(node, inputs, outputs, self.reference, self.inside)
        elif not subgraphs(node) and (words := form_difference(outputs, theirs)):
            raise Divergence(node, words)
        outputs[:] = theirs
        self.inside = ""
