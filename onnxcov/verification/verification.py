"""Verifying many models, each in a worker that it cannot take the others down with."""

import importlib
import math
import shlex
import shutil
import tempfile
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from onnxcov.base.errors import ModelError, OnnxcovError, cause_of
from onnxcov.base.optional import import_onnxruntime, is_installed
from onnxcov.base.privacy import public_text, without_folders, without_secrets
from onnxcov.base.workers import Lost, Pool
from onnxcov.census.freshness import has_changed
from onnxcov.census.records import Model
from onnxcov.census.shipped import is_shipped_graph
from onnxcov.runtimes.opening import forks, open_runtime, pool_for, version_of
from onnxcov.runtimes.targets import Target
from onnxcov.sources.unpacking import ArchiveCleaner, has_seeded_weights
from onnxcov.verification.checkpoint import LEAST_SEARCH_SECONDS, MOST_RESTARTS, Checkpoint
from onnxcov.verification.records import DEFAULT_SECONDS, Outcome, Settings

DEFAULT_POOL = Pool(seconds=DEFAULT_SECONDS)
_LIMITS_IN_A_JOB = 6  # on the user's runtime: both runs, then the search for faults


@dataclass(frozen=True)
class _Job:
    name: str
    location: str
    member: str
    settings: Settings
    scratch: Path
    no_runtime: str
    seconds: float | None
    """For each call to a runtime, where the worker keeps the time itself."""

    @property
    def path(self) -> Path:
        """Of a local model."""
        return Path(self.location)

    @property
    def checkpoint_path(self) -> Path:
        return self.scratch / "checkpoint"


def verify_models(
    models: Sequence[Model], settings: Settings, pool: Pool = DEFAULT_POOL
) -> Generator[tuple[str, Outcome], None, None]:
    """Each model's name and outcome, as they finish."""
    no_runtime = "" if is_installed("onnxruntime") else "ONNX Runtime is not installed"
    no_runtime = no_runtime if settings.use_runtime else "ONNX Runtime was not asked"
    with tempfile.TemporaryDirectory(prefix="onnxcov-") as scratch:
        limit, samples = pool.seconds, {}
        if settings.on:
            _prepare(None, Path(scratch))  # so that a worker which replaces a crashed one starts at once
            version_of(settings.on, Path(scratch))
            longest = limit and _LIMITS_IN_A_JOB * max(limit, LEAST_SEARCH_SECONDS)
            pool = replace(pool_for(settings.on, pool), seconds=longest)
            samples = _samples(models, settings.seed_weights) if settings.each_operator else {}
        jobs, by_name = [], {model.name: model for model in models}
        for number, model in enumerate(models):
            seeds = settings.seed_weights or is_shipped_graph(model)
            if model.path.is_file() if model.path else seeds and model.location:
                folder = Path(scratch, str(number))
                own = replace(settings, sampled=frozenset(op for op in samples if samples[op] == model.name))
                own = replace(own, seed_weights=seeds)
                seconds = limit if settings.on else None
                jobs.append(_Job(model.name, model.location, model.member, own, folder, no_runtime, seconds))
            else:
                yield model.name, Outcome("unavailable", _why_unavailable(model), changed=bool(model.path))
        cleaner, retry = (
            ArchiveCleaner(job.path for job in jobs),
            partial(_retry, seconds=limit or math.inf),
        )
        prepare = partial(_prepare, settings.on, Path(scratch))
        fork = bool(settings.on and forks(settings.on))
        with closing(pool.run(_work, jobs, "model", prepare=prepare, fork=fork, retry=retry)) as results:
            for job, result in results:
                outcome = _after_loss(job, result) if isinstance(result, Lost) else result
                outcome = replace(outcome, seeded_weights=has_seeded_weights(job.scratch))
                shutil.rmtree(job.scratch, ignore_errors=True)
                cleaner.done(job.path, Path(scratch))
                outcome = _public(outcome, job)
                reason = outcome.reason
                if outcome.status == "crashed" and pool.memory_bytes:  # BLAS exits when it cannot allocate
                    reason += "; --memory may be too low"
                # Asked after the run, as the file may have changed during it.
                if changed := has_changed(by_name[job.name]):
                    reason += "; it has changed since the scan"
                yield job.name, replace(outcome, reason=reason, changed=changed)


def _samples(models: Sequence[Model], remote_too: bool) -> dict[str, str]:
    """For each operator, the model with the fewest nodes that uses it."""
    at_hand = (model for model in models if model.path or remote_too)
    largest_first = sorted(at_hand, key=lambda model: (sum(model.ops.values()), model.name), reverse=True)
    return {op: model.name for model in largest_first for op in model.ops}


def _public(outcome: Outcome, job: _Job) -> Outcome:
    """Without this machine's folders, and without secrets."""
    settings = job.settings
    local = job.path if job.path.is_absolute() else None
    folders = [file.parent for file in (local, job.scratch, settings.inputs, settings.substitute) if file]

    def public(text: str) -> str:
        text = without_folders(text, *folders)
        return without_secrets(public_text(text, settings.on.secrets) if settings.on else text)

    findings = (
        replace(each, reason=public(each.reason), gist=public(each.gist), details=public(each.details))
        for each in outcome.findings
    )
    return replace(outcome, reason=public(outcome.reason), findings=tuple(findings))


def _why_unavailable(model: Model) -> str:
    if model.path:
        return f"{model.path.name} is gone; scan again"
    if model.location:
        source = shlex.quote(without_secrets(model.location))
        return f"not on this machine; get it with: onnxcov fetch {source} --to DIR"
    return "the census has its operator counts, but no file"


def _retry(job: _Job, lost: Lost, seconds: float) -> _Job | None:
    """The job again: past the trial that ended it, or without the comparison of nodes or ONNX Runtime."""
    checkpoint = Checkpoint.read(job.checkpoint_path)
    lost = checkpoint.real_loss(lost)
    if checkpoint.under_way and checkpoint.restarts < 2 * MOST_RESTARTS:
        checkpoint.note_loss(lost)
        return job
    if checkpoint.outcome or checkpoint.under_way:
        return None
    if checkpoint.provisional and job.settings.each_node:
        again = replace(job, settings=replace(job.settings, each_node=False))
    elif lost.kind == "timeout" and (
        checkpoint.place == "reference" or checkpoint.reference_seconds > seconds / 2
    ):
        again = replace(job, no_runtime=f"ONNX Runtime was too slow for the limit of {seconds:g} s")
    elif checkpoint.place == "reference":
        again = replace(job, no_runtime=f"ONNX Runtime crashed: {lost.reason}")
    else:
        return None
    job.checkpoint_path.unlink()
    return again


def _after_loss(job: _Job, lost: Lost) -> Outcome:
    checkpoint = Checkpoint.read(job.checkpoint_path)
    lost = checkpoint.real_loss(lost)
    if outcome := checkpoint.outcome:
        return replace(outcome, reason=f"{outcome.reason}; not compared node by node: {lost.reason}")
    fix = "; raise --timeout" * (lost.kind == "timeout") + "; raise --memory" * lost.out_of_memory
    if job.settings.on and checkpoint.place != "runtime":
        return Outcome("error", f"onnxcov failed, not the runtime: {lost.reason}{fix}")
    return Outcome(lost.kind, lost.reason + fix)


def _prepare(target: Target | None, scratch: Path) -> None:
    if target:
        open_runtime(target, scratch)
        with suppress(OnnxcovError):  # here, so that it does not count against a model's time
            import_onnxruntime()
    importlib.import_module("onnxcov.verification.single_model")
    importlib.import_module("onnxcov.testdata.weightless")
    importlib.import_module("onnxcov.executor.kernels").all_kernels()


def _work(job: _Job) -> Outcome:
    from onnxcov.testdata.weightless import file_to_run
    from onnxcov.verification.single_model import verify_file

    try:
        own = job.scratch if job.settings.seed_weights else None
        path = file_to_run(job.location, job.member, job.scratch.parent, own)
    except ModelError as error:
        return Outcome("unavailable", cause_of(error))
    runtime = open_runtime(job.settings.on, job.scratch.parent) if job.settings.on else None
    checkpoint = Checkpoint.read(job.checkpoint_path, job.seconds)
    settings = replace(job.settings, stored_outputs=not has_seeded_weights(job.scratch))
    return verify_file(path, settings, checkpoint, job.no_runtime, runtime)
