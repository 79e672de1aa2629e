"""A real HTTP server on loopback that behaves like the Hub, and misbehaves on request."""

import contextlib
import hashlib
import json
import re
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, unquote, urlsplit

LFS_BYTES = 10_000
"""Larger files are listed with their SHA-256, the others with Git's object id."""


@dataclass
class Request:
    path: str
    headers: dict
    sent: int = 0


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    stop_after: int | None = None
    """Bytes of the body after which the connection is cut, or with `stall` falls silent."""
    stall: bool = False


class Server:
    """`files` maps a path to its content. Those of the form OWNER/REPO/resolve/REV/... are listed too."""

    def __init__(self):
        self.files, self.requests, self.faults = {}, [], []
        self.page_size, self.ranges, self.etags, self.cdn = 1000, True, True, None
        self.closing = threading.Event()
        self.stalled = threading.Event()
        self._digests = {}
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def put(self, path, content):
        """The file's address."""
        self.files[path] = content
        return f"{self.url}/{quote(path)}"

    def publish(self, repository, files, revision="main"):
        for path, content in files.items():
            self.put(f"{repository}/resolve/{revision}/{path}", content)

    def spoil(self, part_of_path, change, *, times=10**9, after=0):
        """Let `change` alter or replace the replies to some requests, from the one after `after` on."""
        self.faults.append([part_of_path, change, -after, times])

    def asked(self, part_of_path=""):
        return [request for request in self.requests if part_of_path in request.path]

    @property
    def sent(self):
        return sum(request.sent for request in self.requests)

    def reply(self, request):
        self.requests.append(request)
        reply = self._honest_reply(request)
        for fault in self.faults:
            part_of_path, change, seen, times = fault
            if part_of_path in request.path:
                fault[2] += 1
                if 0 <= seen < times:
                    reply = change(reply) or reply
        return reply

    def _honest_reply(self, request):
        address = urlsplit(request.path)
        path, query = unquote(address.path[1:]), parse_qs(address.query)
        if found := re.fullmatch(r"api/(?:models|(datasets|spaces))", path):
            kind = f"{found[1]}/" if found[1] else ""
            ids = {
                "/".join(name.removeprefix(kind).split("/")[:2])
                for name in self.files
                if name.startswith(kind + query["author"][0] + "/")
            }
            return self._page(request, query, [{"id": name} for name in sorted(ids)])
        if found := re.fullmatch(
            r"api/(?:models/|(?=datasets|spaces))((?:datasets/|spaces/)?[^/]+/[^/]+)/tree/(.+)", path
        ):
            base = f"{found[1]}/resolve/{found[2]}/"
            entries = [self._entry(name, base) for name in sorted(self.files) if name.startswith(base)]
            return self._page(request, query, entries) if entries else Reply(401)
        if path not in self.files:
            return Reply(404)
        if "range" in query and query["range"] != [request.headers.get("Range")]:
            return Reply(403)
        if self.cdn:
            address = self.cdn.put(f"blobs/{self._sha256(path)}", self.files[path])
            if "Range" in request.headers:  # signed for this range alone
                address += "?range=" + quote(request.headers["Range"])
            return Reply(302, headers={"Location": address, "X-Linked-Etag": f'"{self._sha256(path)}"'})
        return self._content(path, request.headers.get("Range", ""))

    def _content(self, path, wanted):
        content, headers = self.files[path], {"ETag": f'"{self._sha256(path)}"'} if self.etags else {}
        if not self.ranges or not (found := re.fullmatch(r"bytes=(\d+)-(\d*)", wanted)):
            return Reply(200, content, headers)
        start, end = int(found[1]), min(int(found[2] or len(content)) + 1, len(content))
        if start >= len(content):
            return Reply(416)
        return Reply(
            206, content[start:end], headers | {"Content-Range": f"bytes {start}-{end - 1}/{len(content)}"}
        )

    def _entry(self, name, base):
        content = self.files[name]
        entry = {"type": "file", "path": name.removeprefix(base), "size": len(content)}
        if len(content) > LFS_BYTES:
            return entry | {"oid": "0" * 40, "lfs": {"oid": self._sha256(name), "size": len(content)}}
        return entry | {"oid": hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()}

    def _page(self, request, query, entries):
        start = int(query.get("cursor", ["0"])[0])
        end, address = start + self.page_size, self.url + request.path.partition("&cursor")[0]
        headers = {"Link": f'<{address}&cursor={end}>; rel="next"'} if end < len(entries) else {}
        return Reply(200, json.dumps(entries[start:end]).encode(), headers)

    def _sha256(self, path):
        content = self.files[path]
        if self._digests.get(path, (None,))[0] is not content:
            self._digests[path] = content, hashlib.sha256(content).hexdigest()
        return self._digests[path][1]


class _Http(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):  # clients hang up, and are killed
            super().handle()

    def do_GET(self):
        server, request = self.server.owner, Request(self.path, dict(self.headers))
        reply = server.reply(request)
        self.send_response(reply.status)
        for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        body = reply.body[: reply.stop_after]
        request.sent = len(body)
        self.wfile.write(body)
        if reply.stall:
            server.stalled.set()
            server.closing.wait(60)
        if reply.stop_after is not None:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)

    def log_message(self, *_):
        pass


def status(code, **headers):
    return lambda _reply: Reply(code, headers={name.replace("_", "-"): v for name, v in headers.items()})


def cut(after_bytes, *, stall=False):
    def change(reply):
        if len(reply.body) > after_bytes:
            reply.stop_after, reply.stall = after_bytes, stall

    return change


def flipped(reply):
    """The same length and headers, and one wrong byte in the middle."""
    if len(reply.body) > 1:
        middle = len(reply.body) // 2
        reply.body = reply.body[:middle] + bytes([reply.body[middle] ^ 1]) + reply.body[middle + 1 :]


@contextlib.contextmanager
def closed_port():
    """An address on loopback that is ours, and where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
