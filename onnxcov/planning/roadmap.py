"""A plan as the list that a team works from: milestones, and what each kernel must handle."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache

from onnxcov.census.records import Model, Use
from onnxcov.executor.registry import all_kernels, find_kernel
from onnxcov.operators.families import family_of
from onnxcov.planning.plans import WorkPlan
from onnxcov.planning.settings import PlanSettings
from onnxcov.planning.solver.records import Plan, Step
from onnxcov.planning.usage import LeftOut, Usage, left_out_of, specification_link, usage_of
from onnxcov.profiles.units import Unit
from onnxcov.rewriting.records import Lowered

MILESTONE_MARKS = tuple(Fraction(mark, 100) for mark in (*range(10, 100, 10), 95, 99))
"""A milestone ends at the first models to run, at each of these shares, and at the last step."""


@dataclass(frozen=True)
class Item:
    """One line of the checklist. Its facts are those of the models that the plan covers."""

    name: str
    unit: Unit
    step: Step | None
    """None for an operator that is there already."""
    family: str
    models: int
    nodes: int
    uses: tuple[Use, ...]
    usage: Usage
    left_out: LeftOut
    specification: str | None
    examples: tuple[str, ...]
    """The executor's functions for these versions."""
    try_on: Model | None
    """The smallest of the first models to run with it."""
    try_at: int
    """The milestone at which that model runs."""


@dataclass(frozen=True)
class Milestone:
    number: int
    items: tuple[Item, ...]
    unlocked: tuple[Model, ...]
    covered: int
    verified: int
    weight: Fraction
    spent: Fraction
    """Like `covered`, `verified` and `weight`, the total so far."""
    lowered: Mapping[Lowered, int]
    """What the models that it unlocks run through other kernels, with the number of those models."""


@dataclass(frozen=True)
class Roadmap:
    work: WorkPlan
    start: Milestone
    """Number 0: what is there already, and the models that it covers."""
    milestones: tuple[Milestone, ...]

    @property
    def stages(self) -> tuple[Milestone, ...]:
        """The milestones, after the start if there is anything in it."""
        return (self.start, *self.milestones) if self.start.items or self.start.unlocked else self.milestones

    @property
    def items(self) -> tuple[Item, ...]:
        return tuple(item for stage in self.stages for item in stage.items)


@dataclass
class _Users:
    """The covered models that rely on a unit."""

    nodes: Counter[Use] = field(default_factory=Counter)
    models: int = 0
    first: Model | None = None
    first_stage: int = 0


def is_verified(model: Model) -> bool:
    return model.verification is not None and model.verification.status == "verified"


def make_roadmap(work: WorkPlan) -> Roadmap:
    plan = work.plan
    by_name = {model.name: model for model in work.covered_models}
    runs = list(_runs_of_steps(plan))
    names = [plan.ready, *([name for step in run for name in step.unlocked] for run in runs)]
    unlocked = [tuple(by_name[name] for name in sorted(its_names)) for its_names in names]
    users = _find_users(work, unlocked)
    uses_of: defaultdict[str, set[Use]] = defaultdict(set)
    for use in (use for its_users in users.values() for use in its_users.nodes):
        uses_of[use.op].add(use)
    left_out = {op: left_out_of(op, uses) for op, uses in uses_of.items()}

    def item(unit: Unit, step: Step | None) -> Item:
        its_users = users.get((unit.name, False) if step else (unit.op, True), _Users())
        return _item(
            _title(unit, step, work.settings), unit, step, its_users, left_out.get(unit.op, LeftOut())
        )

    done = tuple(item(unit, None) for unit in _ticked(work, {op for op, is_there in users if is_there}))
    verified = sum(map(is_verified, unlocked[0]))
    totals = len(plan.ready), verified, plan.ready_weight, Fraction(0)
    start = Milestone(0, done, unlocked[0], *totals, _lowered(work, unlocked[0]))
    units = {unit.name: unit for unit in work.units}
    milestones = []
    for number, run in enumerate(runs, 1):
        verified += sum(map(is_verified, unlocked[number]))
        items, last = tuple(item(units[step.unit], step) for step in run), run[-1]
        totals = last.covered, verified, last.weight, last.spent
        milestones.append(
            Milestone(number, items, unlocked[number], *totals, _lowered(work, unlocked[number]))
        )
    return Roadmap(work, start, tuple(milestones))


def _lowered(work: WorkPlan, models: Sequence[Model]) -> dict[Lowered, int]:
    return dict(sorted(Counter(way for model in models for way in work.running[model.name].lowered).items()))


def _runs_of_steps(plan: Plan) -> Iterator[list[Step]]:
    def level(weight: Fraction) -> int:
        return bisect_right(MILESTONE_MARKS, weight / plan.total_weight)

    run: list[Step] = []
    reached = level(plan.ready_weight) if plan.ready else -1
    for step in plan.steps:
        run.append(step)
        if step.unlocked and level(step.weight) > reached:
            yield run
            run, reached = [], level(step.weight)
    if run:
        yield run


def _ticked(work: WorkPlan, relied_on: set[str]) -> list[Unit]:
    """What the user named, and what the backend has of the corpus's operators."""
    # An operator that the backend would run through a function body may still be all missing.
    direct = work.needs.direct.items()
    begun = {use.op for use, its in direct if all(need.unit != Unit(use.op) for need in its.needs)}
    ops = work.had_ops & (begun | relied_on | work.settings.had_ops)
    return [Unit(op) for op in sorted(ops, key=lambda op: (family_of(op), op))]


def _title(unit: Unit, step: Step | None, settings: PlanSettings) -> str:
    """An operator of which the user has only some versions or types goes by those."""
    if step or settings.backend or unit in settings.have:
        return unit.name
    return ", ".join(part.name for part in sorted(settings.have) if part.op == unit.op)


def _find_users(work: WorkPlan, unlocked: Sequence[Sequence[Model]]) -> dict[tuple[str, bool], _Users]:
    """By the unit's name and whether it is there already."""

    @cache
    def relies_on(use: Use) -> list[tuple[str, bool]]:
        units = list(filter(None, map(work.met_by, work.needs.direct[use].kernel)))
        keys = [(unit.name, False) for unit in units]
        return keys if any(unit.op for unit in units) else [*keys, (use.op, True)]

    users: defaultdict[tuple[str, bool], _Users] = defaultdict(_Users)
    for stage, models in enumerate(unlocked):
        for model in sorted(models, key=_smallness):
            keys = set()
            for use, nodes in work.called[model.name].items():
                for key in relies_on(use):
                    users[key].nodes[use] += nodes
                    keys.add(key)
            for key in keys:
                users[key].models += 1
                if users[key].first is None:
                    users[key].first, users[key].first_stage = model, stage
    return users


def _smallness(model: Model) -> tuple[float, int, str]:
    nodes = sum(occurrence.nodes for occurrence in model.occurrences)
    return math.inf if model.size is None else model.size, nodes, model.name


def _item(name: str, unit: Unit, step: Step | None, users: _Users, left_out: LeftOut) -> Item:
    own = {use: nodes for use, nodes in users.nodes.items() if use.op == unit.op}
    return Item(
        name=name,
        unit=unit,
        step=step,
        family=family_of(unit.op) if unit.op else "",
        models=users.models,
        nodes=users.nodes.total(),
        uses=tuple(users.nodes),
        usage=usage_of(own),
        left_out=left_out,
        specification=specification_link(unit.op),
        examples=_examples(unit.op, own),
        try_on=users.first,
        try_at=users.first_stage,
    )


def _examples(op: str, uses: Iterable[Use]) -> tuple[str, ...]:
    """Where no version is known, the newest kernel."""
    kernels = all_kernels().get(op, ())
    found = {find_kernel(op, use.opset) for use in uses if use.opset is not None} or set(kernels[-1:])
    return tuple(dict.fromkeys(kernel.pointer for kernel in kernels if kernel in found))
