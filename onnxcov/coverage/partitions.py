"""Into how many pieces a fallback to the CPU cuts a model."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from onnx import GraphProto, ModelProto

from onnxcov.base.workers import Lost, Pool
from onnxcov.census.records import Model, Use
from onnxcov.census.scanning import FILE_LIMITS
from onnxcov.census.uses import node_uses
from onnxcov.graph.inference import with_inferred_types
from onnxcov.graph.loading import load_structure
from onnxcov.graph.prepare import prepare
from onnxcov.graph.walker import needed_names, subgraphs


class Step(NamedTuple):
    """A node, with no more than partitioning needs."""

    use: Use
    sources: tuple[int, ...]
    """The earlier steps of its graph whose outputs it, or one of its subgraphs, reads."""
    subgraphs: tuple[tuple["Step", ...], ...] = ()


Outline = tuple[Step, ...]
Test = Callable[[Use], bool]


def count_partitions(outline: Outline, supported: Test, vanishes: Test = lambda _use: False) -> int:
    """The fewest groups of supported nodes that can each run in one piece, with the CPU's nodes between them.

    That is the most runs of supported nodes on any one path. A control-flow node is offloaded only with
    everything in it; otherwise its subgraphs are cut up in their turn.
    """
    return _partitions(outline, supported, vanishes)[0]


def read_outline(model: Model) -> Outline | None:
    """None where the census's file is not at hand, or is no longer the one that was counted."""
    if model.path is None or model.member:
        return None
    # onnx's shape inference can crash on odd models.
    [(_, outline)] = Pool(1, FILE_LIMITS.seconds, FILE_LIMITS.memory_bytes).run(
        _read, [model.path], fork=True
    )
    if isinstance(outline, Lost) or _uses(outline) != {occurrence.use for occurrence in model.occurrences}:
        return None
    return outline


def outline_of(model: ModelProto) -> Outline:
    """The model is prepared in place."""
    prepare(model)
    model = with_inferred_types(model)
    uses = (use for _, use in node_uses(model))

    def steps(graph: GraphProto) -> Outline:
        makers: dict[str, int] = {}
        found = []
        for position, node in enumerate(graph.node):  # in the order of the walk
            sources = tuple({makers[name] for name in needed_names(node) if name in makers})
            found.append(Step(next(uses), sources, tuple(steps(inner) for _, inner in subgraphs(node))))
            makers.update(dict.fromkeys(node.output, position))
        return tuple(found)

    return steps(model.graph)


def _partitions(outline: Outline, supported: Test, vanishes: Test) -> tuple[int, bool]:
    """The count, and whether every node is supported."""
    # Stages alternate: the CPU has the even ones and the backend the odd ones.
    stages: list[int] = []
    nested, whole = 0, True
    for use, sources, graphs in outline:
        stage = max((stages[source] for source in sources), default=0)
        if use.op == "Constant" or vanishes(use):
            # A constant is data that whoever reads it takes along; a dropped node passes its input on.
            stages.append(stage if use.fold == "never" else 0)
            continue
        inner = [_partitions(graph, supported, vanishes) for graph in graphs]
        offloaded = supported(use) and all(is_whole for _, is_whole in inner)
        if not offloaded:
            nested, whole = nested + sum(count for count, _ in inner), False
        stages.append(stage + (stage % 2 != offloaded))
    return (max(stages, default=0) + 1) // 2 + nested, whole


def _read(path: Path) -> Outline:
    return outline_of(load_structure(path))


def _uses(outline: Outline) -> set[Use]:
    inner = (_uses(graph) for step in outline for graph in step.subgraphs)
    return {step.use for step in outline}.union(*inner)
