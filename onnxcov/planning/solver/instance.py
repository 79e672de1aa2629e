"""A problem in the form that the searches work on: integers, sets of items as bit masks, and orders of them.

An item is a unit or a family's set-up. Whatever needs a unit needs its set-up too, so costs simply add up.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import accumulate, chain
from operator import and_, or_
from typing import NamedTuple

Ways = tuple[int, ...]
"""Sets of items, any one of which will do."""
Order = list[int]
"""Moves, each a set of items that are written together. An item counts where it first appears."""


def bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def union(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)


class Group(NamedTuple):
    """The models that have the same needs."""

    needs: int
    choices: tuple[Ways, ...]
    weight: int
    required: bool = False

    def runs_with(self, written: int) -> bool:
        if self.needs & ~written:
            return False
        return not self.choices or all(any(not way & ~written for way in ways) for ways in self.choices)

    def after(self, written: int) -> "Group":
        """What is left to do, in its simplest form."""
        needs = self.needs & ~written
        if not self.choices:
            return Group(needs, (), self.weight, self.required)
        choices = {_left_of(ways, _items_of(ways) & (written | needs)) for ways in self.choices} - {(0,)}
        unavoidable = union(reduce(and_, ways) for ways in choices)
        left = Group(needs | unavoidable, tuple(sorted(choices)), self.weight, self.required)
        return left.after(0) if unavoidable else left


# Groups share most of their choices, and a move touches few of them.
_items_of: Callable[[Ways], int] = lru_cache(maxsize=1 << 14)(union)


@lru_cache(maxsize=1 << 14)
def _left_of(ways: Ways, written: int) -> Ways:
    return minimal(way & ~written for way in ways)


def minimal(ways: Iterable[int]) -> Ways:
    distinct = dict.fromkeys(ways)
    return tuple(way for way in distinct if not any(other != way and not other & ~way for other in distinct))


@dataclass(frozen=True)
class Instance:
    costs: tuple[int, ...]
    groups: tuple[Group, ...]
    """All different, and none of them runs yet."""

    @cached_property
    def parts(self) -> list[int]:
        """The distinct sets of items that a group needs or can choose."""
        return list(dict.fromkeys(chain.from_iterable(chain([g.needs], *g.choices) for g in self.groups)))

    @cached_property
    def items(self) -> int:
        return union(self.parts)

    @cached_property
    def free_items(self) -> int:
        return union(1 << item for item in bits(self.items) if not self.costs[item])

    @cached_property
    def weight(self) -> int:
        return sum(group.weight for group in self.groups)

    @cached_property
    def has_choices(self) -> bool:
        return any(group.choices for group in self.groups)

    @cached_property
    def _items_by_cost(self) -> list[tuple[int, int]]:
        items: dict[int, int] = defaultdict(int)
        for item, cost in enumerate(self.costs):
            items[cost] |= 1 << item
        return list(items.items())

    def cost_of(self, items: int) -> int:
        if len(self._items_by_cost) > items.bit_count():
            return sum(self.costs[item] for item in bits(items))
        return sum(cost * (items & alike).bit_count() for cost, alike in self._items_by_cost)

    def weight_of(self, written: int) -> int:
        return sum(group.weight for group in self.groups if group.runs_with(written))

    def with_groups(self, groups: Iterable[Group]) -> "Instance":
        """The same items for other groups, of which equal ones are joined and finished ones dropped."""
        joined: dict[tuple[int, tuple[Ways, ...]], Group] = {}
        for group in groups:
            if twin := joined.get(key := group[:2]):
                group = Group(*key, twin.weight + group.weight, twin.required or group.required)
            joined[key] = group
        joined.pop((0, ()), None)
        return Instance(self.costs, tuple(joined.values()))

    def after(self, written: int) -> "Instance":
        return self.with_groups(
            group.after(written) if group.needs & written or group.choices else group for group in self.groups
        )

    def without_choices(self) -> "Instance":
        """A relaxation, in which every choice is taken to be met."""
        return self.with_groups(group._replace(choices=()) for group in self.groups)

    def within(self, allowed: int) -> "Instance":
        """The groups that run with these items, and the ways that keep to them."""
        return self.with_groups(
            group._replace(
                choices=tuple(tuple(way for way in ways if not way & ~allowed) for ways in group.choices)
            ).after(0)
            for group in self.groups
            if group.runs_with(allowed)
        )


def presolve(instance: Instance) -> tuple[Instance, list[int]]:
    """Items that only ever occur together made one, and unused ones dropped; and what each stands for."""
    parts = instance.parts
    places: dict[int, list[int]] = defaultdict(list)
    for place, part in enumerate(parts):
        for item in bits(part):
            places[item].append(place)
    alike: dict[tuple[int, ...], int] = defaultdict(int)
    for item in sorted(places):
        alike[tuple(places[item])] |= 1 << item
    renumbered = [0] * len(parts)
    for item, its_places in enumerate(alike):
        for place in its_places:
            renumbered[place] |= 1 << item
    new = dict(zip(parts, renumbered, strict=True))
    groups = tuple(
        Group(new[needs], tuple(tuple(new[way] for way in ways) for ways in choices), weight, required)
        for needs, choices, weight, required in instance.groups
    )
    members = list(alike.values())
    return Instance(tuple(map(instance.cost_of, members)), groups), members


def postsolve(items: int, members: list[int]) -> int:
    """Items of a presolved instance as those of the original."""
    return union(members[item] for item in bits(items))


def prefixes(order: Order) -> list[int]:
    """What is written after no move, after one, and so on."""
    return list(accumulate(order, or_, initial=0))


def moves_until_it_runs(group: Group, written: list[int]) -> int:
    """An index into the prefixes of an order; their length if the group never runs."""
    return bisect_left(written, True, key=group.runs_with)


def weights_along(instance: Instance, order: Order) -> list[int]:
    """The weight that each prefix covers."""
    written = prefixes(order)
    unlocked = [0] * (len(written) + 1)
    for group in instance.groups:
        unlocked[moves_until_it_runs(group, written)] += group.weight
    return list(accumulate(unlocked[:-1]))


def total_wait(instance: Instance, order: Order) -> int:
    """The sum of weight times wait, for an order that covers every group."""
    written = prefixes(order)
    spent = [instance.cost_of(items) for items in written]
    return sum(group.weight * spent[moves_until_it_runs(group, written)] for group in instance.groups)


def fix_choices(instance: Instance, order: Order) -> Instance:
    """The groups that the order covers, as they come to run, each bound to the ways that are ready first."""
    written = prefixes(order)

    def ready_at(way: int) -> int:
        return moves_until_it_runs(Group(way, (), 0), written)

    covered = [group for group in instance.groups if group.runs_with(written[-1])]
    covered.sort(key=lambda group: moves_until_it_runs(group, written))
    return instance.with_groups(
        Group(needs | union(min(ways, key=ready_at) for ways in choices), (), weight, required)
        for needs, choices, weight, required in covered
    )


def postpone(instance: Instance, order: Order) -> Order:
    """The order with each item put off until a group needs it. No group waits longer."""
    moves, written = [], 0
    for group in fix_choices(instance, order).groups:
        if missing := group.needs & ~written:
            moves.append(missing)
            written |= missing
    return moves
