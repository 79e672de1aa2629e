"""Names in the target folder, which are also the names in a census."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from onnxcov.base.errors import ModelError
from onnxcov.sources.records import Listed, RemoteModel, Unlisted, pinned


def with_distinct_file_names(found: Sequence[Listed]) -> list[Listed]:
    """Each location once, as it was first listed. Where names clash, they get more of the path."""
    first: dict[str, Listed] = {}
    for entry in found:
        first[entry.location] = _held_to(first.get(entry.location, entry), entry)
    entries = list(first.values())
    while True:
        holders = Counter(entry.name.lower() for entry in entries)  # some file systems ignore case
        longer = [_longer(entry) if holders[entry.name.lower()] > 1 else entry for entry in entries]
        if all(new is old for new, old in zip(longer, entries, strict=True)):
            break
        entries = longer
    owners: dict[str, str] = {}
    return [
        entry
        if (owner := owners.setdefault(entry.name, entry.location)) == entry.location
        else Unlisted(entry.location, f"its name {entry.name} is taken by {owner}", entry.location)
        for entry in entries
    ]


def _held_to(first: Listed, again: Listed) -> Listed:
    """A size or checksum holds wherever the model is listed with it."""
    if first is again or isinstance(first, Unlisted):
        return first
    if isinstance(again, Unlisted):
        return again._replace(name=first.name)
    try:
        return replace(first, file=pinned(first.file, again.file.size, again.file.sha256))
    except ModelError as error:
        return Unlisted(first.name, str(error), first.location)


def _longer(entry: Listed) -> Listed:
    if not isinstance(entry, RemoteModel) or not entry.above:
        return entry
    file = replace(entry.file, name=f"{entry.above[-1]}/{entry.name}")
    return replace(entry, file=file, above=entry.above[:-1])
