"""Running a suite on a runtime, in workers that are replaced when they crash or hang."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.optional import can_fork
from onnxcov.base.privacy import public_text
from onnxcov.base.workers import Limits, Lost, default_workers, half_the_memory, run_isolated
from onnxcov.conformance.judging import Judge, Mark
from onnxcov.runtimes.targets import Target
from onnxcov.testcases.records import Case
from onnxcov.verify.verification import few_threads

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
    ((_, version),) = run_isolated(
        judge.version, [None], workers=1, limits=Limits(), prepare=judge.open, fork=_forks(target)
    )
    if isinstance(version, Lost):
        raise OnnxcovError(f"--on {target.shown or target.name}: {version.reason}")
    return version


def measure(
    target: Target,
    version: str,
    cases: Sequence[Case],
    scratch: Path,
    limits: Limits,
    workers: int | None = None,
    advance: Callable[[int], object] = lambda _steps: None,
) -> Measurement:
    """Someone's own runtime gets one worker unless more are asked for, as it may have one device."""
    shares_well = target.kind == "built-in" and target.device == "CPU"
    count = workers or (default_workers() if shares_well else 1)
    judge = Judge(target, cases, Path(tempfile.mkdtemp(dir=scratch)))
    limits = Limits(limits.seconds, limits.memory_bytes or (half_the_memory() if shares_well else None))

    def run(numbers: Sequence[int]) -> Iterator[tuple[int, Mark]]:
        results = run_isolated(
            judge.mark,
            numbers,
            workers=count,
            limits=limits,
            prepare=judge.open,
            fork=_forks(target),
            depth=_DEPTH,
        )
        with few_threads(count), closing(results):
            yield from ((n, _after_loss(mark) if isinstance(mark, Lost) else mark) for n, mark in results)

    marks = [Mark("unjudged")] * len(cases)
    for number, mark in run(range(len(cases))):
        marks[number] = mark
        advance(1)
    # A kernel that corrupts memory brings down a later case, so each crash is tried again in a new process.
    crashed = [number for number, mark in enumerate(marks) if mark.status == "crashed"]
    for number in crashed:
        marks[number] = dict(run([number]))[number]
    strays = sum(marks[number].status != "crashed" for number in crashed)
    secrets = target.secrets
    marks = [m._replace(reason=public_text(m.reason, secrets)) if m.reason else m for m in marks]
    return Measurement(target, public_text(version, secrets), marks, judge.actual_folder, strays)


def _forks(target: Target) -> bool:
    """A forked worker has onnx imported already, which makes a restart quick."""
    return can_fork(for_openvino=target.is_built_in("openvino"))


def _after_loss(lost: Lost) -> Mark:
    return Mark("hung" if lost.kind == "timeout" else "crashed", lost.reason)
