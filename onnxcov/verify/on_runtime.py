"""Running a model as it is on the user's runtime, and comparing its outputs. This runs in a worker."""

from contextlib import suppress
from pathlib import Path

from onnxcov.executor.errors import ExecutorError
from onnxcov.executor.interpreter import Executor
from onnxcov.runtimes.interface import Session
from onnxcov.testdata.comparison import form_difference, outputs_difference, weakness
from onnxcov.testdata.tolerances import Arithmetic, OutputScales, depending_on, observer_of
from onnxcov.verify.judging import Bench, Case, flagged
from onnxcov.verify.records import Outcome


def compare_on_runtime(session: Session, folder: Path, bench: Bench, case: Case) -> Outcome:
    """`verified`, `ran` or `mismatch`. Raises RunError."""
    with bench.logbook.inside("runtime"):
        actual = session.run(case.feeds)
    if not case.expected:
        return flagged(Outcome("ran", f"nothing to compare with: {case.source}"), weakness(actual.values()))
    arithmetic, scales = Arithmetic(), OutputScales(bench.model)
    with suppress(ExecutorError):  # its run shows the tolerances; without it, the outputs' types decide
        executor = Executor(bench.model, folder)
        executor.run(case.feeds, observer_of(executor, arithmetic, scales))
    random = depending_on(bench.model, arithmetic.random) & case.expected.keys()
    fixed = {name: value for name, value in case.expected.items() if name not in random}
    misfits = (form_difference(actual.get(name), case.expected[name]) for name in sorted(random))
    if words := outputs_difference(actual, fixed, arithmetic.tolerance, scales.of) or max(
        misfits, default=""
    ):
        return Outcome("mismatch", f"differs from {case.source} in {words}")
    if random:
        return Outcome("ran", f"nothing to compare with: output {min(random)!r} is random")
    is_own = not case.stored and session.runtime.target.built_in == "onnxruntime"
    doubt = "the expected outputs are its own" if is_own else weakness(case.expected.values())
    return flagged(Outcome("verified", f"matches {case.source}"), doubt)
