"""The integer program that chooses a set of items, in a form that any solver could take.

A group is stated as clauses, each a set of items of which one must be written. An item that it needs is a
clause of one; a choice becomes the sets that meet all its ways, which binds fractional solutions far more
tightly than a variable for each way. Models are much alike, so most groups are then stated as smaller groups
and a few more clauses, which makes the program several times smaller without weakening it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from onnxcov.planning.solver.batches import to_batch
from onnxcov.planning.solver.instance import Group, Instance, Ways, bits, minimal, union

MAX_SUBSET_CANDIDATES = 3000
MAX_CLAUSES = 200
"""A choice that would take more gets a variable for each of its ways."""


@dataclass
class Program:
    instance: Instance
    variables: list[Group] = field(default_factory=list)
    """What turns each on, and what that is worth. The items come first."""
    implications: list[tuple[int, ...]] = field(default_factory=list)
    """The first variable is on only if one of the others is."""

    def add(self, variable: Group, *conditions: tuple[int, ...]) -> int:
        """A variable that is on only if one of each condition's variables is."""
        self.implications += [(len(self.variables), *condition) for condition in conditions]
        self.variables.append(variable)
        return len(self.variables) - 1


def formulate(instance: Instance) -> Program:
    program = Program(instance, [Group(1 << item, (), 0) for item in range(len(instance.costs))])
    choices = dict.fromkeys(ways for group in instance.groups for ways in group.choices)
    variable_of: dict[Ways, int] = {}
    stated = {ways: union(1 << v for v in _state(program, ways, variable_of)) for ways in choices}
    by_parts = [
        (group.needs | union(map(stated.__getitem__, group.choices)), group) for group in instance.groups
    ]
    by_parts.sort(key=lambda pair: (pair[0].bit_count(), pair[0]))
    first = len(program.variables)
    for (_, group), (groups, rest) in zip(by_parts, _in_pieces([p for p, _ in by_parts], first), strict=True):
        program.add(group, *((first + place,) for place in groups), *((variable,) for variable in bits(rest)))
    return program


def _state(program: Program, ways: Ways, variable_of: dict[Ways, int]) -> Iterator[int]:
    """Variables that are all on only if the choice is met."""
    clauses = clauses_of(ways)
    for either in [ways] if clauses is None else [tuple(1 << item for item in bits(c)) for c in clauses]:
        if either not in variable_of:
            options = tuple(_all_of(program, way) for way in either)
            variable_of[either] = program.add(Group(0, (either,), 0), options)
        yield variable_of[either]


def _all_of(program: Program, way: int) -> int:
    if way.bit_count() == 1:
        return way.bit_length() - 1
    return program.add(Group(way, (), 0), *((item,) for item in bits(way)))


@lru_cache(maxsize=4096)
def clauses_of(ways: Ways) -> tuple[int, ...] | None:
    """The smallest sets that hold an item of every way, or None if there are too many."""
    clauses: tuple[int, ...] = (0,)
    for way in sorted(ways, key=int.bit_count):
        kept = [clause for clause in clauses if clause & way]
        clauses = minimal([*kept, *(c | 1 << item for c in clauses if not c & way for item in bits(way))])
        if len(clauses) > MAX_CLAUSES:
            return None
    return clauses


def _in_pieces(parts: list[int], size: int) -> Iterator[tuple[list[int], int]]:
    """Each set, the smallest first, as the places of some earlier sets and what those leave of it."""
    batch = to_batch(parts, size)
    for number, part in enumerate(parts):
        first = max(0, number - MAX_SUBSET_CANDIDATES)
        inside = first + np.flatnonzero(~(batch[first:number] & ~batch[number]).any(axis=1))
        pieces, rest = [], part
        for subset in inside[::-1].tolist():
            if parts[subset] & rest:
                pieces.append(subset)
                rest &= ~parts[subset]
        yield pieces, rest
