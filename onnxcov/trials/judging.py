"""Running a model on one set of inputs, and judging its outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from onnx import ModelProto, NodeProto

from onnxcov.executor.interpreter import Executor
from onnxcov.executor.program import describe
from onnxcov.executor.values import Value
from onnxcov.graph.prepare import opsets_of
from onnxcov.graph.walker import needed_names
from onnxcov.trials.comparison import difference, weakness
from onnxcov.trials.divergence import first_divergence
from onnxcov.trials.logbook import Logbook
from onnxcov.trials.oracle import Oracle
from onnxcov.trials.records import Outcome
from onnxcov.trials.runtime import RuntimeRefusal, with_every_value_as_output
from onnxcov.trials.tolerances import Arithmetic, holds_any

RUNTIME = "ONNX Runtime"


@dataclass(frozen=True)
class Case:
    feeds: Mapping[str, Value]
    expected: Mapping[str, Value]
    source: str
    """Where the expected outputs are from; if there are none, why not."""


@dataclass(frozen=True)
class Bench:
    """A prepared model, and the two that run it."""

    model: ModelProto
    executor: Executor
    oracle: Oracle
    logbook: Logbook
    each_node: bool


def judge(bench: Bench, case: Case) -> Outcome:
    """`verified`, `ran` or `mismatch`. The executor's errors pass through."""
    arithmetic = Arithmetic()
    actual = bench.executor.run(case.feeds, arithmetic)
    if not case.expected:
        return _flagged(Outcome("ran", f"nothing to compare with: {case.source}"), weakness(actual.values()))
    drawn = _downstream(bench.model, arithmetic.random)
    unequal = _differences(actual, case.expected, arithmetic, drawn)
    if unequal:
        outcome = Outcome("mismatch", f"differs from {case.source} in {unequal}")
    elif _differences(actual, case.expected, arithmetic, set()):
        node = describe(arithmetic.random[0])
        outcome = Outcome("ran", f"nothing to compare with: {node} draws random values")
    else:
        outcome = Outcome("verified", f"matches {case.source}")
    if outcome.status != "verified" or bench.each_node:
        bench.logbook.stand(replace(outcome, kernels=tuple(sorted(bench.executor.ran))) if unequal else None)
        outcome = _node_by_node(bench, case, outcome, arithmetic, drawn)
        bench.logbook.stand(None)
    return _flagged(outcome, weakness(case.expected.values())) if outcome.status == "verified" else outcome


def _node_by_node(
    bench: Bench, case: Case, outcome: Outcome, arithmetic: Arithmetic, drawn: set[str]
) -> Outcome:
    bench.oracle.release()
    try:
        reference = bench.oracle.run_other(with_every_value_as_output(bench.model), case.feeds)
    except RuntimeRefusal as refusal:
        return replace(outcome, reason=f"{outcome.reason}; not compared node by node, as {refusal}")
    opsets = opsets_of(bench.model)
    found = first_divergence(
        bench.executor, case.feeds, reference, arithmetic.random, opsets, bench.oracle.run_other
    )
    if found:
        return Outcome("mismatch", f"first diverges at {found.place}: {found.words}", node=found.place)
    if outcome.status == "ran":
        return replace(
            outcome, reason=f"{outcome.reason}; on {RUNTIME}'s draws, the other nodes agree with it"
        )
    if outcome.status == "verified":
        return replace(outcome, reason=f"{outcome.reason}, and each node agrees with {RUNTIME}")
    if _differences(reference, case.expected, arithmetic, drawn):
        doubt = f"each node agrees with {RUNTIME}, which differs too, so the expected outputs may be wrong"
        return replace(outcome, reason=f"{outcome.reason}; {doubt}")
    agreed = Outcome("verified", f"each node agrees with {RUNTIME}; their rounding adds up in the outputs")
    coarse = arithmetic.steps or arithmetic.precision in ("float16", "bfloat16")
    return _flagged(agreed, "" if coarse else outcome.reason)


def _differences(
    actual: Mapping[str, Value], expected: Mapping[str, Value], arithmetic: Arithmetic, ignored: set[str]
) -> str:
    """The first output that differs, with how."""
    for name, value in expected.items():
        if name not in ignored and (words := difference(actual[name], value, arithmetic.tolerance(name))):
            return f"output {name!r}: {words}"
    return ""


def _downstream(model: ModelProto, sources: Sequence[NodeProto]) -> set[str]:
    """The main graph's values that depend on these nodes."""
    reached: set[str] = set()
    for node in model.graph.node if sources else ():
        if holds_any(node, sources) or not reached.isdisjoint(needed_names(node)):
            reached.update(node.output)
    return reached


def _flagged(outcome: Outcome, doubt: str) -> Outcome:
    return (
        replace(outcome, weak=True, reason=f"{outcome.reason}; weak evidence: {doubt}") if doubt else outcome
    )
