"""The integer program that chooses a set of items, in a form that any solver could take.

There is a 0/1 variable for each item and for each set that a group needs, and a set is on only if its items
are. Models are much alike, so most sets are stated as a smaller set and a few more items, which makes the
program several times smaller than the plain one without weakening it.
"""

from dataclasses import dataclass, field

import numpy as np

from onnxcov.planning.batches import to_batch
from onnxcov.planning.instance import Group, Instance, bits

MAX_SUBSET_CANDIDATES = 3000


@dataclass
class Program:
    instance: Instance
    variables: list[Group] = field(default_factory=list)
    """What turns each on, and what that is worth. The items come first."""
    implications: list[tuple[int, ...]] = field(default_factory=list)
    """The first variable is on only if one of the others is."""


def formulate(instance: Instance) -> Program:
    program = Program(instance, [Group(1 << item, (), 0) for item in range(len(instance.costs))])
    variable_of = {group.needs: item for item, group in enumerate(program.variables)}
    parts = {part for group in instance.groups for part in group.parts if part.bit_count() > 1}
    for part, pieces in _in_pieces(sorted(parts, key=lambda part: (part.bit_count(), part)), instance):
        variable_of[part] = len(program.variables)
        program.variables.append(Group(part, (), 0))
        program.implications += [(variable_of[part], variable_of[piece]) for piece in pieces]
    for group in instance.groups:
        if not group.choices:
            program.variables[variable_of[group.needs]] = group
            continue
        for ways in (*group.choices, (group.needs,)) if group.needs else group.choices:
            program.implications.append((len(program.variables), *(variable_of[way] for way in ways)))
        program.variables.append(group)
    return program


def _in_pieces(parts: list[int], instance: Instance) -> list[tuple[int, list[int]]]:
    """Each set, the smallest first, as a union of earlier sets and single items."""
    batch = to_batch(parts, len(instance.costs))
    split = []
    for number, part in enumerate(parts):
        first = max(0, number - MAX_SUBSET_CANDIDATES)
        inside = first + np.flatnonzero(~(batch[first:number] & ~batch[number]).any(axis=1))
        pieces, rest = [], part
        for subset in inside[::-1].tolist():
            if parts[subset] & rest:
                pieces.append(parts[subset])
                rest &= ~parts[subset]
        split.append((part, pieces + [1 << item for item in bits(rest)]))
    return split
