"""Running a model on the executor with one set of inputs, and comparing its outputs and its nodes."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from functools import partial

from onnxcov.executor.errors import ExecutorError, TooLargeError
from onnxcov.executor.program import describe
from onnxcov.executor.values import Value
from onnxcov.graph.prepare import opsets_of
from onnxcov.runtimes.interface import RunError
from onnxcov.runtimes.onnxruntime import with_every_value_as_output
from onnxcov.testdata.comparison import outputs_difference, weakness
from onnxcov.testdata.tolerances import OutputScales, ToleranceTracker, depending_on, observer_of
from onnxcov.verification.divergence import (
    Divergence,
    MainGraphCheck,
    NodeComparer,
    first_divergence,
    first_divergence_alone,
)
from onnxcov.verification.expected import Case, ReferenceRuntime, Setup
from onnxcov.verification.records import Outcome
from onnxcov.verification.tested_model import TestedModel, TestedModels

RUNTIME = "ONNX Runtime"
WRONG_EXPECTATION = "the expected outputs may be wrong"
FAULT_OR_ROUNDING = "the rewrite is wrong or rounds differently"

MOST_BYTES_AT_ONCE = 1 << 30
"""Where a run's values take more, ONNX Runtime is asked for them one node at a time, which is slower."""


@dataclass(frozen=True)
class _Run:
    """What the executor's run of a case showed."""

    tested: TestedModel
    case: Case
    tracker: ToleranceTracker
    scales: OutputScales
    drawn: Set[str]
    """The values that depend on random draws."""

    def differences(self, actual: Mapping[str, Value], ignored: Set[str]) -> str:
        """The first output that differs from the expected one, with how."""
        expected = {name: value for name, value in self.case.expected.items() if name not in ignored}
        return outputs_difference(actual, expected, self.tracker.tolerance, self.scales.of)

    def with_originals(self, original: Mapping[str, Value], **how: bool) -> Mapping[str, Value]:
        """The rewritten model's outputs, where each value that survives is checked and then replaced."""
        tested, comparer = self.tested, NodeComparer(opsets_of(self.tested.model), None, **how)
        check = MainGraphCheck(tested.executor(), original, self.tracker.random, comparer)
        return check.executor.run(tested.taken(self.case.feeds), check)


def compare_on_executor(tested_models: TestedModels, each_node: bool, setup: Setup, case: Case) -> Outcome:
    """`verified`, `ran` or `mismatch`. The errors of the executor and of a rewrite pass through."""
    tested, tracker = tested_models.suiting(case.feeds), ToleranceTracker()
    scales = OutputScales(tested.model)
    executor = tested.executor()
    actual = executor.run(tested.taken(case.feeds), observer_of(executor, tracker, scales))
    del executor
    run = _Run(tested, case, tracker, scales, depending_on(tested.model, tracker.random))
    if not case.expected:
        return _without_expectation(tested_models, run, actual)
    if unequal := run.differences(actual, run.drawn):
        outcome = Outcome("mismatch", f"differs from {case.source} in {unequal}")
    elif run.drawn and run.differences(actual, set()):
        node = describe(next(iter(tracker.random.values())))
        outcome = Outcome("ran", f"nothing to compare with: {node} draws random values")
    else:
        outcome = Outcome("verified", f"matches {case.source}")
    del actual
    doubt = weakness(case.expected.values())
    if outcome.status != "verified" or doubt or each_node:
        provisional = outcome.weakened(doubt) if outcome.status == "verified" else outcome
        setup.checkpoint.save_provisional(replace(provisional, kernels=tested_models.ran))
        outcome = _node_by_node(setup, run, outcome)
        setup.checkpoint.save_provisional(None)
    return outcome.weakened(doubt) if outcome.status == "verified" else outcome


def _without_expectation(tested_models: TestedModels, run: _Run, actual: Mapping[str, Value]) -> Outcome:
    """The kernels go unchecked, but a rewrite need not: the executor can run the original too."""
    outcome = Outcome("ran", f"nothing to compare with: {run.case.source}")
    if run.tested.rewritten:
        try:
            before = replace(run.case, expected=tested_models.original_outputs(run.case.feeds))
        except ExecutorError as error:
            return replace(outcome, reason=f"{outcome.reason}; the original does not run: {error}")
        if unequal := replace(run, case=before).differences(actual, run.drawn):
            return Outcome("mismatch", f"the rewrite changes {unequal}")
        outcome = replace(outcome, reason=f"{outcome.reason}; on our kernels, the rewrite changes no output")
    return outcome.weakened(weakness(actual.values()))


def _node_by_node(setup: Setup, run: _Run, outcome: Outcome) -> Outcome:
    setup.reference.release()
    try:
        found, theirs = _search(setup.reference, run, strict=outcome.status == "mismatch")
        # ONNX Runtime is no reference where it lacks stored outputs that the executor gives.
        matches = outcome.status == "verified"
        if found and matches and run.differences(setup.reference.outputs(run.case.feeds), run.drawn):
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
        if run.tested.rewritten and (found := _changed_by_rewrite(setup, run)):
            reason = f"the rewrite is at fault, first at {found.place}: {found.words}"
            return replace(outcome, status="mismatch", reason=reason, node=found.place)
        return replace(outcome, reason=f"{outcome.reason}, and {agreed}")
    # Unless their values are asked for, ONNX Runtime keeps float32 between 16-bit nodes, and so gives others.
    is_own_rounding = run.tracker.precision == "float16" and not run.case.stored and not run.tested.rewritten
    if run.differences(theirs, run.drawn):
        if is_own_rounding:
            reason = f"{agreed}, whose own outputs in float16 depend on which values are asked for"
            return replace(outcome, status="ran", reason=reason)
        if blame := _fault_of_rewrite(setup, run) if run.tested.rewritten else WRONG_EXPECTATION:
            return replace(outcome, reason=f"{outcome.reason}; {agreed}, which differs too, so {blame}")
        agreed += ", and each replacement with the node that it replaces"
    coarse = run.tracker.steps or run.tracker.precision in ("float16", "bfloat16")
    rounded = Outcome(
        "verified",
        f"{agreed}; their rounding adds up in the outputs",
        each_node=True,
        accumulated_rounding=True,
    )
    return rounded.weakened("" if coarse or weakness(run.case.expected.values()) else outcome.reason)


def _changed_by_rewrite(setup: Setup, run: _Run) -> Divergence | None:
    """Outputs that would hide a wrong kernel would hide a wrong replacement too."""
    if run.tracker.bytes_made > MOST_BYTES_AT_ONCE:
        return None
    try:
        original = setup.reference.run_other(with_every_value_as_output(setup.model), run.case.feeds)
        run.with_originals(original, strict=False, same_inputs=False)
    except Divergence as found:
        return found
    except (RunError, ExecutorError):
        pass  # the result stays flagged as weak evidence
    return None


def _fault_of_rewrite(setup: Setup, run: _Run) -> str:
    """Empty if the rewrite only rounds differently, which a quantiser after it makes large.

    Values that survive a rewrite keep their names, so each replacement can be given the original's.
    """
    blame = "the rewrite is at fault"
    if run.tracker.bytes_made > MOST_BYTES_AT_ONCE:
        return f"{FAULT_OR_ROUNDING}; the model is too large to tell which"
    try:
        original = setup.reference.run_other(with_every_value_as_output(setup.model), run.case.feeds)
        if run.differences(original, run.drawn):
            return WRONG_EXPECTATION
        # In float16, several steps round more often than the one node that they replace.
        outputs = run.with_originals(original, strict=run.tracker.precision != "float16")
    except Divergence as found:
        return f"{blame}, first at {found.place}"
    except (RunError, ExecutorError) as error:
        return f"{FAULT_OR_ROUNDING}; its replacements were not compared: {error}"
    return blame if run.differences(outputs, run.drawn) else ""


def _search(
    reference: ReferenceRuntime, run: _Run, strict: bool
) -> tuple[Divergence | None, Mapping[str, Value]]:
    """The first node that diverges, if any, and, if `strict`, ONNX Runtime's outputs for the tested model."""
    tested = run.tested
    ask = partial(reference.run_other, folder=tested.folder)
    feeds, comparer = tested.taken(run.case.feeds), NodeComparer(opsets_of(tested.model), ask, strict)
    if run.tracker.bytes_made > MOST_BYTES_AT_ONCE:
        found = first_divergence_alone(tested.executor(), feeds, comparer)
        return found, ask(tested.model, feeds) if strict and not found else {}
    theirs = ask(with_every_value_as_output(tested.model), feeds)
    reference.release()
    check = MainGraphCheck(tested.executor(), theirs, run.tracker.random, comparer)
    return first_divergence(check, feeds), theirs
