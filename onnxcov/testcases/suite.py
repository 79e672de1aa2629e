"""From a census to its cases.

Models run twice. The first run notes only the form of each node, so that memory does not grow with the
corpus's tensors. The second is of the models that hold a chosen node, as far as the last of these.
"""

import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TypeVar

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.optional import can_fork, import_onnxruntime, is_installed
from onnxcov.base.privacy import public_text
from onnxcov.base.workers import Limits, Lost, default_workers, half_the_memory, run_isolated
from onnxcov.census.freshness import has_changed
from onnxcov.census.records import Model, Use
from onnxcov.executor.registry import all_kernels
from onnxcov.sources.unpacking import Sweeper
from onnxcov.testcases.case_file import write_case_file
from onnxcov.testcases.choosing import Group, by_combination, choose, weighted
from onnxcov.testcases.cutting import Cut, Job, confirm, cut, survey
from onnxcov.testcases.forms import Form
from onnxcov.testcases.records import MAX_CASE_BYTES, Case, Count, Cutting, Suite
from onnxcov.testcases.varying import lacks_inner_axis
from onnxcov.verify.verification import few_threads

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, str], AbstractContextManager[Callable[[int], object]]]
"""Given a total and its unit, a function that advances by so many."""

CONFIRM_SECONDS = 60


def no_progress(_total: int, _unit: str) -> AbstractContextManager[Callable[[int], object]]:
    return nullcontext(lambda _steps: None)


def cut_suite(
    title: str, models: Sequence[Model], cutting: Cutting, folder: Path, progress: Progress = no_progress
) -> Suite:
    """Writes the cases into `folder`, which is empty scratch space."""
    cutting = replace(cutting, use_runtime=cutting.use_runtime and is_installed("onnxruntime"))
    left_out = {model.name: _absence(model) for model in models if not model.path or has_changed(model)}
    jobs = {
        model.name: Job(model.name, model.path, model.member, cutting, folder)
        for model in models
        if model.path and model.name not in left_out
    }
    if not jobs:
        raise OnnxcovError(
            f"cases are cut from model files, and none is here: {next(iter(left_out.values()), 'no models')}"
        )
    all_kernels()  # loaded once, for the workers to share
    crew = _Crew(cutting, progress)
    combinations = by_combination(_surveyed(jobs, crew, left_out))
    chosen = [choose(members, cutting.per_use) for members in combinations.values()]
    to_vary = [some[0] for some in chosen if cutting.vary and lacks_inner_axis([g.form for g in some])]
    cuts = _sound_cuts([group for some in chosen for group in some], to_vary, jobs, crew, left_out)
    cases = [each.case for each in cuts if each.case.varied]
    kept: defaultdict[Use, list[tuple[Form, Case]]] = defaultdict(list)
    for each in sorted(cuts, key=lambda each: (bool(each.case.weakness), each.size, each.case.name)):
        siblings = kept[each.form.combination]
        # One that is weak or too large stays only for want of another.
        is_good = each.size <= cutting.case_bytes and not each.case.weakness
        if not each.case.varied and (is_good or not siblings):
            siblings.append((each.form, each.case))
    cases += [case for use, members in combinations.items() for case in weighted(members, kept[use])]
    cases = [replace(case, note=public_text(case.note), origin=public_text(case.origin)) for case in cases]
    for case in cases:
        write_case_file(case)
    cases.sort(key=lambda case: case.name)
    untested, tested = _untested(models, cases, cutting), sum(case.nodes for case in cases)
    seen = Fraction(tested, tested + sum(count.nodes for count in untested) or 1)
    return Suite(title, tuple(cases), untested, dict(sorted(left_out.items())), seen)


class _Crew:
    def __init__(self, cutting: Cutting, progress: Progress) -> None:
        self.cutting, self.progress = cutting, progress

    def run(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        unit: str,
        seconds: float | None = None,
        prepare: Callable[[], object] | None = None,
    ) -> Iterator[tuple[Item, Result | Lost]]:
        workers = self.cutting.workers or default_workers()
        limits = Limits(seconds or self.cutting.seconds, self.cutting.memory_bytes or half_the_memory())
        results = run_isolated(
            work, items, workers=workers, limits=limits, prepare=prepare or all_kernels, fork=can_fork()
        )
        with few_threads(workers), closing(results), self.progress(len(items), unit) as advance:
            for result in results:
                advance(1)
                yield result

    def run_models(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[tuple[Job, Result | Lost]]:
        sweeper = Sweeper(job.path for job in jobs)
        for job, result in self.run(work, jobs, "model"):
            sweeper.done(job.path, job.folder)
            yield job, result


def _surveyed(jobs: dict[str, Job], crew: _Crew, left_out: dict[str, str]) -> list[Group]:
    """Also notes in each job how its model ran."""
    groups, waiting = [], list(jobs.values())
    while waiting:  # twice at most, the second time without ONNX Runtime, in case that was what died
        results, waiting = crew.run_models(survey, waiting), []
        for job, surveyed in results:
            if not isinstance(surveyed, Lost):
                jobs[job.name] = replace(job, route=surveyed.route)
                groups += surveyed.groups
                left_out |= {job.name: surveyed.problem} if surveyed.problem else {}
            elif surveyed.kind == "crashed" and job.cutting.use_runtime:
                waiting.append(replace(job, cutting=replace(job.cutting, use_runtime=False)))
            else:
                left_out[job.name] = surveyed.reason
    return groups


def _sound_cuts(
    chosen: Sequence[Group],
    to_vary: Sequence[Group],
    jobs: Mapping[str, Job],
    crew: _Crew,
    left_out: dict[str, str],
) -> list[Cut]:
    """Where ONNX Runtime objects to a shrunk case, the shrinking is under suspicion, and it is cut whole."""
    cuts = _cut_all(chosen, to_vary, jobs, crew, left_out)
    sound = {each.case.name: each for each in _confirmed(cuts, crew)}
    doubted = set()
    for form, case, _ in cuts:
        if (
            case.shrunk
            and not case.varied
            and (case.name not in sound or sound[case.name].case.expected == "disputed")
        ):
            doubted.add((form.combination, form.digest))
            sound.pop(case.name, None)
            shutil.rmtree(case.folder)
    again = [group for group in chosen if (group.form.combination, group.form.digest) in doubted]
    whole = {
        n: replace(job, cutting=replace(job.cutting, case_bytes=MAX_CASE_BYTES)) for n, job in jobs.items()
    }
    return [*sound.values(), *_confirmed(_cut_all(again, (), whole, crew, left_out), crew)]


def _cut_all(
    chosen: Sequence[Group],
    to_vary: Sequence[Group],
    jobs: Mapping[str, Job],
    crew: _Crew,
    left_out: dict[str, str],
) -> list[Cut]:
    wanted, varying = defaultdict(list), defaultdict(set)
    for group in chosen:
        wanted[group.model].append(group)
    for group in to_vary:
        varying[group.model].add(group.number)
    todo = [replace(jobs[n], wanted=tuple(wanted[n]), to_vary=frozenset(varying[n])) for n in sorted(wanted)]
    cuts = []
    for job, result in crew.run_models(cut, todo):
        made, problem = ([], result.reason) if isinstance(result, Lost) else result
        cuts += made
        if problem:
            left_out.setdefault(job.name, problem)
    return cuts


def _confirmed(cuts: Sequence[Cut], crew: _Crew) -> Iterator[Cut]:
    asked = {each.case.name: each for each in cuts if each.case.expected != "onnxruntime"}
    cases = [each.case for each in asked.values()]
    yield from (each for each in cuts if each.case.name not in asked)
    if not crew.cutting.use_runtime:
        yield from (
            asked[c.name]._replace(case=replace(c, note="ONNX Runtime is not installed")) for c in cases
        )
        return
    for case, result in crew.run(confirm, cases, "case", CONFIRM_SECONDS, import_onnxruntime):
        each = asked[case.name]
        if isinstance(result, Lost):
            result = replace(case, note=f"ONNX Runtime gave no answer: {result.reason}")
        # Where no model gave the node these values, a dispute most likely means that they do not suit it.
        if result and not (result.expected == "disputed" and (each.form.forced or case.varied)):
            yield each._replace(case=result)


def _absence(model: Model) -> str:
    if model.path:
        return f"the file {'has changed since the scan' if model.path.is_file() else 'is gone'}; scan again"
    return "the census has no file for it; get the models with `onnxcov fetch`, then scan their folder"


def _untested(models: Sequence[Model], cases: Sequence[Case], cutting: Cutting) -> tuple[Count, ...]:
    nodes: Counter[tuple[str, int | None]] = Counter()
    for use, count, _ in (occurrence for model in models for occurrence in model.occurrences):
        if cutting.ops is None or use.op in cutting.ops:
            nodes[use.op, use.version] += count
    for case in cases:
        nodes[case.use.op, case.use.version] -= case.nodes
    return tuple(Count(op, version, count) for (op, version), count in nodes.items() if count > 0)
