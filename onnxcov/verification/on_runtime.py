"""Running a model as it is on the user's runtime, and comparing its outputs. This runs in a worker."""

from contextlib import suppress
from pathlib import Path

from onnxcov.executor.errors import ExecutorError
from onnxcov.executor.interpreter import Executor
from onnxcov.runtimes.interface import Session
from onnxcov.testdata.comparison import outputs_difference, type_or_shape_difference, weakness
from onnxcov.testdata.tolerances import OutputScales, ToleranceTracker, depending_on, observer_of
from onnxcov.verification.expected import Case, Setup
from onnxcov.verification.records import Outcome


def compare_on_runtime(session: Session, folder: Path, setup: Setup, case: Case) -> Outcome:
    """`verified`, `ran` or `mismatch`. Raises RunError."""
    with setup.checkpoint.inside("runtime"):
        actual = session.run(case.feeds)
    if not case.expected:
        return Outcome("ran", f"nothing to compare with: {case.source}").weakened(weakness(actual.values()))
    tracker, scales = ToleranceTracker(), OutputScales(setup.model)
    with suppress(ExecutorError):  # its run shows the tolerances; without it, the outputs' types decide
        executor = Executor(setup.model, folder)
        executor.run(case.feeds, observer_of(executor, tracker, scales))
    random = depending_on(setup.model, tracker.random) & case.expected.keys()
    fixed = {name: value for name, value in case.expected.items() if name not in random}
    misfits = (type_or_shape_difference(actual.get(name), case.expected[name]) for name in sorted(random))
    if words := outputs_difference(actual, fixed, tracker.tolerance, scales.of) or max(misfits, default=""):
        return Outcome("mismatch", f"differs from {case.source} in {words}")
    if random:
        return Outcome("ran", f"nothing to compare with: output {min(random)!r} is random")
    is_own = not case.stored and session.runtime.target.built_in == "onnxruntime"
    doubt = "the expected outputs are its own" if is_own else weakness(case.expected.values())
    return Outcome("verified", f"matches {case.source}").weakened(doubt)
