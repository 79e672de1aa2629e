"""Good orders without search: by frequency, greedily by whole models, and by reverse greedy."""

from collections.abc import Iterator

import numpy as np

from onnxcov.planning.solver.batches import Coverage, Sums, as_floats, to_batch
from onnxcov.planning.solver.encoding import Encoding
from onnxcov.planning.solver.instance import Group, Instance, Order, bits, union
from onnxcov.planning.solver.search import Deadline, SetGoal

MAX_GREEDY_PAIRS = 10_000_000
"""Candidates times groups in one greedy step. Past it, only the cheapest candidates are weighed."""
MAX_GREEDY_CELLS = 2_000_000
"""Groups times items. Past it, a greedy step takes several of the best candidates, ever more of them."""


def frequency_moves(encoding: Encoding, written: int) -> Iterator[int]:
    """The units, the most used first, less those that no model is waiting for by then."""
    left = encoding.instance.after(written)
    for unit in bits(left.items & ((1 << len(encoding.units)) - 1)):
        if left.items >> unit & 1:
            yield encoding.items_of_unit[unit]
            if left.has_choices:
                left = left.after(encoding.items_of_unit[unit])


def completion(instance: Instance, group: Group) -> int:
    """Items that make the group run, taking the cheapest way at each choice."""
    items = group.needs
    for ways in group.choices:
        if all(way & ~items for way in ways):
            items |= min((way & ~items for way in ways), key=instance.cost_of)
    return items


def greedy_moves(instance: Instance, written: int = 0, goal: SetGoal | None = None) -> Iterator[int]:
    """Again and again, the missing items of the group whose completion unlocks most for its cost.

    With a goal, it passes over what it cannot afford, and stops once the cheapest set has its weight.
    """
    left, costs_of = instance.after(written), Sums(instance.costs)
    while left.groups:
        if goal and goal.objective == "min_cost" and instance.weight - left.weight >= goal.weight:
            return
        moves = sorted({completion(instance, group) for group in left.groups})
        if goal and goal.objective == "max_weight":
            moves = [move for move in moves if instance.cost_of(written | move) <= goal.cost]
        if not moves:
            return
        batch = to_batch(moves, len(instance.costs))
        costs = costs_of(batch)
        cheapest = np.argsort(costs, kind="stable")[: MAX_GREEDY_PAIRS // len(left.groups) + 1]
        ranked = cheapest[:1]
        if costs[cheapest[0]]:
            ranked = cheapest[np.argsort(-Coverage(left)(batch[cheapest]) / costs[cheapest], kind="stable")]
        for best in ranked[: 1 + (len(left.groups) * len(instance.costs) // MAX_GREEDY_CELLS) ** 2]:
            if not goal or instance.cost_of(written | moves[best]) <= goal.cost:
                yield moves[best]
                written |= moves[best]
        left = left.after(written)


def reverse_greedy(instance: Instance, deadline: Deadline) -> Order:
    """The items, those last that lose least weight for their cost. Every item must cost something."""
    left, taken_away = instance.items, []
    if len(instance.groups) > 1:
        extra = instance.weight + 1
        groups = (group._replace(weight=group.weight + extra * group.required) for group in instance.groups)
        coverage, costs = Coverage(instance.with_groups(groups)), as_floats(instance.costs)
        while left and not deadline.passed():
            items = list(bits(left))
            weights = coverage(to_batch([left, *(left ^ 1 << item for item in items)], len(costs)))
            taken_away.append(1 << items[np.argmin((weights[0] - weights[1:]) / costs[items])])
            left ^= taken_away[-1]
    return [left, *reversed(taken_away)]


def without_redundant(instance: Instance, items: int) -> int:
    """A subset that covers the same groups, and from which no item can go."""
    covered = [group for group in instance.groups if group.runs_with(items)]
    needed = union(group.needs for group in covered)
    choices = {tuple(way for way in ways if not way & ~items) for group in covered for ways in group.choices}
    items = needed | union(way for ways in choices for way in ways)
    for item in sorted(bits(items & ~needed), key=lambda item: (instance.costs[item], item), reverse=True):
        rest = items ^ 1 << item
        if all(any(not way & ~rest for way in ways) for ways in choices):
            items = rest
    return items
