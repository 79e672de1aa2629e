"""For each number of units, the most that any such set covers."""

from dataclasses import replace
from functools import cache

from onnxcov.planning.solver.encoding import check_required, encode
from onnxcov.planning.solver.heuristics import frequency_moves, greedy_moves, without_redundant
from onnxcov.planning.solver.records import DEFAULT_TIME_LIMIT, FrontierPoint, Problem, Proof
from onnxcov.planning.solver.search import Deadline, SetGoal
from onnxcov.planning.solver.selection import Selector, for_required

_TIME_SHARES = 4
"""At first a size gets this many times its even share of the time, since most need less."""


def frontier(problem: Problem, time_limit: float = DEFAULT_TIME_LIMIT) -> tuple[FrontierPoint, ...]:
    """A point for each size from 1, or from what the required models take, until nothing is left to gain.

    It counts units, so costs play no part.
    """
    deadline = Deadline.after(time_limit)
    encoding = encode(replace(problem, costs={}, setup_costs={}))
    check_required(encoding)
    instance = encoding.instance
    required = for_required(instance, deadline.part(0.5))
    baselines = frequency_moves(encoding, required), greedy_moves(instance, required)
    orders = [encoding.unit_by_unit([required, *moves]) for moves in baselines]
    selector = Selector(instance, orders, deadline)
    sizes = range(max(1, required.bit_count()), instance.items.bit_count() + 1)
    bounds = _bounds(selector, sizes, deadline.part(0.9))

    @cache
    def models_covered_by(items: int) -> int:
        return sum(len(names) for group, names in encoding.names.items() if group.runs_with(items))

    points = []
    for size in sizes:
        items, _, weight = selector.best_known(SetGoal("max_weight", size, 0))
        items = without_redundant(instance, items)
        value, bound = (encoding.as_weight(encoding.ready_weight + gain) for gain in (weight, bounds[size]))
        units = encoding.units_of(items)
        points.append(FrontierPoint(size, units, models_covered_by(items), value, Proof(value, bound)))
        if weight == instance.weight:
            break
    return tuple(points)


def _bounds(selector: Selector, sizes: range, deadline: Deadline) -> dict[int, int]:
    """Searches each size, then again those that ran short of time. The selector keeps the sets found."""
    goals = {size: SetGoal("max_weight", size, 0) for size in sizes}
    bounds = {size: selector.quick_bound(goal) for size, goal in goals.items()}
    for shares in (_TIME_SHARES, 1):
        unproven = [size for size in sizes if selector.best_known(goals[size]).weight < bounds[size]]
        for done, size in enumerate(unproven):
            if deadline.passed():
                break
            _, bound = selector.best(goals[size], deadline.part(min(1, shares / (len(unproven) - done))))
            bounds[size] = min(bounds[size], bound)
    for size in reversed(sizes[:-1]):
        bounds[size] = min(bounds[size], bounds[size + 1])
    return bounds
