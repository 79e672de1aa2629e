"""Verifying many models, each in a worker that it cannot take the others down with."""

import importlib
import os
import shlex
import shutil
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.base.optional import is_installed
from onnxcov.base.privacy import without_folders, without_secrets
from onnxcov.base.workers import Limits, Lost, default_workers, half_the_memory, run_isolated, usable_cores
from onnxcov.census.freshness import has_changed
from onnxcov.census.records import Model
from onnxcov.sources.unpacking import Sweeper, unpacked
from onnxcov.verify.logbook import Logbook
from onnxcov.verify.records import DEFAULT_SECONDS, Outcome, Settings

NOT_INSTALLED = "ONNX Runtime is not installed"

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@dataclass(frozen=True)
class _Job:
    name: str
    path: Path
    member: str
    settings: Settings
    scratch: Path
    no_runtime: str

    @property
    def logbook_path(self) -> Path:
        return self.scratch / "logbook"


def verify_models(
    models: Sequence[Model],
    settings: Settings,
    *,
    workers: int | None = None,
    seconds: float = DEFAULT_SECONDS,
    memory_bytes: int | None = None,
) -> Generator[tuple[str, Outcome], None, None]:
    """Each model's name and outcome, as they finish."""
    workers = min(workers or default_workers(), max(len(models), 1))
    limits = Limits(seconds, memory_bytes or half_the_memory())
    no_runtime = "" if is_installed("onnxruntime") else NOT_INSTALLED
    no_runtime = no_runtime if settings.use_runtime else "ONNX Runtime was not asked"
    with tempfile.TemporaryDirectory(prefix="onnxcov-") as scratch, few_threads(workers):
        jobs, by_name = [], {model.name: model for model in models}
        for number, model in enumerate(models):
            if model.path and model.path.is_file():
                folder = Path(scratch, str(number))
                jobs.append(_Job(model.name, model.path, model.member, settings, folder, no_runtime))
            else:
                yield model.name, Outcome("unavailable", _whereabouts(model), changed=bool(model.path))
        while jobs:  # again without the comparison of nodes, or without ONNX Runtime
            results = run_isolated(_work, jobs, workers=workers, limits=limits, prepare=_import_all)
            sweeper, jobs = Sweeper(job.path for job in jobs), []
            with closing(results):
                for job, result in results:
                    outcome = _after_loss(job, result, seconds) if isinstance(result, Lost) else result
                    shutil.rmtree(job.scratch, ignore_errors=True)
                    sweeper.done(job.path, Path(scratch))
                    if isinstance(outcome, _Job):
                        jobs.append(outcome)
                        continue
                    if outcome.status == "crashed" and memory_bytes:  # BLAS exits when it cannot allocate
                        outcome = replace(outcome, reason=f"{outcome.reason}; --memory may be too low")
                    files = (job.path, job.scratch, settings.inputs, settings.substitute)
                    reason = without_folders(outcome.reason, *(file.parent for file in files if file))
                    # Asked after the run, as the file may have changed during it.
                    if changed := has_changed(by_name[job.name]):
                        reason += "; it has changed since the scan"
                    yield job.name, replace(outcome, reason=without_secrets(reason), changed=changed)


@contextmanager
def few_threads(workers: int) -> Iterator[None]:
    """Workers started inside the block share the cores, unless the user has set a number of threads."""
    unset = [name for name in _THREAD_VARIABLES if name not in os.environ]
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, usable_cores() // workers))
    os.environ.update(dict.fromkeys(unset, threads))
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)


def _whereabouts(model: Model) -> str:
    if model.path:
        return f"{model.path.name} is gone; scan again"
    if model.location:
        source = shlex.quote(without_secrets(model.location))
        return f"not on this machine; get it with: onnxcov fetch {source} --to DIR"
    return "the census has its operator counts, but no file"


def _after_loss(job: _Job, lost: Lost, seconds: float) -> Outcome | _Job:
    """What a lost job comes to, or the job to run in its place if the comparison was at fault."""
    log = Logbook.read(job.logbook_path)
    if log.standing and log.more_to_run and not log.standing.failed:
        if job.settings.each_node:
            return replace(job, settings=replace(job.settings, each_node=False))
    elif log.standing:
        return replace(
            log.standing, reason=f"{log.standing.reason}; not compared node by node: {lost.reason}"
        )
    if lost.kind == "timeout" and (log.inside_runtime or log.runtime_seconds > seconds / 2):
        return replace(job, no_runtime=f"ONNX Runtime was too slow for the limit of {seconds:g} s")
    if log.inside_runtime:
        return replace(job, no_runtime=f"ONNX Runtime crashed: {lost.reason}")
    fix = "; raise --timeout" if lost.kind == "timeout" else ""
    fix = "; raise --memory" if lost.reason == "out of memory" else fix
    return Outcome(lost.kind, lost.reason + fix)


def _import_all() -> None:
    importlib.import_module("onnxcov.verify.trial")
    importlib.import_module("onnxcov.executor.registry").all_kernels()


def _work(job: _Job) -> Outcome:
    from onnxcov.verify.trial import verify_file

    path = job.path
    if job.member:
        try:
            path = unpacked(job.path, job.scratch.parent) / job.member
        except ModelError as error:
            return Outcome("unavailable", cause_of(error))
    return verify_file(path, job.settings, Logbook(job.logbook_path), job.no_runtime)
