"""HTTP over several connections: redirects, retries, rate limits, and a token for one host."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, as_completed
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import chain
from typing import TypeVar
from urllib.parse import urljoin, urlsplit

import requests
import urllib3

from onnxcov.base.errors import ModelError, OnnxcovError, cause_of
from onnxcov.base.privacy import HIDDEN, public_text, without_secrets
from onnxcov.base.wording import printable
from onnxcov.sources.hub_settings import DEFAULT_ENDPOINT, PUBLIC_HOSTS, hub_endpoint, hub_token, is_offline
from onnxcov.sources.records import DEFAULT_CONNECTIONS

CONNECT_SECONDS = 4.0
STALL_SECONDS = 20.0
PAUSES = (0.5, 1.0, 2.0)
"""Seconds before each further attempt."""
OUTAGE_PAUSES = (4.0, 8.0, 16.0)
"""Further ones for a patient client, where a host that has answered takes no connection."""
MAX_RATE_LIMIT_SECONDS = 600
MAX_REDIRECTS = 10
CHUNK_BYTES = 1 << 20
MAX_CAUSE_LENGTH = 300

Job = TypeVar("Job")
Result = TypeVar("Result")


class TransientError(ModelError):
    """Worth another attempt. With `progressed`, this one got further than those before it."""

    progressed = False


class UnreachableError(ModelError):
    """No connection to a host could be made."""


class StatusError(ModelError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def is_url(text: str) -> bool:
    try:
        urlsplit(without_secrets(text))  # which names its model
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def host_of(url: str) -> str:
    """The host and port, without any password."""
    return urlsplit(url).netloc.rpartition("@")[2].lower()


class Client:
    """Remembers which hosts are down and which asked for a pause. Threads may share one."""

    def __init__(
        self,
        stall_seconds: float | None = None,
        note: Callable[[str], object] = str,
        *,
        patient: bool = False,
    ) -> None:
        self._outage_pauses = OUTAGE_PAUSES if patient else ()
        self.endpoint, self.offline = hub_endpoint(), is_offline()
        if not is_url(self.endpoint):
            raise OnnxcovError(f"HF_ENDPOINT is not a web address; write it as {DEFAULT_ENDPOINT}")
        self.requests = 0
        self.received = 0
        self._token: str | None = None
        self._hub_redirects = False
        self._stall_seconds = stall_seconds or STALL_SECONDS
        self._note = note
        self._answered: set[str] = set()
        self._down: dict[str, str] = {}
        self._paused_until: dict[str, float] = {}
        self._thread = threading.local()
        self._lock = threading.Lock()

    def retrying(self, attempt: Callable[[], Result]) -> Result:
        """The first attempt's result that meets no transient error."""
        pauses, longer = iter(PAUSES), iter(self._outage_pauses)
        while True:
            try:
                return attempt()
            except TransientError as error:
                if error.progressed:
                    pauses = iter(PAUSES)
                more = chain(pauses, longer) if isinstance(error, _ConnectError) else pauses
                if (pause := next(more, None)) is None:
                    raise self._given_up(error) from None
                time.sleep(pause)

    def get(
        self, url: str, headers: Mapping[str, str] | None = None, *, reusable: bool = False
    ) -> requests.Response:
        """One attempt, through redirects, to a successful response whose body is still unread.

        With `reusable`, the response's address serves for other ranges too.
        """
        history: list[requests.Response] = []
        send = self._send_unbound if reusable else self._send
        for _ in range(MAX_REDIRECTS + 1):
            response = send(url, headers or {})
            if not response.is_redirect:
                self._refuse_failure(response)
                response.history = history
                return response
            history.append(response)
            self._discard(response)
            with suppress(ValueError):
                target = urljoin(url, response.headers["Location"])
                if is_url(target):
                    url = target
                    continue
            raise ModelError(f"{host_of(url)} redirects to something that is not a web address")
        raise ModelError(f"{host_of(url)} redirects more than {MAX_REDIRECTS} times")

    def chunks(
        self, response: requests.Response, limit: int | None, *, decode: bool = False
    ) -> Iterator[bytes]:
        """The body as it arrives, so that a cut connection loses none of it."""
        host, total = host_of(response.url), 0
        try:
            while chunk := response.raw.read1(CHUNK_BYTES, decode_content=decode):
                with self._lock:
                    self.received += len(chunk)
                total += len(chunk)
                if limit is not None and total > limit:
                    raise ModelError(f"{host} sent more than the expected {limit:,} bytes")
                yield chunk
        except urllib3.exceptions.TimeoutError:
            raise self._stalled(host) from None
        except (urllib3.exceptions.HTTPError, OSError):
            raise TransientError(f"{host} cut the connection") from None

    def body(self, response: requests.Response, limit: int, *, decode: bool = False) -> bytes:
        return b"".join(self.chunks(response, limit, decode=decode))

    def is_hub(self, url: str) -> bool:
        return (
            host_of(url) == host_of(self.endpoint) and urlsplit(url).scheme == urlsplit(self.endpoint).scheme
        )

    def is_any_hub(self, url: str) -> bool:
        """Also the public Hub, where HF_ENDPOINT names another. That one gets no token."""
        return self.is_hub(url) or host_of(url) in PUBLIC_HOSTS

    def _send_unbound(self, url: str, headers: Mapping[str, str]) -> requests.Response:
        """The Hub may sign its redirect for the Range that it was asked with, and for no other.

        A mirror that sends the bytes itself needs the Range, so that is left out once the Hub has redirected.
        """
        if not self.is_any_hub(url):
            return self._send(url, headers)
        if not self._hub_redirects:
            response = self._send(url, headers)
            if not response.is_redirect or response.headers["Location"].startswith(
                ("/", f"{self.endpoint}/")
            ):
                return response
            self._discard(response)
            self._hub_redirects = True
        response = self._send(url, {name: value for name, value in headers.items() if name != "Range"})
        if response.status_code != 200:
            return response
        response.close()
        return self._send(url, headers)

    def _hub_token(self) -> str:
        with self._lock:
            if self._token is None:
                self._token = hub_token()
            return self._token

    def _send(self, url: str, headers: Mapping[str, str]) -> requests.Response:
        host = host_of(url)
        if self.offline and self.is_any_hub(url):
            raise UnreachableError(f"HF_HUB_OFFLINE is set, so {host} is not asked; unset it to go online")
        signed = self.is_hub(url) and self._hub_token()
        if host in self._down:
            raise UnreachableError(self._down[host])
        time.sleep(max(0, self._paused_until.get(host, 0) - time.monotonic()))
        if not hasattr(self._thread, "session"):
            self._thread.session = _Session()
        with self._lock:
            self.requests += 1
        try:
            response: requests.Response = self._thread.session.get(
                url,
                headers={"Accept-Encoding": "identity", "User-Agent": "onnxcov", **headers},
                auth=self._sign if signed else None,
                timeout=(CONNECT_SECONDS, self._stall_seconds),
                allow_redirects=False,
                stream=True,
            )
        except requests.ReadTimeout:
            raise self._stalled(host) from None
        except requests.ConnectionError as error:
            raise self._broken(host, error) from None
        except (requests.RequestException, ValueError) as error:
            # The library's own words quote the address or the proxy's, password and all.
            cause = f"cannot ask {host} ({type(error).__name__}); check the address and any proxy"
            raise ModelError(cause) from None
        self._answered.add(host)
        return response

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        # Asked again of the address as it will be sent, in case two parsers read its host differently.
        if self.is_hub(request.url or ""):
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _stalled(self, host: str) -> TransientError:
        return TransientError(f"{host} sent nothing for {self._stall_seconds:g} s")

    def _broken(self, host: str, error: requests.ConnectionError) -> ModelError:
        if error.args and isinstance(error.args[0], urllib3.exceptions.ProtocolError):
            return TransientError(f"{host} cut the connection")
        root: BaseException = error
        while root.__context__:
            root = root.__context__
        cause = "no answer" if isinstance(error, requests.Timeout) else cause_of(root)
        if isinstance(root, requests.RequestException | urllib3.exceptions.RequestError):  # quotes the query
            cause = type(root).__name__
        failure = _ConnectError(host, f"cannot reach {host} ({cause}); check the network and any proxy")
        # A host that never answered is taken for down at once, so that no network means no long wait.
        return failure if host in self._answered else self._given_up(failure)

    def _given_up(self, error: TransientError) -> ModelError:
        if isinstance(error, _ConnectError):
            self._down[error.host] = str(error)
            return UnreachableError(str(error))
        return ModelError(f"{error}; gave up after {len(PAUSES) + 1} attempts")

    def _refuse_failure(self, response: requests.Response) -> None:
        status, host = response.status_code, host_of(response.url)
        if status in (200, 206):
            return
        response.close()
        cause = self._stated_cause(response)
        answer = f'(HTTP {status}: "{cause}")' if cause else f"(HTTP {status})"
        if status == 429:
            self._pause(host, _seconds_to_wait(response.headers))
            raise TransientError(f"{host} limits the rate of requests {answer}")
        if status >= 500 or status == 408:
            if "Retry-After" in response.headers:
                self._pause(host, _seconds_to_wait(response.headers))
            raise TransientError(f"{host} has a server error {answer}")
        if status in (401, 403):
            hint = ""
            if self.is_hub(response.url):
                token = "that HF_TOKEN or the token of `hf auth login` may read it"
                fix = f"check {token}" if self._token else "run `hf auth login` or set HF_TOKEN"
                hint = f": it is missing, private or gated; check the name, or {fix}"
            raise StatusError(f"{host} denies access {answer}{hint}", status)
        raise StatusError(
            f"{'not found on' if status in (404, 410) else 'refused by'} {host} {answer}", status
        )

    def _stated_cause(self, response: requests.Response) -> str:
        """The server's own words, which may hold anything, as one short line without secrets."""
        words = " ".join(response.headers.get("X-Error-Message", "").split())
        words = words.replace(self._token, HIDDEN) if self._token else words
        words = printable(public_text(words[: 4 * MAX_CAUSE_LENGTH]))
        return words if len(words) <= MAX_CAUSE_LENGTH else words[:MAX_CAUSE_LENGTH] + "..."

    def _pause(self, host: str, seconds: float) -> None:
        if seconds > MAX_RATE_LIMIT_SECONDS:
            self._down[host] = f"{host} asks for a pause of {seconds:,.0f} s; run this again later"
            raise UnreachableError(self._down[host])
        now = time.monotonic()
        with self._lock:
            known = self._paused_until.get(host, 0)
            self._paused_until[host] = max(known, now + seconds)
        if seconds >= 1 and known <= now:
            self._note(f"{host} asks for a pause; waiting {seconds:.0f} s.")

    def _discard(self, response: requests.Response) -> None:
        with response, suppress(ModelError):  # read to its end, the connection serves again
            self.body(response, CHUNK_BYTES)


class _ConnectError(TransientError):
    def __init__(self, host: str, message: str) -> None:
        super().__init__(message)
        self.host = host


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Keeps requests from reading a redirect's body, of whatever size, into memory."""


def _seconds_to_wait(headers: Mapping[str, str]) -> float:
    after = headers.get("Retry-After", "").strip()
    if found := re.fullmatch(r"(\d+(?:\.\d+)?)", after) or re.search(
        r"\bt=(\d+)", headers.get("RateLimit", "")
    ):
        return float(found[1])
    try:
        return parsedate_to_datetime(after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0


def in_threads(
    work: Callable[[Job], Result], jobs: Sequence[Job], threads: int | None = None
) -> Iterator[tuple[Job, Result]]:
    """Each job with its result, as they finish."""
    futures: dict[Future[Result], Job] = {Future(): job for job in jobs}
    waiting = deque(futures)

    def serve() -> None:
        with suppress(IndexError):
            while future := waiting.popleft():
                try:
                    future.set_result(work(futures[future]))
                except Exception as error:
                    future.set_exception(error)

    # Unlike an executor's, these threads are daemons: Ctrl-C does not wait for a download.
    for _ in range(min(threads or DEFAULT_CONNECTIONS, len(jobs))):
        threading.Thread(target=serve, daemon=True).start()
    try:
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        waiting.clear()
