"""One GET, bounded in time, bytes and redirects, polite to its host, and never into private nets."""
import collections
import contextlib
import socket
import threading
import time
from typing import Any, Collection, Dict, List, Optional, Tuple
from urllib.parse import urljoin

import requests
import urllib3
from urllib3.util.retry import Retry

from scraping.addresses import host_of, is_public
from support.version import VERSION

MAX_BYTES = 30 * 10 ** 6
MAX_REDIRECTS = 5
MAX_SILENCE = 10  # seconds
MAX_RETRY_AFTER = 60  # a host that asks for more is left alone until the next run
RETRY = Retry(total=2, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))


class Failure(Exception):
    """The message is the cause, in few enough words to count failures by it."""

    def __init__(self, cause: str, may_pass: bool = False) -> None:
        super().__init__(cause)
        self.may_pass = may_pass  # so that a second run tries again


class ConnectionFailure(Failure):
    """Unlike a timeout, it is quick enough to try again at once."""

    def __init__(self) -> None:
        super().__init__("connection failed", may_pass=True)


def _is_timeout(error: Optional[BaseException]) -> bool:
    """urllib3 and requests each wrap the socket's error in one of their own."""
    return error is not None and (isinstance(error, socket.timeout) or _is_timeout(error.__context__))


class _Transfer(requests.adapters.HTTPAdapter):
    """Connects only to addresses that it has checked, and cuts the line at the deadline."""

    def __init__(self, host: str, trusted: bool, seconds: float) -> None:
        self.host, self.trusted, self.expired = host, trusted, False
        self._lines: List[socket.socket] = []
        self._watchdog = threading.Timer(seconds, self._cut)
        self._watchdog.daemon = True
        self._watchdog.start()
        super().__init__()

    def _checked_ips(self) -> List[str]:
        found = socket.getaddrinfo(self.host, None, type=socket.SOCK_STREAM)
        ips = [entry[4][0] for entry in found]
        if not (self.trusted or all(map(is_public, ips))):
            raise Failure("private address")
        return ips

    def _connect(self, hosts: List[str], port: int, timeout: float) -> socket.socket:
        for host in hosts[:4]:
            try:
                line = socket.create_connection((host, port), timeout)
            except OSError:
                continue
            self._lines.append(line.dup())  # TLS takes over the original
            if self.expired:
                self._cut()
            return line
        raise ConnectionError(self.host)

    def get_connection(self, url: str, proxies: Any = None) -> Any:
        pool, transfer = super().get_connection(url, proxies), self
        if pool.proxy:
            with contextlib.suppress(socket.gaierror):  # often only the proxy can resolve names
                self._checked_ips()

        class Connection(pool.ConnectionCls):  # type: ignore
            def _new_conn(self) -> socket.socket:
                # To the very addresses that passed, since a second look-up could give others.
                hosts = [self.host] if pool.proxy else transfer._checked_ips()
                return transfer._connect(hosts, self.port, self.timeout)

        pool.ConnectionCls = Connection
        return pool

    def _cut(self) -> None:
        self.expired = True
        for line in self._lines:
            with contextlib.suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._watchdog.cancel()
        super().close()
        for line in self._lines:
            line.close()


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

    def get(self, url: str, **query: Any) -> bytes:
        retry, redirects = RETRY, 0
        while True:
            try:
                response, body = self._politely(url, query)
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

    def _politely(self, url: str, query: Dict[str, Any]) -> Tuple[requests.Response, bytes]:
        try:
            request = requests.Request("GET", url, {"User-Agent": self.user_agent},
                                       params=query).prepare()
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
            with self._lock, contextlib.suppress(urllib3.exceptions.InvalidHeader):
                asked = time.monotonic() + (RETRY.get_retry_after(response.raw) or 0)
                self._not_before[host] = max(self._not_before[host], asked)
            return response, body

    def _transfer(self, request: requests.PreparedRequest,
                  host: str) -> Tuple[requests.Response, bytes]:
        # Proxies and certificates come from the environment. A session would add .netrc passwords.
        options = requests.Session().merge_environment_settings(request.url, {}, True, True, None)
        body = bytearray()
        with contextlib.closing(_Transfer(host, host in self.trusted_hosts, self.seconds)) as transfer:
            try:
                with transfer.send(request, timeout=MAX_SILENCE, **options) as response:
                    response.raw.enforce_content_length = True
                    for chunk in response.iter_content(16384) if response.status_code == 200 else ():
                        body += chunk
                        if len(body) > MAX_BYTES:
                            raise Failure(f"larger than {MAX_BYTES // 10 ** 6} MB")
            except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
                if not (transfer.expired or _is_timeout(error)):
                    raise ConnectionFailure from None
                raise Failure("timed out", may_pass=True) from None
            if transfer.expired:
                raise Failure("timed out", may_pass=True)
        return response, bytes(body)


def _redirect_target(response: requests.Response) -> str:
    try:
        # Headers are read as Latin-1, and servers write UTF-8 in this one.
        return urljoin(response.url, response.headers["Location"].encode("latin-1").decode())
    except ValueError:
        raise Failure("not an http or https address") from None
