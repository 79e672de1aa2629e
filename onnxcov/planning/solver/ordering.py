"""The order of least wait: split the work into blocks, and search each as widely as the effort allows.

Effort is counted in work, not on the clock, so that the same input gives the same order on any machine.
"""

from typing import NamedTuple

from onnxcov.planning.solver.beam import Ordered, improve
from onnxcov.planning.solver.blocks import decompose
from onnxcov.planning.solver.deadline import Deadline
from onnxcov.planning.solver.instance import Instance
from onnxcov.planning.solver.orders import Order, settle, tidy, total_wait
from onnxcov.planning.solver.peeling import peel

_WORK_PER_SECOND = 600_000_000
"""About what a core does."""
_MOST_WORK = 8_000_000_000
"""Keeps the search within memory, however long the time limit."""
_FIRST_WIDTH = 128
_WIDENING = 8


class Effort(NamedTuple):
    searching: float
    proving: float
    """For one more search of the blocks whose proof is in sight."""

    @classmethod
    def of(cls, searching_seconds: float, proving_seconds: float) -> "Effort":
        return cls(*(min(_MOST_WORK, _WORK_PER_SECOND * s) for s in (searching_seconds, proving_seconds)))

    def part(self, share: float) -> "Effort":
        return Effort(share * self.searching, share * self.proving)


def best_order(instance: Instance, orders: list[Order], effort: Effort, deadline: Deadline) -> Ordered:
    """No worse than any of `orders`, each of which covers every group."""
    known = _best_of(instance, orders)
    if known.gap and not deadline.passed():
        known = (_with_choices if instance.has_choices else _by_blocks)(instance, known, effort, deadline)
    order = tidy(instance, known.order)
    return Ordered(order, total_wait(instance, order), known.bound)


def _best_of(instance: Instance, orders: list[Order]) -> Ordered:
    """With the plainest bound: each group waits at least for what it needs itself."""
    wait, order = min((total_wait(instance, order), order) for order in orders)
    bound = sum(
        weight
        * (instance.cost_of(needs) + max((min(map(instance.cost_of, ways)) for ways in choices), default=0))
        for needs, choices, weight, _ in instance.groups
    )
    return Ordered(order, wait, bound)


def _by_blocks(instance: Instance, known: Ordered, effort: Effort, deadline: Deadline) -> Ordered:
    blocks = decompose(instance, deadline)
    if blocks is None:
        return known
    results = [_first_order(block, known.order, deadline) for block in blocks]
    results = _widen(blocks, results, effort, deadline)
    order = [instance.free_items, *(move for result in results for move in result.order)]
    wait = total_wait(instance, order)
    bound = max(known.bound, wait - sum(result.gap for result in results))
    return Ordered(order, wait, bound) if wait < known.wait else known._replace(bound=bound)


def _widen(blocks: list[Instance], known: list[Ordered], effort: Effort, deadline: Deadline) -> list[Ordered]:
    """Searches ever wider. A narrow search settles small blocks, and gives the next a wait to beat."""
    results, width = list(known), 0

    def widest(places: list[int], work: float) -> int:
        return int(work / sum(_work_per_width(blocks[place]) for place in places)) if places else 0

    def search(places: list[int], width: int) -> None:
        for place in places:
            results[place] = improve(blocks[place], results[place], width, deadline)

    while unproven := [place for place, result in enumerate(results) if result.gap]:
        wider = min(max(_FIRST_WIDTH, _WIDENING * width), max(1, widest(unproven, effort.searching)))
        if wider < 2 * width:
            break
        search(unproven, width := wider)
    in_sight = [place for place in unproven if 2 * results[place].gap < known[place].gap]
    if (wider := widest(in_sight, effort.proving)) >= 2 * width:
        search(in_sight, wider)
    return results


def _first_order(block: Instance, order: Order, deadline: Deadline) -> Ordered:
    orders = [[move & block.items for move in order if move & block.items]]
    if block.cost_of(block.items):
        orders.append(peel(block, deadline))
    first = _best_of(block, orders)
    # No part of a block is denser than the whole, so its weight waits for half its cost at least.
    return first._replace(bound=max(first.bound, block.weight * block.cost_of(block.items) // 2))


def _work_per_width(instance: Instance) -> int:
    items = instance.items.bit_count()
    return items * (items + 50) * len({part for group in instance.groups for part in group.parts})


def _with_choices(instance: Instance, known: Ordered, effort: Effort, deadline: Deadline) -> Ordered:
    """Binds the choices as a good order does, orders that, and then searches with the choices open."""

    def improved(start: Order, bound: int) -> Ordered:
        order = best_order(settle(instance, start), [start], effort.part(1 / 4), deadline.part(0.5)).order
        return _best_of(instance, [known.order, order])._replace(bound=max(known.bound, bound))

    unavoidable = instance.with_groups(group._replace(choices=()) for group in instance.groups)
    least = best_order(unavoidable, [known.order], effort.part(1 / 4), deadline.part(0.3)).bound
    known = improved(known.order, least)
    if known.gap:
        from onnxcov.planning.solver.relaxation import by_relaxation  # loads HiGHS

        relaxed = by_relaxation(instance, deadline.part(0.7))
        known = improved(relaxed.order, relaxed.bound)
    return _widen([instance], [known], effort.part(1 / 2), deadline)[0]
