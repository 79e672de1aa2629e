"""Rewriting one file for a backend, and checking the very file that is written."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.workers import Lost, Pool
from onnxcov.census.records import Census, Model
from onnxcov.coverage.checking import Check, check_census
from onnxcov.verification.records import LowerJob, Outcome, Rewritten, Settings
from onnxcov.verification.verification import verify_models


@dataclass(frozen=True)
class LowerResult:
    job: LowerJob
    rewritten: Rewritten
    check: Check
    """Of the rewritten model, read afresh."""
    outcome: Outcome | None
    """Of running it against the original; None where that was not asked for."""
    written: tuple[Path, ...]
    """Nothing, if its outputs differ."""

    @property
    def holds(self) -> bool:
        is_same = self.outcome is None or self.outcome.status == "verified"
        return bool(self.check.covered) and is_same and not self.rewritten.refusal


def lower_file(job: LowerJob, pool: Pool) -> LowerResult:
    """The target appears whole or not at all."""
    if job.target.exists() and job.target.samefile(job.source):
        raise OnnxcovError(f"-o {job.target} is the model itself, which is never changed; name another file")
    if job.target.exists() and not job.target.is_file():
        raise OnnxcovError(f"-o {job.target} is not a plain file; name one")
    try:
        job.target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".onnxcov-", dir=job.target.parent) as scratch:
            return _lower(job, Path(scratch, job.target.name).absolute(), pool)
    except OSError as error:
        raise OnnxcovError(f"cannot write {job.target}: {cause_of(error)}") from None


def _lower(job: LowerJob, staged: Path, pool: Pool) -> LowerResult:
    # onnx's shape inference can crash on odd models, and folding runs what the model says.
    [(_, rewritten)] = pool.run(_rewrite, [(job, staged)])
    if isinstance(rewritten, Lost):
        raise OnnxcovError(
            f"{job.source}: {rewritten.reason}{'; raise --timeout' * (rewritten.kind == 'timeout')}"
        )
    check = check_census(Census((rewritten.after,)), job.profile, job.strict)
    outcome = _compare(job, staged, pool) if job.compare else None
    result = LowerResult(job, rewritten, check, outcome, ())
    if outcome and outcome.status == "mismatch":
        return result
    files = sorted(staged.parent.iterdir())
    # The model comes last, so that it never names weights that are not there yet.
    written = [file.replace(job.target.with_name(file.name)) for file in reversed(files)]
    return replace(result, written=tuple(reversed(written)))


def _rewrite(arguments: tuple[LowerJob, Path]) -> Rewritten:
    from onnxcov.verification.lower_worker import write_rewritten

    return write_rewritten(*arguments)


def _compare(job: LowerJob, staged: Path, pool: Pool) -> Outcome:
    original = Model(job.source.name, (), location=str(job.source.absolute()))
    settings = Settings(dims=job.dims, inputs=job.inputs, substitute=staged)
    [(_, outcome)] = verify_models([original], settings, pool)
    return outcome
