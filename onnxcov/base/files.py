"""Reading the user's text files, and writing files whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onnxcov.base.errors import OnnxcovError, cause_of

MAX_TEXT_BYTES = 16 << 20


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file's text, without its byte-order mark and with `\\n` line ends."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except UnicodeDecodeError:
        raise OnnxcovError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise OnnxcovError(f"{path}: {cause_of(error)}") from None
    if len(text) > limit:
        raise OnnxcovError(f"{path}: larger than the limit of {limit >> 20} MB for such a file")
    if "\0" in text:
        raise OnnxcovError(f"{path}: not UTF-8 text; save it as UTF-8")
    return text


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
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise OnnxcovError(f"cannot write {path}: {cause_of(error)}") from None


def write_file(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
