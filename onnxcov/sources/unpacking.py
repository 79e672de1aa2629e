"""An archive is unpacked, or a file downloaded, once for all its models, and removed after the last."""

import hashlib
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from onnxcov.sources.archives import unpack

SEEDED = "seeded"
"""In a job's scratch folder, that of its model with seeded weights."""


def has_seeded_weights(own: Path) -> bool:
    """Asked of the folder, as a worker that died cannot say."""
    return (own / SEEDED).is_dir()


def model_file(archive: Path, member: str, scratch: Path) -> Path:
    """With no member, the file itself. This runs in workers, several of which may ask at once."""
    if not member:
        return archive
    whole = home_of(archive, scratch) / "whole"
    if not whole.is_dir():
        whole.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=whole.parent))
        try:
            unpack(archive, partial)
            partial.rename(whole)
        except OSError:
            if not whole.is_dir():
                raise
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return whole / member


class ArchiveCleaner:
    """Given each job's file, and told as each job ends."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._waiting = Counter(files)

    def done(self, file: Path, scratch: Path) -> None:
        self._waiting[file] -= 1
        if not self._waiting[file]:
            shutil.rmtree(home_of(file, scratch), ignore_errors=True)


def home_of(archive: Path, scratch: Path) -> Path:
    return scratch / f"archive-{hashlib.sha256(os.fsencode(archive)).hexdigest()[:16]}"
