"""Finding each fault of a runtime in a model, as the fewest nodes that still show it."""

import re
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from onnx import NodeProto

from onnxcov.executor.errors import ExecutorError
from onnxcov.executor.program import describe
from onnxcov.graph.walker import subgraphs
from onnxcov.operators.names import operator_name
from onnxcov.testdata.comparison import Tolerance, node_difference, type_and_shape, type_or_shape_difference
from onnxcov.testdata.tolerances import only_moves
from onnxcov.verification.pieces import Places, TracedGraph
from onnxcov.verification.records import Trial
from onnxcov.verification.trials import Trials

MOST_FAULTS = 8
"""In one model."""
_ALIKE = 0.6


@dataclass(frozen=True)
class Fault:
    graph: TracedGraph
    places: Places
    trial: Trial
    fused: bool = False
    """It goes away when the values between its nodes are outputs."""
    within: str = ""
    """The nodes whose subgraphs it is in, in words."""

    @property
    def nodes(self) -> list[NodeProto]:
        return self.graph.nodes(self.places)

    @property
    def ops(self) -> tuple[str, ...]:
        return tuple(operator_name(node.domain, node.op_type) for node in self.nodes)


def gist(message: str, nodes: Sequence[NodeProto] = ()) -> str:
    """An error's message without what differs from model to model: names and numbers."""
    names = {name for node in nodes for name in (node.name, *node.input, *node.output)}
    words = re.sub(r"""(?<!\w)'[^']*'|"[^"]*"|\[[^]]*\]""", "", message).split()
    kept = (word for word in words if word.strip(".,:()") not in names and not re.search(r"\d", word))
    return " ".join(kept)


def faults_in(
    trials: Trials, graph: TracedGraph, first: Trial | None = None, known: Sequence[Fault] = ()
) -> list[Fault]:
    """The `known` faults, and those of the rest. If the model failed as `first` says, that one leads.

    After each, the nodes like it are taken out, so that one fault does not hide another.
    """
    faults, rest = list(known), graph.live
    while len(faults) < MOST_FAULTS:
        rest = tuple(place for place in rest if not any(_is_like(graph, place, fault) for fault in faults))
        if not rest or (faults and trials.checkpoint.is_spent):
            break
        # A model that hung has had its time.
        hung = first is not None and first.status == "timeout" and not faults
        trial = trials.of(graph, rest, patient=not hung)
        if not trial.failed or (first and not faults and not _same(trial, first)):
            break
        found = _reduced(trials, graph, rest, trial)
        if found.trial.status == "timeout":  # the search was less patient than the user
            found = replace(found, trial=trials.of(graph, found.places, patient=True))
        if not found.trial.failed:
            break
        faults.append(found)
    return faults


def hidden_faults(trials: Trials, graph: TracedGraph, places: Sequence[int], fusions: bool) -> list[Fault]:
    """Those of these nodes that give wrong values on their own, or with `fusions` after their parents."""
    faults: list[Fault] = []
    tried = set()
    for place in places:
        if len(faults) == MOST_FAULTS:
            break
        if any(_is_like(graph, place, fault) for fault in faults):
            continue
        for tested in ((place,), (*sorted(graph.parents(place)), place))[: 1 + fusions]:
            if (signature := tuple(_signature(graph, each) for each in tested)) not in tried:
                tried.add(signature)
                if (trial := trials.of(graph, tested)).status == "mismatch":
                    faults.append(_reduced(trials, graph, tested, trial))
                    break
    return faults


def innermost(trials: Trials, fault: Fault) -> list[Fault]:
    """For an `If`, a `Loop` or a `Scan`, the faults in its subgraphs, if they fail there too."""
    with suppress(ExecutorError):
        for graph in fault.graph.inside(fault.places[0]) if len(fault.places) == 1 else ():
            within = f" inside {describe(fault.nodes[0])}{fault.within}"
            if inner := faults_in(trials, graph, fault.trial):
                return [each for one in inner for each in innermost(trials, replace(one, within=within))]
    return [fault]


def fewest(places: Places, fails: Callable[[Places], bool]) -> Places:
    """Delta debugging: takes out ever smaller runs of nodes, the later ones first, while the rest fails."""
    size = len(places)
    while len(places) > 1:
        size, before = -(-min(size, len(places)) // 2), places
        for start in reversed(range(0, len(places), size)):
            rest = places[:start] + places[start + size :]
            if rest and fails(rest):
                places = rest
        if size == 1 and places == before:
            break
    return places


def _reduced(trials: Trials, graph: TracedGraph, places: Places, trial: Trial) -> Fault:
    few = fewest(places, lambda rest: _same(trials.of(graph, rest), trial))
    fused = len(few) > 1 and not trials.checkpoint.is_spent and not trials.of(graph, few, few).failed
    return Fault(graph, few, trial if few == places else trials.of(graph, few), fused)


def _same(trial: Trial, other: Trial) -> bool:
    """Cutting may provoke another error, which is not the one to follow."""
    if trial.status == other.status == "error":
        return SequenceMatcher(None, gist(trial.reason).split(), gist(other.reason).split()).ratio() >= _ALIKE
    return trial.status == other.status


def _is_like(graph: TracedGraph, place: int, fault: Fault) -> bool:
    """Whether the node would fail for the same cause: it has the last operator, after one of the others."""
    *before, last = (node.op_type for node in fault.nodes)
    node = graph.graph.node[place]
    if place == fault.places[-1] or node.op_type != last or subgraphs(node):
        return place == fault.places[-1]
    return not before or any(graph.graph.node[parent].op_type in before for parent in graph.parents(place))


def one_of_each(graph: TracedGraph, ops: Set[str]) -> list[int]:
    """For each operator that computes, its first node. One with subgraphs may hold any, so all count."""
    nodes = [(place, graph.graph.node[place]) for place in reversed(graph.live)]
    first = {operator_name(n.domain, n.op_type): place for place, n in nodes if not only_moves(n)}
    return sorted({*(first[op] for op in first.keys() & ops), *(place for place, n in nodes if subgraphs(n))})


def suspects(trials: Trials, graph: TracedGraph, fusions: bool) -> list[int]:
    """The nodes whose results differ from the reference's, be it only for what they were given.

    Exposing a value switches its fusion off. So for `fusions` there are two runs, each exposing every other.
    """
    depth: dict[int, int] = {}
    for place in graph.live:
        depth[place] = 1 + max((depth.get(parent, 0) for parent in graph.parents(place)), default=0)
    halves = [[place for place in graph.live if depth[place] % 2 == odd] for odd in (0, 1)]
    runs = [half for half in halves if half] if fusions else [list(graph.live)]
    return sorted({place for exposed in runs for place in _differing(trials, graph, exposed)})


def _differing(trials: Trials, graph: TracedGraph, exposed: Sequence[int]) -> Iterator[int]:
    piece = graph.cut(graph.live, exposed)
    actual = trials.run(("exposed", *exposed), piece)
    if isinstance(actual, Trial):
        yield from exposed
        return
    for name, expected in piece.expected.items():
        # A runtime may keep its inner values in other types and shapes.
        alike = not type_or_shape_difference(actual.get(name), expected)
        if alike and node_difference(actual[name], expected, Tolerance(trials.precision)):
            yield graph.maker[name]


def _signature(graph: TracedGraph, place: int) -> tuple[object, ...]:
    """Equal for nodes that a runtime has no reason to treat differently."""
    node = graph.graph.node[place]
    inputs = (type_and_shape(graph.values.get(name)) for name in node.input)
    return node.op_type, *(attribute.SerializeToString() for attribute in node.attribute), *inputs
