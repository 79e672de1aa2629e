"""One machine's part in a verification: each model in a worker that it cannot take the others down with."""

import errno
import importlib
import math
import os
import shutil
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

from onnxcov.base.errors import ModelError, OnnxcovError
from onnxcov.base.optional import can_fork, import_onnxruntime, is_installed
from onnxcov.base.privacy import public_text, without_folders, without_secrets
from onnxcov.base.scratch import scratch_folder
from onnxcov.base.workers import Lost, Pool, Workers, off_the_clock
from onnxcov.runtimes.opening import forks, open_runtime
from onnxcov.runtimes.targets import Target
from onnxcov.sources.records import Downloaded
from onnxcov.sources.unpacking import ArchiveCleaner, has_seeded_weights, home_of
from onnxcov.testcases.folders import files_in
from onnxcov.verification.checkpoint import LEAST_SEARCH_SECONDS, MOST_RESTARTS, Checkpoint
from onnxcov.verification.jobs import Finished, Job, not_at_hand
from onnxcov.verification.records import Outcome

_LIMITS_IN_A_JOB = 6  # on the user's runtime: both runs, then the search for faults


@dataclass(frozen=True)
class Attempt:
    job: Job
    scratch: Path
    """The job's own folder, in that of the machine."""
    no_runtime: str
    """Why ONNX Runtime is not to be asked, if so."""
    seconds: float | None
    """For each call to a runtime, where the worker keeps the time itself."""

    @property
    def checkpoint_path(self) -> Path:
        return self.scratch / "checkpoint"

    @property
    def download_folder(self) -> Path:
        return home_of(Path(self.job.source), self.scratch.parent)


class Runner:
    """Its workers and its scratch space last until `close`. Relative paths are from `folder`."""

    def __init__(self, target: Target | None, pool: Pool, folder: Path) -> None:
        self._target, self._seconds, self._numbers = target, pool.seconds, count()
        if target:
            longest = pool.seconds and _LIMITS_IN_A_JOB * max(pool.seconds, LEAST_SEARCH_SECONDS)
            pool = replace(pool, seconds=longest)
            if can_fork():
                _import_all()  # so that a worker which replaces a crashed one starts at once
        with ExitStack() as stack:
            self._scratch = stack.enter_context(scratch_folder())
            prepare = partial(_prepare, target, self._scratch, folder)
            self._workers = Workers(pool, _work, prepare=prepare, fork=bool(target and forks(target)))
            stack.callback(self._workers.close)
            if target:
                self._check_runtime(target)
            self.close = stack.pop_all().close

    def run(self, jobs: Sequence[Job]) -> Generator[tuple[Job, Finished], None, None]:
        """As they finish. What a job had on this disk is gone by then."""
        cleaner = ArchiveCleaner(Path(job.source) for job in jobs)
        retry = partial(_retry, seconds=self._seconds or math.inf)
        with closing(self._workers.run(map(self._first_attempt, jobs), retry)) as results:
            for attempt, result in results:
                assert attempt
                assert result
                finished = self._finished(attempt, result)
                shutil.rmtree(attempt.scratch, ignore_errors=True)
                cleaner.done(Path(attempt.job.source), self._scratch)
                yield attempt.job, finished

    def abort(self) -> None:
        """From another thread: `run` ends soon, with no further result."""
        self._workers.abort()

    def _check_runtime(self, target: Target) -> None:
        """Before any work, so that a runtime that cannot be opened shows at once."""
        [(_, result)] = self._workers.run([None])
        if isinstance(result, Lost):
            raise OnnxcovError(f"--on {target.shown or target.name}: {result.reason}")

    def _first_attempt(self, job: Job) -> Attempt:
        no_runtime = "" if is_installed("onnxruntime") else "ONNX Runtime is not installed"
        no_runtime = no_runtime if job.settings.use_runtime else "ONNX Runtime was not asked"
        scratch = self._scratch / str(next(self._numbers))
        return Attempt(job, scratch, no_runtime, self._seconds if self._target else None)

    def _finished(self, attempt: Attempt, result: Outcome | Lost) -> Finished:
        outcome = _after_loss(attempt, result) if isinstance(result, Lost) else result
        if outcome.failed and os.strerror(errno.ENOSPC).lower() in outcome.reason.lower():
            outcome = Outcome("unavailable", "the temporary folder is full; set TMPDIR, or lower --jobs")
        reason, downloaded = outcome.reason, _downloaded(attempt)
        if downloaded and downloaded.no_test_data:
            reason += f"; run without {downloaded.no_test_data}"
        evidence = tuple(
            {name: path.read_bytes() for name, path in files_in(each.folder).items()} if each.folder else {}
            for each in outcome.findings
        )
        outcome = replace(outcome, reason=reason, seeded_weights=has_seeded_weights(attempt.scratch))
        return Finished(_public(outcome, attempt), evidence, downloaded)


def _downloaded(attempt: Attempt) -> Downloaded | None:
    """Asked of the folder, as a worker that died cannot say."""
    if not attempt.job.remote:
        return None
    from onnxcov.sources.streaming import downloaded_in

    return downloaded_in(attempt.download_folder)


def _public(outcome: Outcome, attempt: Attempt) -> Outcome:
    """Without this machine's folders, and without secrets."""
    settings, source = attempt.job.settings, Path(attempt.job.source)
    files = (source if source.is_absolute() else None, attempt.scratch, settings.inputs, settings.substitute)
    folders = [file.parent for file in files if file]
    if attempt.job.remote:
        folders[:0] = (path for path in attempt.download_folder.glob("*") if path.is_dir())

    def public(text: str) -> str:
        text = without_folders(text, *folders)
        return without_secrets(public_text(text, settings.on.secrets) if settings.on else text)

    findings = (
        replace(f, reason=public(f.reason), gist=public(f.gist), details=public(f.details), folder=None)
        for f in outcome.findings
    )
    return replace(outcome, reason=public(outcome.reason), findings=tuple(findings))


def _retry(attempt: Attempt | None, lost: Lost, seconds: float) -> Attempt | None:
    """The job again: past the trial that ended it, or without the comparison of nodes or ONNX Runtime."""
    assert attempt
    checkpoint, job = Checkpoint.read(attempt.checkpoint_path), attempt.job
    lost = checkpoint.real_loss(lost)
    if checkpoint.under_way and checkpoint.restarts < 2 * MOST_RESTARTS:
        checkpoint.note_loss(lost)
        return attempt
    if checkpoint.outcome or checkpoint.under_way:
        return None
    if checkpoint.provisional and job.settings.each_node:
        again = replace(attempt, job=replace(job, settings=replace(job.settings, each_node=False)))
    elif lost.kind == "timeout" and (
        checkpoint.place == "reference" or checkpoint.reference_seconds > seconds / 2
    ):
        again = replace(attempt, no_runtime=f"ONNX Runtime was too slow for the limit of {seconds:g} s")
    elif checkpoint.place == "reference":
        again = replace(attempt, no_runtime=f"ONNX Runtime crashed: {lost.reason}")
    else:
        return None
    attempt.checkpoint_path.unlink()
    return again


def _after_loss(attempt: Attempt, lost: Lost) -> Outcome:
    checkpoint = Checkpoint.read(attempt.checkpoint_path)
    lost = checkpoint.real_loss(lost)
    if outcome := checkpoint.outcome:
        return replace(outcome, reason=f"{outcome.reason}; not compared node by node: {lost.reason}")
    fix = "; raise --timeout" * (lost.kind == "timeout") + "; raise --memory" * lost.out_of_memory
    if attempt.job.settings.on and checkpoint.place != "runtime":
        return Outcome("error", f"onnxcov failed, not the runtime: {lost.reason}{fix}")
    return Outcome(lost.kind, lost.reason + fix)


def _import_all() -> None:
    importlib.import_module("onnxcov.verification.single_model")
    importlib.import_module("onnxcov.testdata.weightless")
    importlib.import_module("onnxcov.executor.kernels").all_kernels()


def _prepare(target: Target | None, scratch: Path, folder: Path) -> None:
    with suppress(OSError):  # a cluster's machine need not have it
        os.chdir(folder)
    if target:
        open_runtime(target, scratch)
        with suppress(OnnxcovError):  # here, so that it does not count against a model's time
            import_onnxruntime()
    _import_all()


def _work(attempt: Attempt | None) -> Outcome | None:
    """None asks only whether the worker starts."""
    from onnxcov.verification.single_model import verify_file

    if not attempt:
        return None
    try:
        path = _model_file(attempt)
    except ModelError as error:
        return not_at_hand(error)
    settings = replace(attempt.job.settings, stored_outputs=not has_seeded_weights(attempt.scratch))
    runtime = None
    if settings.on:
        runtime = open_runtime(settings.on, attempt.scratch.parent)
        settings = replace(settings, evidence=attempt.scratch)
        attempt.scratch.mkdir(exist_ok=True)
    checkpoint = Checkpoint.read(attempt.checkpoint_path, attempt.seconds)
    return verify_file(path, settings, checkpoint, attempt.no_runtime, runtime)


def _model_file(attempt: Attempt) -> Path:
    from onnxcov.testdata.weightless import file_to_run

    job, scratch = attempt.job, attempt.scratch
    if not job.remote:
        return file_to_run(
            job.source, job.member, scratch.parent, scratch if job.settings.seed_weights else None
        )
    with off_the_clock():
        from onnxcov.sources.streaming import confirm_model, download_model

        if not job.settings.seed_weights:
            return download_model(job.remote, job.member, attempt.download_folder)
        remote = confirm_model(job.remote, attempt.download_folder)
    return file_to_run(job.source, job.member, scratch.parent, scratch, remote)
