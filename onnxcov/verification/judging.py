"""Whether a runtime's outputs are wrong. Random draws, rounding and a doubtful reference are excused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from onnx import ModelProto

from onnxcov.executor.errors import ExecutorError
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.values import Value
from onnxcov.graph.walker import node_key, subgraphs
from onnxcov.testdata.comparison import (
    Tolerance,
    narrowest,
    node_difference,
    outputs_difference,
    type_or_shape_difference,
)
from onnxcov.testdata.sensitivity import Spread, draws, spread_of
from onnxcov.testdata.ties import tie_runs, with_ties_as_in
from onnxcov.testdata.tolerances import (
    OutputScales,
    ToleranceTracker,
    depending_on,
    in_one_order,
    is_unordered,
    observer_of,
)
from onnxcov.verification.pieces import Piece


@dataclass(frozen=True)
class Verdict:
    difference: str = ""
    """The first wrong output, with how; empty if there is none."""
    excused: str = ""
    """A difference that rounding explains."""
    disputed: bool = False
    """The outputs differ from the expected ones, but are the executor's."""
    random: Sequence[str] = ()
    """The outputs of which only the type and shape were compared."""
    tolerances: Sequence[Tolerance] = ()
    """One for each expected output, if any differed."""


def judge(piece: Piece, actual: Mapping[str, Value], precision: str, stored: bool = False) -> Verdict:
    """`precision` is the type that the runtime states. `stored` outputs are the user's, so beyond dispute."""
    model, expected = piece.model, piece.expected
    drawing = [node_key(node) for node in model.graph.node if draws(node)]
    unordered = {name: node for node in model.graph.node if is_unordered(node) for name in node.output}
    tracker, scales = ToleranceTracker(), OutputScales(model)

    def tolerance(name: str) -> Tolerance:
        own = tracker.tolerance(name)
        return replace(own, precision=narrowest([own.precision, precision]))

    def differs(name: str, reference: Value) -> str:
        if name in actual and name in unordered:
            ours, theirs = (in_one_order(unordered[name], value) for value in (actual[name], reference))
            return outputs_difference({name: ours}, {name: theirs}, tolerance)
        if name in actual and _is_one_node(model):
            words = node_difference(actual[name], reference, tolerance(name))
            return words and f"output {name!r}: {words}"
        return outputs_difference(actual, {name: reference}, tolerance, scales.of)

    if not drawing and not any(differs(name, value) for name, value in expected.items()):
        return Verdict()  # within the narrowest tolerance, so the executor need not run
    try:
        executor = Executor(model, piece.folder)
        ours = executor.run(piece.feeds, observer_of(executor, tracker, scales))
        drawing = list(tracker.random)
    except ExecutorError:  # the outputs' own types then decide
        executor, ours = None, {}
    random = sorted(depending_on(model, drawing) & expected.keys())
    verdict = Verdict(random=random, tolerances=[tolerance(name) for name in expected])
    if misfit := _first_misfit(actual, expected, random):
        return replace(verdict, difference=misfit)
    wrong = {n: words for n, value in expected.items() if n not in random and (words := differs(n, value))}
    first = next(iter(wrong.values()), "")
    if not wrong or not executor or wrong.keys() - actual.keys():
        return replace(verdict, difference=first)
    left = list(wrong)

    def explains_all(spread: Spread) -> bool:
        left[:] = [name for name in left if not spread.explains(name, actual[name], expected[name])]
        return not left

    spread = spread_of(executor, model, piece.feeds, ours, precision, explains_all)
    ties = tie_runs(model, piece.feeds, piece.folder) if left else []
    # Later nodes spread a tie. For one node, that would also excuse a kernel that truncates.
    if ties and (_is_one_node(model) or not explains_all(replace(spread, noisy=[*spread.noisy, *ties]))):
        settled = with_ties_as_in(actual, expected, ties)
        left = [name for name in left if differs(name, settled[name])]
    if not left:
        return replace(verdict, excused=first)
    disputed = not any(differs(name, ours[name]) for name in left)
    return replace(verdict, difference=wrong[left[0]] * (stored or not disputed), disputed=disputed)


def _first_misfit(actual: Mapping[str, Value], expected: Mapping[str, Value], names: Sequence[str]) -> str:
    misfits = ((name, type_or_shape_difference(actual.get(name), expected[name])) for name in names)
    return next((f"output {name!r}: {words}" for name, words in misfits if words), "")


def _is_one_node(model: ModelProto) -> bool:
    """Then both sides had the very same inputs, and a slight drift can be judged."""
    return len(model.graph.node) == 1 and not subgraphs(model.graph.node[0])
