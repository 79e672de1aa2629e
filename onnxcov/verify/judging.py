"""Running a model on one set of inputs, and judging its outputs."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, replace
from functools import partial

from onnx import ModelProto

from onnxcov.executor.errors import ExecutorError, TooLargeError
from onnxcov.executor.program import describe
from onnxcov.executor.values import Value
from onnxcov.graph.prepare import opsets_of
from onnxcov.runtimes.interface import RunError
from onnxcov.runtimes.onnxruntime import with_every_value_as_output
from onnxcov.testdata.comparison import outputs_difference, weakness
from onnxcov.testdata.files import DataSet
from onnxcov.testdata.tolerances import Arithmetic, OutputScales, depending_on, observer_of
from onnxcov.verify.divergence import Divergence, Referee, first_divergence, first_divergence_alone, follow
from onnxcov.verify.logbook import Logbook
from onnxcov.verify.oracle import Oracle
from onnxcov.verify.records import Outcome
from onnxcov.verify.subject import Subject, Subjects

RUNTIME = "ONNX Runtime"
WRONG_EXPECTATION = "the expected outputs may be wrong"
FAULT_OR_ROUNDING = "the rewrite is wrong or rounds differently"

MOST_BYTES_AT_ONCE = 1 << 30
"""Where a run's values take more, ONNX Runtime is asked for them one node at a time, which is slower."""


@dataclass(frozen=True)
class Case:
    feeds: Mapping[str, Value]
    expected: Mapping[str, Value]
    """Always the original model's."""
    source: str
    """Where the expected outputs are from; if there are none, why not."""
    stored: bool = False
    """Whether they are from test data, and not ONNX Runtime's."""


@dataclass(frozen=True)
class Bench:
    """One model's verification, whatever it is run on."""

    model: ModelProto
    """The original, prepared."""
    oracle: Oracle
    logbook: Logbook
    compare: Callable[["Bench", Case], Outcome]
    takes: Callable[[DataSet], bool] = lambda _data: True


@dataclass(frozen=True)
class _Run:
    """What the executor's run of a case showed."""

    subject: Subject
    case: Case
    arithmetic: Arithmetic
    scales: OutputScales
    drawn: Set[str]
    """The values that depend on random draws."""

    def differences(self, actual: Mapping[str, Value], ignored: Set[str]) -> str:
        """The first output that differs from the expected one, with how."""
        expected = {name: value for name, value in self.case.expected.items() if name not in ignored}
        return outputs_difference(actual, expected, self.arithmetic.tolerance, self.scales.of)


def compare_on_executor(subjects: Subjects, each_node: bool, bench: Bench, case: Case) -> Outcome:
    """`verified`, `ran` or `mismatch`. The errors of the executor and of a rewrite pass through."""
    subject, arithmetic = subjects.suiting(case.feeds), Arithmetic()
    scales = OutputScales(subject.model)
    actual = subject.executor.run(
        subject.taken(case.feeds), observer_of(subject.executor, arithmetic, scales)
    )
    run = _Run(subject, case, arithmetic, scales, depending_on(subject.model, arithmetic.random))
    if not case.expected:
        return _without_expectation(subjects, run, actual)
    if unequal := run.differences(actual, run.drawn):
        outcome = Outcome("mismatch", f"differs from {case.source} in {unequal}")
    elif run.drawn and run.differences(actual, set()):
        node = describe(next(iter(arithmetic.random.values())))
        outcome = Outcome("ran", f"nothing to compare with: {node} draws random values")
    else:
        outcome = Outcome("verified", f"matches {case.source}")
    del actual
    doubt = weakness(case.expected.values())
    if outcome.status != "verified" or doubt or each_node:
        standing = flagged(outcome, doubt) if outcome.status == "verified" else outcome
        bench.logbook.stand(replace(standing, kernels=subjects.ran))
        outcome = _node_by_node(bench, run, outcome)
        bench.logbook.stand(None)
    return flagged(outcome, doubt) if outcome.status == "verified" else outcome


def _without_expectation(subjects: Subjects, run: _Run, actual: Mapping[str, Value]) -> Outcome:
    """The kernels go unchecked, but a rewrite need not: the executor can run the original too."""
    outcome = Outcome("ran", f"nothing to compare with: {run.case.source}")
    if run.subject.rewritten:
        try:
            before = replace(run.case, expected=subjects.original_outputs(run.case.feeds))
        except ExecutorError as error:
            return replace(outcome, reason=f"{outcome.reason}; the original does not run: {error}")
        if unequal := replace(run, case=before).differences(actual, run.drawn):
            return Outcome("mismatch", f"the rewrite changes {unequal}")
        outcome = replace(outcome, reason=f"{outcome.reason}; on our kernels, the rewrite changes no output")
    return flagged(outcome, weakness(actual.values()))


def _node_by_node(bench: Bench, run: _Run, outcome: Outcome) -> Outcome:
    bench.oracle.release()
    try:
        found, theirs = _search(bench.oracle, run, strict=outcome.status == "mismatch")
        if found and outcome.status == "verified" and _runtime_is_wrong(bench.oracle, run):
            raise RunError(f"{RUNTIME} does not give these outputs, and differs at {found.place}")
    except (RunError, TooLargeError) as refusal:
        return replace(outcome, reason=f"{outcome.reason}; not compared node by node, as {refusal}")
    agreed = f"each node agrees with {RUNTIME}"
    if found:
        reason = f"first diverges at {found.place}: {found.words}"
        return Outcome("mismatch", reason, node=found.place, each_node=True)
    outcome = replace(outcome, each_node=True)
    if outcome.status == "ran":
        return replace(outcome, reason=f"{outcome.reason}; the other nodes agree with {RUNTIME}")
    if outcome.status == "verified":
        if not weakness(run.case.expected.values()):
            return outcome
        if run.subject.rewritten and (found := _changed_by_rewrite(bench, run)):
            reason = f"the rewrite is at fault, first at {found.place}: {found.words}"
            return replace(outcome, status="mismatch", reason=reason, node=found.place)
        return replace(outcome, reason=f"{outcome.reason}, and {agreed}")
    if run.differences(theirs, run.drawn):
        if blame := _fault_of_rewrite(bench, run) if run.subject.rewritten else WRONG_EXPECTATION:
            return replace(outcome, reason=f"{outcome.reason}; {agreed}, which differs too, so {blame}")
        agreed += ", and each replacement with the node that it replaces"
    coarse = run.arithmetic.steps or run.arithmetic.precision in ("float16", "bfloat16")
    rounded = Outcome(
        "verified",
        f"{agreed}; their rounding adds up in the outputs",
        each_node=True,
        accumulated_rounding=True,
    )
    return flagged(rounded, "" if coarse or weakness(run.case.expected.values()) else outcome.reason)


def _runtime_is_wrong(oracle: Oracle, run: _Run) -> bool:
    """ONNX Runtime is no reference where it lacks stored outputs that the executor gives."""
    return bool(run.differences(oracle.outputs(run.case.feeds), run.drawn))


def _changed_by_rewrite(bench: Bench, run: _Run) -> Divergence | None:
    """Outputs that would hide a wrong kernel would hide a wrong replacement too."""
    if run.arithmetic.bytes_made > MOST_BYTES_AT_ONCE:
        return None
    referee = Referee(opsets_of(run.subject.model), None, strict=False, same_inputs=False)
    try:
        original = bench.oracle.run_other(with_every_value_as_output(bench.model), run.case.feeds)
        follow(
            run.subject.executor, run.subject.taken(run.case.feeds), original, run.arithmetic.random, referee
        )
    except Divergence as found:
        return found
    except (RunError, ExecutorError):
        pass  # the result stays flagged as weak evidence
    return None


def _fault_of_rewrite(bench: Bench, run: _Run) -> str:
    """Empty if the rewrite only rounds differently, which a quantiser after it makes large.

    Values that survive a rewrite keep their names, so each replacement can be given the original's.
    """
    blame, subject = "the rewrite is at fault", run.subject
    if run.arithmetic.bytes_made > MOST_BYTES_AT_ONCE:
        return f"{FAULT_OR_ROUNDING}; the model is too large to tell which"
    # In float16, several steps round more often than the one node that they replace.
    referee = Referee(opsets_of(subject.model), None, strict=run.arithmetic.precision != "float16")
    try:
        original = bench.oracle.run_other(with_every_value_as_output(bench.model), run.case.feeds)
        if run.differences(original, run.drawn):
            return WRONG_EXPECTATION
        feeds = subject.taken(run.case.feeds)
        outputs = follow(subject.executor, feeds, original, run.arithmetic.random, referee)
    except Divergence as found:
        return f"{blame}, first at {found.place}"
    except (RunError, ExecutorError) as error:
        return f"{FAULT_OR_ROUNDING}; its replacements were not compared: {error}"
    return blame if run.differences(outputs, run.drawn) else ""


def _search(oracle: Oracle, run: _Run, strict: bool) -> tuple[Divergence | None, Mapping[str, Value]]:
    """The first node that diverges, if any, and ONNX Runtime's outputs for the subject."""
    subject = run.subject
    ask = partial(oracle.run_other, folder=subject.folder)
    feeds, referee = subject.taken(run.case.feeds), Referee(opsets_of(subject.model), ask, strict)
    if run.arithmetic.bytes_made > MOST_BYTES_AT_ONCE:
        found = first_divergence_alone(subject.executor, feeds, referee)
        return found, {} if found else ask(subject.model, feeds)
    theirs = ask(with_every_value_as_output(subject.model), feeds)
    return first_divergence(subject.executor, feeds, theirs, run.arithmetic.random, referee), theirs


def flagged(outcome: Outcome, doubt: str) -> Outcome:
    if not doubt:
        return outcome
    return replace(outcome, weak=True, reason=f"{outcome.reason}; weak evidence: {doubt}")
