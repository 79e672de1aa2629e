"""What every runtime looks like to the harness: one function from a case to its outputs."""

import re
import unittest
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from onnxcov.executor.errors import NoKernelError, UnsupportedError
from onnxcov.executor.values import Value
from onnxcov.runtimes.onnxruntime import RuntimeRefusal
from onnxcov.testcases.contents import Contents, Data

SAYS_LACKING = re.compile(
    r"(?i)not[ _](yet |currently )?(implemented|supported)|\bun(implemented|supported)"
    r"|(does not|doesn't|do not) support|no conversion rule|no (registered )?(implementation|kernel)"
)


class Runtime(NamedTuple):
    run: Callable[[Contents, Data], Sequence[Value]]
    version: str = ""


class Crash(Exception):
    """The runtime's own process died."""


class Refusal(Exception):
    """A runtime's words on why it gave no outputs, where it has told plainly whether it lacks the kernel."""

    def __init__(self, words: str, lacking: bool) -> None:
        super().__init__(words)
        self.lacking = lacking


def means_unimplemented(error: BaseException) -> bool:
    if isinstance(error, Refusal):
        return error.lacking
    if isinstance(error, RuntimeRefusal):
        return error.not_implemented or bool(
            re.search("official released onnx opset|model IR version", str(error))
        )
    if isinstance(error, NotImplementedError | unittest.SkipTest | NoKernelError | UnsupportedError):
        return True
    # Python's own "unsupported operand type" is a fault, like these other kinds.
    is_slip = isinstance(error, TypeError | AttributeError | LookupError | ArithmeticError)
    return not is_slip and bool(SAYS_LACKING.search(str(error)[:5000]))


def writable(inputs: Mapping[str, Value]) -> dict[str, Value]:
    return {name: value.copy() if isinstance(value, np.ndarray) else value for name, value in inputs.items()}


def as_values(outputs: Any) -> list[Value]:
    """A framework's own tensors become arrays."""
    return [
        as_values(each)
        if isinstance(each, list)
        else each
        if isinstance(each, dict | None)
        else np.asarray(each)
        for each in outputs
    ]
