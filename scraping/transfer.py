"""The connection of one request."""
import contextlib
import socket
import threading
from typing import Any, List

import requests

from scraping.addresses import is_public
from scraping.failures import PrivateAddress


class Transfer(requests.adapters.HTTPAdapter):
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
            raise PrivateAddress(self.host)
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
