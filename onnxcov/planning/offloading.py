"""A plan that aims at FLOPs. The solver's sets are then parts of models: the nodes with the same needs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from math import inf

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import share, some_of
from onnxcov.census.records import Census, Model, Occurrence
from onnxcov.coverage.needs import Need, Needs
from onnxcov.planning.settings import PlanSettings
from onnxcov.planning.solver.records import (
    Choice,
    FrontierPoint,
    ModelNeeds,
    Plan,
    Problem,
    Unreachable,
    exact,
)

PARTS = 10**9
"""Shares are rounded to so many parts of the whole, as the solver needs whole numbers of modest size."""


def demands_of(needs: Sequence[Need]) -> tuple[frozenset[str], frozenset[Choice]]:
    """Needs as the solver takes them."""
    units = frozenset(need.unit.name for need in needs if not need.alternatives)
    ways = ((need.unit.name, tuple(frozenset([u.name]) for u in need.alternatives)) for need in needs)
    return units, frozenset(Choice(name, others) for name, others in ways if others)


def left_to_run(model: Model, needs: Needs) -> list[Occurrence]:
    """Without what is folded, dropped or fused before the run."""
    return [found for found in model.occurrences if (its := needs.direct.get(found.use)) and its.loaded]


def total_flops(occurrences: Sequence[Occurrence]) -> int:
    """0 where any is unknown, as a model then has no shares."""
    flops = [found.flops for found in occurrences]
    return 0 if None in flops else sum(filter(None, flops))


def flops_problem(census: Census, settings: PlanSettings, needs: Needs, by_models: Problem) -> Problem:
    """Each model's weight is spread over its uses by their FLOPs, and the whole weighs 1."""
    runs = [
        (exact(its.weight), left, total)
        for model, its in zip(census.models, by_models.models, strict=True)
        if (total := total_flops(left := left_to_run(model, needs)))
    ]
    if not (all_weight := sum(weight for weight, _, _ in runs)):
        raise OnnxcovError(
            f"--aim flops: the FLOPs of no model {'with a weight' if runs else 'of this census'} are known; "
            "`onnxcov scan` of the files records them, and `scan --deep` of remote ones"
        )
    shares: dict[tuple[Need, ...], float] = {}
    for weight, left, total in runs:
        flops: Counter[tuple[Need, ...]] = Counter()
        for found in left:
            if found.flops and weight:
                flops[needs.of[found.use]] += found.flops
        for its_needs, count in flops.items():
            shares[its_needs] = shares.get(its_needs, 0) + float(weight / all_weight) * (count / total)
    parts = {its_needs: max(1, round(PARTS * part)) for its_needs, part in shares.items()}
    whole = sum(parts.values())
    weights = {its_needs: Fraction(count, whole) for its_needs, count in parts.items()}
    _check_reach(weights, settings)
    sets = [ModelNeeds("", *demands_of(its_needs), weight=weight) for its_needs, weight in weights.items()]
    sets += [replace(model, weight=0) for model in by_models.models if model.required]
    return replace(by_models, models=tuple(sets))


def _check_reach(weights: dict[tuple[Need, ...], Fraction], settings: PlanSettings) -> None:
    barred = {its: [need for need in its if settings.never.issuperset(need.units)] for its in weights}
    most = sum(weight for its, weight in weights.items() if not barred[its])
    if settings.target is not None and most < settings.target:
        names = some_of(sorted({need.unit.name for its in barred.values() for need in its}))
        raise Unreachable(
            f"the target is out of reach: at most {share(float(most), 1)} of FLOPs can be offloaded; "
            f"in the way: {names}"
        )


def with_whole_models(plan: Plan, by_models: Problem) -> Plan:
    """Its counts and names become those of the models that it covers. Its weights stay shares of FLOPs."""
    unlocked = _unlocked(by_models, plan.units)
    steps, covered = [], len(unlocked[0])
    for step, names in zip(plan.steps, unlocked[1:], strict=True):
        covered += len(names)
        steps.append(replace(step, covered=covered, unlocked=tuple(names)))
    unreachable = (
        model.name
        for model in by_models.models
        if model.units & by_models.never
        or any(all(way & by_models.never for way in choice.ways) for choice in model.choices)
    )
    return replace(
        plan,
        steps=tuple(steps),
        total=len(by_models.models),
        ready=tuple(unlocked[0]),
        unreachable=tuple(unreachable),
    )


def point_with_whole_models(point: FrontierPoint, by_models: Problem) -> FrontierPoint:
    return replace(point, covered=sum(map(len, _unlocked(by_models, point.units))))


def _unlocked(by_models: Problem, order: Sequence[str]) -> list[list[str]]:
    """The models that are first covered after no step, after one, and so on."""
    steps = {unit: step for step, unit in enumerate(order, 1)}

    def written_at(units: Iterable[str]) -> float:
        return max((steps.get(unit, inf) for unit in units), default=0)

    unlocked: list[list[str]] = [[] for _ in range(len(order) + 1)]
    for model in by_models.models:
        step = max(
            [written_at(model.units), *(min(map(written_at, choice.ways)) for choice in model.choices)]
        )
        if step < inf:
            unlocked[int(step)].append(model.name)
    return unlocked
