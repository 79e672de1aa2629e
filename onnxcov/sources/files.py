"""The files that a source stands for, and the names that they get."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from onnxcov.sources.records import RemoteFile


@dataclass(frozen=True, slots=True)
class ModelFile:
    """A model, or an archive of models."""

    name: str
    location: str
    """An absolute path, or a remote source that `fetch` takes."""
    size: int | None = None
    stamp: str = ""
    """Changes whenever the content does; empty where there is no telling."""
    family: str = ""
    group: str = ""
    weight: float | None = None
    problem: str = ""
    """Why it cannot be read, if the listing already shows that."""
    remote: RemoteFile | None = None


@dataclass(frozen=True)
class Listing:
    """One source's files."""

    source: str
    files: tuple[ModelFile, ...]
    above: tuple[str, ...] = ()
    """The folders above the files' names, outermost first."""


def with_distinct_names(listings: Sequence[Listing], taken: Mapping[str, str]) -> list[ModelFile]:
    """Each location once. Sources whose names clash, with each other or with `taken`, get more of the path.

    `taken` gives the name of each location that has one already, which it keeps.
    """
    seen: set[str] = set()
    kept: list[ModelFile] = []
    new: list[list[ModelFile]] = [[] for _ in listings]
    for listing, files in zip(listings, new, strict=True):
        for file in listing.files:
            if file.location in taken and file.location not in seen:
                kept.append(replace(file, name=taken[file.location]))
            elif file.location not in seen:
                files.append(file)
            seen.add(file.location)
    unused = [list(listing.above) for listing in listings]
    while clashing := [index for index in _clashing(new, set(taken.values())) if unused[index]]:
        for index in clashing:
            folder = unused[index].pop()
            new[index] = [replace(file, name=f"{folder}/{file.name}") for file in new[index]]
    names = set(taken.values())
    for file in (file for files in new for file in files):
        kept.append(replace(file, name=file.location) if file.name in names else file)
        names.add(kept[-1].name)
    return kept


def _clashing(sources: Sequence[Sequence[ModelFile]], taken: set[str]) -> set[int]:
    owners = defaultdict(set)
    for index, files in enumerate(sources):
        for file in files:
            owners[file.name].add(index)
    return {index for name, some in owners.items() if len(some) > 1 or name in taken for index in some}
