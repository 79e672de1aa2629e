"""The folder that `fetch` fills: what it has, and what it has begun."""

import filecmp
import hashlib
import json
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from onnxcov.base.errors import ModelError
from onnxcov.base.files import write_file
from onnxcov.sources.checks import check_content
from onnxcov.sources.records import STATE_FOLDER, RemoteFile, path_below

RECEIPT_VERSION = 1


class Target:
    """A receipt says which listed file a name holds, so that 580 GB need not be hashed at every run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.state = folder / STATE_FOLDER
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._verified: set[tuple[str, str]] = set()

    def path(self, name: str) -> Path:
        return path_below(self.folder, name)

    def has(self, file: RemoteFile) -> bool:
        path = self.path(file.name)
        if not path.is_file():
            return False
        receipt, state = self.receipt(file), _state_of(path)
        if file.stamp and receipt.get("stamp") == file.stamp and receipt.get("state") == state:
            return True
        if not file.checksum:
            if receipt.get("origin", _origin(file)) != _origin(file):
                raise ModelError(f"{path} came from another address; fetch this one to another folder")
            return not file.stamp and receipt.get("state") == state and file.size == path.stat().st_size
        if (file.checksum, state) not in self._verified:
            try:
                with path.open("rb") as content:
                    check_content(content, file)
            except ModelError:
                return False
            self._verified.add((file.checksum, state))
        return True

    def begun_bytes(self, file: RemoteFile) -> int:
        """How much of an unfinished download can be kept."""
        part = self._state_file(file, ".part")
        if not file.stamp or self._read(file, ".begun").get("stamp") != file.stamp or not part.is_file():
            return 0
        return size if (size := part.stat().st_size) <= (file.size or 0) else 0

    @contextmanager
    def unfinished(self, file: RemoteFile) -> Iterator[IO[bytes]]:
        """The file's download so far, open for appending, while no other thread or run has it."""
        part = self._state_file(file, ".part")
        self.state.mkdir(parents=True, exist_ok=True)
        with self._locks[file.name], _locked(part) as content:
            content.truncate(self.begun_bytes(file))
            self._write(file, ".begun")
            try:
                yield content
            finally:
                if not content.closed and _is_at(content, part) and not content.seek(0, 2):
                    self._state_file(file, ".begun").unlink(missing_ok=True)
                    _release_on_windows(content)
                    part.unlink()

    def refuse_to_replace(self, file: RemoteFile, content: IO[bytes]) -> None:
        """Raise, and drop the download, if another file has its name and no fetch has a receipt for that."""
        path = self.path(file.name)
        content.flush()
        if path.exists() and not self.receipt(file) and not filecmp.cmp(path, content.name, shallow=False):
            content.truncate(0)
            raise ModelError(
                f"{path} differs, and fetch did not write it; move it or fetch to another folder"
            )

    def finish(self, file: RemoteFile, content: IO[bytes]) -> None:
        """Give a checked download its name."""
        path = self.path(file.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        content.flush()
        os.fsync(content.fileno())
        part = self._state_file(file, ".part")
        self._write(file, ".json", state=_state_of(part))
        self._state_file(file, ".begun").unlink(missing_ok=True)
        _release_on_windows(content)
        part.replace(path)

    def receipt(self, file: RemoteFile) -> dict[str, Any]:
        return self._read(file, ".json")

    def write_receipt(self, file: RemoteFile, **facts: object) -> None:
        """Add what was learnt from the file."""
        self._write(file, ".json", state=self.receipt(file).get("state"), **facts)

    def keep_receipt(self, file: RemoteFile) -> None:
        """For a file that was there already and has been hashed."""
        state = _state_of(self.path(file.name))
        if (file.checksum, state) in self._verified:
            self._write(file, ".json", state=state)

    def _write(self, file: RemoteFile, suffix: str, **facts: object) -> None:
        record = {"version": RECEIPT_VERSION, "name": file.name, "origin": _origin(file), "stamp": file.stamp}
        write_file(self._state_file(file, suffix), json.dumps(record | facts))

    def _read(self, file: RemoteFile, suffix: str) -> dict[str, Any]:
        try:
            record = json.loads(self._state_file(file, suffix).read_bytes())
        except (OSError, ValueError):
            return {}
        return record if isinstance(record, dict) and record.get("version") == RECEIPT_VERSION else {}

    def _state_file(self, file: RemoteFile, suffix: str) -> Path:
        return self.state / (hashlib.sha256(file.name.encode()).hexdigest()[:32] + suffix)


def _state_of(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ino}"


def _origin(file: RemoteFile) -> str:
    """Without the query, where a signature changes from one day to the next; hashed, as it may be secret."""
    address = file.urls[0].partition("?")[0] if file.urls else str(file.local)
    return hashlib.sha256(address.encode()).hexdigest()[:32]


@contextmanager
def _locked(path: Path) -> Iterator[IO[bytes]]:
    while True:
        with path.open("a+b") as content:
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(content, fcntl.LOCK_EX)
            if _is_at(content, path):  # else the run before us gave it its name meanwhile
                yield content
                return


def _is_at(content: IO[bytes], path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(content.fileno()), path.stat())
    except FileNotFoundError:
        return False


def _release_on_windows(content: IO[bytes]) -> None:
    """Windows renames no open file; elsewhere the lock must outlast the renaming."""
    if sys.platform == "win32":
        content.close()
