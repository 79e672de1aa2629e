"""Verifying many models: on this machine or a cluster, and without those whose results still hold."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from onnxcov.base.wording import byte_size, counted
from onnxcov.base.workers import Pool
from onnxcov.census.freshness import has_changed
from onnxcov.census.records import Model
from onnxcov.runtimes.opening import pool_for
from onnxcov.verification.jobs import Downloads, Finished, Job, jobs_for
from onnxcov.verification.journal import Journal
from onnxcov.verification.records import DEFAULT_SECONDS, Outcome, Settings
from onnxcov.verification.runner import Runner

DEFAULT_POOL = Pool(seconds=DEFAULT_SECONDS)

Launcher = Callable[[Sequence[Job], Settings, Pool], Generator[tuple[Job, Finished], None, None]]
"""Gives jobs to `Runner`s, and yields each as it finishes."""
Reuse = Literal["nothing", "stopped run", "any run"]


def on_this_machine(
    jobs: Sequence[Job], settings: Settings, pool: Pool
) -> Generator[tuple[Job, Finished], None, None]:
    with closing(Runner(settings.on, pool.sized_for(len(jobs)), Path.cwd())) as runner:
        yield from runner.run(jobs)


@dataclass(frozen=True)
class Course:
    """How a run goes about its models. None of it changes a verdict."""

    launch: Launcher = on_this_machine
    downloads: Downloads | None = None
    journal: Journal | None = None
    reuse: Reuse = "nothing"
    note: Callable[[str], object] = str


PLAIN_COURSE = Course()


def verify_models(
    models: Sequence[Model], settings: Settings, pool: Pool = DEFAULT_POOL, course: Course = PLAIN_COURSE
) -> Generator[tuple[str, Outcome], None, None]:
    """Each model's name and outcome, as they finish."""
    jobs, unavailable = jobs_for(models, settings, course.downloads)
    yield from unavailable.items()
    yield from (earlier := _earlier_outcomes(jobs, course)).items()
    if not (waiting := {job.name: job for job in jobs if job.name not in earlier}):
        return
    jobs, by_name = list(waiting.values()), {model.name: model for model in models}
    pool = pool_for(settings.on, pool) if settings.on else pool
    _announce_downloads(jobs, course.note)
    with (
        closing(course.launch(jobs, settings, pool)) as results,
        pool.progress(len(jobs), "model") as advance,
    ):
        for number, (job, finished) in enumerate(results):
            outcome = _remarked(finished.outcome, by_name[job.name], pool)
            if course.journal:
                if not number:  # only now, so that a run which was started by mistake loses nothing
                    course.journal.forget(jobs)
                outcome = course.journal.add(waiting[job.name], finished._replace(outcome=outcome))
            advance(1)
            yield job.name, outcome


def _remarked(outcome: Outcome, model: Model, pool: Pool) -> Outcome:
    if outcome.status == "crashed" and pool.memory_bytes:  # BLAS exits when it cannot allocate
        outcome = replace(outcome, reason=f"{outcome.reason}; --memory may be too low")
    if has_changed(model):  # asked after the run, as the file may have changed during it
        outcome = replace(outcome, reason=f"{outcome.reason}; it has changed since the scan", changed=True)
    return outcome


def _earlier_outcomes(jobs: Sequence[Job], course: Course) -> dict[str, Outcome]:
    if not course.journal or course.reuse == "nothing":
        return {}
    outcomes = course.journal.recall(jobs, of_any_run=course.reuse == "any run")
    share = f"{len(outcomes):,} of {counted(len(jobs), 'model')}"
    if course.reuse == "any run":
        course.note(f"Earlier results still hold for {share}.")
    elif outcomes:
        course.note(f"Going on from an unfinished run, which did {share}; --afresh runs them all.")
    return outcomes


def _announce_downloads(jobs: Sequence[Job], note: Callable[[str], object]) -> None:
    if sizes := {
        job.location: job.remote.file.size or 0
        for job in jobs
        if job.remote and not job.settings.seed_weights
    }:
        total = f" ({byte_size(sum(sizes.values()))})" * all(sizes.values())
        note(f"Downloading {counted(len(sizes), 'model')}{total}, each only for as long as it runs.")
