"""Orders of work, and how long they keep models waiting."""

from bisect import bisect_left
from itertools import accumulate
from operator import or_

from onnxcov.planning.solver.instance import Group, Instance, union

Order = list[int]
"""Moves, each a set of items that are written together. An item counts where it first appears."""


def prefixes(order: Order) -> list[int]:
    """What is written after no move, after one, and so on."""
    return list(accumulate(order, or_, initial=0))


def moves_until_it_runs(group: Group, written: list[int]) -> int:
    """An index into the prefixes of an order; their length if the group never runs."""
    return bisect_left(written, True, key=group.runs_with)


def weights_along(instance: Instance, order: Order) -> list[int]:
    """The weight that each prefix covers."""
    written = prefixes(order)
    unlocked = [0] * (len(written) + 1)
    for group in instance.groups:
        unlocked[moves_until_it_runs(group, written)] += group.weight
    return list(accumulate(unlocked[:-1]))


def total_wait(instance: Instance, order: Order) -> int:
    """The sum of weight times wait, for an order that covers every group."""
    written = prefixes(order)
    spent = [instance.cost_of(items) for items in written]
    return sum(group.weight * spent[moves_until_it_runs(group, written)] for group in instance.groups)


def settle(instance: Instance, order: Order) -> Instance:
    """The groups that the order covers, as they come to run, each bound to the ways that are ready first."""
    written = prefixes(order)

    def ready_at(way: int) -> int:
        return moves_until_it_runs(Group(way, (), 0), written)

    covered = [group for group in instance.groups if group.runs_with(written[-1])]
    covered.sort(key=lambda group: moves_until_it_runs(group, written))
    return instance.with_groups(
        Group(needs | union(min(ways, key=ready_at) for ways in choices), (), weight, required)
        for needs, choices, weight, required in covered
    )


def tidy(instance: Instance, order: Order) -> Order:
    """The order with each item put off until a group needs it. No group waits longer."""
    moves, written = [], 0
    for group in settle(instance, order).groups:
        if missing := group.needs & ~written:
            moves.append(missing)
            written |= missing
    return moves
