"""What an unfinished scan has read so far, kept beside the census so that the next scan can go on."""

import contextlib
import json
from pathlib import Path

from onnxcov.census.records import Occurrence, Reading
from onnxcov.census.store import external_from_json, use_from_fields

FORMAT_VERSION = 2

Key = tuple[str, str]
"""A file's location and stamp."""


class Journal:
    """One line for each file. A line that a kill cut short, or another release wrote, is passed over."""

    def __init__(self, census: Path) -> None:
        self.path = census.with_name(census.name + ".partial")

    def read(self) -> dict[Key, list[Reading]]:
        found, is_outdated = {}, False
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as lines:
            for line in lines:
                with contextlib.suppress(ValueError, TypeError, AttributeError):
                    version, location, stamp, readings = json.loads(line)
                    if version != FORMAT_VERSION:
                        is_outdated = True
                        continue
                    found[location, stamp] = [
                        Reading(
                            member,
                            size,
                            tuple(Occurrence(use_from_fields(use), *rest) for use, *rest in uses),
                            detail,
                            external=external_from_json(external),
                        )
                        for member, size, uses, detail, external in readings
                    ]
        if is_outdated:  # the first release's may hold passwords
            self.discard()
        return found

    def add(self, key: Key, readings: list[Reading]) -> None:
        plain = [
            (r.member, r.size, [(use._asdict(), *rest) for use, *rest in r.occurrences], r.detail, r.external)
            for r in readings
        ]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab", buffering=0) as file:
            file.write(b"\n" + json.dumps([FORMAT_VERSION, *key, plain]).encode())

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
