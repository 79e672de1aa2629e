"""The best set for an instance without choices, by branch and bound, hundreds of branches at a time.

A branch has some items written and some refused, and gives up the groups that it can no longer afford.
Where many groups share few items, as in a model zoo, this ends far sooner than an integer program.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onnxcov.planning.solver.batches import ROUNDING, Figures, scale_of
from onnxcov.planning.solver.deadline import Deadline
from onnxcov.planning.solver.instance import Instance, union
from onnxcov.planning.solver.spreading import Spreader
from onnxcov.planning.solver.wishes import Answer, Wish

_BRANCHES = 2000
"""Allowed with as many groups as items. The allowance grows with the square of their ratio."""
_MOST_CELLS = 2_500_000_000
"""Branches times groups times items: a second or two, after which the integer program has its turn."""
_CELLS_AT_ONCE = 40_000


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
