"""What a response's headers say of the file behind it."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import requests
import urllib3

from onnxcov.base.errors import ModelError
from onnxcov.sources.checks import POINTER_BYTES, refuse_pointer
from onnxcov.sources.http import Client, Result, StatusError, host_of
from onnxcov.sources.records import RemoteFile


@dataclass(frozen=True)
class Extent:
    start: int
    """Of the body within the file."""
    size: int | None
    """Of the whole file."""
    validator: str
    partial: bool
    vouched: bool = False
    """Whether the server states the listed checksum."""


def extent_of(response: requests.Response, file: RemoteFile) -> Extent:
    """Refuses a response that is plainly of another file than the listed one."""
    headers, host = response.headers, host_of(response.url)
    validator = headers.get("ETag") or headers.get("Last-Modified", "")
    if headers.get("Content-Encoding", "identity") != "identity" and not file.name.endswith("gz"):
        raise ModelError(f"{host} compresses the file though it was asked not to")
    if response.status_code == 206:
        found = re.fullmatch(r"bytes (\d{1,18})-\d+/(\d{1,18}|\*)", headers.get("Content-Range", "").strip())
        if not found:
            raise ModelError(f"{host} sent part of the file without saying which")
        extent = Extent(int(found[1]), None if found[2] == "*" else int(found[2]), validator, partial=True)
    else:
        length = re.fullmatch(r"\d{1,18}", headers.get("Content-Length", ""))
        extent = Extent(0, int(length[0]) if length else None, validator, partial=False)
    if file.size is not None and extent.size not in (None, file.size):
        with suppress(urllib3.exceptions.HTTPError):
            refuse_pointer(response.raw.read(POINTER_BYTES))
        raise ModelError(f"{host} has {extent.size:,} bytes where {file.size:,} are listed")
    for hop in (*response.history, response):  # the Hub names a large file's SHA-256 as it redirects
        linked = hop.headers.get("X-Linked-Etag", "").strip('"')
        if file.sha256 and len(linked) == len(file.sha256) and linked != file.sha256:
            raise ModelError(f"{host_of(hop.url)} has a file of another checksum than the listed one")
        if file.sha256 and linked == file.sha256:
            extent = replace(extent, vouched=True)
    return extent


def completed(client: Client, file: RemoteFile) -> RemoteFile:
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

    def ask(url: str) -> Extent:
        # One byte in place of HEAD, which signed addresses refuse.
        try:
            with client.get(url, {"Range": "bytes=0-0"}) as response:
                return extent_of(response, file)
        except StatusError as error:
            if error.status == 416:
                return Extent(0, 0, "", partial=False)
            raise

    extent = from_mirrors(file, lambda url: client.retrying(lambda: ask(url)))
    size = file.size if extent.size is None else extent.size
    return replace(file, size=size, validator=extent.validator, claimed=file.claimed and not extent.vouched)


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
