"""Which function computes which versions of which operator.

A kernel's signature is its specification:

- inputs are positional, and an omitted optional input is None;
- attributes are keyword-only, with the schema's defaults; one that later became an input (`axes` of
  Squeeze) is an ordinary parameter, so that one function serves both forms;
- the keyword `output_count`, if the kernel takes it, is the number of outputs that the node wants;
- the keyword `draws`, likewise, is the node's source of random numbers;
- several outputs are a tuple, and those that the node does not want are dropped.

A kernel never writes to its inputs, and may return views of them.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from onnxcov.operators.names import split_operator

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)

# The newest opsets that the kernels were checked against; 1 for other domains. A later version of an
# operator may mean something else, so no kernel claims it until this is raised.
NEWEST_OPSETS = {"": 29, "ai.onnx.ml": 5}


@dataclass(frozen=True)
class Kernel:
    """One function for the schema versions `since` to `until`, both included."""

    op: str
    since: int
    until: int
    function: Function

    @property
    def file(self) -> str:
        """Such as `onnxcov/executor/kernels/softmax.py`."""
        return self.function.__module__.replace(".", "/") + ".py"

    @property
    def pointer(self) -> str:
        """Where to read it: the file and the function's name."""
        return f"{self.file}:{self.function.__name__}"


REGISTERED: defaultdict[str, list[Kernel]] = defaultdict(list)


def kernel(op: str, *, since: int = 1, until: int | None = None) -> Callable[[F], F]:
    """Registers the function for an operator's versions. An operator with no schema has version 1."""
    last = NEWEST_OPSETS.get(split_operator(op)[0], 1) if until is None else until

    def register(function: F) -> F:
        for other in REGISTERED[op]:
            if since <= other.until and other.since <= last:
                raise ValueError(f"{function.__name__} and {other.pointer} claim the same version of {op}")
        REGISTERED[op].append(Kernel(op, since, last, function))
        return function

    return register
