"""Reading the user's text files, and writing files whole or not at all."""

import codecs
import os
import re
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from onnxcov.base.errors import OnnxcovError, cause_of

MAX_TEXT_BYTES = 16 << 20
STALE_LOCK_SECONDS = 120
_WESTERN = "windows-1252"
_NOT_WESTERN = re.compile(r"[^\x00-\x7f]{4}|[^\x00-\u02ff\u2000-\u2122]")
"""What Chinese or Russian in another code page turns into. It would be misread."""


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """From UTF-8, UTF-16 or Windows-1252, with `\\n` line ends. A workbook gives a sheet as CSV."""
    from bs4 import UnicodeDammit

    from onnxcov.base.workbooks import is_workbook, sheet_as_csv

    try:
        with path.open("rb") as file:
            content = sheet_as_csv(path, limit).encode() if is_workbook(path) else _up_to(file, limit + 1)
    except OSError as error:
        raise OnnxcovError(f"{path}: {cause_of(error)}") from None
    if len(content) > limit:
        raise OnnxcovError(f"{path}: larger than the limit of {limit >> 20} MB for such a file")
    if not content.removeprefix(codecs.BOM_UTF8):  # which it would call undecodable
        return ""
    decoded = UnicodeDammit(content, user_encodings=["utf-8", _WESTERN])
    text, is_unicode = decoded.unicode_markup or "", str(decoded.original_encoding).startswith("utf")
    if "\0" in text or (not is_unicode and _NOT_WESTERN.search(text)):
        raise OnnxcovError(f"{path}: not text in Unicode or Windows-1252; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _up_to(file: BinaryIO, most: int) -> bytes:
    """In pieces, as `read` first sets aside all that it is asked for."""
    pieces = []
    while piece := file.read(min(most, 1 << 20)):
        pieces.append(piece)
        most -= len(piece)
    return b"".join(pieces)


def followed(path: Path) -> Path:
    """A link that the user names is written through, and stays a link."""
    return path.resolve() if path.is_symlink() and path.is_file() else path


def why_unwritable(folder: Path) -> str:
    """What keeps files from being made in a folder, which need not exist yet. Empty if nothing does."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        return f"{nearest} is not a folder"
    return "" if os.access(nearest, os.W_OK | os.X_OK) else f"no permission to write in {nearest.absolute()}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` if the block ends without an error."""
    if path.is_char_device() or path.is_fifo():  # /dev/null and pipes must not be replaced
        yield path
        return
    scratch = path.parent / f".onnxcov-{secrets.token_hex(6)}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            if path.is_file():
                keep_permissions(scratch, path.stat())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise OnnxcovError(f"cannot write {path}: {cause_of(error)}") from None


def keep_permissions(path: Path, old: os.stat_result) -> None:
    """Gives a file the group and mode of the one that it replaces, as far as the system allows."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(path, -1, old.st_gid)
    with suppress(OSError):
        path.chmod(stat.S_IMODE(old.st_mode) & 0o777)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """One process at a time, for a brief change to a file. Making a folder is atomic on any file system."""
    lock = path.with_name(f".{path.name[:60]}.lock")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        while True:
            with suppress(FileExistsError):
                lock.mkdir()
                break
            with suppress(FileNotFoundError):
                if abs(time.time() - lock.lstat().st_mtime) > STALE_LOCK_SECONDS:  # its holder was killed
                    lock.rmdir()
            time.sleep(0.02)
    except OSError as error:
        raise OnnxcovError(f"cannot write {path}: {lock.name}: {cause_of(error)}") from None
    try:
        yield
    finally:
        with suppress(OSError):
            lock.rmdir()


def write_file(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
