"""A file on a server, read by range requests as if it were on disk."""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import cache
from typing import IO

import requests

from onnxcov.base.errors import ChangedError, ModelError
from onnxcov.sources.checks import check_content, check_room, free_bytes
from onnxcov.sources.download import ResponseInfo, from_mirrors, response_info
from onnxcov.sources.http import Client, Result, StatusError, TransientError, host_of
from onnxcov.sources.records import Access, RemoteFile

LEAST_REQUEST_BYTES = 32 << 10
END_SHARE = 0.005
"""Of the file, asked for at its end, and twice that at its start: the nodes of most models fit in it."""
LEAST_END_BYTES = 64 << 10
MOST_END_BYTES = 512 << 10
DENSE_SHARE = 0.03
"""A file that needs more than this read in one run, such as one with external weights, is mostly nodes."""
MOST_REQUEST_BYTES = 8 << 20
KEPT_BYTES = 32 << 20
RECHECK_BYTES = 16 << 10


class RangedFile:
    """Requests grow while reading goes on in one place, and shrink after a jump."""

    def __init__(self, client: Client, file: RemoteFile, url: str) -> None:
        self._client, self._file = client, file
        self._first_url = self._url = url
        self._blocks: list[tuple[int, bytes]] = []
        self._whole: IO[bytes] | None = None
        self._info: ResponseInfo | None = None
        self._position = self._run_start = self._run_end = self._requests = 0
        share = (file.size or 0) * END_SHARE
        self._end_bytes = min(max(int(share), LEAST_END_BYTES), MOST_END_BYTES)
        self.size = 0
        self._load(0, max(min(int(2 * share), 2 * MOST_END_BYTES), LEAST_END_BYTES))
        self._head = self.read(RECHECK_BYTES)
        self._position = 0

    def seek(self, offset: int, /) -> None:
        self._position = offset

    def read(self, size: int, /) -> bytes:
        end, parts = min(self._position + size, self.size), []
        while self._position < end:
            if part := self._held(self._position, end):
                parts.append(part)
                self._position += len(part)
            else:
                self._load(*self._next_range(self._position, end))
        return b"".join(parts)

    def confirm_unchanged(self) -> None:
        """Without an ETag, only reading the start again shows a file replaced by one of its size."""
        tagged = self._info is not None and self._info.validator.endswith('"')
        if self._requests > 1 and not tagged and not self._whole:
            self._blocks.clear()
            self._load(0, len(self._head))
            self.seek(0)
            if self.read(len(self._head)) != self._head:
                raise self._changed()

    def close(self) -> None:
        if self._whole:
            self._whole.close()

    def _held(self, start: int, end: int) -> bytes:
        if self._whole:
            self._whole.seek(start)
            return self._whole.read(end - start)
        for base, block in reversed(self._blocks):
            if base <= start < base + len(block):
                return block[start - base : end - base]
        return b""

    def _next_range(self, start: int, end: int) -> tuple[int, int]:
        if not 0 <= start - self._run_end < LEAST_REQUEST_BYTES:
            self._run_start = start
            if start > self.size - self._end_bytes:  # what ends the graph is wanted next
                start = max(self.size - self._end_bytes, 0)
        wanted = min(max(self._step_after(start - self._run_start), LEAST_REQUEST_BYTES), MOST_REQUEST_BYTES)
        stop = min(max(end, start + wanted), self.size)
        if stop > self.size - LEAST_REQUEST_BYTES or start == self.size - self._end_bytes:
            stop = self.size
        for base, block in self._blocks:  # nothing is asked for twice
            if base <= start < base + len(block):
                start = base + len(block)
        return start, min([stop, *(base for base, _ in self._blocks if base > self._position)])

    def _step_after(self, run: int) -> int:
        """Doubling saves requests, but slows down where it would waste a notable share of the file."""
        if run > self.size * DENSE_SHARE:
            return 3 * run
        return min(run, max(run // 2, int(self.size * END_SHARE)))

    def _load(self, start: int, end: int) -> None:
        self._client.retrying(lambda: self._request(start, end))
        self._requests += 1
        while len(self._blocks) > 64 or sum(len(block) for _, block in self._blocks[:-1]) > KEPT_BYTES:
            del self._blocks[0]

    def _request(self, start: int, end: int) -> None:
        if self._file.hashed_by_scan:
            self._request_whole()
            return
        try:
            response = self._client.get(self._url, {"Range": f"bytes={start}-{end - 1}"}, reusable=True)
        except StatusError as error:
            if error.status == 416:
                raise self._changed() if self._info else ModelError("an empty file") from None
            if self._url == self._first_url:
                raise
            self._url = self._first_url  # the address that it redirected to has expired
            raise TransientError(str(error)) from None
        with response:
            self._url = response.url
            info = response_info(response, self._file)
            if not info.partial:
                self._keep_whole(response, info)
            elif info.size is None or info.start != start:
                self._request_whole()  # ranges that cannot be relied on
            else:
                self._compare(info)
                self.size = info.size
                self._keep_block(start, self._client.body(response, min(end, self.size) - start))

    def _request_whole(self) -> None:
        with self._client.get(self._url) as response:
            self._keep_whole(response, response_info(response, self._file))

    def _keep_block(self, start: int, block: bytes) -> None:
        if not block:
            raise TransientError(f"{host_of(self._url)} sent an empty range")
        if len(block) == self.size and self._file.sha256 not in ("", hashlib.sha256(block).hexdigest()):
            raise ModelError(f"{host_of(self._url)} sent bytes of another checksum than the listed one")
        self._blocks.append((start, block))
        self._run_end = start + len(block)

    def _keep_whole(self, response: requests.Response, info: ResponseInfo) -> None:
        """A server that ignores Range sends everything, which goes to a temporary file."""
        self._compare(info)
        whole = tempfile.TemporaryFile()  # noqa: SIM115 (open until `close`)
        try:
            check_room(tempfile.gettempdir(), size := self._file.size or info.size)
            for chunk in self._client.chunks(response, limit=size or free_bytes(tempfile.gettempdir()) // 2):
                whole.write(chunk)
            self.size = whole.tell()
            if info.size is not None and self.size < info.size:
                raise TransientError(f"{host_of(self._url)} cut the connection")
            check_content(whole, self._file)
        except BaseException:
            whole.close()
            raise
        self._whole = whole

    def _compare(self, info: ResponseInfo) -> None:
        earlier = self._info if self._requests else None
        if earlier and (info.size, info.validator) != (earlier.size, earlier.validator):
            raise self._changed()
        self._info = info

    def _changed(self) -> ChangedError:
        return ChangedError(f"the file on {host_of(self._url)} changed while it was read; scan it again")


@cache
def shared_client(access: Access) -> Client:
    """One for all files that a process reads, which keeps its connections and what it knows of hosts."""
    return Client(access.timeout, access.note)


def read_remote(client: Client, file: RemoteFile, read: Callable[[RangedFile], Result]) -> Result:
    """What `read` makes of one state of the file, on the first mirror that has it."""

    def once(url: str) -> Result:
        with closing(RangedFile(client, file, url)) as ranged:
            result = read(ranged)
            ranged.confirm_unchanged()
            return result

    return from_mirrors(file, once)
