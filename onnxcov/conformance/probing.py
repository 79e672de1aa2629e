"""Running the probes that a measured profile rests on, beside the corpus's cases."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from onnxcov.base.workers import Pool
from onnxcov.conformance.measuring import CaseResult, Measurement, measure
from onnxcov.testcases.graph_probes import graph_probes
from onnxcov.testcases.node_probes import node_probes
from onnxcov.testcases.probes import Probe, catalogue_probes, follow_ups, with_stored_parameters
from onnxcov.testcases.records import Case

_FOLLOWED = ("failed", "crashed", "unimplemented")
"""A hang gets no follow-up, as each would take the whole time limit."""


class Probed(NamedTuple):
    probe: Probe
    result: CaseResult


def make_probes(ops: frozenset[str] | None, scratch: Path, pool: Pool) -> list[Probe]:
    """Those that are the same for every runtime."""
    folder = scratch / "probes"
    return [*graph_probes(ops, folder), *node_probes(ops, folder), *catalogue_probes(ops, folder, pool)]


def run_probes(probes: Sequence[Probe], measured: Measurement, scratch: Path, pool: Pool) -> list[Probed]:
    """On the runtime that was measured, with the follow-ups to those that do not pass."""
    probed = _run(probes, measured, scratch, pool)
    return probed + _follow_probes(probed, measured, scratch, pool)


def _follow_probes(
    probed: Sequence[Probed], measured: Measurement, scratch: Path, pool: Pool
) -> list[Probed]:
    """Where a version has passed in another type, the type is explanation enough.

    An operator that passes only once its parameters are stored is tried so in all that it failed.
    """
    kernels = [(probe.case, result) for probe, result in probed if probe.asks == "kernel"]
    works = {(case.use.op, case.use.version) for case, result in kernels if result.status == "passed"}
    left = [(case, result) for case, result in kernels if (case.use.op, case.use.version) not in works]
    theirs = replace(measured, results=[result for _, result in left])
    followed = follow_failures([case for case, _ in left], theirs, scratch, pool)
    passed = (probe.case.use for probe, result in followed if result.status == "passed")
    helped = {use.op for use in passed if use.fold != "constant"}
    failed = [c for c, r in kernels if c.use.op in helped and not c.inner and r.status in _FOLLOWED]
    again = with_stored_parameters(failed, Path(tempfile.mkdtemp(dir=scratch)), pool)
    return followed + _run(again, measured, scratch, pool)


def follow_failures(cases: Sequence[Case], measured: Measurement, scratch: Path, pool: Pool) -> list[Probed]:
    tried = zip(cases, measured.results, strict=True)
    failed = [case for case, result in tried if result.status in _FOLLOWED and not result.rounding]
    return _run(follow_ups(failed, Path(tempfile.mkdtemp(dir=scratch)), pool), measured, scratch, pool)


def _run(probes: Sequence[Probe], measured: Measurement, scratch: Path, pool: Pool) -> list[Probed]:
    results = measure(measured.target, measured.version, [p.case for p in probes], scratch, pool).results
    return list(map(Probed, probes, results))
