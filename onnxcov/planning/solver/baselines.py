"""The two strategies that need no search: by frequency, and greedily by whole models."""

from collections.abc import Iterator

import numpy as np

from onnxcov.planning.solver.batches import Coverage, Sums, to_batch
from onnxcov.planning.solver.encoding import Encoding
from onnxcov.planning.solver.instance import Group, Instance, bits
from onnxcov.planning.solver.wishes import Wish

MAX_GREEDY_PAIRS = 10_000_000
"""Candidates times groups in one greedy step. Past it, only the cheapest candidates are weighed."""
MAX_GREEDY_CELLS = 2_000_000
"""Groups times items. Past it, a greedy step takes several of the best candidates, ever more of them."""


def frequency_moves(encoding: Encoding, written: int) -> Iterator[int]:
    """The units, the most used first, less those that no model is waiting for by then."""
    left = encoding.instance.after(written)
    for unit in bits(left.items & ((1 << len(encoding.units)) - 1)):
        if left.items >> unit & 1:
            yield encoding.footprints[unit]
            if left.has_choices:
                left = left.after(encoding.footprints[unit])


def completion(instance: Instance, group: Group) -> int:
    """Items that make the group run, taking the cheapest way at each choice."""
    items = group.needs
    for ways in group.choices:
        items |= min((way & ~items for way in ways), key=instance.cost_of)
    return items


def greedy_moves(instance: Instance, written: int = 0, wish: Wish | None = None) -> Iterator[int]:
    """Again and again, the missing items of the group whose completion unlocks most for its cost.

    With a wish, it passes over what it cannot afford, and stops once the cheapest set has its weight.
    """
    left, costs_of = instance.after(written), Sums(instance.costs)
    while left.groups:
        if wish and wish.best == "cheapest" and instance.weight - left.weight >= wish.weight:
            return
        moves = sorted({completion(instance, group) for group in left.groups})
        if wish and wish.best == "heaviest":
            moves = [move for move in moves if instance.cost_of(written | move) <= wish.cost]
        if not moves:
            return
        batch = to_batch(moves, len(instance.costs))
        costs = costs_of(batch)
        cheapest = np.argsort(costs, kind="stable")[: MAX_GREEDY_PAIRS // len(left.groups) + 1]
        ranked = cheapest[:1]
        if costs[cheapest[0]]:
            ranked = cheapest[np.argsort(-Coverage(left)(batch[cheapest]) / costs[cheapest], kind="stable")]
        for best in ranked[: 1 + (len(left.groups) * len(instance.costs) // MAX_GREEDY_CELLS) ** 2]:
            if not wish or instance.cost_of(written | moves[best]) <= wish.cost:
                yield moves[best]
                written |= moves[best]
        left = left.after(written)
