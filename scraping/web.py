"""One GET, bounded in time, bytes and redirects, polite to its host, and never into private nets."""
import collections
import contextlib
import re
import socket
import threading
import time
import zlib
from typing import Any, Collection, Dict, Mapping, NamedTuple, Optional, Tuple
from urllib.parse import urljoin

import requests
import urllib3
from urllib3.util.retry import Retry

from scraping.addresses import host_of
from scraping.failures import ConnectionFailure, Failure
from scraping.transfer import Transfer
from support.version import VERSION

MAX_BYTES = 30 * 10 ** 6
MAX_REDIRECTS = 5
MAX_ENCODINGS = 3
_WINDOW_BITS = {"gzip": 31, "x-gzip": 31, "deflate": 15}  # as zlib names these formats
MAX_SILENCE = 10  # seconds
MAX_RETRY_AFTER = 60  # a host that asks for more is left alone until the next run
RETRY = Retry(total=2, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))


def _is_timeout(error: Optional[BaseException]) -> bool:
    """urllib3 and requests each wrap the socket's error in one of their own."""
    return error is not None and (isinstance(error, socket.timeout) or _is_timeout(error.__context__))


class Visit(NamedTuple):
    """What a search's pages share, and downloads do not."""

    headers: Mapping[str, str] = {}
    cookies: Optional[requests.cookies.RequestsCookieJar] = None


def _limited(size: int) -> None:
    if size > MAX_BYTES:
        raise Failure(f"larger than {MAX_BYTES // 10 ** 6} MB")


def _unpacked(body: bytes, encodings: str) -> bytes:
    """urllib3 would unpack a small reply to gigabytes before anyone could count them."""
    layers = [name for name in re.findall(r"[\w-]+", encodings.lower()) if name in _WINDOW_BITS]
    if len(layers) > MAX_ENCODINGS:
        raise Failure("packed too many times")
    for name in reversed(layers):
        is_bare = name == "deflate" and body[:1] != b"x"  # as some servers send it, with no header
        try:
            body = zlib.decompressobj(-15 if is_bare else _WINDOW_BITS[name]).decompress(body, MAX_BYTES + 1)
        except zlib.error:
            raise Failure("cannot be unpacked") from None
        _limited(len(body))
    return body


class Web:
    def __init__(self, trusted_hosts: Collection[str], seconds: float, per_host: int,
                 pause: float = 0, contact: Optional[str] = None) -> None:
        self.trusted_hosts, self.seconds = trusted_hosts, seconds
        self.per_host, self.pause = per_host, pause
        self.user_agent = (f"cntk-dcgan-bot/{VERSION} ({contact or 'collects training pictures'}) "
                           f"python-requests/{requests.__version__}")
        self._lock = threading.Lock()
        self._slots: Dict[str, threading.Semaphore] = {}
        self._not_before: Dict[str, float] = collections.defaultdict(float)

    def get(self, url: str, visit: Visit = Visit(), **query: Any) -> bytes:
        retry, redirects = RETRY, 0
        while True:
            try:
                response, body = self._politely(url, visit, query)
            except ConnectionFailure:
                if not retry.total:
                    raise
                retry = retry.increment("GET", url)
                time.sleep(retry.get_backoff_time())
                continue
            status = response.status_code
            if response.is_redirect:
                if redirects == MAX_REDIRECTS:
                    raise Failure("too many redirects")
                url, query, redirects = _redirect_target(response), {}, redirects + 1
            elif status == 200:
                return body
            elif retry.is_retry("GET", status) and retry.total:
                retry = retry.increment("GET", url)
                time.sleep(retry.get_backoff_time())
            else:
                raise Failure(f"HTTP {status}", may_pass=retry.is_retry("GET", status))

    def _politely(self, url: str, visit: Visit, query: Dict[str, Any]) -> Tuple[requests.Response, bytes]:
        try:
            request = requests.Request("GET", url, {"User-Agent": self.user_agent, **visit.headers},
                                       params=query, cookies=visit.cookies).prepare()
        except (requests.RequestException, ValueError):
            raise Failure("not an http or https address") from None
        host = host_of(request.url or "")
        if not host:
            raise Failure("not an http or https address")
        with self._slots.setdefault(host, threading.Semaphore(self.per_host)):
            with self._lock:
                wait = max(0.0, self._not_before[host] - time.monotonic())
                self._not_before[host] = time.monotonic() + wait + self.pause
            if wait > MAX_RETRY_AFTER:
                raise Failure("HTTP 429", may_pass=True)
            time.sleep(wait)
            response, body = self._transfer(request, host)
            if visit.cookies is not None:
                visit.cookies.update(response.cookies)
            with self._lock, contextlib.suppress(urllib3.exceptions.InvalidHeader):
                asked = time.monotonic() + (RETRY.get_retry_after(response.raw) or 0)
                self._not_before[host] = max(self._not_before[host], asked)
            return response, body

    def _transfer(self, request: requests.PreparedRequest,
                  host: str) -> Tuple[requests.Response, bytes]:
        # Proxies and certificates come from the environment. A session would add .netrc passwords.
        options = requests.Session().merge_environment_settings(request.url, {}, True, True, None)
        body = bytearray()
        with contextlib.closing(Transfer(host, host in self.trusted_hosts, self.seconds)) as transfer:
            try:
                with transfer.send(request, timeout=MAX_SILENCE, **options) as response:
                    response.raw.enforce_content_length = True
                    if response.status_code == 200:
                        for chunk in response.raw.stream(16384, decode_content=False):
                            body += chunk
                            _limited(len(body))
            except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
                if not (transfer.expired or _is_timeout(error)):
                    raise ConnectionFailure from None
                raise Failure("timed out", may_pass=True) from None
            if transfer.expired:
                raise Failure("timed out", may_pass=True)
        return response, _unpacked(bytes(body), response.headers.get("Content-Encoding", ""))


def _redirect_target(response: requests.Response) -> str:
    try:
        # Headers are read as Latin-1, and servers write UTF-8 in this one.
        return urljoin(response.url, response.headers["Location"].encode("latin-1").decode())
    except ValueError:
        raise Failure("not an http or https address") from None
