"""What a listing says of files that are not here yet."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from onnxcov.base.errors import ModelError
from onnxcov.base.globs import matches

STATE_FOLDER = ".onnxcov-fetch"
"""Inside the target folder: unfinished downloads, and a receipt for each finished one."""
MAX_NAME_LENGTH = 1000


@dataclass(frozen=True, slots=True)
class RemoteFile:
    name: str
    """Its path below the target folder, with `/`."""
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

    @property
    def checksum(self) -> str:
        return self.sha256 or self.git_id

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
