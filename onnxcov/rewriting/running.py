"""What a model of the census would run once it is rewritten. Imports onnx only to lower."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from onnxcov.census.records import Model, Use
from onnxcov.rewriting.records import Lowered, Rewriting, Supports


class Running(NamedTuple):
    nodes: Counter[Use]
    lowered: frozenset[Lowered]


def runner(rewriting: Rewriting, supports: Supports) -> Callable[[Model], Running]:
    """A use that has no kernel and that no lowering helps stays as it is."""

    @cache
    def in_place_of(use: Use) -> tuple[Counter[Use], Lowered | None]:
        if rewriting.drops(use):
            return Counter(), None if rewriting.folds(use.fold) else Lowered(use.op, ())
        if chooser and (lowering := chooser.lowering(use)):
            return lowering.kernels, lowering.summary
        return Counter([use]), None

    def run(model: Model) -> Running:
        nodes, lowered = Counter[Use](), set()
        for use, count, _ in model.occurrences:
            kernels, way = in_place_of(use)
            for kernel, steps in kernels.items():
                nodes[kernel] += count * steps
            if way:
                lowered.add(way)
        return Running(nodes, frozenset(lowered))

    chooser = None
    if rewriting.lower:
        from onnxcov.rewriting.lowering import Chooser

        chooser = Chooser(rewriting, supports)
    return run
