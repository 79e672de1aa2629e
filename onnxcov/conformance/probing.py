"""Running the probes that a measured profile rests on, beside the corpus's cases."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from onnxcov.base.workers import Pool
from onnxcov.conformance.measuring import CaseResult, Measurement, measure
from onnxcov.testcases.graph_probes import graph_probes
from onnxcov.testcases.probes import Probe, catalogue_probes, follow_ups
from onnxcov.testcases.records import Case


class Probed(NamedTuple):
    probe: Probe
    result: CaseResult


def make_probes(ops: frozenset[str] | None, scratch: Path, pool: Pool) -> list[Probe]:
    """Those that are the same for every runtime."""
    return [*graph_probes(ops, scratch / "probes"), *catalogue_probes(ops, scratch / "probes", pool)]


def run_probes(probes: Sequence[Probe], measured: Measurement, scratch: Path, pool: Pool) -> list[Probed]:
    """On the runtime that was measured, with the follow-ups to those that do not pass."""
    probed = _run(probes, measured, scratch, pool)
    kernels = [each for each in probed if each.probe.asks == "kernel"]
    theirs = replace(measured, results=[each.result for each in kernels])
    return probed + follow_failures([each.probe.case for each in kernels], theirs, scratch, pool)


def follow_failures(cases: Sequence[Case], measured: Measurement, scratch: Path, pool: Pool) -> list[Probed]:
    """A hang gets no follow-up, as each would take the whole time limit."""
    tried = zip(cases, measured.results, strict=True)
    failed = [case for case, result in tried if result.status not in ("passed", "unjudged", "hung")]
    return _run(follow_ups(failed, Path(tempfile.mkdtemp(dir=scratch)), pool), measured, scratch, pool)


def _run(probes: Sequence[Probe], measured: Measurement, scratch: Path, pool: Pool) -> list[Probed]:
    results = measure(measured.target, measured.version, [p.case for p in probes], scratch, pool).results
    return list(map(Probed, probes, results))
