"""The planner's entry points: `plan`, and `compare` for several strategies at once."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import ceil, floor

from onnxcov.planning.solver.encoding import (
    Encoding,
    check_required,
    decode,
    encode,
    over_budget,
    target_out_of_reach,
)
from onnxcov.planning.solver.heuristics import frequency_moves, greedy_moves
from onnxcov.planning.solver.instance import Order, prefixes, total_wait, union, weights_along
from onnxcov.planning.solver.ordering import Effort, best_order
from onnxcov.planning.solver.records import (
    DEFAULT_TIME_LIMIT,
    STRATEGIES,
    Goal,
    Plan,
    Problem,
    Proof,
    Strategy,
    Target,
    exact,
)
from onnxcov.planning.solver.search import Best, Deadline, Ordered, Wish
from onnxcov.planning.solver.selection import Selector, for_required


def plan(
    problem: Problem,
    goal: Goal = None,
    strategy: Strategy = "optimal",
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> Plan:
    """The units to write, in order. Raises `Unreachable` if no plan meets the goal and the requirements."""
    return compare(problem, goal, [strategy], time_limit)[strategy]


def compare(
    problem: Problem,
    goal: Goal = None,
    strategies: Iterable[Strategy] = STRATEGIES,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> dict[Strategy, Plan]:
    """A plan by each strategy. The optimal one starts from the other two, so they come at no extra cost."""
    deadline, strategies = Deadline.after(time_limit), list(strategies)
    encoding = encode(problem)
    check_required(encoding)
    task = _Task(encoding, _wish(encoding, goal), for_required(encoding.instance, deadline.part(0.5)))
    if task.wish and encoding.instance.cost_of(task.head) > task.wish.cost:
        raise over_budget(encoding, task.head)
    orders = {
        strategy: _baseline(task, strategy)
        for strategy in STRATEGIES[1:]
        if strategy in strategies or "optimal" in strategies
    }
    plans = {
        strategy: replace(decode(encoding, order, strategy), timed_out=deadline.hit)
        for strategy, order in orders.items()
        if strategy in strategies
    }
    if "optimal" in strategies:
        plans["optimal"] = _optimal(task, list(orders.values()), _effort(goal, time_limit), deadline)
    return {strategy: plans[strategy] for strategy in strategies}


@dataclass(frozen=True)
class _Task:
    encoding: Encoding
    wish: Wish | None
    head: int
    """The items for the required models. A baseline and a whole ranking start with them."""


def _effort(goal: Goal, time_limit: float) -> Effort:
    """A ranking is all order. A set's order gets a moment, and any time beyond the default limit."""
    if goal is None:
        return Effort.of(0.07 * time_limit, 0.45 * time_limit)
    spare = max(0.0, time_limit - DEFAULT_TIME_LIMIT)
    return Effort.of(0.007 * time_limit + 0.07 * spare, 0.45 * spare)


def _wish(encoding: Encoding, goal: Goal) -> Wish | None:
    if goal is None:
        return None
    if not isinstance(goal, Target):
        return Wish("heaviest", floor(exact(goal.limit) * encoding.cost_scale), 0)
    weight = ceil(exact(goal.share) * encoding.total_weight) - encoding.ready_weight
    if weight > encoding.instance.weight:
        raise target_out_of_reach(encoding)
    return Wish("cheapest", sum(encoding.instance.costs), weight)


def _baseline(task: _Task, strategy: Strategy) -> Order:
    """The strategy's order, unit by unit, as far as the goal takes it."""
    encoding, wish, instance = task.encoding, task.wish, task.encoding.instance
    if strategy == "frequency":
        moves = frequency_moves(encoding, task.head)
    else:
        moves = greedy_moves(instance, task.head, wish)
    order = encoding.unit_by_unit([task.head, *moves])
    if wish is None:
        return order
    if wish.best == "heaviest":
        return order[: sum(instance.cost_of(written) <= wish.cost for written in prefixes(order)[1:])]
    short_of_it = sum(weight < wish.weight for weight in weights_along(instance, order))
    return order[: max(short_of_it, len(encoding.units_of(task.head)))]


def _optimal(task: _Task, baselines: list[Order], effort: Effort, deadline: Deadline) -> Plan:
    encoding, instance = task.encoding, task.encoding.instance
    if task.wish is None:
        ordered, set_bound = _ranking(task, baselines, effort, deadline), 0
    else:
        items, set_bound = _choose(task, task.wish, baselines, deadline.part(0.85))
        orders = [[*(move & items for move in order), items] for order in baselines]
        ordered = best_order(instance.within(items), orders, effort, deadline)
    result = decode(encoding, ordered.order, "optimal")
    least_wait = encoding.as_cost(ordered.bound) / (result.weight * encoding.weight_scale or 1)
    result = replace(result, order_proof=Proof(result.mean_wait, least_wait), timed_out=deadline.hit)
    if task.wish is None:
        return result
    if task.wish.best == "cheapest":
        return replace(result, set_proof=Proof(result.cost, encoding.as_cost(set_bound)))
    most_weight = encoding.as_weight(encoding.ready_weight + set_bound)
    return replace(result, set_proof=Proof(result.weight, most_weight))


def _choose(task: _Task, wish: Wish, baselines: list[Order], deadline: Deadline) -> tuple[int, int]:
    """The best set and its bound. Ties in cost go to the heaviest, and ties in weight to the cheapest."""
    instance = task.encoding.instance
    if wish.weight == instance.weight and not instance.has_choices:  # there is nothing to leave out
        items = union(group.needs for group in instance.groups if group.weight or group.required)
        return items, wish.figure(instance, items)
    selector = Selector(instance, baselines, deadline)
    items, bound = selector.best(wish, deadline.part(0.9))
    other: Best = "heaviest" if wish.best == "cheapest" else "cheapest"
    items, _ = selector.best(Wish(other, instance.cost_of(items), instance.weight_of(items)), deadline)
    return items, bound


def _ranking(task: _Task, baselines: list[Order], effort: Effort, deadline: Deadline) -> Ordered:
    """The best order of the required models' items, then the best of the rest."""
    instance = task.encoding.instance
    if not task.head:
        return best_order(instance, baselines, effort, deadline)
    first = best_order(instance.within(task.head), baselines, effort.part(0.5), deadline.part(0.5))
    later = [[move & ~task.head for move in order] for order in baselines]
    rest = best_order(instance.after(task.head), later, effort.part(0.5), deadline)
    order = [*first.order, task.head, *rest.order]
    wait = total_wait(instance, order)
    return Ordered(order, wait, wait - first.gap - rest.gap)
