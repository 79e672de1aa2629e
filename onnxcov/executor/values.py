"""What flows between nodes."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto

# Narrow types come from ml_dtypes, and strings are object arrays of `str`.
Array = NDArray[Any]
# An array, a list (sequence), a dict (map) or None (an empty optional, or an omitted input).
Value = Any
# A node's own stream of random numbers, given its `seed` attribute. It goes on from one call to the next.
Draws = Callable[[float | None], "np.random.RandomState"]


class Subgraph(Protocol):
    """A graph attribute as a kernel sees it: call it with its inputs to get its outputs."""

    @property
    def proto(self) -> GraphProto: ...

    def __call__(self, *inputs: Value) -> list[Value]: ...
