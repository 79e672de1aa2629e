"""From a problem's names and fractions to bits and integers, and back to a plan or to why there is none."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from math import lcm

from onnxcov.base.wording import counted, share, some_of
from onnxcov.planning.solver.instance import (
    Group,
    Instance,
    Order,
    bits,
    moves_until_it_runs,
    prefixes,
    union,
    weights_along,
)
from onnxcov.planning.solver.records import (
    Choice,
    ModelNeeds,
    Number,
    Plan,
    Problem,
    Step,
    Strategy,
    Unreachable,
    exact,
)


@dataclass(frozen=True)
class Encoding:
    problem: Problem
    instance: Instance
    units: tuple[str, ...]
    """The first items, the most used first. The set-ups follow them."""
    items_of_unit: tuple[int, ...]
    """Each unit together with its family's set-up."""
    names: dict[Group, list[str]]
    """The models that can be reached, by their needs and total weight."""
    unreachable: tuple[str, ...]
    total_weight: int
    ready_weight: int
    weight_scale: int
    cost_scale: int

    def units_of(self, items: int) -> tuple[str, ...]:
        return tuple(self.units[item] for item in bits(items) if item < len(self.units))

    def unit_by_unit(self, order: Order) -> Order:
        """The same order with one unit in each move."""
        items = dict.fromkeys(item for move in order for item in bits(move) if item < len(self.units))
        return [self.items_of_unit[item] for item in items]

    def as_weight(self, weight: int) -> Fraction:
        return Fraction(weight, self.weight_scale)

    def as_cost(self, cost: int) -> Fraction:
        return Fraction(cost, self.cost_scale)


@dataclass
class _SameNeeds:
    """Models with the same needs, less what is there already and the ways that are ruled out."""

    units: frozenset[str]
    choices: list[list[frozenset[str]]]
    names: list[str]
    weight: int = 0
    required: bool = False


def encode(problem: Problem) -> Encoding:
    fractions = {weight: exact(weight) for weight in {model.weight for model in problem.models}}
    weight_scale = lcm(*(fraction.denominator for fraction in fractions.values()))
    weights = {weight: int(fraction * weight_scale) for weight, fraction in fractions.items()}
    reachable, unreachable = _gather(problem, weights)
    units = _by_frequency(reachable)
    costs, items_of_unit = _items(problem, units)
    cost_scale = lcm(*(cost.denominator for cost in costs))

    @cache
    def mask(way: frozenset[str]) -> int:
        return union(items_of_unit[unit] for unit in way)

    names: dict[Group, list[str]] = defaultdict(list)
    groups = []
    for alike in reachable:
        choices = tuple(tuple(map(mask, ways)) for ways in alike.choices)
        groups.append(Group(mask(alike.units), choices, alike.weight, alike.required).after(0))
        names[groups[-1]] += alike.names
    empty = Instance(tuple(int(cost * cost_scale) for cost in costs), ())
    return Encoding(
        problem=problem,
        instance=empty.with_groups(sorted(groups)),
        units=units,
        items_of_unit=tuple(items_of_unit.values()),
        names=dict(names),
        unreachable=tuple(sorted(unreachable)),
        total_weight=sum(weights[model.weight] for model in problem.models),
        ready_weight=sum(group.weight for group in groups if group.runs_with(0)),
        weight_scale=weight_scale,
        cost_scale=cost_scale,
    )


def _gather(problem: Problem, weights: dict[Number, int]) -> tuple[list[_SameNeeds], list[str]]:
    """The models that can be reached, equal ones together, and the names of the others."""
    banned = problem.never - problem.have

    @cache
    def open_ways(choice: Choice) -> list[frozenset[str]]:
        return [way - problem.have for way in choice.ways if not way & banned]

    gathered: dict[tuple[frozenset[str], frozenset[Choice]], _SameNeeds] = {}
    for model in problem.models:
        if (key := (model.units, model.choices)) not in gathered:
            gathered[key] = _SameNeeds(model.units - problem.have, list(map(open_ways, model.choices)), [])
        alike = gathered[key]
        alike.names.append(model.name)
        alike.weight += weights[model.weight]
        alike.required |= model.required
    reachable, unreachable = [], []
    for alike in gathered.values():
        if alike.units & banned or not all(alike.choices):
            unreachable += alike.names
        else:
            reachable.append(alike)
    return reachable, unreachable


def _by_frequency(models: list[_SameNeeds]) -> tuple[str, ...]:
    """Every unit that could be of use, by the weight of the models that use it as they stand."""
    usage: dict[str, int] = defaultdict(int)
    for alike in models:
        unmet = [ways for ways in alike.choices if all(ways)]
        for unit in alike.units.union(*(ways[0] for ways in unmet)):
            usage[unit] += alike.weight
        for unit in frozenset[str]().union(*(way for ways in alike.choices for way in ways)):
            usage.setdefault(unit, 0)
    return tuple(sorted(usage, key=lambda unit: (-usage[unit], unit)))


def _items(problem: Problem, units: tuple[str, ...]) -> tuple[list[Fraction], dict[str, int]]:
    """The cost of each item, and the items that each unit takes."""
    costs = [exact(problem.costs.get(unit, 1)) for unit in units]
    paid = {problem.families.get(unit) for unit in problem.have}
    setups: dict[str, int] = {}
    items_of_unit = {}
    for item, unit in enumerate(units):
        items_of_unit[unit] = 1 << item
        family = problem.families.get(unit)
        if family is not None and family not in paid and problem.setup_costs.get(family):
            if family not in setups:
                setups[family] = 1 << len(costs)
                costs.append(exact(problem.setup_costs[family]))
            items_of_unit[unit] |= setups[family]
    return costs, items_of_unit


def decode(encoding: Encoding, order: Order, strategy: Strategy) -> Plan:
    """The plan that follows an order, with no claim of proof."""
    instance = encoding.instance
    order = encoding.unit_by_unit(order)
    written = prefixes(order)
    unlocked: dict[int, list[str]] = defaultdict(list)
    for group, names in encoding.names.items():
        unlocked[moves_until_it_runs(group, written)] += names
    gained = weights_along(instance, order)
    steps, covered, waited = [], len(unlocked[0]), 0
    for number, move in enumerate(order, 1):
        spent = instance.cost_of(written[number])
        covered += len(unlocked[number])
        waited += spent * (gained[number] - gained[number - 1])
        steps.append(
            Step(
                unit=encoding.units_of(move)[0],
                cost=encoding.as_cost(instance.cost_of(move & ~written[number - 1])),
                spent=encoding.as_cost(spent),
                covered=covered,
                weight=encoding.as_weight(encoding.ready_weight + gained[number]),
                unlocked=tuple(sorted(unlocked[number])),
            )
        )
    return Plan(
        strategy=strategy,
        steps=tuple(steps),
        total=len(encoding.problem.models),
        total_weight=encoding.as_weight(encoding.total_weight),
        ready=tuple(sorted(unlocked[0])),
        ready_weight=encoding.as_weight(encoding.ready_weight),
        unreachable=encoding.unreachable,
        mean_wait=encoding.as_cost(waited) / (encoding.ready_weight + gained[-1] or 1),
    )


def check_required(encoding: Encoding) -> None:
    if blocked := [model for model in _ruled_out(encoding) if model.required]:
        names = some_of([model.name for model in blocked], 3)
        raise Unreachable(f"required, but ruled out: {names}; in the way: {_banned_units(encoding, blocked)}")


def target_out_of_reach(encoding: Encoding) -> Unreachable:
    blocked, models = _ruled_out(encoding), encoding.problem.models
    most = share(float(Fraction(encoding.ready_weight + encoding.instance.weight, encoding.total_weight)), 1)
    if len({model.weight for model in models}) > 1:
        most += " by weight"
    return Unreachable(
        f"the target is out of reach: at most {len(models) - len(blocked):,} of "
        f"{counted(len(models), 'model')} ({most}) can be covered; "
        f"in the way: {_banned_units(encoding, blocked)}"
    )


def over_budget(encoding: Encoding, items: int) -> Unreachable:
    """For required models that take these items, which the budget does not pay for."""
    cost = encoding.as_cost(encoding.instance.cost_of(items))
    units = some_of(encoding.units_of(items))
    return Unreachable(f"the required models alone take a budget of {float(cost):.12g}, for {units}")


def _ruled_out(encoding: Encoding) -> list[ModelNeeds]:
    names = set(encoding.unreachable)
    return [model for model in encoding.problem.models if model.name in names]


def _banned_units(encoding: Encoding, models: Iterable[ModelNeeds]) -> str:
    """Each with the number of models that it holds back, most first."""
    banned = encoding.problem.never - encoding.problem.have

    def in_the_way(model: ModelNeeds) -> frozenset[str]:
        closed = [choice for choice in model.choices if all(way & banned for way in choice.ways)]
        return model.units.union(*(way for choice in closed for way in choice.ways)) & banned

    counts = Counter(unit for model in models for unit in in_the_way(model))
    units = sorted(counts, key=lambda unit: (-counts[unit], unit))
    return some_of([f"{unit} ({counted(counts[unit], 'model')})" for unit in units])
