"""Entry points: `plan`, `compare` for several strategies at once, and `choose` for a set alone."""

from collections.abc import Callable, Iterable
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
from onnxcov.planning.solver.ordering import WorkLimit, best_order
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
from onnxcov.planning.solver.search import BestOrder, Deadline, Objective, SetGoal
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
    on_set: Callable[[frozenset[str], Proof], object] | None = None,
    spent: float = 0,
) -> dict[Strategy, Plan]:
    """A plan by each strategy. The optimal one starts from the other two, so they come at no extra cost.

    `on_set` is given the optimal plan's units and their proof before they are ordered. The seconds `spent`
    on stating the problem count against the time limit, up to half of it.
    """
    deadline, strategies = Deadline.after(max(time_limit - spent, time_limit / 2)), list(strategies)
    encoding = encode(problem)
    task = _task(encoding, goal, deadline)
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
        plans["optimal"] = _optimal(
            task, list(orders.values()), _work_limit(goal, time_limit), deadline, on_set
        )
    return {strategy: plans[strategy] for strategy in strategies}


def choose(encoding: Encoding, target: Target, strategy: Strategy, deadline: Deadline) -> frozenset[str]:
    """The units of the plan for a target, without the search for their order."""
    task = _task(encoding, target, deadline)
    if strategy != "optimal" or task.goal is None:
        return frozenset(encoding.units_of(union(_baseline(task, strategy))))
    baselines = [_baseline(task, other) for other in STRATEGIES[1:]]
    return frozenset(encoding.units_of(_choose(task, task.goal, baselines, deadline)[0]))


@dataclass(frozen=True)
class _Task:
    encoding: Encoding
    goal: SetGoal | None
    required: int
    """The items for the required models. A baseline and a whole ranking start with them."""


def _task(encoding: Encoding, goal: Goal, deadline: Deadline) -> _Task:
    check_required(encoding)
    task = _Task(encoding, _set_goal(encoding, goal), for_required(encoding.instance, deadline.part(0.5)))
    if task.goal and encoding.instance.cost_of(task.required) > task.goal.cost:
        raise over_budget(encoding, task.required)
    return task


def _work_limit(goal: Goal, time_limit: float) -> WorkLimit:
    """A ranking is all order. A set's order gets a moment, and any time beyond the default limit."""
    if goal is None:
        return WorkLimit.of_seconds(0.07 * time_limit, 0.45 * time_limit, 0.15 * time_limit)
    spare = max(0.0, time_limit - DEFAULT_TIME_LIMIT)
    return WorkLimit.of_seconds(0.007 * time_limit + 0.07 * spare, 0.45 * spare, 0.1 * time_limit)


def _set_goal(encoding: Encoding, goal: Goal) -> SetGoal | None:
    if goal is None:
        return None
    if not isinstance(goal, Target):
        return SetGoal("max_weight", floor(exact(goal.limit) * encoding.cost_scale), 0)
    weight = ceil(exact(goal.share) * encoding.total_weight) - encoding.ready_weight
    if weight > encoding.instance.weight:
        raise target_out_of_reach(encoding)
    return SetGoal("min_cost", sum(encoding.instance.costs), weight)


def _baseline(task: _Task, strategy: Strategy) -> Order:
    """The strategy's order, unit by unit, as far as the goal takes it."""
    encoding, goal, instance = task.encoding, task.goal, task.encoding.instance
    if strategy == "frequency":
        moves = frequency_moves(encoding, task.required)
    else:
        moves = greedy_moves(instance, task.required, goal)
    order = encoding.unit_by_unit([task.required, *moves])
    if goal is None:
        return order
    if goal.objective == "max_weight":
        return order[: sum(instance.cost_of(written) <= goal.cost for written in prefixes(order)[1:])]
    short_of_it = sum(weight < goal.weight for weight in weights_along(instance, order))
    return order[: max(short_of_it, len(encoding.units_of(task.required)))]


def _optimal(
    task: _Task,
    baselines: list[Order],
    limit: WorkLimit,
    deadline: Deadline,
    on_set: Callable[[frozenset[str], Proof], object] | None,
) -> Plan:
    encoding, instance, set_proof = task.encoding, task.encoding.instance, None
    if task.goal is None:
        ordered = _ranking(task, baselines, limit, deadline)
    else:
        items, bound = _choose(task, task.goal, baselines, deadline.part(0.85))
        set_proof = _set_proof(encoding, task.goal, items, bound)
        if on_set:
            on_set(frozenset(encoding.units_of(items)), set_proof)
        orders = [[*(move & items for move in order), items] for order in baselines]
        ordered = best_order(instance.within(items), orders, limit, deadline)
    result = decode(encoding, ordered.order, "optimal")
    least_wait = encoding.as_cost(ordered.bound) / (result.weight * encoding.weight_scale or 1)
    order_proof = Proof(result.mean_wait, least_wait)
    return replace(result, set_proof=set_proof, order_proof=order_proof, timed_out=deadline.hit)


def _set_proof(encoding: Encoding, goal: SetGoal, items: int, bound: int) -> Proof:
    figures = goal.value_of(encoding.instance, items), bound
    if goal.objective == "min_cost":
        return Proof(*map(encoding.as_cost, figures))
    return Proof(*(encoding.as_weight(encoding.ready_weight + figure) for figure in figures))


def _choose(task: _Task, goal: SetGoal, baselines: list[Order], deadline: Deadline) -> tuple[int, int]:
    """The best set and its bound. Ties in cost go to the heaviest, and ties in weight to the cheapest."""
    instance = task.encoding.instance
    if goal.weight == instance.weight and not instance.has_choices:  # there is nothing to leave out
        items = union(group.needs for group in instance.groups if group.weight or group.required)
        return items, goal.value_of(instance, items)
    selector = Selector(instance, baselines, deadline)
    items, bound = selector.best(goal, deadline.part(0.9))
    other: Objective = "max_weight" if goal.objective == "min_cost" else "min_cost"
    items, _ = selector.best(SetGoal(other, instance.cost_of(items), instance.weight_of(items)), deadline)
    return items, bound


def _ranking(task: _Task, baselines: list[Order], limit: WorkLimit, deadline: Deadline) -> BestOrder:
    """The best order of the required models' items, then the best of the rest."""
    instance = task.encoding.instance
    if not task.required:
        return best_order(instance, baselines, limit, deadline)
    first = best_order(instance.within(task.required), baselines, limit.part(0.5), deadline.part(0.5))
    later = [[move & ~task.required for move in order] for order in baselines]
    rest = best_order(instance.after(task.required), later, limit.part(0.5), deadline)
    order = [*first.order, task.required, *rest.order]
    wait = total_wait(instance, order)
    return BestOrder(order, wait, wait - first.gap - rest.gap)
