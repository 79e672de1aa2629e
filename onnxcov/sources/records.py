"""What a listing says of files, on this disk or on a server."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from onnxcov.base.errors import ModelError
from onnxcov.base.parsing import matches

STATE_FOLDER = ".onnxcov-fetch"
"""Inside the download folder: unfinished downloads, and a receipt for each finished one."""
DEFAULT_CONNECTIONS = 8
MAX_NAME_LENGTH = 1000
MOST_HASHED_BYTES = 4 << 20
"""A scan reads a file up to this size whole, where nothing else confirms a manifest's checksum."""


@dataclass(frozen=True, slots=True)
class RemoteFile:
    name: str
    """Its path below the download folder, with `/`."""
    urls: tuple[str, ...]
    """Mirrors, in the order in which they are tried."""
    size: int | None = None
    sha256: str = ""
    git_id: str = ""
    """Git's SHA-1 of the blob: all that the Hub lists for a small file."""
    validator: str = ""
    """The server's ETag or date, for a file without a checksum."""
    local: Path | None = None
    """Where a manifest names a file on this disk, in place of `urls`."""
    unconfirmed: bool = False
    """Whether `sha256` rests on a manifest's word alone."""

    @property
    def checksum(self) -> str:
        return self.sha256 or self.git_id

    @property
    def hashed_by_scan(self) -> bool:
        return self.unconfirmed and self.size is not None and self.size <= MOST_HASHED_BYTES

    @property
    def stamp(self) -> str:
        """Changes whenever the file does. Empty where nothing would show a change."""
        return self.checksum or (self.validator and f"{self.size}:{self.validator}")


@dataclass(frozen=True, slots=True)
class RemoteModel:
    file: RemoteFile
    location: str
    """A source that names this model alone."""
    group: str = ""
    family: str = ""
    weight: float | None = None
    above: tuple[str, ...] = ()
    """Folders to put before its name where names clash, outermost first."""
    test_archive: RemoteFile | None = None
    neighbours: tuple[RemoteFile, ...] | None = field(default=None, compare=False, repr=False)
    """All files of its Hub repository, in order of address."""
    alone: bool = True
    """Whether its source lists no other model in its folder."""

    @property
    def name(self) -> str:
        return self.file.name


class Addresses(NamedTuple):
    """What a manifest says of where a model is, beyond its location. A census keeps it, without secrets."""

    mirrors: tuple[str, ...] = ()
    test_data: tuple[str, ...] = ()
    """The mirrors of its archive."""
    test_data_size: int | None = None
    test_data_sha256: str = ""


class Scanned(NamedTuple):
    """What a census knows of a remote file."""

    name: str
    size: int | None
    stamp: str
    addresses: Addresses | None


class Downloaded(NamedTuple):
    """What came for a remote model."""

    stamp: str
    """Changes whenever any of its files does. Empty where nothing would show a change."""
    data: tuple[str, ...]
    """The locations of its external data."""
    no_test_data: str
    """Why the test data that is listed for it did not come, if so."""


class Unlisted(NamedTuple):
    """A model or repository that a source names, but that cannot be had."""

    name: str
    reason: str
    location: str


Listed = RemoteModel | Unlisted


class Access(NamedTuple):
    """How a scan reads remote files. It is sent to worker processes, so `note` must pickle."""

    deep: bool = False
    timeout: float | None = None
    note: Callable[[str], object] = str


def with_checksum(file: RemoteFile, size: int | None, sha256: str) -> RemoteFile:
    """The file with what a manifest says of it, which must agree with what is known."""
    if sha256 and file.sha256 not in ("", sha256):
        raise ModelError("its source or another entry lists another checksum than the manifest")
    if size is not None and file.size not in (None, size):
        raise ModelError(f"its source or another entry lists {file.size:,} bytes, and the manifest {size:,}")
    if sha256 and not file.sha256:
        file = replace(file, sha256=sha256, unconfirmed=True)
    return file if size is None else replace(file, size=size)


def safe_name(name: str) -> str:
    """An untrusted relative path in its plain form. Refuses one that could leave its folder anywhere."""
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
    if name.startswith(("/", "\\")) or ".." in parts or any(re.match("[A-Za-z]:", part) for part in parts):
        raise ModelError(f"the path {name[:200]} leads out of its folder")
    if not parts or len(name) > MAX_NAME_LENGTH or re.search(r"[\x00-\x1f\ud800-\udfff]", name):
        raise ModelError(f"{name[:200]!r} is not a usable file name")
    if STATE_FOLDER in map(str.lower, parts):
        raise ModelError(f"the name {STATE_FOLDER} is reserved")
    return "/".join(parts)


def path_below(folder: Path, name: str) -> Path:
    """Where an untrusted name lies in a folder. Refuses one that a link on the way leads out of it."""
    path = folder / safe_name(name)
    try:
        inside = path.resolve().is_relative_to(folder.resolve())
    except RuntimeError:  # links in a loop
        inside = False
    if not inside:
        raise ModelError(f"the path {name} leads out of its folder through a link")
    return path


def chosen(paths: Collection[str], glob: str) -> list[str]:
    """The paths that a source's glob picks. A whole path picks itself alone, whatever else it would match."""
    if glob in paths:
        return [glob]
    return [path for path in paths if not glob or matches(path, [glob])]


@dataclass(frozen=True, slots=True)
class ModelFile:
    """A model, or an archive of models."""

    name: str
    location: str
    """An absolute path, or a remote source that `fetch` takes."""
    size: int | None = None
    stamp: str = ""
    """Changes whenever the content does; empty where nothing would show a change."""
    family: str = ""
    group: str = ""
    weight: float | None = None
    problem: str = ""
    """Why it cannot be read, if the listing already shows that."""
    remote: RemoteFile | None = None
    addresses: Addresses | None = None


@dataclass(frozen=True)
class Listing:
    """One source's files."""

    source: str
    files: tuple[ModelFile, ...]
    above: tuple[str, ...] = ()
    """The folders above the files' names, outermost first."""
