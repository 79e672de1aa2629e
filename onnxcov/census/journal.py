"""What an unfinished scan has read so far, kept beside the census so that the next scan can go on."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec

from onnxcov.census.records import ScanEntry

JOURNAL_VERSION = 3

Key = tuple[str, str]
"""A file's location and stamp."""


class Journal:
    """One line for each file. A line that a kill cut short, or another release wrote, is passed over."""

    def __init__(self, census: Path) -> None:
        self.path = census.with_name(census.name + ".partial")
        self._has_folder = False

    def read(self) -> dict[Key, list[ScanEntry]]:
        found, is_outdated = {}, False
        decoder = msgspec.json.Decoder(tuple[int, str, str, list[ScanEntry]])
        with suppress(FileNotFoundError), self.path.open("rb") as lines:
            for line in lines:
                if line.startswith(b"[%d," % JOURNAL_VERSION):
                    with suppress(msgspec.DecodeError, ValueError):
                        _, location, stamp, entries = decoder.decode(line)
                        found[location, stamp] = entries
                elif re.match(rb"\[\d+,", line):
                    is_outdated = True
        if is_outdated:  # older journals may hold passwords
            self.discard()
        return found

    def add(self, key: Key, entries: list[ScanEntry]) -> None:
        if not self._has_folder:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._has_folder = True
        with self.path.open("ab", buffering=0) as file:
            file.write(b"\n" + msgspec.json.encode([JOURNAL_VERSION, *key, entries]))

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
