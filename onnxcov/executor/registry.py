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

import importlib
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from onnxcov.executor import kernels
from onnxcov.operators.names import split_operator
from onnxcov.operators.schemas import all_schemas, has_body, schema_version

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


_REGISTERED: defaultdict[str, list[Kernel]] = defaultdict(list)


def kernel(op: str, *, since: int = 1, until: int | None = None) -> Callable[[F], F]:
    """Registers the function for an operator's versions. An operator with no schema has version 1."""
    last = NEWEST_OPSETS.get(split_operator(op)[0], 1) if until is None else until

    def register(function: F) -> F:
        for other in _REGISTERED[op]:
            if since <= other.until and other.since <= last:
                raise ValueError(f"{function.__name__} and {other.pointer} claim the same version of {op}")
        _REGISTERED[op].append(Kernel(op, since, last, function))
        return function

    return register


@cache
def all_kernels() -> Mapping[str, tuple[Kernel, ...]]:
    """Every operator that has kernels, with them, oldest first."""
    for module in pkgutil.iter_modules(kernels.__path__):
        importlib.import_module(f"{kernels.__name__}.{module.name}")
    return {op: tuple(sorted(found, key=lambda k: k.since)) for op, found in sorted(_REGISTERED.items())}


@cache
def find_kernel(op: str, opset: int | None) -> Kernel | None:
    """The kernel for the version of the operator that an opset resolves to."""
    version = schema_version(op, opset) or 1
    return next((k for k in all_kernels().get(op, ()) if k.since <= version <= k.until), None)


@cache
def body_versions() -> Mapping[str, tuple[int, ...]]:
    """The schema versions that have no kernel and run through their function body, by operator."""
    found = {
        op: tuple(s.since_version for s in schemas if has_body(s) and not find_kernel(op, s.since_version))
        for op, schemas in all_schemas().items()
    }
    return {op: versions for op, versions in found.items() if versions}
