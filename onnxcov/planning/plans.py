"""A census and settings become a planning problem, and its answer a work plan."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property, partial
from time import monotonic

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.parsing import matches
from onnxcov.census.records import Census, Model, Use
from onnxcov.census.shipped import SHIPPED
from onnxcov.coverage.needs import Need, Needs, find_needs
from onnxcov.coverage.rewritten import Replacement, replace_all, replacer
from onnxcov.planning.costs_and_weights import peer_group, weigh, with_costs
from onnxcov.planning.expectation import Expectation, expectation, target_for
from onnxcov.planning.offloading import (
    demands_of,
    flops_problem,
    left_to_run,
    point_with_whole_models,
    total_flops,
    with_whole_models,
)
from onnxcov.planning.other_corpora import CorpusCoverage, coverage_of
from onnxcov.planning.settings import PlanSettings
from onnxcov.planning.solver.records import (
    STRATEGIES,
    Choice,
    FrontierPoint,
    ModelNeeds,
    Plan,
    Problem,
    Proof,
    Strategy,
)
from onnxcov.profiles.units import Kind, Unit
from onnxcov.rewriting.records import NO_REWRITING, Kernels, Lowered

MARKS = (Fraction(50, 100), Fraction(90, 100), Fraction(99, 100))
"""The shares at which whole rankings are compared."""


@dataclass(frozen=True)
class WorkPlan:
    census: Census
    settings: PlanSettings
    needs: Needs
    problem: Problem
    plans: Mapping[Strategy, Plan]
    """The chosen strategy's, and the others' if they were compared."""
    frontier: tuple[FrontierPoint, ...] | None = None

    @property
    def plan(self) -> Plan:
        return self.plans[self.settings.strategy]

    @cached_property
    def units(self) -> tuple[Unit, ...]:
        """One for each step."""
        by_name = self.needs.units
        return tuple(by_name[name] for name in self.plan.units)

    @cached_property
    def covered_models(self) -> tuple[Model, ...]:
        """Those that run after the last step, in order of name."""
        names = {*self.plan.ready, *(name for step in self.plan.steps for name in step.unlocked)}
        return tuple(self._without_stale_run(model) for model in self.census.models if model.name in names)

    def _without_stale_run(self, model: Model) -> Model:
        """A verification says nothing of a plan that lacks some of the kernels that ran."""
        if model.verification and not self.allowed_ops.issuperset(model.verification.kernels):
            return replace(model, verification=None)
        return model

    @property
    def start_names(self) -> list[str]:
        """What the plan builds on."""
        backend = [self.settings.backend.name] if self.settings.backend else []
        return backend + ["what you have"] * bool(self.settings.have)

    @property
    def required(self) -> int:
        return sum(model.required for model in self.problem.models)

    def percent(self, weight: Fraction) -> float:
        return float(100 * self.plan.share_of(weight))

    def curve(self, plan: Plan) -> list[tuple[float, float]]:
        """The cost spent and the percentage covered, at the start and after each step."""
        points = [(Fraction(0), plan.ready_weight), *((step.spent, step.weight) for step in plan.steps)]
        return [(float(spent), self.percent(weight)) for spent, weight in points]

    def costs_at_marks(self, plan: Plan) -> dict[Fraction, Fraction | None]:
        """What a whole ranking has spent at each of `MARKS` that the chosen one reaches."""
        marks = [m for m in MARKS if self.settings.goal is None and steps_to_reach(self.plan, m) is not None]
        spent = (Fraction(0), *(step.spent for step in plan.steps))
        return {mark: None if (n := steps_to_reach(plan, mark)) is None else spent[n] for mark in marks}

    @cached_property
    def expected(self) -> Expectation:
        """What the plan will cover of similar models that were not scanned."""
        return expectation(self.problem, _families(self.census), self.plan.units)

    @cached_property
    def other_corpora(self) -> tuple[CorpusCoverage, ...]:
        """What the plan covers of each shipped corpus that it was not made for."""
        others = [name for name in SHIPPED if name not in self.settings.planned_on]
        return coverage_of(others, self.settings, self.units)

    @cached_property
    def had_ops(self) -> frozenset[str]:
        """The operators that are there in some form before the first step."""
        had = set(self.settings.had_ops)
        if backend := self.settings.backend:
            used = (use.op for use in (*self.needs.of, *self.needs.direct))
            had.update(filter(backend.supports, {*backend.ops, *used}))
        return frozenset(had)

    @cached_property
    def allowed_ops(self) -> frozenset[str]:
        """The operators that are there after the last step, and those that the loader does away with."""
        direct = self.needs.direct.items()
        handled = {use.op for use, its in direct if its.body or not its.loaded or its.loaded.op != use.op}
        return self.had_ops | handled | {unit.op for unit in self.units if unit.op}

    @cached_property
    def weighted(self) -> bool:
        return len({model.weight for model in self.problem.models}) > 1

    @cached_property
    def with_flops(self) -> tuple[Model, ...]:
        """The models whose FLOPs are all known."""
        return tuple(model for model in self.census.models if total_flops(left_to_run(model, self.needs)))

    @cached_property
    def lowered_with_flops(self) -> list[str]:
        """The operators in those models whose FLOPs are offloaded through other kernels."""
        uses = {
            found.use for model in self.with_flops for found in left_to_run(model, self.needs) if found.flops
        }
        steps = len(self.plan.steps)
        return sorted({use.op for use in uses if not self.unmet(use) and not self._has_kernel(use, steps)})

    @cached_property
    def unchecked(self) -> dict[Kind, int]:
        """The covered models in which something that matters is unknown."""
        counts: Counter[Kind] = Counter()
        if any(direct.unchecked for direct in self.needs.direct.values()):
            for nodes in self.called.values():
                counts.update({part for use in nodes for part in self.needs.direct[use].unchecked})
        return dict(sorted(counts.items()))

    @cached_property
    def with_caveats(self) -> int:
        """The covered models that meet a restriction that the backend states in words."""
        restricted = {use for use, direct in self.needs.direct.items() if direct.restricted}
        return sum(not restricted.isdisjoint(nodes) for nodes in self.called.values()) if restricted else 0

    @cached_property
    def running(self) -> dict[str, Replacement]:
        """What each covered model runs, on the kernels that there are when it is first covered."""
        by_name = {model.name: model for model in self.covered_models}
        running: dict[str, Replacement] = {}
        for steps, names in enumerate(self._unlocked):
            in_place_of = replacer(self.settings.rewriting, partial(self._has_kernel, steps=steps))
            running |= {name: replace_all(by_name[name], in_place_of) for name in names}
        return running

    @cached_property
    def called(self) -> dict[str, Counter[Use]]:
        """The nodes of `running`, and those of the function bodies that the backend runs them through."""
        bodies = {use: direct for use, direct in self.needs.direct.items() if direct.body}

        def with_bodies(nodes: Counter[Use], steps: int) -> Counter[Use]:
            for use, count in [(use, nodes[use]) for use in bodies if use in nodes]:
                if not self._are_met(bodies[use].kernel, steps):
                    nodes = nodes + with_bodies(Counter(dict.fromkeys(bodies[use].body, count)), steps)
            return nodes

        return {
            name: with_bodies(self.running[name].nodes, steps)
            for steps, names in enumerate(self._unlocked)
            for name in names
        }

    @property
    def _unlocked(self) -> list[tuple[str, ...]]:
        """The models that are first covered after no step, after one, and so on."""
        return [self.plan.ready, *(step.unlocked for step in self.plan.steps)]

    @cached_property
    def lowered(self) -> dict[Lowered, int]:
        """Where the plan chose lowering over a kernel, with the number of models, most first."""
        rewritten = self.running.values() if self.settings.rewriting.lower else ()
        counts = Counter(lowered for running in rewritten for lowered in running.lowered)
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))

    @cached_property
    def folded_ops(self) -> tuple[str, ...]:
        """The operators of the covered models that fold wherever they stand in them."""
        folds = self.settings.rewriting.folds
        models = self.covered_models if self.settings.rewriting else ()
        uses = {occurrence.use for model in models for occurrence in model.occurrences}
        return tuple(sorted({use.op for use in uses} - {use.op for use in uses if not folds(use.fold)}))

    @cached_property
    def through_rewriting(self) -> tuple[str, ...]:
        """The covered models that the plan's kernels cannot run as they are."""
        if not self.settings.rewriting:
            return ()
        plain = find_needs(self.census, replace(self.settings, rewriting=NO_REWRITING)).of
        lacking = {use for use, needs in plain.items() if not all(map(self.met_by, needs))}
        return tuple(m.name for m in self.covered_models if any(o.use in lacking for o in m.occurrences))

    @cached_property
    def kernels(self) -> Kernels:
        """Those that are there after the last step, for the rewriter."""
        direct, steps = self.needs.direct, len(self.plan.steps)
        ops = self.allowed_ops
        return Kernels(
            ops, frozenset(u.without_sizes for u in direct if u.op in ops and not self._has_kernel(u, steps))
        )

    def has_own_kernel(self, use: Use) -> bool:
        """After the last step: it is neither lowered nor run through a function body."""
        return self._are_met(self.needs.direct[use].kernel, len(self.plan.steps))

    def _has_kernel(self, use: Use, steps: int) -> bool:
        """Whether the use can run as it is, after so many steps."""
        direct = self.needs.direct.get(use)  # None: no lowering that the plan could choose leads to it
        return direct is not None and self._are_met(direct.needs, steps)

    def _are_met(self, needs: tuple[Need, ...], steps: int) -> bool:
        return all(any(self._places.get(unit.name, steps) < steps for unit in need.units) for need in needs)

    def unmet(self, use: Use) -> tuple[str, ...]:
        """The units that a use of the census still lacks after the last step."""
        return tuple(need.unit.name for need in self.needs.of[use] if self.met_by(need) is None)

    def met_by(self, need: Need) -> Unit | None:
        """The unit that is the first to meet a need, or None if the plan never does."""
        planned = (unit for unit in need.units if unit.name in self._places)
        return min(planned, key=lambda unit: self._places[unit.name], default=None)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.plan.units)}


def make_plan(
    census: Census,
    settings: PlanSettings,
    *,
    compare: bool = False,
    frontier: bool = False,
    on_set: Callable[[frozenset[str], Proof], object] | None = None,
) -> WorkPlan:
    """With `compare`, it holds a plan by each strategy; with `frontier`, the best for every size.

    The plan, the frontier and the search for `expect` each have the whole time limit. `on_set` is given the
    chosen units and their proof before they are ordered.
    """
    from onnxcov.planning.solver import planner

    start = monotonic()
    needs = find_needs(census, settings)
    problem = _problem(census, settings, needs)
    to_solve = flops_problem(census, settings, needs, problem) if settings.aim == "flops" else problem
    spent = monotonic() - start
    if (wanted := settings.expect) is not None:
        target = target_for(wanted, problem, _families(census), settings.strategy, settings.time_limit)
        settings = replace(settings, target=target)
    strategies = STRATEGIES if compare else (settings.strategy,)
    plans = planner.compare(to_solve, settings.goal, strategies, settings.time_limit, on_set, spent)
    points = None
    if frontier:
        from onnxcov.planning.solver.frontier import frontier as find_frontier

        points = find_frontier(to_solve, settings.time_limit)
    if settings.aim == "flops":
        plans = {strategy: with_whole_models(plan, problem) for strategy, plan in plans.items()}
        points = points and tuple(point_with_whole_models(point, problem) for point in points)
    return WorkPlan(census, settings, needs, problem, plans, points)


def steps_to_reach(plan: Plan, share: Fraction) -> int | None:
    """0 if the start has reached the share, and None if the plan never does."""
    weights = (plan.ready_weight, *(step.weight for step in plan.steps))
    return next((n for n, weight in enumerate(weights) if weight >= share * plan.total_weight), None)


def _families(census: Census) -> list[tuple[str, str]]:
    return [peer_group(model, "family") for model in census.models]


def _problem(census: Census, settings: PlanSettings, needs: Needs) -> Problem:
    for glob in settings.require:
        if not any(matches(model.name, [glob]) for model in census.models):
            raise OnnxcovError(f"--require {glob} matches no model; names look like {census.models[0].name}")
    # Numbers are quicker to gather than uses, and many uses have the same needs.
    distinct = list(dict.fromkeys(needs.of.values()))
    places = {its_needs: place for place, its_needs in enumerate(distinct)}
    uses = {id(found.use): found.use for model in census.models for found in model.occurrences}
    place_of = {address: places[needs.of[use]] for address, use in uses.items()}

    @cache
    def demands(gathered: frozenset[int]) -> tuple[frozenset[str], frozenset[Choice]]:
        return demands_of([need for place in gathered for need in distinct[place]])

    models = tuple(
        ModelNeeds(
            model.name,
            *demands(frozenset([place_of[id(occurrence.use)] for occurrence in model.occurrences])),
            weight=weight,
            required=bool(settings.require) and matches(model.name, settings.require),
        )
        for model, weight in zip(census.models, weigh(census, settings), strict=True)
    )
    problem = Problem(models, never=frozenset(unit.name for unit in settings.never))
    return with_costs(problem, needs.units.values(), settings)
