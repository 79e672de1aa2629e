"""Running one case on one runtime, and giving it its mark. This runs in a worker process."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnx import helper

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.conformance.records import Status
from onnxcov.executor.errors import ExecutorError
from onnxcov.executor.values import Value
from onnxcov.graph.building import type_of
from onnxcov.runtimes.interface import Crash, Refusal, Runtime, means_unimplemented
from onnxcov.runtimes.opening import open_runtime
from onnxcov.runtimes.targets import Target
from onnxcov.testcases.contents import Contents, Data
from onnxcov.testcases.records import Case
from onnxcov.testdata.files import DataError, encode_value


class Mark(NamedTuple):
    status: Status
    reason: str = ""
    weak: bool = False
    """It agreed, on values that a wrong kernel would pass too."""
    unreadable: bool = False


class Judge:
    """Its jobs are the numbers of cases, so that little passes between the processes."""

    runtime: Runtime

    def __init__(self, target: Target, cases: Sequence[Case], scratch: Path) -> None:
        self.target, self.cases, self.scratch = target, cases, scratch

    def open(self) -> None:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        if self.target.show_output:
            os.dup2(2, 1)
        else:
            os.dup2(1, 2)  # which leads nowhere in a worker
        sys.stdout = sys.stderr = open(2, "w", buffering=1, closefd=False)  # noqa: SIM115
        self.runtime = open_runtime(self.target, self.scratch)

    def version(self, _job: object) -> str:
        return self.runtime.version

    def actual_folder(self, number: int) -> Path:
        """Where the wrong outputs of a case are left."""
        return self.scratch / f"actual_{number}"

    def mark(self, number: int) -> Mark:
        case = self.cases[number]
        try:
            contents = Contents(case)
            for data in contents.data_sets():
                if mark := self._fault(contents, data, number):
                    return mark
            weakness = contents.weakness()
        except (ModelError, ExecutorError, OSError) as error:
            return Mark("unjudged", f"the case cannot be read: {cause_of(error)}", unreadable=True)
        if weakness:
            return Mark("unjudged", f"a wrong kernel would pass it too: {weakness}", weak=True)
        if self._gave_the_values(case):
            return Mark("unjudged", f"the expected values are its own, so they prove nothing; {case.note}")
        return Mark("passed")

    def _fault(self, contents: Contents, data: Data, number: int) -> Mark | None:
        case = contents.case
        try:
            actual = self.runtime.run(contents, data)
            words = contents.difference(actual, data)
        except DataError:
            raise
        except Crash as error:
            return Mark("crashed", str(error))
        except Exception as error:
            words = str(error) if isinstance(error, Refusal) else cause_of(error)
            if means_unimplemented(error):
                return Mark("unimplemented", words)
            actual = []
        if not words:
            return None
        if case.expected == "disputed":
            return Mark("unjudged", f"no expected value can be trusted; {case.note}")
        self._keep(actual, number)
        return Mark("failed", words)

    def _gave_the_values(self, case: Case) -> bool:
        source = "executor" if case.expected == "disputed" else case.expected
        return self.target.is_built_in(source)

    def _keep(self, actual: Sequence[Value], number: int) -> None:
        for index, value in enumerate(actual):
            with suppress(Exception):  # a wrong output may be anything at all
                value = (
                    value.astype(object)
                    if isinstance(value, np.ndarray) and value.dtype.kind == "U"
                    else value
                )
                content = encode_value(value, helper.make_value_info("", type_of(value)))
                self.actual_folder(number).mkdir(exist_ok=True)
                (self.actual_folder(number) / f"output_{index}.pb").write_bytes(content)
