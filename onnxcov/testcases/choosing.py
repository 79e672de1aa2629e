"""Which nodes become cases, and which nodes each case then stands for."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, zip_longest

from onnxcov.census.records import Use
from onnxcov.testcases.forms import Form
from onnxcov.testcases.records import Case

COSTLY_BYTES = 500_000_000
"""A model runs again as far as each chosen node, so one that lies deeper than this is a last resort."""


@dataclass(frozen=True, slots=True)
class Group:
    """The nodes of one model that are one and the same test."""

    model: str
    form: Form
    number: int
    """Of the node to cut, if this group is chosen."""
    nodes: int
    weight: float
    cost: int
    """The bytes that the model has worked on by the time it gets to that node."""


def groups_of(model: str, forms: Mapping[int, Form], total_nodes: int) -> list[Group]:
    numbers = defaultdict(list)
    for number, form in forms.items():
        numbers[form.combination, form.digest].append(number)
    best = ((min(equal, key=lambda n: (*_flaws(forms[n]), n)), len(equal)) for equal in numbers.values())
    costs = dict(zip(forms, accumulate(form.size for form in forms.values()), strict=True))
    return [Group(model, forms[n], n, nodes, nodes / total_nodes, costs[n]) for n, nodes in best]


def by_combination(groups: Iterable[Group]) -> dict[Use, list[Group]]:
    found = defaultdict(list)
    for group in groups:
        found[group.form.combination].append(group)
    return found


def choose(groups: Sequence[Group], most: int) -> list[Group]:
    """Of one combination: a group of each variety in turn, the heaviest variety first.

    Within a variety the digest decides, which favours no shape and no model.
    """
    varieties: defaultdict[object, dict[str, Group]] = defaultdict(dict)
    weights: defaultdict[object, float] = defaultdict(float)
    for group in sorted(groups, key=_preference):
        varieties[group.form.variety].setdefault(group.form.digest, group)
        weights[group.form.variety] += group.weight
    queues = [varieties[variety].values() for variety in sorted(varieties, key=lambda v: -weights[v])]
    first, *later = [[group for group in turn if group] for turn in zip_longest(*queues)]
    more = [group for turn in later for group in turn if group.cost <= COSTLY_BYTES]
    return [*sorted(first, key=lambda group: _flaws(group.form)), *more][:most]


def weighted(groups: Sequence[Group], cases: Sequence[tuple[Form, Case]]) -> list[Case]:
    """Of one combination: each group is counted for its own case, or else for the nearest."""
    members: defaultdict[int, list[Group]] = defaultdict(list)
    for group in groups if cases else ():
        members[min(range(len(cases)), key=lambda i: _distance(group.form, cases[i][0]))].append(group)
    return [
        replace(
            case,
            nodes=sum(group.nodes for group in members[index]),
            models=tuple(sorted({group.model for group in members[index]})),
            weight=math.fsum(group.weight for group in members[index]),
        )
        for index, (_, case) in enumerate(cases)
    ]


def _preference(group: Group) -> tuple[bool, bool, bool, str, int, str]:
    return *_flaws(group.form), group.cost > COSTLY_BYTES, group.form.digest, group.cost, group.model


def _flaws(form: Form) -> tuple[bool, bool]:
    return form.forced, form.weak


def _distance(form: Form, other: Form) -> tuple[bool, bool, float]:
    sizes = abs(math.log1p(form.size) - math.log1p(other.size))
    return form.digest != other.digest, form.variety != other.variety, sizes
