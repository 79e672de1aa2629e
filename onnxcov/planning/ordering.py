"""The order of least wait: split the work into blocks, and search each as widely as the effort allows.

Effort is counted in work, not on the clock, so that the same input gives the same order on any machine.
"""

from onnxcov.planning.beam import Ordered, improve
from onnxcov.planning.blocks import decompose
from onnxcov.planning.deadline import Deadline
from onnxcov.planning.instance import Instance
from onnxcov.planning.orders import Order, settle, tidy, total_wait
from onnxcov.planning.peeling import peel

_WORK_PER_SECOND = 20_000_000
"""For each second of the time limit. That much work takes about a tenth of a second."""
_MOST_WORK = 4_000_000_000
"""Keeps the search within memory, however long the time limit."""
_FIRST_WIDTH = 32
"""Enough to settle small blocks, and to give a wider search of the others a wait to beat."""


def work_for(time_limit: float) -> float:
    return min(_MOST_WORK, _WORK_PER_SECOND * time_limit)


def best_order(instance: Instance, orders: list[Order], work: float, deadline: Deadline) -> Ordered:
    """No worse than any of `orders`, each of which covers every group."""
    known = _best_of(instance, orders)
    if known.bound < known.wait and not deadline.passed():
        known = (_with_choices if instance.has_choices else _by_blocks)(instance, known, work, deadline)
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


def _by_blocks(instance: Instance, known: Ordered, work: float, deadline: Deadline) -> Ordered:
    blocks = decompose(instance, deadline)
    if blocks is None:
        return known
    results = [_first_order(block, known.order, deadline) for block in blocks]
    for widest in (_FIRST_WIDTH, _MOST_WORK):
        unproven = [place for place, result in enumerate(results) if result.bound < result.wait]
        work_per_width = sum(_work_per_width(blocks[place]) for place in unproven)
        width = min(widest, int(work / max(1, work_per_width)))
        if widest == _FIRST_WIDTH or width > _FIRST_WIDTH:
            for place in unproven:
                results[place] = improve(blocks[place], results[place], max(1, width), deadline)
    order = [instance.free_items, *(move for result in results for move in result.order)]
    wait = total_wait(instance, order)
    bound = max(known.bound, wait - sum(result.wait - result.bound for result in results))
    return Ordered(order, wait, bound) if wait < known.wait else known._replace(bound=bound)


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


def _with_choices(instance: Instance, known: Ordered, work: float, deadline: Deadline) -> Ordered:
    """Binds the choices as a good order does, orders that, and then searches with the choices open."""
    free = instance.free_items
    orders = [known.order, [free, *peel(instance.after(free), deadline)]]
    orders += [best_order(settle(instance, order), [order], work / 4, deadline).order for order in orders]
    known = _best_of(instance, orders)
    if known.bound < known.wait and (width := int(work / 2 / _work_per_width(instance))):
        known = improve(instance, known, width, deadline)
    if known.bound < known.wait:
        relaxed = instance.with_groups(group._replace(choices=()) for group in instance.groups)
        bound = best_order(relaxed, [known.order], work / 8, deadline).bound
        known = known._replace(bound=max(known.bound, bound))
    return known
