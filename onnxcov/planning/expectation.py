"""What a plan will cover of similar models that were not scanned, and the target that gives a wanted share.

Each family is left out in turn. Its models still count if they run on the units that the plan holds for the
sake of the other families.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from math import ceil, floor, sqrt
from typing import NamedTuple

from onnxcov.base.wording import counted, share
from onnxcov.planning.solver.records import Choice, Problem, Strategy, Target, Unreachable

LEAST_FAMILIES = 10
LEAST_EFFECTIVE_FAMILIES = 5
_Z = 1.96
"""For an interval of 95%."""


@dataclass(frozen=True, slots=True)
class Expectation:
    """Shares are of the weight, from 0 to 1."""

    share: float | None
    """None where all the weight is in one family, so that none can be left out."""
    low: float
    high: float
    families: int
    effective_families: float
    """How many families of equal weight would tell as much."""

    @property
    def too_few_families(self) -> bool:
        return self.families < LEAST_FAMILIES or self.effective_families < LEAST_EFFECTIVE_FAMILIES


class _Needs(NamedTuple):
    units: frozenset[str]
    choices: frozenset[Choice]

    def met_by(self, there: frozenset[str]) -> bool:
        return self.units <= there and all(any(map(there.issuperset, choice.ways)) for choice in self.choices)


def expectation(problem: Problem, families: Sequence[Hashable], units: Collection[str]) -> Expectation:
    """For a plan of these units, given each model's family."""
    weights: dict[Hashable, dict[_Needs, float]] = defaultdict(lambda: defaultdict(float))
    for model, family in zip(problem.models, families, strict=True):
        if model.weight or model.required:
            weights[family][_Needs(model.units, model.choices)] += float(model.weight)
    there = problem.have.union(units)
    used = _units_used([needs for its in weights.values() for needs in its], there, problem.have)
    used_by = [frozenset[str]().union(*(used.get(needs, ()) for needs in its)) for its in weights.values()]
    users = Counter(chain.from_iterable(used_by))
    alone = frozenset(unit for unit, count in users.items() if count == 1)
    kept = sum(
        weight
        for its, its_units in zip(weights.values(), used_by, strict=True)
        for needs, weight in its.items()
        if needs in used and (used[needs].isdisjoint(alone) or needs.met_by(there - (its_units & alone)))
    )
    totals = [total for its in weights.values() if (total := sum(its.values()))]
    if len(totals) < 2:
        return Expectation(None, 0.0, 1.0, len(totals), len(totals))
    estimate, effective = min(1.0, kept / sum(totals)), sum(totals) ** 2 / sum(total**2 for total in totals)
    return Expectation(estimate, *_wilson_interval(estimate, effective), len(totals), effective)


def _units_used(
    models: Collection[_Needs], there: frozenset[str], have: frozenset[str]
) -> dict[_Needs, frozenset[str]]:
    """The planned units that each covered model runs on. At a choice it takes the commonest that it can."""
    covered = {needs for needs in set(models) if needs.met_by(there)}
    choices = frozenset[Choice]().union(*(needs.choices for needs in covered))
    users = Counter(unit for needs in models if choices and needs in covered for unit in needs.units)
    way_of = {
        choice: max(
            (way - have for way in choice.ways if way <= there),
            key=lambda way: min((users[unit] for unit in way), default=len(models) + 1),
        )
        for choice in choices
    }
    return {needs: (needs.units - have).union(*map(way_of.__getitem__, needs.choices)) for needs in covered}


def _wilson_interval(estimate: float, samples: float) -> tuple[float, float]:
    pull = _Z**2 / samples
    middle = (estimate + pull / 2) / (1 + pull)
    half = sqrt(pull * estimate * (1 - estimate) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(estimate, middle - half)), min(1.0, max(estimate, middle + half))


def target_for(
    wanted: Fraction, problem: Problem, families: Sequence[Hashable], strategy: Strategy, time_limit: float
) -> Fraction:
    """A target whose plan is expected to cover the wanted share, found by bisection in whole percent.

    The last resort is to cover all that can be covered. Raises `Unreachable` if that is not enough.
    """
    from onnxcov.planning.solver.encoding import encode
    from onnxcov.planning.solver.planner import choose
    from onnxcov.planning.solver.search import Deadline

    deadline, encoding = Deadline.after(time_limit), encode(problem)

    def expected_at(target: Fraction) -> Expectation:
        return expectation(problem, families, choose(encoding, Target(target), strategy, deadline.part(0.4)))

    def is_enough(expected: Expectation) -> bool:
        return round(expected.share or 0, 9) >= round(float(wanted), 9)

    most = Fraction(encoding.ready_weight + encoding.instance.weight, encoding.total_weight)
    best = expected_at(most)
    if best.too_few_families:
        raise Unreachable(f"--expect cannot tell from {too_few(best)}; scan more models, or use --target")
    if not is_enough(best):
        raise Unreachable(
            f"--expect {float(100 * wanted):.10g}% is out of reach: even a plan for every model that can be "
            f"covered is expected to cover {share(floor(1000 * (best.share or 0)), 1000)} of similar ones; "
            "ask for less, or scan more models"
        )
    low, high = floor(100 * wanted), ceil(100 * most)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(expected_at(Fraction(middle, 100))) else (middle + 1, high)
    return min(most, Fraction(high, 100))


def too_few(expected: Expectation) -> str:
    """Such as `3 families, where it takes 10`."""
    families = counted(expected.families, "family", "families")
    if expected.families >= LEAST_FAMILIES:
        return f"{families}, as a few of them hold most of the weight"
    return f"{families}, where it takes {LEAST_FAMILIES}"
