"""What a use runs as, and the verdict on it, once its model is rewritten. Imports onnx only to lower."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from onnxcov.census.records import Model, Use
from onnxcov.coverage.support import Caveat, Verdict, judge, load
from onnxcov.profiles.profile import Profile
from onnxcov.rewriting.records import Lowered, Rewriting, Supports


class Replacement(NamedTuple):
    """What runs in place of a use or a model."""

    nodes: Counter[Use]
    lowered: frozenset[Lowered] = frozenset()
    opset: int | None = None
    """The least that the model must then have."""


Replacer = Callable[[Use], Replacement]


def matched(profile: Profile, rewriting: Rewriting) -> tuple[Profile, Rewriting]:
    """Where sizes are fixed, the backend gets them so; and lowering keeps track of those that it limits."""
    if rewriting.fold == "static":
        profile = replace(profile, front_end=replace(profile.front_end, folds="static"))
    return profile, replace(rewriting, sized=profile.reads_sizes)


def is_removed(profile: Profile, rewriting: Rewriting, use: Use, strict: bool) -> bool:
    """Whether the use is folded, dropped or fused before the run. Pass what `matched` gives."""
    return rewriting.drops(use) or load(profile, use, strict)[0] is None


def replacer(rewriting: Rewriting, supports: Supports) -> Replacer:
    """A use that has no kernel and that no lowering helps stays as it is."""
    search = None
    if rewriting.lower:
        from onnxcov.rewriting.lowering import LoweringSearch

        search = LoweringSearch(rewriting, supports)

    @cache
    def in_place_of(use: Use) -> Replacement:
        if rewriting.drops(use):
            return Replacement(
                Counter(), frozenset([] if rewriting.folds(use.fold) else [Lowered(use.op, ())])
            )
        if search and (lowering := search.lowering(use)):
            return Replacement(lowering.kernels, frozenset([lowering.summary]), lowering.replacement.opset)
        return Replacement(Counter([use]))

    return in_place_of


def replace_all(model: Model, in_place_of: Replacer) -> Replacement:
    nodes, lowered = Counter[Use](), set[Lowered]()
    for found in model.occurrences:
        replacement = in_place_of(found.use)
        lowered |= replacement.lowered
        for use, count in replacement.nodes.items():
            nodes[use] += found.nodes * count
    return Replacement(nodes, frozenset(lowered))


def judge_replaced(profile: Profile, use: Use, replacement: Replacement, strict: bool) -> Verdict:
    if use in replacement.nodes:
        return judge(profile, use, strict)
    verdicts = [judge(profile, step, strict) for step in replacement.nodes]
    caveats = [caveat for verdict in verdicts for caveat in verdict.caveats]
    if (opset := replacement.opset) and opset > (use.model_opset or use.opset or opset):
        caveats.append(Caveat(use.op, f"lowering it moves the whole model to opset {opset}"))
    return Verdict((), tuple(dict.fromkeys(caveats)), frozenset().union(*(v.unchecked for v in verdicts)))
