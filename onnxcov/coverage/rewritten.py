"""What a use runs as, and the verdict on it, once its model is rewritten. Imports onnx only to lower."""

from collections import Counter
from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from onnxcov.census.records import Model, Use
from onnxcov.profiles.units import Caveat, Verdict
from onnxcov.rewriting.records import Lowered, Rewriting, Supports

if TYPE_CHECKING:
    from onnxcov.rewriting.lowering import Chooser, Lowering

Judge = Callable[[Use], Verdict]


def rewritten_verdict(use: Use, rewriting: Rewriting, judge: Judge) -> Verdict:
    """A use that no lowering helps keeps its own blockers."""
    if rewriting.drops(use):
        return Verdict()
    if (lowering := _lowering(use, rewriting, judge)) is None:
        return judge(use)
    verdicts = [judge(step) for step in lowering.kernels]
    caveats = [caveat for verdict in verdicts for caveat in verdict.caveats]
    if (opset := lowering.recipe.opset) and opset > (use.model_opset or use.opset or opset):
        caveats.append(Caveat(use.op, f"lowering it moves the whole model to opset {opset}"))
    unchecked = frozenset(aspect for verdict in verdicts for aspect in verdict.unchecked)
    return Verdict((), tuple(dict.fromkeys(caveats)), unchecked)


def lowered_as(use: Use, rewriting: Rewriting, judge: Judge) -> Lowered | None:
    """None for a use that stays as it is, or folds."""
    if rewriting.drops(use):
        return None if rewriting.folds(use.fold) or not judge(use).blockers else Lowered(use.op, ())
    lowering = _lowering(use, rewriting, judge)
    return lowering.summary if lowering else None


def _lowering(use: Use, rewriting: Rewriting, judge: Judge) -> "Lowering | None":
    return _chooser(rewriting, judge).lowering(use) if rewriting.lower else None


@lru_cache(maxsize=8)
def _chooser(rewriting: Rewriting, judge: Judge) -> "Chooser":
    from onnxcov.rewriting.lowering import Chooser

    return Chooser(rewriting, lambda use: not judge(use).blockers)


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
