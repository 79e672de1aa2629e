"""Everything that a report tells, worked out once for all of its files."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from onnxcov.base.privacy import public, public_names, public_text
from onnxcov.base.wording import counted
from onnxcov.census.counting import Bar, histogram
from onnxcov.census.records import Census, Stale
from onnxcov.commands.check import CheckResult
from onnxcov.conformance.records import Matrix
from onnxcov.coverage.checking import Check
from onnxcov.planning.plans import WorkPlan
from onnxcov.planning.roadmap import Roadmap, is_verified, make_roadmap
from onnxcov.render.check import small_print
from onnxcov.render.plan_summary import headline, summary
from onnxcov.render.report.answer import answer_sentence, find_answer, shortcut, start_name
from onnxcov.render.report.trend import Trend, find_trend
from onnxcov.report.history import Run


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
    def title(self) -> str:
        counts = {"could not be read": len(self.census.failed), "changed since the scan": len(self.changed)}
        doubts = ", ".join(f"{counted(count, 'file')} {what}" for what, count in counts.items() if count)
        return answer_sentence(self.work) + f" ({doubts})" * bool(doubts)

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
    def bars(self) -> list[Bar]:
        return histogram(self.census)

    @cached_property
    def verified(self) -> int:
        return sum(map(is_verified, self.census.models))

    @cached_property
    def weakly_verified(self) -> int:
        return sum(
            is_verified(m) and bool(m.verification and m.verification.weak) for m in self.census.models
        )

    @cached_property
    def best_first(self) -> list[Check]:
        return sorted(self.checks, key=lambda check: (-check.covered, check.with_caveats))

    @cached_property
    def step_of(self) -> dict[str, int]:
        """For each model that the plan covers, the step after which it runs: 0 if it runs already."""
        plan = self.work.plan
        steps = {name: number for number, step in enumerate(plan.steps, 1) for name in step.unlocked}
        return dict.fromkeys(plan.ready, 0) | steps

    @cached_property
    def lacks(self) -> dict[str, list[str]]:
        """For each model, the units that it still lacks after the plan's last step."""
        unmet = cache(self.work.unmet)
        return {
            model.name: sorted({unit for found in model.occurrences for unit in unmet(found.use)})
            for model in self.census.models
        }

    def as_run(self, date: str) -> Run:
        answer = find_answer(self.work)
        return Run(
            date=date,
            label=self.label,
            corpus=self.census.title,
            total=self.total,
            already_covered=len(self.work.plan.ready) if start_name(self.work) else None,
            steps=answer.steps,
            covered=answer.covered,
            verified=self.verified,
            backends={check.profile.name: check.covered for check in self.checks},
        )

    @property
    def findings(self) -> list[str]:
        """What the whole plan covers and what is proven of it."""
        opening = "The whole ranking: " if self.work.settings.goal is None else ""
        sentences = [f"{opening}{headline(self.work)}.", *summary(self.work), shortcut(self.work)]
        return list(filter(None, sentences))

    @cached_property
    def limits(self) -> list[str]:
        """What was left out or could not be checked."""
        sentences = [*_census_limits(self.census), *_verification_limits(self), *self.backend_limits]
        for reason, count in Counter(model.reason for model in self.stale).items():
            sentences.append(f"Counted as scanned ({reason}): {counted(count, 'model')}.")
        return list(dict.fromkeys(sentences))

    @property
    def backend_limits(self) -> list[str]:
        return list(small_print(CheckResult(self.census, self.checks))) if self.checks else []


def _census_limits(census: Census) -> Iterator[str]:
    if census.failed:
        yield f"Left out: {counted(len(census.failed), 'file')} that the scan could not read."
    if census.caveat:
        yield census.caveat
    details = Counter(model.detail for model in census.models)
    if details["counts"] and not census.caveat:
        yield f"Known by operator counts alone, without types: {counted(details['counts'], 'model')}."
    if details["nodes"]:
        yield f"Read without their types: {counted(details['nodes'], 'model')}."


def _verification_limits(report: Report) -> Iterator[str]:
    results = [model.verification for model in report.census.models if model.verification]
    if not results:
        yield "No model has been run; onnxcov verify does that."
        return
    others = Counter(result.status for result in results if result.status != "verified")
    others["not run"] = report.total - len(results)
    if rest := ", ".join(f"{count:,} {status}" for status, count in others.most_common() if count):
        yield f"Not verified: {rest}."
    if report.weakly_verified:
        yield f"Verified on weak evidence: {counted(report.weakly_verified, 'model')}."
