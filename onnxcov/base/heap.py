"""Keeps glibc's heap from holding a model's weights after they are freed. Does nothing elsewhere."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_LIBRARY = ctypes.CDLL(None) if sys.platform == "linux" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE_BYTES = 1 << 20
_USUAL_BYTES = 32 << 20
"""Where glibc's own threshold ends up. It stops adapting once it has been set."""


@contextmanager
def large_blocks_apart() -> Iterator[None]:
    """Maps each large block on its own, so that freeing it returns it.

    In the heap, a freed aligned block is too small for the next of its size, and ONNX Runtime aligns all.
    """
    _call("mallopt", _M_MMAP_THRESHOLD, _LARGE_BYTES)
    try:
        yield
    finally:
        _call("mallopt", _M_MMAP_THRESHOLD, _USUAL_BYTES)
        _call("mallopt", _M_TRIM_THRESHOLD, 2 * _USUAL_BYTES)


def return_free_memory() -> None:
    """Also what lies below a block that is still in use."""
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    if function := getattr(_LIBRARY, name, None):
        function(*arguments)
