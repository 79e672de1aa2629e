"""A checksum at the end of a file, by which a later run knows that it wrote the file and nobody edited it.

It is a comment in YAML, Markdown and HTML, and an entry of `metadata_props` in a model. Being inside the
file, it survives a copy, a commit and a CI cache.
"""

import hashlib
import re
from pathlib import Path
from typing import Literal

Seal = Literal["yaml", "markup", "model"]
State = Literal["intact", "edited", "unsealed"]

_WORDS = b"onnxcov replaces this file only while it is unedited: "
_COMMENTS = {"yaml": b"# %b\n", "markup": b"\n<!-- %b -->\n"}
_COMMENT = re.compile(rb"(?:# |\n<!-- )%b([0-9a-f]{16})(?: -->)?\n?" % _WORDS)
# Protobuf takes fields in any order. The checksum is in the key, as keys must differ when a lowered model
# is lowered again.
_ENTRY = b"\x72\x29\x0a\x20onnxcov.written.%b\x12\x05lower"
_ENTRY_BYTES = len(_ENTRY % bytes(16))
_MOST_TEXT_BYTES = 256 << 20


def sealed(content: bytes, kind: Seal) -> bytes:
    """Text with its seal."""
    return content + _COMMENTS[kind] % (_WORDS + _checksum(content))


def seal(path: Path, kind: Seal) -> None:
    if kind == "model":
        entry = _ENTRY % _checksum_of_start(path, path.stat().st_size)
        with path.open("ab") as file:
            file.write(entry)
    else:
        content = path.read_bytes()
        with path.open("ab") as file:
            file.write(sealed(content, kind)[len(content) :])


def text_state(path: Path) -> State:
    with path.open("rb") as file:
        content = file.read(_MOST_TEXT_BYTES).replace(b"\r\n", b"\n")  # git may change the line ends
    if _WORDS not in content or not (found := _COMMENT.search(content)):
        return "unsealed"
    return "intact" if found[1] == _checksum(content[: found.start()] + content[found.end() :]) else "edited"


def is_sealed_model(path: Path) -> bool:
    if (size := path.stat().st_size - _ENTRY_BYTES) < 0:
        return False
    with path.open("rb") as file:
        file.seek(size)
        end = file.read()
    return end.startswith(_ENTRY.partition(b"%")[0]) and end == _ENTRY % _checksum_of_start(path, size)


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest()[:16].encode()


def _checksum_of_start(path: Path, size: int) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(min(size - file.tell(), 16 << 20)):
            digest.update(chunk)
    return digest.hexdigest()[:16].encode()
