"""The order of least wait, by dynamic programming over the unions of what groups need.

The wait so far depends on the order of the items written, the wait to come only on their set, so one way to
each set is kept. A set is dropped once a bound shows that it cannot lead to a better order. Where too many
sets of one size remain, only the most promising go on, and the best bound of the others limits what was lost.
"""

from fractions import Fraction
from math import ceil, inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onnxcov.planning.solver.batches import (
    EXACT_FLOATS,
    ROUNDING,
    Batch,
    Coverage,
    Figures,
    Subsets,
    Sums,
    scale_of,
    to_batch,
    to_mask,
    unpack,
)
from onnxcov.planning.solver.deadline import Deadline
from onnxcov.planning.solver.instance import Instance, compact, expand
from onnxcov.planning.solver.orders import Order, total_wait
from onnxcov.planning.solver.spreading import Spreader

Rows = NDArray[np.intp]
_WEIGHED_PER_KEPT = 8


class Ordered(NamedTuple):
    order: Order
    wait: int
    bound: int
    """No order has a smaller total wait."""

    @property
    def gap(self) -> int:
        return self.wait - self.bound


class _States(NamedTuple):
    written: Batch
    waited: Figures
    """Cost times the weight that was waiting, over the moves so far."""
    parent: Rows
    """The place in the search's trail of the state before."""

    def pick(self, rows: Rows | slice) -> "_States":
        return _States(self.written[rows], self.waited[rows], self.parent[rows])


def improve(original: Instance, known: Ordered, width: int, deadline: Deadline) -> Ordered:
    """An order and a bound that are no worse than those known, keeping `width` sets of each size."""
    instance, members = compact(original)
    search = _Search(instance, width, known.wait)
    while search.layers:
        if deadline.passed():
            return known
        search.advance()
    if found := [expand(move, members) for move in search.best_order()]:
        known = min(known, Ordered(found, total_wait(original, found), known.bound), key=lambda o: o.wait)
    if search.least_lost == inf:
        return known._replace(bound=known.wait)
    bound = ceil(Fraction(search.least_lost * (1 - ROUNDING)) * search.scale)
    return known._replace(bound=min(known.wait, max(known.bound, bound)))


class _Search:
    def __init__(self, instance: Instance, width: int, wait_to_beat: int) -> None:
        self.size, self.width = len(instance.costs), width
        self.moves = to_batch(sorted({part for group in instance.groups for part in group.parts}), self.size)
        # Two ways to a set may differ by 1, so waits are never rounded.
        whole = max(1, instance.weight) * max(1, sum(instance.costs)) >= EXACT_FLOATS
        self.coverage, self.costs_of = Coverage(instance, whole), Sums(instance.costs, whole)
        self.moves_within = Subsets(self.moves)
        self.spreader = Spreader(instance)
        self.scale = scale_of(instance.costs) * scale_of([group.weight for group in instance.groups])
        self.limit = (wait_to_beat - 1) / self.scale * (1 + ROUNDING)
        waited = np.zeros(1, object if whole else float)
        self.layers = {0: [_States(to_batch([0], self.size), waited, np.zeros(1, np.intp))]}
        """The states still to be looked at, by their number of items."""
        self.trail: list[_States] = []
        self.pulls = np.ones((1, self.size))
        self.bounds = np.zeros(1)
        self.least_lost = inf
        self.finished = False

    def advance(self) -> None:
        count = min(self.layers)
        states = _best_way_to_each(_joined(self.layers.pop(count)))
        waiting = self.coverage.total - self.coverage(states.written)
        # As if the weight that still waits came evenly over the cost that is left.
        guess = states.waited + waiting * (self.costs_of.total - self.costs_of(states.written)) / 2
        rows = self._keep(self._scaled(guess), self.bounds[states.parent], _WEIGHED_PER_KEPT * self.width)
        states, waiting = states.pick(rows), waiting[rows]
        missing = 1.0 - unpack(states.written, self.size)
        loads = self.spreader.weights * (missing @ self.spreader.needs.T > 0)
        density, pull = self.spreader.spread(loads, self.pulls[states.parent] * missing)
        bounds = self._scaled(states.waited) + self.spreader.least_wait(density)
        bounds = np.maximum(bounds, self.bounds[states.parent])
        hopeful = np.flatnonzero(bounds <= self.limit)
        rows = hopeful[self._keep(bounds[hopeful], bounds[hopeful], self.width)]
        if rows.size:
            self.finished = count == self.size
            self._expand(states.pick(rows), waiting[rows])
            self.trail.append(states.pick(rows))
            self.pulls = np.concatenate([self.pulls, pull[rows]])
            self.bounds = np.concatenate([self.bounds, bounds[rows]])

    def _scaled(self, waits: Figures) -> Figures:
        return (waits / self.scale).astype(float)

    def _keep(self, scores: Figures, bounds: Figures, most: int) -> Rows:
        rows = np.argsort(scores, kind="stable")
        self.least_lost = min(self.least_lost, bounds[rows[most:]].min(initial=inf))
        return rows[:most]

    def _expand(self, states: _States, waiting: Figures) -> None:
        written, source = self._next_sets(states.written)
        costs = self.costs_of(written & ~states.written[source])
        children = _States(
            written, states.waited[source] + waiting[source] * costs, source + len(self.bounds)
        )
        sizes = _sizes(written)
        for size in sorted(set(sizes.tolist())):
            self.layers.setdefault(size, []).append(children.pick(np.flatnonzero(sizes == size)))

    def _next_sets(self, sets: Batch) -> tuple[Batch, Rows]:
        """Each set after each move that holds no smaller move, and the row that it comes from."""
        after = sets[:, None] | self.moves
        source, move = np.nonzero((after != sets[:, None]).any(axis=2))
        after = after[source, move]
        rows = np.lexsort((*after.T, source))
        after, source = after[rows], source[rows]
        firsts = np.flatnonzero(_differs_from_last(after) | _differs_from_last(source[:, None]))
        moves_that_lead_here = np.diff(firsts, append=len(rows))
        after, source = after[firsts], source[firsts]
        moves_made = _sizes(self.moves_within(after)) - _sizes(self.moves_within(sets))[source]
        smallest = moves_made == moves_that_lead_here
        return after[smallest], source[smallest]

    def best_order(self) -> Order:
        """Empty if none was found that beats the known one."""
        if not self.finished:
            return []
        trail = _joined(self.trail)
        order, place = [], len(trail.parent)
        while place > 1:
            order.append(to_mask(trail.written[place - 1]))
            place = trail.parent[place - 1]
        return order[::-1]


def _joined(pieces: list[_States]) -> _States:
    return _States(*map(np.concatenate, zip(*pieces, strict=True)))


def _best_way_to_each(states: _States) -> _States:
    states = states.pick(np.lexsort((states.waited, *states.written.T)))
    return states.pick(np.flatnonzero(_differs_from_last(states.written)))


def _differs_from_last(rows: Batch | Rows) -> NDArray[np.bool_]:
    differs = np.ones(len(rows), bool)
    differs[1:] = (rows[1:] != rows[:-1]).any(axis=1)
    return differs


def _sizes(batch: Batch) -> Rows:
    sizes: Rows = np.bitwise_count(batch).sum(axis=1, dtype=np.intp)
    return sizes
