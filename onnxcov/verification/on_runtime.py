"""Running a model as it is on the user's runtime, and saying where it fails. This runs in a worker."""

import math
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from onnx import ModelProto, helper

from onnxcov.base.errors import ModelError
from onnxcov.base.wording import some_of
from onnxcov.executor.program import describe
from onnxcov.executor.values import Value
from onnxcov.graph.building import type_of
from onnxcov.graph.inference import with_inferred_types
from onnxcov.graph.values import declared_types
from onnxcov.graph.walker import all_graphs, all_tensors
from onnxcov.runtimes.interface import ModelSource, RunError, RunFailed, Runtime, Session
from onnxcov.runtimes.onnxruntime import with_every_value_as_output
from onnxcov.runtimes.targets import Placement
from onnxcov.testcases.files import standard_files
from onnxcov.testcases.records import MAX_CASE_BYTES
from onnxcov.testdata.comparison import BY_TYPE, narrowest, tensors_in, weakness
from onnxcov.testdata.files import DataSet, encode_value, write_files
from onnxcov.verification.expected import Case, Setup
from onnxcov.verification.judging import Verdict, judge
from onnxcov.verification.on_executor import MOST_BYTES_AT_ONCE, RUNTIME, WRONG_EXPECTATION
from onnxcov.verification.pieces import Piece, TracedGraph, results_on_executor, traced
from onnxcov.verification.records import Finding, Outcome, Settings, Trial
from onnxcov.verification.reduction import (
    Fault,
    faults_in,
    gist,
    hidden_faults,
    innermost,
    one_of_each,
    suspects,
)
from onnxcov.verification.trials import Trials

MOST_BYTES_TRACED = 4 << 30
"""Of a run's values, which are all held while a failure is cut down."""
_MOST_NODES_NAMED = 3
_FINE = ("float32", "float64")


@dataclass
class OnRuntime:
    """One model on the user's runtime."""

    runtime: Runtime
    saved: Path | ModelProto
    folder: Path
    settings: Settings
    _session: Session | None = None
    _placement: Placement | None = None
    _cases: int = 0

    def compare(self, setup: Setup, case: Case) -> Outcome:
        """Raises RunError where the inputs may be at fault."""
        self._cases += 1
        precision = narrowest([self.settings.precision or self.runtime.precision])
        trials = Trials(self.runtime, precision, setup.checkpoint, self._cases)
        whole = Piece(setup.model, case.feeds, case.expected, self.folder)
        actual = trials.outputs(None, lambda: self._run(case.feeds, setup.checkpoint.more_to_run))
        if isinstance(actual, Trial):
            outcome = self._after_failure(setup, trials, whole, actual)
        elif case.expected:
            outcome = self._compared(setup, trials, case, whole, actual)
        else:
            outcome = Outcome("ran", f"nothing to compare with: {case.source}")
            outcome = outcome.weakened(weakness(actual.values()))
        setup.checkpoint.provisional = None
        return replace(outcome, placement=self._placement)

    def _run(self, feeds: Mapping[str, Value], more_to_run: bool) -> dict[str, Value]:
        if not self._session:
            self._session = self.runtime.load(self.saved, self.folder)
            self._placement = self.runtime.placement
        outputs = self._session.run(feeds)
        if not more_to_run:  # it may hold every inner value, and the executor may need that memory next
            self._session = None
        return outputs

    def _after_failure(self, setup: Setup, trials: Trials, whole: Piece, trial: Trial) -> Outcome:
        outcome = Outcome(trial.status, trial.reason)
        setup.checkpoint.save_provisional(outcome)
        graph = _traced(setup, whole)
        if trial.status == "error" and not whole.expected and not graph and self._session:
            setup.checkpoint.provisional = None
            raise RunFailed(trial.reason)
        if setup.reference.finds_it_invalid:
            outcome = replace(outcome, reason=f"{trial.reason}; {setup.reference.absence}")
        faults = faults_in(trials, graph, trial) if graph else []
        return self._with_findings(outcome, trials, faults, whole, trial)

    def _compared(
        self, setup: Setup, trials: Trials, case: Case, whole: Piece, actual: Mapping[str, Value]
    ) -> Outcome:
        verdict = judge(whole, actual, trials.precision, case.stored)
        outcome, doubt = _by_outputs(case, verdict), weakness(case.expected.values())
        if self.runtime.target.built_in == "onnxruntime" and not outcome.failed:
            return _weakened(outcome, doubt if case.stored else "the expected outputs are its own")
        unclear = bool(doubt or verdict.excused or verdict.difference or verdict.random)
        unclear = unclear or _hide_small_errors(case.expected, trials.precision)
        each_node = unclear or self.settings.each_node
        if not each_node and not self.settings.sampled:
            return outcome
        setup.checkpoint.save_provisional(_weakened(outcome, doubt or verdict.excused))
        trial = Trial("mismatch", verdict.difference, tolerances=tuple(verdict.tolerances))
        if not (graph := _traced(setup, whole)):
            outcome = _weakened(outcome, doubt or verdict.excused)
            return self._with_findings(outcome, trials, [], whole, trial) if outcome.failed else outcome
        places = suspects(trials, graph, unclear) if each_node else one_of_each(graph, self.settings.sampled)
        faults = hidden_faults(trials, graph, places, fusions=unclear)
        if verdict.difference:
            faults = faults_in(trials, graph, trial, faults)
        if verdict.disputed and verdict.difference and not faults:
            return replace(outcome, reason=f"{outcome.reason}; the executor agrees, so {WRONG_EXPECTATION}")
        if faults or verdict.difference:
            hidden = Outcome("mismatch", "its outputs hide a wrong value")
            outcome = replace(outcome if outcome.failed else hidden, each_node=each_node)
            return self._with_findings(outcome, trials, faults, whole, trial)
        return _weakened(replace(outcome, each_node=each_node and not setup.checkpoint.is_spent), doubt)

    def _with_findings(
        self, outcome: Outcome, trials: Trials, faults: Sequence[Fault], whole: Piece, trial: Trial
    ) -> Outcome:
        if not faults:
            model = ModelSource(self.saved, self.folder, None)
            given = sum(array.nbytes for array in tensors_in([*whole.feeds.values()]))
            small = _weight_bytes(whole.model) <= MOST_BYTES_AT_ONCE and given <= MAX_CASE_BYTES
            piece = replace(whole, model=model.with_weights()) if small else None
            kept = self._kept(trials, None, piece, trial)
            finding = Finding(trial.status, trial.reason, gist(trial.reason), trial.details, folder=kept)
            return replace(outcome, findings=(finding,))
        findings = [self._finding(trials, each) for fault in faults for each in innermost(trials, fault)]
        first = findings[0]
        words = first.reason if outcome.status in ("mismatch", "unsupported") else outcome.reason
        reason = f"{first.node}{', only when fused' * first.fused}: {words}"
        return replace(outcome, reason=reason, node=first.node, findings=tuple(findings))

    def _finding(self, trials: Trials, fault: Fault) -> Finding:
        trial, names = fault.trial, [describe(node) for node in fault.nodes]
        node = " + ".join(names) if len(names) <= _MOST_NODES_NAMED else some_of(names, _MOST_NODES_NAMED)
        kept = self._kept(trials, (fault.graph.path, fault.places), fault.graph.cut(fault.places), trial)
        words = gist(trial.reason, fault.nodes) * (trial.status == "error")
        return Finding(
            trial.status,
            trial.reason,
            words,
            trial.details,
            node + fault.within,
            fault.ops,
            fault.fused,
            kept,
        )

    def _kept(self, trials: Trials, key: object, piece: Piece | None, trial: Trial) -> Path | None:
        """A scratch folder with the piece in ONNX's test layout, and the wrong outputs."""
        if not piece or not self.settings.evidence:
            return None
        expected = {
            o.name: piece.expected[o.name] for o in piece.model.graph.output if o.name in piece.expected
        }
        tolerances = trial.tolerances or [BY_TYPE] * len(expected)
        data = DataSet(
            "", {name: value for name, value in piece.feeds.items() if value is not None}, expected
        )
        files = standard_files(_without_notes(piece.model), [data], tolerances, random=False)
        actual = trials.run(("kept", key), piece) if trial.status == "mismatch" else {}
        for index, value in enumerate(() if isinstance(actual, Trial) else actual.values()):
            with suppress(Exception):  # a wrong output may be anything at all
                declared = helper.make_value_info("", type_of(value))
                files[f"actual/output_{index}.pb"] = encode_value(value, declared)
        write_files(folder := Path(tempfile.mkdtemp(dir=self.settings.evidence)), files)
        return folder


def _by_outputs(case: Case, verdict: Verdict) -> Outcome:
    if verdict.difference:
        return Outcome("mismatch", f"differs from {case.source} in {verdict.difference}")
    if verdict.random:
        return Outcome("ran", f"nothing to compare with: output {verdict.random[0]!r} is random")
    if verdict.disputed:
        return Outcome("verified", "matches the executor").weakened(f"{RUNTIME} differs from both")
    if verdict.excused:
        reason = f"differs from {case.source} by no more than rounding explains"
        return Outcome("verified", reason, accumulated_rounding=True)
    return Outcome("verified", f"matches {case.source}")


def _weakened(outcome: Outcome, doubt: str) -> Outcome:
    return outcome.weakened(doubt) if outcome.status == "verified" else outcome


def _hide_small_errors(outputs: Mapping[str, Value], precision: str) -> bool:
    """Labels, quantised values and 16-bit floats may all pass with a kernel that is 1% off."""
    arrays = tensors_in(list(outputs.values()))
    return precision not in _FINE or not any(array.dtype.name in _FINE for array in arrays)


def _traced(setup: Setup, whole: Piece) -> TracedGraph | None:
    """With ONNX Runtime's values, or else the executor's. None if neither runs it, or it is too large."""
    if _weight_bytes(whole.model) > MOST_BYTES_AT_ONCE or _value_bytes(whole.model) > MOST_BYTES_TRACED:
        return None
    with suppress(ModelError, MemoryError):
        try:
            results = setup.reference.run_other(with_every_value_as_output(whole.model), whole.feeds)
        except RunError:
            results = results_on_executor(whole)
        graph = traced(whole, results)
        return graph if graph.is_complete and graph.live else None
    return None


def _weight_bytes(model: ModelProto) -> int:
    """At four bytes a value."""
    return sum(4 * int(np.prod(tensor.dims)) for tensor in all_tensors(model))


def _value_bytes(model: ModelProto) -> int:
    """Of all the values whose shapes onnx infers, at four bytes each. A free size counts as 1."""
    types = declared_types(with_inferred_types(model).graph).values()
    return sum(4 * math.prod(size or 1 for size in each.sizes or ()) for each in types)


def _without_notes(model: ModelProto) -> ModelProto:
    """In place. Exporters note their stack traces, with the paths of the user's machine."""
    graphs = list(all_graphs(model.graph))
    parts = [
        part for g in graphs for part in (g, *g.node, *g.input, *g.output, *g.value_info, *g.initializer)
    ]
    for part in (model, *parts, *model.functions, *(node for each in model.functions for node in each.node)):
        part.ClearField("doc_string")
        part.ClearField("metadata_props")
    return model
