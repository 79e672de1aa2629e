"""A plan as the list that a team works from: milestones, and what each kernel must handle."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, partial

from onnxcov.census.records import Model, Use
from onnxcov.executor.kernels import all_kernels, find_kernel
from onnxcov.operators.families import family_of
from onnxcov.planning.kernel_loads import Load, kernel_loads
from onnxcov.planning.plans import WorkPlan
from onnxcov.planning.settings import PlanSettings
from onnxcov.planning.solver.records import Plan, Step
from onnxcov.planning.usage import LeftOut, Usage, left_out_of, specification_link, usage_of
from onnxcov.profiles.units import Unit
from onnxcov.rewriting.records import Lowered

HEAVY_SHARE = 0.05
"""Of the FLOPs or the bytes: from this on, a kernel must be fast."""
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
    load: Load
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
    verified_on: Mapping[str, int]
    """As `verified`, for each runtime that the census has results of."""
    run_on: frozenset[str]
    """The runtimes that have been given any of the models so far; the executor's name is empty."""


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

    @property
    def must_be_fast(self) -> list[Item]:
        """The most FLOPs first."""
        heavy = (item for item in self.items if item.unit.op and item.load.largest_share >= HEAVY_SHARE)
        return sorted(heavy, key=lambda item: -(item.load.flops_share or 0))

    def new_lowerings(self, stage: Milestone) -> Iterator[tuple[Lowered, int | None]]:
        """Each that the stage is the first to need, with the later milestone that writes its kernel."""
        earlier = {way for other in self.stages if other.number < stage.number for way in other.lowered}
        later = [(item.unit.op, m.number) for m in self.milestones[stage.number :] for item in m.items]
        for way in (way for way in stage.lowered if way not in earlier):
            yield way, next((number for op, number in later if op == way.op), None)

    @property
    def weakly_verified(self) -> int:
        return sum(map(is_weakly_verified, self.work.covered_models))

    @property
    def runtime_kernels(self) -> set[tuple[str, int]]:
        """Each operator and version that ONNX Runtime may call for the covered models."""
        from onnxcov.planning.reduced_build import kernels_called

        return kernels_called(self.work)


_Key = tuple[str, bool]
"""A unit's name, and whether it is there already."""


@dataclass
class _Users:
    """The covered models that rely on a unit."""

    nodes: Counter[Use] = field(default_factory=Counter)
    models: int = 0
    first: Model | None = None
    first_stage: int = 0


def verification_status(model: Model) -> str | None:
    return model.verification.status if model.verification else None


def statuses_on_runtimes(model: Model) -> dict[str, str]:
    return {result.runtime: result.status for result in model.on_runtimes}


def is_verified(model: Model) -> bool:
    return verification_status(model) == "verified"


def is_weakly_verified(model: Model) -> bool:
    return is_verified(model) and bool(model.verification and model.verification.weak)


def make_roadmap(work: WorkPlan) -> Roadmap:
    plan = work.plan
    by_name = {model.name: model for model in work.covered_models}
    runs = list(_steps_by_milestone(plan))
    names = [plan.ready, *([name for step in run for name in step.unlocked] for run in runs)]
    unlocked = [tuple(by_name[name] for name in sorted(its_names)) for its_names in names]
    relies_on = cache(partial(_relies_on, work))
    users = _find_users(work, unlocked, relies_on)
    loads = kernel_loads(work, cache(lambda use: set(relies_on(use)) if work.has_own_kernel(use) else ()))
    uses_of: defaultdict[str, set[Use]] = defaultdict(set)
    for use in (use for its_users in users.values() for use in its_users.nodes):
        uses_of[use.op].add(use)
    left_out = {op: left_out_of(op, uses) for op, uses in uses_of.items()}

    def item(unit: Unit, step: Step | None) -> Item:
        key = (unit.name, False) if step else (unit.op, True)
        its = users.get(key, _Users())
        own = {use: nodes for use, nodes in its.nodes.items() if use.op == unit.op}
        return Item(
            name=_title(unit, step, work.settings),
            unit=unit,
            step=step,
            family=family_of(unit.op) if unit.op else "",
            models=its.models,
            nodes=its.nodes.total(),
            uses=tuple(its.nodes),
            usage=usage_of(own),
            load=loads.get(key, Load()),
            left_out=left_out.get(unit.op, LeftOut()),
            specification=specification_link(unit.op),
            examples=_examples(unit.op, own),
            try_on=its.first,
            try_at=its.first_stage,
        )

    done = tuple(item(unit, None) for unit in _existing(work, {op for op, is_there in users if is_there}))
    stages = [(done, len(plan.ready), plan.ready_weight, Fraction(0))]
    for run in runs:
        items = tuple(item(work.needs.units[step.unit], step) for step in run)
        stages.append((items, run[-1].covered, run[-1].weight, run[-1].spent))
    milestones, verified = [], 0
    runtimes = sorted({result.runtime for model in work.census.models for result in model.on_runtimes})
    on_runtime = Counter(dict.fromkeys(runtimes, 0))
    run_on = frozenset[str]()
    for number, (items, covered, weight, spent) in enumerate(stages):
        verified += sum(map(is_verified, models := unlocked[number]))
        on_runtime.update(r.runtime for model in models for r in model.on_runtimes if r.status == "verified")
        run_on |= {r.runtime for model in models for r in (model.verification, *model.on_runtimes) if r}
        lowered = Counter(way for model in models for way in work.running[model.name].lowered)
        totals = covered, verified, weight, spent
        milestones.append(
            Milestone(number, items, models, *totals, dict(sorted(lowered.items())), dict(on_runtime), run_on)
        )
    return Roadmap(work, milestones[0], tuple(milestones[1:]))


def _steps_by_milestone(plan: Plan) -> Iterator[list[Step]]:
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


def _existing(work: WorkPlan, relied_on: set[str]) -> list[Unit]:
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


def _relies_on(work: WorkPlan, use: Use) -> list[_Key]:
    if not (loaded := work.needs.direct[use].loaded):
        return []
    units = list(filter(None, map(work.met_by, work.needs.direct[use].kernel)))
    keys = [(unit.name, False) for unit in units]
    return keys if any(unit.op for unit in units) else [*keys, (loaded.op, True)]


def _find_users(
    work: WorkPlan, unlocked: Sequence[Sequence[Model]], relies_on: Callable[[Use], list[_Key]]
) -> dict[_Key, _Users]:
    users: defaultdict[_Key, _Users] = defaultdict(_Users)
    for stage, models in enumerate(unlocked):
        for model in sorted(models, key=_size_order):
            keys = set()
            for use, nodes in work.called[model.name].items():
                for key in relies_on(use):
                    users[key].nodes[work.needs.direct[use].loaded or use] += nodes
                    keys.add(key)
            for key in keys:
                users[key].models += 1
                if users[key].first is None:
                    users[key].first, users[key].first_stage = model, stage
    return users


def _size_order(model: Model) -> tuple[float, int, str]:
    nodes = sum(occurrence.nodes for occurrence in model.occurrences)
    return math.inf if model.size is None else model.size, nodes, model.name


def _examples(op: str, uses: Iterable[Use]) -> tuple[str, ...]:
    """Where no version is known, the newest kernel."""
    kernels = all_kernels().get(op, ())
    found = {find_kernel(op, use.opset) for use in uses if use.opset is not None} or set(kernels[-1:])
    return tuple(dict.fromkeys(kernel.pointer for kernel in kernels if kernel in found))
