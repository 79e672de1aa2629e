"""Running cases on a runtime, in workers that are replaced when they crash or hang."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnx import helper

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.base.privacy import public_text
from onnxcov.base.workers import Lost, Pool
from onnxcov.conformance.records import Status
from onnxcov.executor.values import Value
from onnxcov.graph.building import type_of
from onnxcov.graph.walker import subgraphs
from onnxcov.runtimes.interface import NotSupported, RunCrashed, RunFailed
from onnxcov.runtimes.opening import forks, open_runtime, pool_for
from onnxcov.runtimes.targets import Target
from onnxcov.testcases.choosing import bytes_in
from onnxcov.testcases.files import CaseFiles
from onnxcov.testcases.records import DEFAULT_CASE_BYTES, Case
from onnxcov.testdata.comparison import narrowest
from onnxcov.testdata.files import DataSet, encode_value, write_files
from onnxcov.verification.judging import judge
from onnxcov.verification.pieces import Piece

_DEPTH = 32  # a case can take less time than the round trip to its worker
_MOST_BYTES_JUDGED = 2 * DEFAULT_CASE_BYTES


class CaseResult(NamedTuple):
    status: Status
    reason: str = ""
    weak: bool = False
    """It agreed, on values that a wrong kernel would pass too."""
    unreadable: bool = False
    actual: Path | None = None
    """The scratch folder with its wrong outputs."""
    rounding: bool = False
    """It failed by so little that `verify` would excuse it."""


@dataclass(frozen=True)
class Measurement:
    target: Target
    version: str
    results: Sequence[CaseResult]
    """One for each case."""
    unreproduced_crashes: int = 0


def measure(target: Target, version: str, cases: Sequence[Case], scratch: Path, pool: Pool) -> Measurement:
    # The jobs are the numbers of the cases, so that little passes between the processes.
    work, opener = partial(_run_case, target, scratch, cases), partial(open_runtime, target, scratch)

    def run(numbers: Sequence[int], unit: str = "") -> list[CaseResult]:
        done = dict(
            pool_for(target, pool).run(work, numbers, unit, prepare=opener, fork=forks(target), depth=_DEPTH)
        )
        return [_after_loss(result) if isinstance(result := done[n], Lost) else result for n in numbers]

    marks = run(range(len(cases)), "case")
    # A kernel that corrupts memory brings down a later case, so each crash is tried again in a new process.
    crashed = [number for number, result in enumerate(marks) if result.status == "crashed"]
    for number in crashed:
        [marks[number]] = run([number])
    unreproduced, secrets = sum(marks[number].status != "crashed" for number in crashed), target.secrets
    marks = [m._replace(reason=public_text(m.reason, secrets)) if m.reason else m for m in marks]
    return Measurement(target, version, marks, unreproduced)


def _after_loss(lost: Lost) -> CaseResult:
    return CaseResult("hung" if lost.kind == "timeout" else "crashed", lost.reason)


def _run_case(target: Target, scratch: Path, cases: Sequence[Case], number: int) -> CaseResult:
    case = cases[number]
    try:
        case_files = CaseFiles(case)
        data_sets = list(case_files.data_sets())
        session = open_runtime(target, scratch).load(case_files.path)
        slight = None
        for data in data_sets:
            if words := case_files.difference(actual := session.run(data.inputs), data):
                if not _is_rounding(case_files, data, actual, session.runtime.precision):
                    return _failed(case, words, actual, scratch)
                slight = slight or (f"{words}; rounding may explain it", actual)
        if slight:
            return _failed(case, *slight, scratch)._replace(rounding=True)
        weakness = case_files.weakness()
    except RunFailed as error:
        return _failed(case, str(error), {}, scratch)
    except (NotSupported, RunCrashed) as error:
        return CaseResult("crashed" if isinstance(error, RunCrashed) else "unimplemented", str(error))
    except (ModelError, OSError) as error:
        return CaseResult("unjudged", f"the case cannot be read: {cause_of(error)}", unreadable=True)
    except (TypeError, ValueError) as error:  # outputs that are no values at all
        return _failed(case, cause_of(error), {}, scratch)
    if weakness:
        return CaseResult("unjudged", f"a wrong kernel would pass it too: {weakness}", weak=True)
    if target.built_in == ("executor" if case.expected == "disputed" else case.expected):
        return CaseResult("unjudged", f"the expected values are its own, so they prove nothing; {case.note}")
    return CaseResult("passed")


def _is_rounding(files: CaseFiles, data: DataSet, actual: Mapping[str, Value], precision: str) -> bool:
    """Asked only where that is quick, as it counts against the case's time."""
    size = files.model.ByteSize() + bytes_in([*data.inputs.values(), *data.outputs.values()])
    if size > _MOST_BYTES_JUDGED or any(map(subgraphs, files.model.graph.node)):
        return False
    piece = Piece(files.model, data.inputs, data.outputs, files.case.folder)
    verdict = judge(piece, actual, narrowest([precision]), stored=True)
    return bool(verdict.excused) and not verdict.difference


def _failed(case: Case, words: str, actual: Mapping[str, Value], scratch: Path) -> CaseResult:
    if case.expected == "disputed":
        return CaseResult("unjudged", f"no expected value can be trusted; {case.note}")
    files, folder = {}, Path(tempfile.mkdtemp(dir=scratch))
    for index, value in enumerate(actual.values()):
        with suppress(Exception):  # a wrong output may be anything at all
            value = (
                value.astype(object) if isinstance(value, np.ndarray) and value.dtype.kind == "U" else value
            )
            files[f"output_{index}.pb"] = encode_value(value, helper.make_value_info("", type_of(value)))
    write_files(folder, files)
    return CaseResult("failed", words, actual=folder)
