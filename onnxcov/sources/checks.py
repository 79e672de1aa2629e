"""Whether bytes are the listed file, and whether they fit."""

import hashlib
import shutil
from pathlib import Path
from typing import IO

from onnxcov.base.errors import ModelError
from onnxcov.base.wording import byte_size
from onnxcov.sources.records import RemoteFile

_POINTER_START = b"version https://git-lfs"
POINTER_BYTES = len(_POINTER_START)


def refuse_pointer(head: bytes) -> None:
    if head.startswith(_POINTER_START):
        raise ModelError("a Git LFS pointer came in place of the file; use the file's download address")


def refuse_non_archive(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(2) != b"\x1f\x8b":
            raise ModelError("not a .tar.gz archive; check its address")


def check_content(content: IO[bytes], file: RemoteFile) -> None:
    """Raise unless the content has the size and checksum that the listing knows."""
    size = content.seek(0, 2)
    content.seek(0)
    refuse_pointer(content.read(POINTER_BYTES))
    if file.size not in (None, size):
        raise ModelError(f"{size:,} bytes where {file.size:,} are listed")
    if file.checksum and (found := _digest(content, git=not file.sha256)) != file.checksum:
        raise ModelError(f"wrong checksum: {found[:12]}... where {file.checksum[:12]}... is listed")


def checksum_of(path: Path, *, git: bool = False) -> str:
    """A file's SHA-256, or the id that Git gives it."""
    with path.open("rb") as content:
        return _digest(content, git=git)


def _digest(content: IO[bytes], *, git: bool) -> str:
    size = content.seek(0, 2)
    digest = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False) if git else hashlib.sha256()
    content.seek(0)
    while chunk := content.read(1 << 20):
        digest.update(chunk)
    return digest.hexdigest()


def free_bytes(folder: Path | str) -> int:
    """On the disk that holds the folder, or will."""
    path = Path(folder).absolute()
    return shutil.disk_usage(next(place for place in (path, *path.parents) if place.exists())).free


def check_room(folder: Path | str, size: int | None) -> None:
    if size and size > (free := free_bytes(folder)):
        raise ModelError(f"needs {byte_size(size)} in {folder}, where {byte_size(free)} is free")
