"""A report: every figure that its files show, each worked out once."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, cached_property
from typing import NamedTuple, cast

from onnxcov.base.privacy import public, public_names, public_text
from onnxcov.census.counting import OperatorCount, cost_histogram, histogram
from onnxcov.census.joining import origin_of
from onnxcov.census.records import Census, Stale, Verification
from onnxcov.conformance.records import Matrix, Row
from onnxcov.coverage.checking import Check
from onnxcov.planning.plans import WorkPlan, steps_to_reach
from onnxcov.planning.roadmap import (
    Roadmap,
    is_verified,
    is_weakly_verified,
    make_roadmap,
    verification_status,
)
from onnxcov.profiles.units import Unit
from onnxcov.reporting.history import Run, Trend, find_trend
from onnxcov.verification.agreement import Agreement, agreement_of
from onnxcov.verification.records import Outcome, Status

USUAL_TARGET = Fraction(90, 100)
"""The point of a whole ranking that is given as its answer."""


class Answer(NamedTuple):
    """The point of the plan that answers what was asked."""

    steps: int
    covered: int
    weight: Fraction


class Gain(NamedTuple):
    """Steps of the plan that add models only together."""

    units: tuple[Unit, ...]
    models: int
    weight: Fraction
    """That of all the models that are covered by then."""


class ModelRow(NamedTuple):
    name: str
    family: str
    group: str
    size: int | None
    nodes: int | None
    ops: int
    step: int | None
    """After which the plan covers it: 0 if it is covered already."""
    lacks: list[str]
    """The units that it still lacks after the last step."""
    verification: str | None
    lacks_on: dict[str, list[str]]
    """By backend."""


@dataclass(frozen=True)
class Report:
    work: WorkPlan
    checks: tuple[Check, ...] = ()
    """One for each backend, in the order given."""
    history: tuple[Run, ...] = ()
    """This run included."""
    conformance: Matrix | None = None
    label: str = ""
    stale: tuple[Stale, ...] = ()
    check_command: str = "onnxcov check"
    """With the options that choose and rewrite the same models."""
    failure_folders: Mapping[str, str] = field(default_factory=dict)
    """Where `verify --on` left them, by runtime."""

    def published(self) -> "Report":
        """The same, with no absolute path and no secret."""
        label = public_text(self.label, is_name=True)
        profiles = [check.profile for check in self.checks]
        inputs = (self.census, self.work.settings, profiles, self.conformance)
        if public(inputs, {}) is inputs and label == self.label:
            return self  # the rest comes from these, and takes far longer to search
        models = public_names([m.name for m in self.census.models] + [f.name for f in self.census.failed])
        return public(self, models | public_names(check.profile.name for check in self.checks))

    @property
    def census(self) -> Census:
        return self.work.census

    @property
    def total(self) -> int:
        return len(self.census.models)

    @property
    def start(self) -> str:
        """The name of what the plan builds on; empty if that is nothing."""
        return " with ".join(self.work.start_names)

    @cached_property
    def answer(self) -> Answer:
        """A plan's end; in a whole ranking, the first step to reach 90%, unless the start has reached it."""
        plan = self.work.plan
        if self.work.settings.goal is None and (steps := steps_to_reach(plan, USUAL_TARGET)):
            return Answer(steps, plan.steps[steps - 1].covered, plan.steps[steps - 1].weight)
        return Answer(len(plan.steps), plan.covered, plan.weight)

    @cached_property
    def answered(self) -> WorkPlan:
        """The plan as far as the answer, for what it covers. Its proofs are still those of the whole."""
        work, plan = self.work, self.work.plan
        if self.answer.steps == len(plan.steps):
            return work
        return replace(work, plans={plan.strategy: replace(plan, steps=plan.steps[: self.answer.steps])})

    @property
    def gains(self) -> list[Gain]:
        """The way to the answer."""
        gains, first = [], 0
        for number, step in enumerate(self.answered.plan.steps, 1):
            if step.unlocked:
                gains.append(Gain(self.work.units[first:number], len(step.unlocked), step.weight))
                first = number
        return gains

    @property
    def start_check(self) -> Check | None:
        return self.checks[0] if self.checks and self.work.settings.backend else None

    @property
    def is_run(self) -> bool:
        """Whether all the headline's models are verified; a backend's, on a runtime of its name."""
        if not self.start:
            models = self.answered.covered_models
            return bool(models) and all(map(is_verified, models))
        results, ready = self.on_runtimes.get(self.start, {}), self.work.plan.ready
        return bool(ready) and all(name in results and results[name].status == "verified" for name in ready)

    @property
    def smaller_set(self) -> int | None:
        """A ranking serves every size at once, so a set that is chosen for 90% alone may be smaller."""
        work, wanted = self.work, USUAL_TARGET * self.work.plan.total_weight
        if work.settings.goal is not None or work.plan.ready_weight >= wanted:
            return None
        return next(
            (p.size for p in work.frontier or () if p.weight >= wanted and p.size < self.answer.steps), None
        )

    @property
    def certain_share(self) -> Fraction:
        """What the start covers, with unread and changed files counted against it."""
        plan, seen = self.work.plan, self.total - len(self.changed)
        return plan.ready_weight / plan.total_weight * seen / (self.total + len(self.census.failed))

    @property
    def changed(self) -> list[Stale]:
        return [model for model in self.stale if not model.gone]

    @property
    def trend(self) -> Trend | None:
        return find_trend(self.history) if self.history else None

    @cached_property
    def roadmap(self) -> Roadmap:
        return make_roadmap(self.work)

    @cached_property
    def bars(self) -> list[OperatorCount]:
        return histogram(self.census)

    @cached_property
    def flop_shares(self) -> dict[str, float]:
        """Each operator's share of the FLOPs that the census knows, most first."""
        flops = {bar.op: bar.flops for bar in cost_histogram(self.census, "flops") if bar.flops}
        total = sum(flops.values())
        return {op: count / total for op, count in flops.items()}

    def by_corpus(self, names: Iterable[str]) -> dict[str, tuple[int, int]]:
        """How many of these models each of several joined corpora has, and how many in all."""
        corpus_of = {model.name: origin_of(self.census, model.name).corpus for model in self.census.models}
        counts, totals = Counter(corpus_of[name] for name in names), Counter(corpus_of.values())
        return {corpus: (counts[corpus], total) for corpus, total in totals.items() if corpus}

    @cached_property
    def statuses(self) -> Counter[str]:
        """The models that have been run, by result."""
        return Counter(filter(None, map(verification_status, self.census.models)))

    @property
    def verified(self) -> int:
        return self.statuses["verified"]

    @property
    def not_verified(self) -> list[tuple[str, int]]:
        """The other models, by result, most first."""
        counts = self.statuses + Counter({"not run": self.total - self.statuses.total()})
        return [(status, count) for status, count in counts.most_common() if status != "verified"]

    @cached_property
    def on_runtimes(self) -> dict[str, dict[str, Verification]]:
        """The results of `verify --on`, by runtime and then by model."""
        results: dict[str, dict[str, Verification]] = {}
        for model in self.census.models:
            for result in model.on_runtimes:
                results.setdefault(result.runtime, {})[model.name] = result
        return dict(sorted(results.items()))

    @property
    def runtime_statuses(self) -> dict[str, Counter[str]]:
        return {
            name: Counter(r.status for r in results.values()) for name, results in self.on_runtimes.items()
        }

    @cached_property
    def agreements(self) -> dict[str, Agreement]:
        """Of the first backend with each runtime. The census does not keep what fell back to the CPU."""
        if not self.checks or self.checks[0].profile.falls_back:
            return {}
        return {
            runtime: agreement_of(
                self.checks[0],
                {name: Outcome(cast(Status, r.status), r.reason) for name, r in results.items()},
            )
            for runtime, results in self.on_runtimes.items()
        }

    @property
    def weakly_verified(self) -> int:
        return sum(map(is_weakly_verified, self.census.models))

    @cached_property
    def best_first(self) -> list[Check]:
        return sorted(self.checks, key=lambda check: (-check.covered, check.with_caveats))

    @property
    def gaps(self) -> list[tuple[OperatorCount, list[int]]]:
        """Each operator that blocks somewhere, with the models that it blocks on each of `best_first`."""
        blocked = [
            Counter(op for m in check.models for op in {b.use.op for b in m.blockers if b.unit.op})
            for check in self.best_first
        ]
        return [(bar, counts) for bar in self.bars if any(counts := [its[bar.op] for its in blocked])]

    @property
    def kernel_tests(self) -> list[Row]:
        """The operator versions that were measured, those with faults first."""
        rows, columns = (self.conformance.tested, self.conformance.columns) if self.conformance else ((), ())
        return sorted(rows, key=lambda row: not any(column.ops[row.operator].faults for column in columns))

    @cached_property
    def models(self) -> list[ModelRow]:
        plan, unmet = self.work.plan, cache(self.work.unmet)
        steps = {name: number for number, step in enumerate(plan.steps, 1) for name in step.unlocked}
        steps |= dict.fromkeys(plan.ready, 0)
        return [
            ModelRow(
                model.name,
                model.family,
                model.group,
                model.size,
                nodes=sum(found.nodes for found in model.occurrences) or None,
                ops=len({found.use.op for found in model.occurrences}),
                step=steps.get(model.name),
                lacks=sorted({unit for found in model.occurrences for unit in unmet(found.use)}),
                verification=verification_status(model),
                lacks_on={check.profile.name: check.models[place].missing_units for check in self.checks},
            )
            for place, model in enumerate(self.census.models)
        ]

    @property
    def blocked(self) -> list[tuple[str, list[str]]]:
        """Models and what they lack, nearest first: on the plan's backend, or else after the plan."""
        backend = self.work.settings.backend
        rows = ((m.name, m.lacks_on[backend.name] if backend else m.lacks) for m in self.models)
        return sorted((row for row in rows if row[1]), key=lambda row: len(row[1]))

    def added_to(self, history: tuple[Run, ...], date: str) -> "Report":
        run = Run(
            date=date,
            label=self.label,
            corpus=self.census.title,
            total=self.total,
            already_covered=len(self.work.plan.ready) if self.start else None,
            steps=self.answer.steps,
            covered=self.answer.covered,
            verified=self.verified,
            backends={check.profile.name: check.covered for check in self.checks},
        )
        return replace(self, history=(*history, run))
