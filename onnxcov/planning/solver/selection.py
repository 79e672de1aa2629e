"""Choosing the set: start from the heuristics' best, then search until it is proven.

Branch and bound goes first, hundreds of branches at a time. Where many groups share few items, as in a model
zoo, it ends far sooner than the integer program, which takes the rest and every instance with choices.
"""

from bisect import bisect_left, bisect_right
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onnxcov.planning.solver.batches import ROUNDING, DualBounds, Figures
from onnxcov.planning.solver.decomposition import Point, concave_envelope, decompose
from onnxcov.planning.solver.heuristics import greedy_moves, reverse_greedy, without_redundant
from onnxcov.planning.solver.instance import (
    Instance,
    Order,
    moves_until_it_runs,
    postsolve,
    prefixes,
    presolve,
    union,
    weights_along,
)
from onnxcov.planning.solver.search import BestSet, Deadline, SetGoal

_BRANCHES = 2000
"""Allowed with as many groups as items. The allowance grows with the square of their ratio."""
_MOST_CELLS = 2_500_000_000
"""Branches times groups times items: a second or two, after which the integer program has its turn."""
_CELLS_AT_ONCE = 40_000


class Selector:
    """Finds the best sets of one instance, given orders of which some prefix meets each goal."""

    def __init__(self, instance: Instance, orders: list[Order], deadline: Deadline) -> None:
        self.instance = instance
        required = union(group.needs for group in instance.groups if group.required)
        self.given = Point.of(instance, required | instance.free_items)
        """What every answer may as well hold. The searches work on the rest."""
        self.rest, self.members = presolve(instance.after(self.given.items))
        self.starts = [start for order in orders for start in self._starts_along(order)]
        self.envelope: list[Point] = []
        if not deadline.passed():
            self._find_envelope(deadline)

    def _starts_along(self, order: Order) -> list[Point]:
        instance, order = self.instance, [self.given.items, *order]
        written = prefixes(order)
        first = max(
            (moves_until_it_runs(group, written) for group in instance.groups if group.required), default=1
        )
        starts = map(Point, written, map(instance.cost_of, written), weights_along(instance, order))
        return list(starts)[first:]

    def _find_envelope(self, deadline: Deadline) -> None:
        """Finds the envelope, which bounds every answer, and more sets to start from."""
        rest = self.rest
        relaxed = rest.without_choices()
        blocks = decompose(relaxed, deadline)
        if blocks is None:
            return
        self.envelope = concave_envelope(blocks, rest.weight - relaxed.weight)
        order = [
            move
            for part in ([rest] if rest.has_choices else blocks)
            for move in reverse_greedy(part, deadline)
        ]
        self.starts += self._starts_along([postsolve(move, self.members) for move in order])

    def best_known(self, goal: SetGoal) -> Point:
        return min(
            (start for start in self.starts if start.cost <= goal.cost and start.weight >= goal.weight),
            key=lambda s: (s.cost, -s.weight) if goal.objective == "min_cost" else (-s.weight, s.cost),
        )

    def quick_bound(self, goal: SetGoal) -> int:
        return self._given_figure(goal) + self._envelope_bound(self._for_the_rest(goal))

    def best(self, goal: SetGoal, deadline: Deadline) -> tuple[int, int]:
        """The best set found, with no redundant item, and a bound on its cost or its weight."""
        rest, start, goal = self.rest, self.best_known(goal).items, self._for_the_rest(goal)
        known = union(1 << item for item, items in enumerate(self.members) if not items & ~start)
        known, bound = without_redundant(rest, known), self._envelope_bound(goal)
        tighter = max if goal.objective == "min_cost" else min
        for search in (_solve,) if rest.has_choices else (branch_and_bound, _solve):
            if goal.value_of(rest, known) == bound or deadline.passed():
                break
            known, its_bound = search(rest, goal, known, deadline)
            bound = bound if its_bound is None else tighter(bound, its_bound)
        items = without_redundant(self.instance, self.given.items | postsolve(known, self.members))
        self.starts.append(Point.of(self.instance, items))
        return items, self._given_figure(goal) + bound

    def _given_figure(self, goal: SetGoal) -> int:
        return self.given.cost if goal.objective == "min_cost" else self.given.weight

    def _for_the_rest(self, goal: SetGoal) -> SetGoal:
        cost = min(goal.cost - self.given.cost, sum(self.rest.costs))
        return SetGoal(goal.objective, cost, max(0, goal.weight - self.given.weight))

    def _envelope_bound(self, goal: SetGoal) -> int:
        envelope = self.envelope
        if goal.objective == "min_cost":
            place = bisect_left(envelope, goal.weight, key=lambda point: point.weight)
            if place == 0:
                return 0 if envelope else _costliest_group_needed(self.rest, goal.weight)
            low, high = envelope[place - 1 : place + 1]
            return high.cost - (high.weight - goal.weight) * (high.cost - low.cost) // (
                high.weight - low.weight
            )
        place = bisect_right(envelope, goal.cost, key=lambda point: point.cost)
        if place == len(envelope):
            return self.rest.weight
        low, high = envelope[place - 1 : place + 1]
        return low.weight + (goal.cost - low.cost) * (high.weight - low.weight) // (high.cost - low.cost)


def _costliest_group_needed(instance: Instance, weight: int) -> int:
    """A bound that takes no search: the cheapest groups that make up the weight hold one of this cost."""
    groups = sorted((instance.cost_of(group.needs), group.weight) for group in instance.groups)
    totals = list(accumulate(its_weight for _, its_weight in groups))
    return groups[bisect_left(totals, weight)][0] if weight else 0


def for_required(instance: Instance, deadline: Deadline) -> int:
    """The cheapest items with which the required groups run."""
    required = instance.with_groups(group for group in instance.groups if group.required)
    if not required.has_choices:
        return required.items
    selector = Selector(required, [list(greedy_moves(required))], deadline)
    return selector.best(SetGoal("min_cost", sum(instance.costs), 0), deadline)[0]


def _solve(instance: Instance, goal: SetGoal, known: int, deadline: Deadline) -> BestSet:
    # Most plans never need HiGHS, so they don't wait for it to load.
    from onnxcov.planning.solver.integer_program import solve

    return solve(instance, goal, known, deadline)


class _Branches(NamedTuple):
    """Each has some items written and some refused, and gives up the groups that it cannot afford."""

    remaining_cost: Figures
    """For each item: nothing if it is written, more than any budget if refused, and otherwise its cost."""
    multiplier: Figures

    def pick(self, rows: NDArray[np.bool_] | slice) -> "_Branches":
        return _Branches(self.remaining_cost[rows], self.multiplier[rows])


def branch_and_bound(instance: Instance, goal: SetGoal, known: int, deadline: Deadline) -> BestSet:
    """Improves on a set that meets the goal. Every item must cost something, and no group be required."""
    search = _BranchAndBound(instance, goal, known)
    groups, items = len(instance.groups), len(instance.costs)
    allowance = min(_BRANCHES * max(1, groups / items) ** 2, _MOST_CELLS / (groups * items))
    at_once = max(8, _CELLS_AT_ONCE // groups)
    stack = [_Branches(search.dual.costs[None], np.ones((1, len(instance.costs))))]
    while stack:
        if allowance < 0 or deadline.passed():
            return BestSet(search.best, None)
        branches = stack.pop()
        if len(branches.remaining_cost) > at_once:
            stack += [branches.pick(slice(at_once, None)), branches.pick(slice(at_once))]
        elif len(branches.remaining_cost):
            allowance -= len(branches.remaining_cost)
            stack.append(search.explore(branches))
    return BestSet(search.best, goal.value_of(instance, search.best))


class _BranchAndBound:
    def __init__(self, instance: Instance, goal: SetGoal, known: int) -> None:
        self.instance, self.goal = instance, goal
        self.dual = DualBounds(instance)
        self._adopt(known)

    def _adopt(self, items: int) -> None:
        """Takes a set as the best so far. The limits in floats err on the side of searching on."""
        self.best, self.goal = items, self.goal.better_than(self.goal.value_of(self.instance, items))
        self.most_cost = self.goal.cost / self.dual.cost_scale + ROUNDING * self.dual.costs.sum()
        self.least_weight = self.goal.weight / self.dual.weight_scale - ROUNDING * self.dual.weights.sum()

    def explore(self, branches: _Branches) -> _Branches:
        """Looks at each branch's own set, and splits those that may hold a better one."""
        needs, weights, costs = self.dual.needs, self.dual.weights, self.dual.costs
        written, missing = branches.remaining_cost == 0, branches.remaining_cost @ needs.T
        spent, covered = written @ costs, (missing == 0) @ weights
        self._try(written, spent, covered)
        left = self.most_cost - spent
        affordable = (missing <= left[:, None]) * weights
        usage = affordable @ needs
        wasteful = (written & (usage == 0)).any(axis=1)
        usage *= ~written
        alive = ~wasteful & usage.any(axis=1) & (affordable.sum(axis=1) >= self.least_weight)
        branches, usage, waiting = branches.pick(alive), usage[alive], (affordable * (missing > 0))[alive]
        density, multiplier = self.dual.densities(waiting, branches.multiplier * (usage > 0))
        alive = covered[alive] + self.dual.most_weight(density, left[alive]) >= self.least_weight
        items = np.argmax(usage[alive] * costs, axis=1)
        remaining_cost = np.concatenate([branches.remaining_cost[alive]] * 2)
        remaining_cost[np.arange(len(remaining_cost)), np.tile(items, 2)] = np.repeat(
            [0, 2 * costs.sum()], len(items)
        )
        return _Branches(remaining_cost, np.concatenate([multiplier[alive]] * 2))

    def _try(self, written: NDArray[np.bool_], spent: Figures, covered: Figures) -> None:
        rows = np.flatnonzero((spent <= self.most_cost) & (covered >= self.least_weight))
        figures = spent if self.goal.objective == "min_cost" else -covered
        for row in rows[np.argsort(figures[rows], kind="stable")]:
            if spent[row] <= self.most_cost and covered[row] >= self.least_weight:
                items = union(1 << item for item in np.flatnonzero(written[row]).tolist())
                if self.goal.met_by(self.instance, items):
                    self._adopt(items)
