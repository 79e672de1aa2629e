"""Bounds from spreading each waiting group's weight over its missing items, for many states at once.

A set covers no more than its items carry, and no order keeps the groups waiting less than the items' own best
order keeps their loads. Any spread gives valid bounds, and an even one tight bounds. So a state takes over
its parent's spread, as each item's pull, and evens it out a little more.
"""

import numpy as np

from onnxcov.planning.solver.batches import Figures, as_floats, to_batch, unpack
from onnxcov.planning.solver.instance import Instance

_ROUNDS = 2
_LEAST_PULL = 1e-9
_NOT_ZERO = 1e-100


class Spreader:
    def __init__(self, instance: Instance) -> None:
        size = len(instance.costs)
        self.needs = unpack(to_batch([group.needs for group in instance.groups], size), size).astype(float)
        self.weights = as_floats([group.weight for group in instance.groups])
        self.costs = as_floats(instance.costs)

    def spread(self, waiting: Figures, pull: Figures) -> tuple[Figures, Figures]:
        """The weight that each item carries for its cost, and a better pull. Only missing items may pull."""
        pulling, costs = pull > 0, np.maximum(self.costs, _NOT_ZERO)
        for _ in range(_ROUNDS):
            drawn = (waiting / (pull @ self.needs.T + _NOT_ZERO)) @ self.needs / costs
            density = pull * drawn
            pull = pulling * (drawn > 0) / (drawn + _NOT_ZERO)
            pull = pulling * np.maximum(pull / (pull.max(axis=1, keepdims=True) + _NOT_ZERO), _LEAST_PULL)
        return density, pull

    def most_weight(self, density: Figures, budgets: Figures) -> Figures:
        """What each budget carries if the densest items go first and may be taken in part."""
        densities, costs = self._densest_first(density)
        taken = np.clip(budgets[:, None] - (costs.cumsum(axis=1) - costs), 0, costs)
        carried: Figures = (taken * densities).sum(axis=1)
        return carried

    def least_wait(self, density: Figures) -> Figures:
        densities, costs = self._densest_first(density)
        wait: Figures = (densities * costs * costs.cumsum(axis=1)).sum(axis=1)
        return wait

    def _densest_first(self, density: Figures) -> tuple[Figures, Figures]:
        order = np.argsort(-density, axis=1)
        return np.take_along_axis(density, order, axis=1), self.costs[order]
