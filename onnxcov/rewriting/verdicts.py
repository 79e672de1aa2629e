"""A backend's verdict on a use, once the model is rewritten."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from onnxcov.backends.findings import Caveat, Verdict
from onnxcov.census.records import Use
from onnxcov.rewriting.records import Lowered, Rewriting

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
