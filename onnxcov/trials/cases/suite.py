"""From a census to its cases.

Models run twice. The first run notes only the form of each node, so that memory does not grow with the
corpus's tensors. The second is of the models that hold a chosen node, as far as the last of these.
"""

import importlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.runtimes import can_fork, import_onnxruntime, is_installed
from onnxcov.base.workers import Limits, Lost, default_workers, half_the_memory, run_isolated
from onnxcov.census.records import Model
from onnxcov.trials.cases.case_file import write_case_file
from onnxcov.trials.cases.choosing import Group, by_combination, choose, weighted
from onnxcov.trials.cases.cutting import Cut, Job, confirm, cut, survey
from onnxcov.trials.cases.records import Case, Count, Cutting, Suite
from onnxcov.trials.verification import few_threads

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
    left_out = {model.name: _absence(model) for model in models if not (model.path and model.path.is_file())}
    jobs = {
        model.name: Job(model.name, model.path, model.member, cutting, folder)
        for model in models
        if model.path and model.name not in left_out
    }
    if not jobs:
        raise OnnxcovError(
            f"cases are cut from model files, and none is here: {next(iter(left_out.values()), 'no models')}"
        )
    _import_kernels()
    crew = _Crew(cutting, progress)
    groups: list[Group] = []
    for job, surveyed in crew.run(survey, list(jobs.values()), "model"):
        if isinstance(surveyed, Lost):
            left_out[job.name] = surveyed.reason
            continue
        jobs[job.name] = replace(job, route=surveyed.route)
        groups += surveyed.groups
        if surveyed.problem:
            left_out[job.name] = surveyed.problem
    combinations = by_combination(groups)
    chosen = [group for members in combinations.values() for group in choose(members, cutting.per_use)]
    cuts = _cut_chosen(chosen, jobs, crew, left_out)
    kept = defaultdict(list)
    for each in sorted(_confirmed(cuts, crew), key=lambda each: (each.size, each.case.name)):
        siblings = kept[each.form.combination]
        if each.size <= cutting.case_bytes or not siblings:  # one that is too large only for want of another
            siblings.append((each.form, each.case))
    cases = [case for use, members in combinations.items() for case in weighted(members, kept[use])]
    for case in cases:
        write_case_file(case)
    cases.sort(key=lambda case: case.name)
    return Suite(title, tuple(cases), _untested(models, cases, cutting), dict(sorted(left_out.items())))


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
            work, items, workers=workers, limits=limits, prepare=prepare or _import_kernels, fork=can_fork()
        )
        with few_threads(workers), closing(results), self.progress(len(items), unit) as advance:
            for result in results:
                advance(1)
                yield result


def _import_kernels() -> None:
    importlib.import_module("onnxcov.executor.registry").all_kernels()


def _cut_chosen(
    chosen: Sequence[Group], jobs: Mapping[str, Job], crew: _Crew, left_out: dict[str, str]
) -> list[Cut]:
    wanted = defaultdict(list)
    for group in chosen:
        wanted[group.model].append(group)
    cuts = []
    for job, result in crew.run(cut, [replace(jobs[n], wanted=tuple(g)) for n, g in wanted.items()], "model"):
        made, problem = ([], result.reason) if isinstance(result, Lost) else result
        cuts += made
        if problem:
            left_out.setdefault(job.name, problem)
    return cuts


def _confirmed(cuts: Sequence[Cut], crew: _Crew) -> Iterator[Cut]:
    if not crew.cutting.use_runtime:
        yield from (
            each._replace(case=replace(each.case, note="ONNX Runtime is not installed")) for each in cuts
        )
        return
    yield from (each for each in cuts if each.case.expected == "onnxruntime")
    asked = {each.case.name: each for each in cuts if each.case.expected != "onnxruntime"}
    cases = [each.case for each in asked.values()]
    for case, result in crew.run(confirm, cases, "case", CONFIRM_SECONDS, import_onnxruntime):
        each = asked[case.name]
        if isinstance(result, Lost):
            result = replace(case, note=f"ONNX Runtime gave no answer: {result.reason}")
        # In a branch that was not taken, a dispute most likely means that the values do not suit the node.
        if result and not (result.expected == "disputed" and each.form.forced):
            yield each._replace(case=result)


def _absence(model: Model) -> str:
    if model.path:
        return f"{model.path} is gone; scan again"
    return "the census has no file for it; get the models with `onnxcov fetch`, then scan their folder"


def _untested(models: Sequence[Model], cases: Sequence[Case], cutting: Cutting) -> tuple[Count, ...]:
    nodes: Counter[tuple[str, int | None]] = Counter()
    for use, count, _ in (occurrence for model in models for occurrence in model.occurrences):
        if cutting.ops is None or use.op in cutting.ops:
            nodes[use.op, use.version] += count
    for case in cases:
        nodes[case.use.op, case.use.version] -= case.nodes
    return tuple(Count(op, version, count) for (op, version), count in nodes.items() if count > 0)
