"""The folder that `fetch` fills: what it has, and what it has begun."""

import hashlib
import json
import os
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from onnxcov.base.errors import ModelError
from onnxcov.base.files import write_file
from onnxcov.base.privacy import without_secrets
from onnxcov.base.scratch import lock
from onnxcov.sources.checks import check_content, checksum_of
from onnxcov.sources.records import STATE_FOLDER, RemoteFile, path_below

RECEIPT_VERSION = 1
_OF_THE_COPY = ("state", "checksum", "written")


class DownloadFolder:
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
        if not file.checksum and receipt and not _is_from(receipt, file):
            raise ModelError(f"{path} came from another address; fetch this one to another folder")
        if file.stamp and receipt.get("stamp") == file.stamp and receipt.get("state") == state:
            return True
        if not file.checksum:
            return not file.stamp and receipt.get("state") == state and file.size == path.stat().st_size
        if (file.checksum, state) not in self._verified:
            try:
                with path.open("rb") as content:
                    check_content(content, file)
            except ModelError:
                self._refuse_to_replace(file)  # before a download that could not be kept
                return False
            self._verified.add((file.checksum, state))
        return True

    def begun_bytes(self, file: RemoteFile) -> int:
        """How much of an unfinished download can be kept."""
        part = self._state_file(file, ".part")
        begun = self._read(file, ".begun")
        if not file.stamp or begun.get("stamp") != file.stamp or not part.is_file():
            return 0
        if not file.checksum and not _is_from(begun, file):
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

    def finish(self, file: RemoteFile, content: IO[bytes]) -> None:
        """Give a checked download its name, unless that would lose a file of the user's."""
        path, part = self.path(file.name), self._state_file(file, ".part")
        content.flush()
        checksum = file.checksum or checksum_of(part)
        if path.is_file() and _holds(path, checksum):
            content.truncate(0)
            self._adopt(file, checksum)
            return
        try:
            self._refuse_to_replace(file)
        except ModelError:
            content.truncate(0)
            raise
        path.parent.mkdir(parents=True, exist_ok=True)
        os.fsync(content.fileno())
        # The earlier checksum stays, lest a run that is killed here leave the earlier file looking edited.
        earlier = checksum_of(path) if path.exists() else ""
        self._write(file, ".json", state=_state_of(part), checksum=checksum, earlier=earlier)
        self._state_file(file, ".begun").unlink(missing_ok=True)
        _release_on_windows(content)
        part.replace(path)
        if earlier:
            self.write_receipt(file, earlier="")

    def receipt(self, file: RemoteFile) -> dict[str, Any]:
        return self._read(file, ".json")

    def write_receipt(self, file: RemoteFile, **facts: object) -> None:
        """Add what was learnt from the file."""
        known = {key: value for key, value in self.receipt(file).items() if key in _OF_THE_COPY}
        self._write(file, ".json", **(known | facts))

    def keep_receipt(self, file: RemoteFile) -> None:
        """For a file that was there already and has been hashed."""
        if (file.checksum, _state_of(self.path(file.name))) in self._verified:
            self._adopt(file, file.checksum)

    def _adopt(self, file: RemoteFile, checksum: str) -> None:
        """A file that is right is left as it is, and stays the user's if they put it there."""
        receipt, path = self.receipt(file), self.path(file.name)
        ours = receipt.get("written", True) and (_checksum_in(receipt) == checksum or self._wrote(file))
        self._write(file, ".json", state=_state_of(path), checksum=checksum, written=ours)

    def _wrote(self, file: RemoteFile) -> bool:
        """Whether the file of that name is still as a fetch left it."""
        receipt, path = self.receipt(file), self.path(file.name)
        if not receipt.get("written", True):
            return False
        if checksum := _checksum_in(receipt):  # it outlasts a copy of the folder, and an edit cannot hide
            return _holds(path, checksum) or _holds(path, receipt.get("earlier"))
        return receipt.get("state") == _state_of(path)

    def _refuse_to_replace(self, file: RemoteFile) -> None:
        path, receipt = self.path(file.name), self.receipt(file)
        if path.exists() and not (path.is_file() and self._wrote(file)):
            raise overwrite_error(path, edited=bool(receipt and receipt.get("written", True)))

    def _write(self, file: RemoteFile, suffix: str, **facts: object) -> None:
        record = {
            "version": RECEIPT_VERSION,
            "name": file.name,
            "address": _address(file),
            "stamp": file.stamp,
        }
        write_file(self._state_file(file, suffix), json.dumps(record | facts))

    def _read(self, file: RemoteFile, suffix: str) -> dict[str, Any]:
        try:
            record = json.loads(self._state_file(file, suffix).read_bytes())
        except (OSError, ValueError):
            return {}
        return record if isinstance(record, dict) and record.get("version") == RECEIPT_VERSION else {}

    def _state_file(self, file: RemoteFile, suffix: str) -> Path:
        return self.state / (_hashed(file.name) + suffix)


def _state_of(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ino}"


def overwrite_error(path: Path, *, edited: bool) -> ModelError:
    cause = "has changed since it was fetched" if edited else "differs, and fetch did not write it"
    return ModelError(f"{path} {cause}; move or delete it, or fetch to another folder")


def _holds(path: Path, checksum: object) -> bool:
    return bool(checksum) and checksum_of(path, git=len(str(checksum)) == 40) == checksum


def _checksum_in(receipt: dict[str, Any]) -> str:
    """Older receipts have one only as their stamp."""
    checksum = str(receipt.get("checksum") or receipt.get("stamp"))
    return checksum if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", checksum) else ""


def _address(file: RemoteFile) -> str:
    """Without the signature, which changes from one day to the next; hashed, as a path may be private."""
    return _hashed(without_secrets(file.urls[0]) if file.urls else str(file.local))


def _is_from(receipt: dict[str, Any], file: RemoteFile) -> bool:
    if "origin" in receipt:  # older receipts keep the address up to its query
        return bool(
            receipt["origin"] == _hashed(file.urls[0].partition("?")[0] if file.urls else str(file.local))
        )
    return receipt.get("address") == _address(file)


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@contextmanager
def _locked(path: Path) -> Iterator[IO[bytes]]:
    while True:
        with path.open("a+b") as content:
            lock(content)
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
