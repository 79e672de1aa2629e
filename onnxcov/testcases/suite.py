"""From a census to its cases.

Models run twice. The first run notes only the signature of each node, so that memory does not grow with the
corpus's tensors. The second is of the models that hold a chosen node, as far as the last of these.
"""

import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TypeVar

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.optional import can_fork, import_onnxruntime, is_installed
from onnxcov.base.privacy import public_text
from onnxcov.base.workers import Lost, Pool
from onnxcov.census.freshness import has_changed
from onnxcov.census.records import Model
from onnxcov.census.shipped import is_shipped_graph
from onnxcov.executor.kernels import all_kernels
from onnxcov.sources.unpacking import ArchiveCleaner
from onnxcov.testcases.choosing import (
    Combination,
    Group,
    Signature,
    by_combination,
    choose,
    lacks_inner_axis,
    weighted,
)
from onnxcov.testcases.cutting import Cut, Job, confirm, cut, survey
from onnxcov.testcases.finding import write_case_file
from onnxcov.testcases.records import MAX_CASE_BYTES, Case, CutOptions, NodeCount, Suite

Result = TypeVar("Result")

CONFIRM_SECONDS = 60


def cut_suite(title: str, models: Sequence[Model], cutting: CutOptions, folder: Path, pool: Pool) -> Suite:
    """Writes the cases into `folder`, which is empty scratch space."""
    left_out, jobs, use_runtime = {}, {}, is_installed("onnxruntime")
    for model in models:
        own = replace(cutting, seed_weights=True) if is_shipped_graph(model) else cutting
        if not has_changed(model) if model.path else own.seed_weights and model.location:
            jobs[model.name] = Job(model.name, model.location, model.member, own, folder, use_runtime)
        else:
            left_out[model.name] = _absence(model)
    if not jobs:
        raise OnnxcovError(
            f"cases are cut from model files, and none is here: {next(iter(left_out.values()), 'no models')}"
        )
    all_kernels()  # loaded once, for the workers to share
    combinations = by_combination(_surveyed(jobs, pool, left_out))
    for members in combinations.values():
        chosen = choose(members, cutting.per_use)
        for group in chosen:
            jobs[group.model] = replace(job := jobs[group.model], wanted=(*job.wanted, group))
        if cutting.vary and lacks_inner_axis([group.signature for group in chosen]):
            job = jobs[chosen[0].model]
            jobs[job.name] = replace(job, to_vary=job.to_vary | {chosen[0].number})
    cuts = _sound_cuts([jobs[name] for name in sorted(jobs)], pool, left_out)
    cases = [each.case for each in cuts if each.case.varied]
    kept: defaultdict[Combination, list[tuple[Signature, Case]]] = defaultdict(list)
    for each in sorted(cuts, key=lambda each: (bool(each.case.weakness), each.size, each.case.name)):
        siblings = kept[each.signature.combination]
        # One that is weak or too large stays only for want of another.
        is_good = each.size <= cutting.case_bytes and not each.case.weakness
        if not each.case.varied and (is_good or not siblings):
            siblings.append((each.signature, each.case))
    cases += [case for use, members in combinations.items() for case in weighted(members, kept[use])]
    cases = [replace(case, note=public_text(case.note), origin=public_text(case.origin)) for case in cases]
    for case in cases:
        write_case_file(case)
    cases.sort(key=lambda case: case.name)
    untested, tested = _untested(models, cases, cutting), sum(case.nodes for case in cases)
    seen = Fraction(tested, tested + sum(count.nodes for count in untested) or 1)
    return Suite(title, tuple(cases), untested, dict(sorted(left_out.items())), seen)


def _on_models(
    work: Callable[[Job], Result], jobs: Sequence[Job], pool: Pool
) -> Iterator[tuple[Job, Result | Lost]]:
    def without_runtime(job: Job, lost: Lost) -> Job | None:
        """In case that is what died. Once a model has its route, it must be run the same way."""
        is_suspect = lost.kind == "crashed" and job.use_runtime and not job.route
        return replace(job, use_runtime=False) if is_suspect else None

    cleaner = ArchiveCleaner(Path(job.location) for job in jobs)
    for job, result in pool.run(
        work, jobs, "model", prepare=all_kernels, fork=can_fork(), retry=without_runtime
    ):
        cleaner.done(Path(job.location), job.folder)
        shutil.rmtree(job.scratch, ignore_errors=True)
        yield job, result


def _surveyed(jobs: dict[str, Job], pool: Pool, left_out: dict[str, str]) -> list[Group]:
    """Also notes in each job how its model ran."""
    groups = []
    for job, surveyed in _on_models(survey, list(jobs.values()), pool):
        if isinstance(surveyed, Lost):
            left_out[job.name] = surveyed.reason
        else:
            jobs[job.name] = replace(job, route=surveyed.route)
            groups += surveyed.groups
            left_out |= {job.name: surveyed.problem} if surveyed.problem else {}
    return groups


def _sound_cuts(jobs: Sequence[Job], pool: Pool, left_out: dict[str, str]) -> list[Cut]:
    """Where ONNX Runtime objects to a shrunk case, the shrinking is under suspicion, and it is cut whole."""
    cuts = []
    for job, result in _on_models(cut, [job for job in jobs if job.wanted], pool):
        made, problem = ([], result.reason) if isinstance(result, Lost) else result
        cuts += made
        if problem:
            left_out.setdefault(job.name, problem)
    sound, doubted = {each.case.name: each for each in _confirmed(cuts, pool)}, set()
    for signature, case, _ in cuts:
        is_doubted = case.name not in sound or sound[case.name].case.expected == "disputed"
        if case.shrunk and not case.varied and is_doubted:
            doubted.add((signature.combination, signature.digest))
            sound.pop(case.name, None)
            shutil.rmtree(case.folder)
    whole = [
        replace(
            job,
            cutting=replace(job.cutting, case_bytes=MAX_CASE_BYTES),
            wanted=tuple(g for g in job.wanted if (g.signature.combination, g.signature.digest) in doubted),
            to_vary=frozenset(),
        )
        for job in jobs
        if doubted and job.cutting.case_bytes != MAX_CASE_BYTES
    ]
    return [*sound.values(), *(_sound_cuts(whole, pool, left_out) if whole else ())]


def _confirmed(cuts: Sequence[Cut], pool: Pool) -> Iterator[Cut]:
    yield from (each for each in cuts if each.case.expected == "onnxruntime")
    asked = [each for each in cuts if each.case.expected != "onnxruntime"]
    if not is_installed("onnxruntime"):
        yield from (
            each._replace(case=replace(each.case, note="ONNX Runtime is not installed")) for each in asked
        )
        return
    pool = replace(pool, seconds=CONFIRM_SECONDS)
    for each, case in pool.run(confirm, asked, "case", prepare=import_onnxruntime, fork=can_fork()):
        if isinstance(case, Lost):
            case = replace(each.case, note=f"ONNX Runtime gave no answer: {case.reason}")
        # Where no model gave the node these values, a dispute most likely means that they do not suit it.
        if case and not (case.expected == "disputed" and (each.signature.forced or case.varied)):
            yield each._replace(case=case)


def _absence(model: Model) -> str:
    if model.path:
        return f"the file {'has changed since the scan' if model.path.is_file() else 'is gone'}; scan again"
    fix = "get the models with `onnxcov fetch`, then scan their folder"
    return f"the census has no file for it; {fix}" + ", or add --seed-weights" * bool(model.location)


def _untested(models: Sequence[Model], cases: Sequence[Case], cutting: CutOptions) -> tuple[NodeCount, ...]:
    nodes: Counter[tuple[str, int | None]] = Counter()
    for use, count, *_ in (occurrence for model in models for occurrence in model.occurrences):
        if cutting.ops is None or use.op in cutting.ops:
            nodes[use.op, use.version] += count
    for case in cases:
        nodes[case.use.op, case.use.version] -= case.nodes
    return tuple(NodeCount(op, version, count) for (op, version), count in nodes.items() if count > 0)
