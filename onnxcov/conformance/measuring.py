"""Running a suite on a runtime, in workers that are replaced when they crash or hang."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.optional import can_fork
from onnxcov.base.privacy import public_text
from onnxcov.base.workers import Lost, Pool
from onnxcov.conformance.judging import Judge, Mark
from onnxcov.runtimes.targets import Target
from onnxcov.testcases.records import Case

_DEPTH = 32  # a case can take less time than the round trip to its worker


@dataclass(frozen=True)
class Measurement:
    target: Target
    version: str
    marks: Sequence[Mark]
    """One for each case."""
    actual_folder: Callable[[int], Path]
    stray_crashes: int = 0


def probe(target: Target, scratch: Path) -> str:
    """The runtime's version. It is opened once before any work, so that a mistake shows at once."""
    judge = Judge(target, (), scratch)
    [(_, version)] = Pool(memory_bytes=0).run(judge.version, [None], prepare=judge.open, fork=_forks(target))
    if isinstance(version, Lost):
        raise OnnxcovError(f"--on {target.shown or target.name}: {version.reason}")
    return version


def measure(target: Target, version: str, cases: Sequence[Case], scratch: Path, pool: Pool) -> Measurement:
    """Someone's own runtime gets one worker unless more are asked for, as it may have one device."""
    if target.kind != "built-in" or target.device != "CPU":
        pool = replace(pool, workers=pool.workers or 1, memory_bytes=pool.memory_bytes or 0)
    judge = Judge(target, cases, Path(tempfile.mkdtemp(dir=scratch)))

    def run(numbers: Sequence[int], unit: str = "") -> dict[int, Mark]:
        results = pool.run(judge.mark, numbers, unit, prepare=judge.open, fork=_forks(target), depth=_DEPTH)
        return {n: _after_loss(mark) if isinstance(mark, Lost) else mark for n, mark in results}

    marks = [mark for _, mark in sorted(run(range(len(cases)), "case").items())]
    # A kernel that corrupts memory brings down a later case, so each crash is tried again in a new process.
    crashed = [number for number, mark in enumerate(marks) if mark.status == "crashed"]
    for number in crashed:
        marks[number] = run([number])[number]
    strays = sum(marks[number].status != "crashed" for number in crashed)
    secrets = target.secrets
    marks = [m._replace(reason=public_text(m.reason, secrets)) if m.reason else m for m in marks]
    return Measurement(target, public_text(version, secrets), marks, judge.actual_folder, strays)


def _forks(target: Target) -> bool:
    """A forked worker has onnx imported already, which makes a restart quick."""
    return can_fork(for_openvino=target.is_built_in("openvino"))


def _after_loss(lost: Lost) -> Mark:
    return Mark("hung" if lost.kind == "timeout" else "crashed", lost.reason)
