"""Bringing one file: resumed where it stopped, checked, from the first mirror that has it."""

import shutil
from collections.abc import Callable
from typing import IO

from onnxcov.base.errors import ModelError
from onnxcov.sources.checks import check_content
from onnxcov.sources.http import Client, StatusError, TransientError, host_of
from onnxcov.sources.records import RemoteFile
from onnxcov.sources.responses import extent_of, from_mirrors

Advance = Callable[[int], object]
"""Told of each change in the number of bytes held. It may raise to stop the download."""


class _WrongContentError(ModelError):
    pass


def download(
    client: Client, file: RemoteFile, content: IO[bytes], advance: Advance, accept: Callable[[], object]
) -> None:
    """Complete `content`, which is open for appending. `accept` raises where it is not what was wanted."""

    def check() -> None:
        try:
            check_content(content, file)
            accept()
        except ModelError as error:
            _empty(content, advance)
            raise _WrongContentError(str(error)) from None

    def from_mirror(url: str) -> None:
        inherited = content.seek(0, 2)
        transfer = _Transfer(client, file, url, content, advance)
        client.retrying(transfer.attempt)
        try:
            check()
        except _WrongContentError:
            if not inherited:
                raise
            from_mirror(url)  # the fault may lie in the part that another run or mirror brought

    if file.local:
        _empty(content, advance)
        with file.local.open("rb") as original:
            shutil.copyfileobj(original, content)
        advance(content.tell())
        check()
    else:
        from_mirrors(file, from_mirror)


class _Transfer:
    def __init__(
        self, client: Client, file: RemoteFile, url: str, content: IO[bytes], advance: Advance
    ) -> None:
        self._client, self._file, self._url = client, file, url
        self._content, self._advance = content, advance
        self._validator = file.validator

    def attempt(self) -> None:
        # With nothing to tell two states of the file apart, their parts must not be joined.
        if not self._file.checksum and not self._validator:
            _empty(self._content, self._advance)
        held = self._content.seek(0, 2)
        if held and held == self._file.size:
            return
        try:
            self._receive(held)
        except StatusError as error:
            if error.status != 416 or not held:
                raise
            _empty(self._content, self._advance)
            raise TransientError(str(error)) from None

    def _receive(self, held: int) -> None:
        file, content = self._file, self._content
        with self._client.get(self._url, {"Range": f"bytes={held}-"} if held else {}) as response:
            extent = extent_of(response, file)
            changed = not file.checksum and extent.validator != self._validator
            self._validator = extent.validator
            if extent.start != held or changed:
                _empty(content, self._advance)
                if extent.start:
                    raise TransientError(f"{host_of(response.url)} sent a part that does not fit the rest")
            size = file.size if extent.size is None else extent.size
            try:
                for chunk in self._client.chunks(response, None if size is None else size - extent.start):
                    self._advance(len(chunk))
                    content.write(chunk)
                    content.flush()
                if size is not None and content.seek(0, 2) < size:
                    raise TransientError(f"{host_of(response.url)} cut the connection")
            except TransientError as error:
                # Each such attempt gains a fixed share, so that they are bounded too.
                gained = content.seek(0, 2) - held
                error.progressed = extent.partial and extent.start > 0 and gained * 100 >= (size or 1 << 62)
                raise


def _empty(content: IO[bytes], advance: Advance) -> None:
    held = content.seek(0, 2)
    content.truncate(0)
    advance(-held)
