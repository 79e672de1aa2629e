"""The files inside a .tar.gz, which is trusted in neither its names nor its sizes."""

import gzip
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from onnxcov.base.errors import ModelError
from onnxcov.base.files import replacing
from onnxcov.base.wording import byte_size
from onnxcov.sources.local import ARCHIVE_SUFFIXES

MAX_MEMBERS = 100_000
MAX_GROWTH = 200
"""An archive may unpack to this many times its size, or to ALWAYS_ALLOWED_BYTES."""
ALWAYS_ALLOWED_BYTES = 1 << 30
_LONGEST_HEADER_BYTES = 1 << 20


class Member(NamedTuple):
    name: str
    size: int
    file: IO[bytes]


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_SUFFIXES)


@contextmanager
def open_archive(
    file: Any, size: int, *, strict: bool = False, always_allowed: int | None = None
) -> Iterator[Iterator[Member]]:
    """The regular files in order, each readable until the next.

    Links and devices are passed over, or with `strict` refused.
    """
    limit = max(always_allowed or ALWAYS_ALLOWED_BYTES, MAX_GROWTH * size)
    try:
        with (
            _Unzipped(mode="rb", fileobj=file) as unzipped,
            tarfile.open(fileobj=unzipped, mode="r:") as archive,
        ):
            yield _members(archive, unzipped, limit, strict)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ModelError(f"a truncated or damaged archive ({error}); download it again") from None


def unpack(archive: Path, folder: Path) -> None:
    with archive.open("rb") as file, open_archive(file, archive.stat().st_size) as members:
        for member in members:
            with replacing(folder / member.name) as scratch, scratch.open("wb") as copy:
                shutil.copyfileobj(member.file, copy)


class _Unzipped(gzip.GzipFile):
    """tarfile reads a header into memory whole, at whatever size the header claims."""

    in_header = True

    def read(self, size: int | None = -1) -> bytes:
        if self.in_header and (size or 0) > _LONGEST_HEADER_BYTES:
            raise tarfile.ReadError("a header of more than 1 MB")
        return super().read(size)


def _members(archive: tarfile.TarFile, unzipped: _Unzipped, limit: int, strict: bool) -> Iterator[Member]:
    total = 0
    for number, entry in enumerate(archive):
        total += abs(entry.size)
        if max(total, entry.offset_data) > limit:
            raise ModelError(f"the archive unpacks to more than its limit of {byte_size(limit)}")
        if number >= MAX_MEMBERS:
            raise ModelError(f"the archive holds more than the limit of {MAX_MEMBERS:,} entries")
        path = PurePosixPath(entry.name.encode(errors="replace").decode().replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or ":" in "".join(path.parts[:1]):
            raise ModelError(f"the archive's entry {entry.name!r} points out of its folder")
        if strict and not entry.isreg() and not entry.isdir():
            raise ModelError(f"the archive's entry {entry.name!r} is a link or a device")
        if entry.isreg() and not path.name.startswith("._") and (file := archive.extractfile(entry)):
            unzipped.in_header = False
            yield Member(str(path), entry.size, file)
            unzipped.in_header = True
