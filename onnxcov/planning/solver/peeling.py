"""Good sets from above: start with everything, and take away what is missed least."""

import numpy as np

from onnxcov.planning.solver.batches import Coverage, as_floats, to_batch
from onnxcov.planning.solver.deadline import Deadline
from onnxcov.planning.solver.instance import Instance, bits, union
from onnxcov.planning.solver.orders import Order


def peel(instance: Instance, deadline: Deadline) -> Order:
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


def without_useless(instance: Instance, items: int) -> int:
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
