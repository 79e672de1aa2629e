"""Rewriting one file for a backend, and checking the very file that is written."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.workers import Lost, Pool
from onnxcov.census.records import Census, Model
from onnxcov.coverage.checking import Check, check_census
from onnxcov.verify.records import Draft, Order, Outcome, Settings
from onnxcov.verify.verification import verify_models


@dataclass(frozen=True)
class Result:
    order: Order
    draft: Draft
    check: Check
    """Of the rewritten model, read afresh."""
    outcome: Outcome | None
    """Of running it against the original; None where that was not asked for."""
    written: tuple[Path, ...]
    """Nothing, if its outputs differ."""

    @property
    def holds(self) -> bool:
        is_same = self.outcome is None or self.outcome.status == "verified"
        return bool(self.check.covered) and is_same and not self.draft.refusal


def lower_file(order: Order, pool: Pool) -> Result:
    """The target appears whole or not at all."""
    if order.target.exists() and order.target.samefile(order.source):
        raise OnnxcovError(
            f"-o {order.target} is the model itself, which is never changed; name another file"
        )
    if order.target.exists() and not order.target.is_file():
        raise OnnxcovError(f"-o {order.target} is not a plain file; name one")
    try:
        order.target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".onnxcov-", dir=order.target.parent) as scratch:
            return _lower(order, Path(scratch, order.target.name).absolute(), pool)
    except OSError as error:
        raise OnnxcovError(f"cannot write {order.target}: {cause_of(error)}") from None


def _lower(order: Order, staged: Path, pool: Pool) -> Result:
    # onnx's shape inference can crash on odd models, and folding runs what the model says.
    [(_, draft)] = pool.run(_draft, [(order, staged)])
    if isinstance(draft, Lost):
        raise OnnxcovError(f"{order.source}: {draft.reason}{'; raise --timeout' * (draft.kind == 'timeout')}")
    check = check_census(Census((draft.after,)), order.profile, order.strict)
    outcome = _compare(order, staged, pool) if order.compare else None
    result = Result(order, draft, check, outcome, ())
    if outcome and outcome.status == "mismatch":
        return result
    files = sorted(staged.parent.iterdir())
    # The model comes last, so that it never names weights that are not there yet.
    written = [file.replace(order.target.with_name(file.name)) for file in reversed(files)]
    return replace(result, written=tuple(reversed(written)))


def _draft(job: tuple[Order, Path]) -> Draft:
    from onnxcov.verify.drafting import write_draft

    return write_draft(*job)


def _compare(order: Order, staged: Path, pool: Pool) -> Outcome:
    original = Model(order.source.name, (), location=str(order.source.absolute()))
    settings = Settings(dims=order.dims, inputs=order.inputs, substitute=staged)
    [(_, outcome)] = verify_models([original], settings, pool)
    return outcome
