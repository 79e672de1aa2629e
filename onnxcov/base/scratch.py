"""Where a run keeps things on the side: scratch space that no kill leaves behind for long, and a cache."""

import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_PREFIX = "onnxcov-"
_IN_USE = f".onnxcov-scratch-{platform.node()}"
"""A file that the folder's owner holds locked while it lives. Another host may not see the lock."""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """In the temporary folder. Those of killed runs, which may hold whole models, are removed first."""
    _remove_abandoned()
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name, Path(name, "new").open("wb") as mark:
        if sys.platform != "win32":  # where no lock would show that the owner lives
            with suppress(OSError):  # nor on some network file systems
                lock(mark)
                Path(name, "new").rename(Path(name, _IN_USE))
        yield Path(name)


def cache_folder() -> Path | None:
    """None for a user who has no home."""
    with suppress(RuntimeError):
        folder = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
        return Path(folder, "onnxcov")
    return None


def lock(file: IO[bytes], *, wait: bool = True) -> bool:
    """Whether this process now has the file to itself, until it closes it or dies. Windows locks nothing."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
    return True


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if _is_ours(folder):
                with (folder / _IN_USE).open("r+b") as mark:
                    if lock(mark, wait=False):
                        shutil.rmtree(folder, ignore_errors=True)


def _is_ours(folder: Path) -> bool:
    return sys.platform != "win32" and not folder.is_symlink() and folder.stat().st_uid == os.getuid()
