"""Sidney's decomposition, by minimum cuts, of an instance without choices.

The densest set of items (most weight for its cost) is the first block, the densest of the rest the second,
and so on. Some best order finishes each block before it starts the next, and no set of items covers more
than the concave envelope: the line through the ends of the blocks, in cost and weight.
"""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from onnxcov.planning.solver.instance import Instance, bits, union
from onnxcov.planning.solver.search import Deadline


def decompose(instance: Instance, deadline: Deadline) -> list[Instance] | None:
    """The blocks, each as what is left to do once those before it are done. None if time runs out."""
    free = instance.free_items
    paid = instance.after(free)
    worthwhile = paid.with_groups(group for group in paid.groups if group.weight)
    blocks = [instance.within(free)]
    pending = [worthwhile]
    while pending:
        part = pending.pop()
        flow = _Flow(part)
        if not flow.fill(deadline):
            return None
        if flow.overfull:
            pending += [part.after(flow.overfull), part.within(flow.overfull)]
            continue
        for items in flow.tight_sets():
            blocks.append(part.within(items))
            part = part.after(items)
    blocks.append(paid.after(worthwhile.items))
    return [block for block in blocks if block.groups]


class _Flow:
    """Spreads each group's weight over its items, so that each item gets its cost's share of the whole.

    If that succeeds, no subset is denser than the whole. If not, the items that overflow are such a subset.
    """

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.room = {item: instance.costs[item] * instance.weight for item in bits(instance.items)}
        self.with_room = instance.items
        self.overfull = 0
        self.received: dict[int, dict[int, int]] = {item: {} for item in self.room}
        """For each item, how much it has from each group. A group goes by its needs."""

    def fill(self, deadline: Deadline) -> bool:
        cost = self.instance.cost_of(self.instance.items)
        for group in sorted(self.instance.groups, key=lambda group: group.needs.bit_count()):
            if deadline.passed():
                return False
            supply = group.weight * cost
            while supply and (path := self._path_to_room(group.needs)):
                supply -= self._push(path, supply)
        return True

    def _path_to_room(self, start: int) -> list[tuple[int, int]]:
        """Pairs of a group and an item that it can send more to, from an item with room to the start."""
        came_from: dict[int, tuple[int, int] | None] = {}
        seen = self.overfull
        queue: deque[tuple[int, tuple[int, int] | None]] = deque([(start, None)])
        while queue:
            needs, link = queue.popleft()
            if not (fresh := needs & ~seen):
                continue
            came_from[needs] = link
            if roomy := fresh & self.with_room:
                path = [(needs, roomy.bit_length() - 1)]
                while link := came_from[path[-1][0]]:
                    path.append(link)
                return path
            seen |= fresh
            queue += [
                (sender, (needs, item))
                for item in bits(fresh)
                for sender in self.received[item]
                if sender & ~seen
            ]
        self.overfull = seen
        return []

    def _push(self, path: list[tuple[int, int]], supply: int) -> int:
        end = path[0][1]
        taken_back = [(sender, item) for (sender, _), (_, item) in pairwise(path)]
        amount = min(supply, self.room[end], *(self.received[item][sender] for sender, item in taken_back))
        for sender, item in path:
            self.received[item][sender] = self.received[item].get(sender, 0) + amount
        for sender, item in taken_back:
            self.received[item][sender] -= amount
            if not self.received[item][sender]:
                del self.received[item][sender]
        self.room[end] -= amount
        if not self.room[end]:
            self.with_room ^= 1 << end
        return amount

    def tight_sets(self) -> Iterator[int]:
        """The finest split into sets that are as dense as the whole, each after those that it builds on."""
        reach = {item: union(senders) for item, senders in self.received.items()}
        for middle in reach:
            for item, reached in reach.items():
                if reached >> middle & 1:
                    reach[item] = reached | reach[middle]
        yield from sorted(set(reach.values()), key=lambda items: (items.bit_count(), items))


class Point(NamedTuple):
    """A set of items, with its cost and the weight that it covers."""

    items: int
    cost: int
    weight: int

    @classmethod
    def of(cls, instance: Instance, items: int) -> "Point":
        return cls(items, instance.cost_of(items), instance.weight_of(items))


def concave_envelope(blocks: list[Instance], weight_at_start: int) -> list[Point]:
    envelope = [Point(0, 0, weight_at_start)]
    for block in blocks:
        items, cost, weight = envelope[-1]
        envelope.append(Point(items | block.items, cost + block.cost_of(block.items), weight + block.weight))
    return envelope
