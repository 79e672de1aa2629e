"""A bound on the total wait of any order, from bounds on the frontier.

An order that has spent some budget covers no more than the best set for that budget. One branch and bound
serves all budgets at once, and always splits the branches that stand highest above the best sets known.
"""

from fractions import Fraction
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onnxcov.planning.solver.batches import ROUNDING, DualBounds, Figures
from onnxcov.planning.solver.instance import Instance, Order, prefixes, weights_along
from onnxcov.planning.solver.search import Deadline

MOST_BUDGETS = 400
_CELLS_AT_ONCE = 60_000
_MOST_FIGURES = 4_000_000
"""In all open branches, for the sake of memory."""
_SLACK_KEPT = 0.7
"""Of the greatest excess over the best sets, the share that a round leaves for the next."""


class _Branches(NamedTuple):
    """Each has some items written and some refused."""

    remaining_cost: Figures
    """For each item: nothing if it is written, more than any budget if refused, and otherwise its cost."""
    multiplier: Figures
    most_weight: Figures
    """For each budget, what no set of the branch beats."""

    def pick(self, rows: NDArray[np.bool_] | slice) -> "_Branches":
        return _Branches(*(part[rows] for part in self))


def least_wait(instance: Instance, order: Order, enough: int, work: float, deadline: Deadline) -> int:
    """No order waits less. The search ends once the bound is `enough`, or the work is done.

    Every item must cost something, and no group have choices.
    """
    search = _Search(instance, order)
    allowance = work / (len(instance.groups) * len(instance.costs))
    at_once = max(8, _CELLS_AT_ONCE // len(instance.groups))
    branches = search.root()
    while (bound := search.wait(branches)) < enough and len(branches.most_weight):
        if allowance < 0 or sum(part.size for part in branches) > _MOST_FIGURES or deadline.passed():
            break
        slack = _SLACK_KEPT * search.excess(branches).max()
        stack, parked = [branches], []
        while stack and allowance >= 0 and not deadline.passed():
            branches = stack.pop()
            excess = search.excess(branches)
            parked.append(branches.pick((excess > 0) & (excess <= slack)))
            branches = branches.pick(excess > slack)
            if len(branches.most_weight) > at_once:
                stack += [branches.pick(slice(at_once, None)), branches.pick(slice(at_once))]
            elif len(branches.most_weight):
                allowance -= max(len(branches.most_weight), at_once / 8)
                stack.append(search.split(branches, slack))
        branches = _Branches(*map(np.concatenate, zip(*parked, *stack, strict=True)))
    return bound


class _Search:
    def __init__(self, instance: Instance, order: Order) -> None:
        self.dual = dual = DualBounds(instance)
        total = sum(instance.costs)
        step = total // MOST_BUDGETS + 1
        starts = range(0, total, step)
        self.widths = np.array([min(step, total - start) for start in starts], float)
        """Each budget stands for this many whole costs, of which it is the largest."""
        self.budgets = np.array([(min(start + step, total) - 1) / dual.cost_scale for start in starts])
        self.budgets += ROUNDING * dual.costs.sum()
        self.total = dual.weights.sum()
        self.best = np.zeros(len(self.budgets))
        """For each budget, the most that a known set covers."""
        self._note_sets(
            np.array([instance.cost_of(items) / dual.cost_scale for items in prefixes(order)]),
            np.array([weight / dual.weight_scale for weight in weights_along(instance, order)]),
        )

    def root(self) -> _Branches:
        costs = self.dual.costs[None]
        return _Branches(costs, np.ones_like(costs), np.full((1, len(self.budgets)), self.total))

    def excess(self, branches: _Branches) -> Figures:
        excess: Figures = (branches.most_weight - self.best).max(axis=1)
        return excess

    def wait(self, branches: _Branches) -> int:
        """The total wait of an order that met the bound at every budget."""
        most = np.maximum(self.best, branches.most_weight.max(axis=0, initial=0))
        waiting = np.maximum(0, self.total * (1 - ROUNDING) - most)
        return ceil(Fraction(self.widths @ waiting) * self.dual.weight_scale)

    def split(self, branches: _Branches, slack: float) -> _Branches:
        """Bounds each branch anew up to the largest budget at which it is too high, and splits it."""
        dual, budgets = self.dual, self.budgets
        limit = ((branches.most_weight > self.best + slack) * budgets).max(axis=1)
        written, missing = branches.remaining_cost == 0, branches.remaining_cost @ dual.needs.T
        spent, covered = written @ dual.costs, (missing == 0) @ dual.weights
        self._note_sets(spent, covered)
        waiting = ((missing <= (limit - spent)[:, None]) & (missing > 0)) * dual.weights
        usage = (waiting @ dual.needs) * ~written
        density, multiplier = dual.densities(waiting, np.maximum(branches.multiplier, 1e-9) * (usage > 0))
        left = budgets - spent[:, None]
        most = (covered[:, None] + dual.most_weights(density, left)) * (left >= 0)
        most = np.minimum(branches.most_weight, np.where(budgets <= limit[:, None], most, np.inf))
        bounded = _Branches(branches.remaining_cost, multiplier, most)
        too_high = (self.excess(bounded) > slack) & usage.any(axis=1)
        parents = bounded.pick(too_high)
        children = _Branches(
            *map(np.concatenate, zip(parents, parents, bounded.pick(~too_high), strict=True))
        )
        items = np.argmax(usage[too_high] * dual.costs, axis=1)
        children.remaining_cost[np.arange(2 * len(items)), np.tile(items, 2)] = np.repeat(
            [0, 2 * dual.costs.sum()], len(items)
        )
        return children

    def _note_sets(self, costs: Figures, weights: Figures) -> None:
        self.best = np.maximum(self.best, ((costs[:, None] <= self.budgets) * weights[:, None]).max(axis=0))
