"""Asking mirrors about a file, and downloading it: resumed where it stopped, and checked."""

import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO

import requests
import urllib3

from onnxcov.base.errors import ModelError
from onnxcov.sources.checks import POINTER_BYTES, check_content, refuse_pointer
from onnxcov.sources.http import Client, Result, StatusError, TransientError, host_of
from onnxcov.sources.records import RemoteFile


@dataclass(frozen=True)
class ResponseInfo:
    """What the headers of a response say of the file."""

    start: int
    """Of the body within the file."""
    size: int | None
    """Of the whole file."""
    validator: str
    partial: bool
    confirmed: bool = False
    """Whether the server states the listed checksum."""


def response_info(response: requests.Response, file: RemoteFile) -> ResponseInfo:
    """Refuses a response that is plainly of another file than the listed one."""
    headers, host = response.headers, host_of(response.url)
    validator = headers.get("ETag") or headers.get("Last-Modified", "")
    if headers.get("Content-Encoding", "identity") != "identity" and not file.name.endswith("gz"):
        raise ModelError(f"{host} compresses the file though it was asked not to")
    if response.status_code == 206:
        found = re.fullmatch(r"bytes (\d{1,18})-\d+/(\d{1,18}|\*)", headers.get("Content-Range", "").strip())
        if not found:
            raise ModelError(f"{host} sent part of the file without saying which")
        info = ResponseInfo(
            int(found[1]), None if found[2] == "*" else int(found[2]), validator, partial=True
        )
    else:
        length = re.fullmatch(r"\d{1,18}", headers.get("Content-Length", ""))
        info = ResponseInfo(0, int(length[0]) if length else None, validator, partial=False)
    if file.size is not None and info.size not in (None, file.size):
        with suppress(urllib3.exceptions.HTTPError):
            refuse_pointer(response.raw.read(POINTER_BYTES))
        raise ModelError(f"{host} has {info.size:,} bytes where {file.size:,} are listed")
    for hop in (*response.history, response):  # the Hub names a large file's SHA-256 as it redirects
        linked = hop.headers.get("X-Linked-Etag", "").strip('"')
        if file.sha256 and len(linked) == len(file.sha256) and linked != file.sha256:
            raise ModelError(f"{host_of(hop.url)} has a file of another checksum than the listed one")
        if file.sha256 and linked == file.sha256:
            info = replace(info, confirmed=True)
    return info


def with_metadata(client: Client, file: RemoteFile) -> RemoteFile:
    """The file with a size and a stamp, asking its first working mirror where the listing has none."""
    if file.local:
        status = file.local.stat()
        size = status.st_size if file.size is None else file.size
        return replace(file, size=size, validator=str(status.st_mtime_ns))
    if file.size is not None and file.stamp:
        return file
    return probed(client, file)


def probed(client: Client, file: RemoteFile) -> RemoteFile:
    """The file with what its first working mirror says of it."""
    # A Git LFS pointer must not set the size that the other mirrors are held to.
    wanted = POINTER_BYTES if file.size is None and len(file.urls) > 1 else 1

    def ask(url: str) -> ResponseInfo:
        # A few bytes in place of HEAD, which signed addresses refuse.
        try:
            with client.get(url, {"Range": f"bytes=0-{wanted - 1}"}) as response:
                info = response_info(response, file)
                if wanted > 1:
                    with suppress(urllib3.exceptions.HTTPError):
                        refuse_pointer(response.raw.read(wanted))
                return info
        except StatusError as error:
            if error.status == 416:
                return ResponseInfo(0, 0, "", partial=False)
            raise

    info = from_mirrors(file, lambda url: client.retrying(lambda: ask(url)))
    size = file.size if info.size is None else info.size
    return replace(
        file, size=size, validator=info.validator, unconfirmed=file.unconfirmed and not info.confirmed
    )


def from_mirrors(file: RemoteFile, use: Callable[[str], Result]) -> Result:
    """What `use` makes of the first mirror that does not fail."""
    errors = []
    for url in file.urls:
        try:
            return use(url)
        except ModelError as error:
            errors.append(error)
    reasons = list(dict.fromkeys(map(str, errors)))
    if len(reasons) == 1:
        raise errors[0]
    raise ModelError("; ".join(f"mirror {number}: {error}" for number, error in enumerate(errors, 1)))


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
            info = response_info(response, file)
            changed = not file.checksum and info.validator != self._validator
            self._validator = info.validator
            if info.start != held or changed:
                _empty(content, self._advance)
                if info.start:
                    raise TransientError(f"{host_of(response.url)} sent a part that does not fit the rest")
            size = file.size if info.size is None else info.size
            try:
                for chunk in self._client.chunks(response, None if size is None else size - info.start):
                    self._advance(len(chunk))
                    content.write(chunk)
                    content.flush()
                if size is not None and content.seek(0, 2) < size:
                    raise TransientError(f"{host_of(response.url)} cut the connection")
            except TransientError as error:
                # Each such attempt gains a fixed share, so that they are bounded too.
                gained = content.seek(0, 2) - held
                error.progressed = info.partial and info.start > 0 and gained * 100 >= (size or 1 << 62)
                raise


def _empty(content: IO[bytes], advance: Advance) -> None:
    held = content.seek(0, 2)
    content.truncate(0)
    advance(-held)
