"""Choosing the set: start from the heuristics' best, then search until it is proven.

Branch and bound goes first, hundreds of branches at a time. Where many groups share few items, as in a model
zoo, it ends far sooner than the integer program, which takes the rest and every instance with choices.
"""

from bisect import bisect_left, bisect_right
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onnxcov.planning.solver.batches import ROUNDING, Figures, Spreader, scale_of
from onnxcov.planning.solver.decomposition import Corner, decompose, envelope
from onnxcov.planning.solver.heuristics import greedy_moves, peel, without_useless
from onnxcov.planning.solver.instance import (
    Instance,
    Order,
    compact,
    expand,
    moves_until_it_runs,
    prefixes,
    union,
    weights_along,
)
from onnxcov.planning.solver.search import Answer, Deadline, Wish

_BRANCHES = 2000
"""Allowed with as many groups as items. The allowance grows with the square of their ratio."""
_MOST_CELLS = 2_500_000_000
"""Branches times groups times items: a second or two, after which the integer program has its turn."""
_CELLS_AT_ONCE = 40_000


class Selector:
    """Answers wishes about one instance, given orders of which some prefix meets each wish."""

    def __init__(self, instance: Instance, orders: list[Order], deadline: Deadline) -> None:
        self.whole = instance
        required = union(group.needs for group in instance.groups if group.required)
        self.given = Corner.of(instance, required | instance.free_items)
        """What every answer may as well hold. The searches work on the rest."""
        self.rest, self.members = compact(instance.after(self.given.items))
        self.starts = [start for order in orders for start in self._starts_along(order)]
        self.corners: list[Corner] = []
        if not deadline.passed():
            self._survey(deadline)

    def _starts_along(self, order: Order) -> list[Corner]:
        whole, order = self.whole, [self.given.items, *order]
        written = prefixes(order)
        first = max(
            (moves_until_it_runs(group, written) for group in whole.groups if group.required), default=1
        )
        starts = map(Corner, written, map(whole.cost_of, written), weights_along(whole, order))
        return list(starts)[first:]

    def _survey(self, deadline: Deadline) -> None:
        """Finds the envelope, which bounds every answer, and more sets to start from."""
        rest = self.rest
        relaxed = rest.with_groups(group._replace(choices=()) for group in rest.groups)
        blocks = decompose(relaxed, deadline)
        if blocks is None:
            return
        self.corners = envelope(blocks, rest.weight - relaxed.weight)
        order = [move for part in ([rest] if rest.has_choices else blocks) for move in peel(part, deadline)]
        self.starts += self._starts_along([expand(move, self.members) for move in order])

    def best_known(self, wish: Wish) -> Corner:
        return min(
            (start for start in self.starts if start.cost <= wish.cost and start.weight >= wish.weight),
            key=lambda s: (s.cost, -s.weight) if wish.best == "cheapest" else (-s.weight, s.cost),
        )

    def quick_bound(self, wish: Wish) -> int:
        return self._given_figure(wish) + self._envelope_bound(self._for_the_rest(wish))

    def best(self, wish: Wish, deadline: Deadline) -> tuple[int, int]:
        """The best set found, with no useless item, and a bound on its cost or its weight."""
        rest, start, wish = self.rest, self.best_known(wish).items, self._for_the_rest(wish)
        known = union(1 << item for item, items in enumerate(self.members) if not items & ~start)
        known, bound = without_useless(rest, known), self._envelope_bound(wish)
        tighter = max if wish.best == "cheapest" else min
        for search in (_solve,) if rest.has_choices else (branch_and_bound, _solve):
            if wish.figure(rest, known) == bound or deadline.passed():
                break
            known, its_bound = search(rest, wish, known, deadline)
            bound = bound if its_bound is None else tighter(bound, its_bound)
        items = without_useless(self.whole, self.given.items | expand(known, self.members))
        self.starts.append(Corner.of(self.whole, items))
        return items, self._given_figure(wish) + bound

    def _given_figure(self, wish: Wish) -> int:
        return self.given.cost if wish.best == "cheapest" else self.given.weight

    def _for_the_rest(self, wish: Wish) -> Wish:
        cost = min(wish.cost - self.given.cost, sum(self.rest.costs))
        return Wish(wish.best, cost, max(0, wish.weight - self.given.weight))

    def _envelope_bound(self, wish: Wish) -> int:
        corners = self.corners
        if wish.best == "cheapest":
            place = bisect_left(corners, wish.weight, key=lambda corner: corner.weight)
            if place == 0:
                return 0 if corners else _dearest_group_needed(self.rest, wish.weight)
            low, high = corners[place - 1 : place + 1]
            return high.cost - (high.weight - wish.weight) * (high.cost - low.cost) // (
                high.weight - low.weight
            )
        place = bisect_right(corners, wish.cost, key=lambda corner: corner.cost)
        if place == len(corners):
            return self.rest.weight
        low, high = corners[place - 1 : place + 1]
        return low.weight + (wish.cost - low.cost) * (high.weight - low.weight) // (high.cost - low.cost)


def _dearest_group_needed(instance: Instance, weight: int) -> int:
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
    return selector.best(Wish("cheapest", sum(instance.costs), 0), deadline)[0]


def _solve(instance: Instance, wish: Wish, known: int, deadline: Deadline) -> Answer:
    # Most plans never need HiGHS, so they don't wait for it to load.
    from onnxcov.planning.solver.integer_program import solve

    return solve(instance, wish, known, deadline)


class _Branches(NamedTuple):
    owed: Figures
    """For each item: nothing if it is written, more than any budget if refused, and otherwise its cost."""
    pull: Figures

    def pick(self, rows: NDArray[np.bool_] | slice) -> "_Branches":
        return _Branches(self.owed[rows], self.pull[rows])


def branch_and_bound(instance: Instance, wish: Wish, known: int, deadline: Deadline) -> Answer:
    """Improves on a set that meets the wish. Every item must cost something, and no group be required."""
    search = _Search(instance, wish, known)
    groups, items = len(instance.groups), len(instance.costs)
    allowance = min(_BRANCHES * max(1, groups / items) ** 2, _MOST_CELLS / (groups * items))
    at_once = max(8, _CELLS_AT_ONCE // groups)
    stack = [_Branches(search.spreader.costs[None], np.ones((1, len(instance.costs))))]
    while stack:
        if allowance < 0 or deadline.passed():
            return Answer(search.best, None)
        branches = stack.pop()
        if len(branches.owed) > at_once:
            stack += [branches.pick(slice(at_once, None)), branches.pick(slice(at_once))]
        elif len(branches.owed):
            allowance -= len(branches.owed)
            stack.append(search.explore(branches))
    return Answer(search.best, wish.figure(instance, search.best))


class _Search:
    def __init__(self, instance: Instance, wish: Wish, known: int) -> None:
        self.instance, self.wish = instance, wish
        self.spreader = Spreader(instance)
        self._scales = scale_of(instance.costs), scale_of([group.weight for group in instance.groups])
        self._adopt(known)

    def _adopt(self, items: int) -> None:
        """Takes a set as the best so far. The limits in floats err on the side of searching on."""
        self.best, self.wish = items, self.wish.beyond(self.instance, items)
        self.most_cost = self.wish.cost / self._scales[0] + ROUNDING * self.spreader.costs.sum()
        self.least_weight = self.wish.weight / self._scales[1] - ROUNDING * self.spreader.weights.sum()

    def explore(self, branches: _Branches) -> _Branches:
        """Looks at each branch's own set, and splits those that may hold a better one."""
        needs, weights, costs = self.spreader.needs, self.spreader.weights, self.spreader.costs
        written, missing = branches.owed == 0, branches.owed @ needs.T
        spent, covered = written @ costs, (missing == 0) @ weights
        self._try(written, spent, covered)
        left = self.most_cost - spent
        affordable = (missing <= left[:, None]) * weights
        usage = affordable @ needs
        wasteful = (written & (usage == 0)).any(axis=1)
        usage *= ~written
        alive = ~wasteful & usage.any(axis=1) & (affordable.sum(axis=1) >= self.least_weight)
        branches, usage, waiting = branches.pick(alive), usage[alive], (affordable * (missing > 0))[alive]
        density, pull = self.spreader.spread(waiting, branches.pull * (usage > 0))
        alive = covered[alive] + self.spreader.most_weight(density, left[alive]) >= self.least_weight
        items = np.argmax(usage[alive] * costs, axis=1)
        owed = np.concatenate([branches.owed[alive]] * 2)
        owed[np.arange(len(owed)), np.tile(items, 2)] = np.repeat([0, 2 * costs.sum()], len(items))
        return _Branches(owed, np.concatenate([pull[alive]] * 2))

    def _try(self, written: NDArray[np.bool_], spent: Figures, covered: Figures) -> None:
        rows = np.flatnonzero((spent <= self.most_cost) & (covered >= self.least_weight))
        figures = spent if self.wish.best == "cheapest" else -covered
        for row in rows[np.argsort(figures[rows], kind="stable")]:
            if spent[row] <= self.most_cost and covered[row] >= self.least_weight:
                items = union(1 << item for item in np.flatnonzero(written[row]).tolist())
                if self.wish.met_by(self.instance, items):
                    self._adopt(items)
