"""The order of least wait (weighted completion time), by a beam search in each block of the decomposition.

Its limit is a count of work, not the clock, so that the same input gives the same order on any machine.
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
    DualBounds,
    Figures,
    Subsets,
    Sums,
    to_batch,
    to_mask,
    unpack,
)
from onnxcov.planning.solver.decomposition import decompose
from onnxcov.planning.solver.heuristics import reverse_greedy
from onnxcov.planning.solver.instance import (
    Instance,
    Order,
    fix_choices,
    postpone,
    postsolve,
    prefixes,
    presolve,
    total_wait,
    union,
)
from onnxcov.planning.solver.search import BestOrder, Deadline
from onnxcov.planning.solver.wait_bound import least_wait

_WORK_PER_SECOND = 600_000_000
"""About what a core does."""
_MOST_WORK = 8_000_000_000
"""Keeps the search within memory, however long the time limit."""
_FIRST_WIDTH = 128
_WIDENING = 8
Rows = NDArray[np.intp]
_WEIGHED_PER_KEPT = 8
ACCEPTED_GAP = Fraction(25, 1000)


class WorkLimit(NamedTuple):
    """How much arithmetic each stage may do."""

    searching: float
    proving: float
    """For one more search of the blocks that are nearly proven."""
    bounding: float
    """For the frontier's bound, where the searches leave more than `ACCEPTED_GAP`."""

    @classmethod
    def of_seconds(cls, *seconds: float) -> "WorkLimit":
        return cls(*(min(_MOST_WORK, _WORK_PER_SECOND * each) for each in seconds))

    def part(self, share: float) -> "WorkLimit":
        return WorkLimit(*(share * each for each in self))


def best_order(instance: Instance, orders: list[Order], limit: WorkLimit, deadline: Deadline) -> BestOrder:
    """No worse than any of `orders`, each of which covers every group."""
    known = _best_of(instance, orders)
    if known.gap and not deadline.passed():
        known = (_with_choices if instance.has_choices else _by_blocks)(instance, known, limit, deadline)
    order = postpone(instance, known.order)
    return BestOrder(order, total_wait(instance, order), known.bound)


def _best_of(instance: Instance, orders: list[Order]) -> BestOrder:
    """With the plainest bound: each group waits at least for what it needs itself."""
    wait, order = min((total_wait(instance, order), order) for order in orders)
    bound = sum(
        weight
        * (instance.cost_of(needs) + max((min(map(instance.cost_of, ways)) for ways in choices), default=0))
        for needs, choices, weight, _ in instance.groups
    )
    return BestOrder(order, wait, bound)


def _by_blocks(instance: Instance, known: BestOrder, limit: WorkLimit, deadline: Deadline) -> BestOrder:
    blocks = decompose(instance, deadline)
    if blocks is None:
        return known
    results = [_first_order(block, known.order, deadline) for block in blocks]
    results = _widen(blocks, results, limit, deadline)
    order = [instance.free_items, *(move for result in results for move in result.order)]
    wait = total_wait(instance, order)
    results = _tighten(blocks, results, int(ACCEPTED_GAP * wait), limit.bounding, deadline)
    bound = max(known.bound, wait - sum(result.gap for result in results))
    return BestOrder(order, wait, bound) if wait < known.wait else known._replace(bound=bound)


def _widen(
    blocks: list[Instance], known: list[BestOrder], limit: WorkLimit, deadline: Deadline
) -> list[BestOrder]:
    """Searches ever wider. A narrow search settles small blocks, and gives the next a wait to beat."""
    results, width = list(known), 0

    def widest(places: list[int], work: float) -> int:
        return int(work / sum(_work_per_width(blocks[place]) for place in places)) if places else 0

    def search(places: list[int], width: int) -> None:
        for place in places:
            results[place] = beam_search(blocks[place], results[place], width, deadline)

    while unproven := [place for place, result in enumerate(results) if result.gap]:
        wider = min(max(_FIRST_WIDTH, _WIDENING * width), max(1, widest(unproven, limit.searching)))
        if wider < 2 * width:
            break
        search(unproven, width := wider)
    nearly_proven = [place for place in unproven if 2 * results[place].gap < known[place].gap]
    if (wider := widest(nearly_proven, limit.proving)) >= 2 * width:
        search(nearly_proven, wider)
    return results


def _tighten(
    blocks: list[Instance], known: list[BestOrder], accepted: int, work: float, deadline: Deadline
) -> list[BestOrder]:
    """Raises the blocks' bounds until their gaps add up to `accepted`, starting with the widest."""
    results, total = list(known), sum(result.gap for result in known)
    for place in sorted(range(len(blocks)), key=lambda place: -known[place].gap):
        result, gaps = results[place], sum(result.gap for result in results)
        if gaps <= accepted or not result.gap or not work:
            break
        block, members = presolve(blocks[place])
        order = [
            union(1 << item for item, items in enumerate(members) if not items & ~written)
            for written in prefixes(result.order)
        ]
        enough = result.wait - accepted * result.gap // gaps
        bound = least_wait(block, order, enough, work * (result.gap / total), deadline)
        results[place] = result._replace(bound=max(result.bound, bound))
    return results


def _first_order(block: Instance, order: Order, deadline: Deadline) -> BestOrder:
    orders = [[move & block.items for move in order if move & block.items]]
    if block.cost_of(block.items):
        orders.append(reverse_greedy(block, deadline))
    first = _best_of(block, orders)
    # No part of a block is denser than the whole, so its weight waits for half its cost at least.
    return first._replace(bound=max(first.bound, block.weight * block.cost_of(block.items) // 2))


def _work_per_width(instance: Instance) -> int:
    items = instance.items.bit_count()
    return items * (items + 50) * len(instance.parts)


def _with_choices(instance: Instance, known: BestOrder, limit: WorkLimit, deadline: Deadline) -> BestOrder:
    """Fixes the choices as a good order does, orders that, and then searches with the choices open."""

    def improved(start: Order, bound: int) -> BestOrder:
        searching = limit.part(1 / 4)._replace(bounding=0)  # its bound holds only for these choices
        order = best_order(fix_choices(instance, start), [start], searching, deadline.part(0.5)).order
        return _best_of(instance, [known.order, order])._replace(bound=max(known.bound, bound))

    least = best_order(instance.without_choices(), [known.order], limit.part(1 / 4), deadline.part(0.3)).bound
    known = improved(known.order, least)
    if known.gap:
        from onnxcov.planning.solver.integer_program import by_relaxation  # loads HiGHS

        relaxed = by_relaxation(instance, deadline.part(0.7))
        known = improved(relaxed.order, relaxed.bound)
    return _widen([instance], [known], limit.part(1 / 2), deadline)[0]


class _States(NamedTuple):
    written: Batch
    waited: Figures
    """Cost times the weight that was waiting, over the moves so far."""
    parent: Rows
    """The place in the search's history of the state before."""

    def pick(self, rows: Rows | slice) -> "_States":
        return _States(self.written[rows], self.waited[rows], self.parent[rows])


def beam_search(original: Instance, known: BestOrder, width: int, deadline: Deadline) -> BestOrder:
    """An order and a bound that are no worse than those known, keeping `width` sets of each size.

    It is dynamic programming over the unions of what groups need: the wait to come depends only on the set
    written, so one way to each set is kept. The best bound of the sets outside the beam limits the loss.
    """
    instance, members = presolve(original)
    search = _BeamSearch(instance, width, known.wait)
    while search.layers:
        if deadline.passed():
            return known
        search.advance()
    if found := [postsolve(move, members) for move in search.best_order()]:
        known = min(known, BestOrder(found, total_wait(original, found), known.bound), key=lambda o: o.wait)
    if search.least_lost == inf:
        return known._replace(bound=known.wait)
    bound = ceil(Fraction(search.least_lost * (1 - ROUNDING)) * search.scale)
    return known._replace(bound=min(known.wait, max(known.bound, bound)))


class _BeamSearch:
    def __init__(self, instance: Instance, width: int, wait_to_beat: int) -> None:
        self.size, self.width = len(instance.costs), width
        self.moves = to_batch(sorted(instance.parts), self.size)
        # Two ways to a set may differ by 1, so waits are never rounded.
        exact = max(1, instance.weight) * max(1, sum(instance.costs)) >= EXACT_FLOATS
        self.coverage, self.costs_of = Coverage(instance, exact), Sums(instance.costs, exact)
        self.moves_within = Subsets(self.moves)
        self.dual = DualBounds(instance)
        self.scale = self.dual.cost_scale * self.dual.weight_scale
        self.limit = (wait_to_beat - 1) / self.scale * (1 + ROUNDING)
        waited = np.zeros(1, object if exact else float)
        self.layers = {0: [_States(to_batch([0], self.size), waited, np.zeros(1, np.intp))]}
        """The states still to be looked at, by their number of items."""
        self.history: list[_States] = []
        self.multipliers = np.ones((1, self.size))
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
        loads = self.dual.weights * (missing @ self.dual.needs.T > 0)
        density, multiplier = self.dual.densities(loads, self.multipliers[states.parent] * missing)
        bounds = self._scaled(states.waited) + self.dual.least_wait(density)
        bounds = np.maximum(bounds, self.bounds[states.parent])
        promising = np.flatnonzero(bounds <= self.limit)
        rows = promising[self._keep(bounds[promising], bounds[promising], self.width)]
        if rows.size:
            self.finished = count == self.size
            self._expand(states.pick(rows), waiting[rows])
            self.history.append(states.pick(rows))
            self.multipliers = np.concatenate([self.multipliers, multiplier[rows]])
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
        history = _joined(self.history)
        order, place = [], len(history.parent)
        while place > 1:
            order.append(to_mask(history.written[place - 1]))
            place = history.parent[place - 1]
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
