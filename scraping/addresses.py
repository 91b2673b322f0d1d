"""Which web addresses we will connect to. Those in search results come from strangers."""
import csv
import ipaddress
import re
from pathlib import Path
from typing import Iterator, List, NamedTuple
from urllib.parse import urlsplit

from support import text
from support.cli import note

LONGEST_LINE = 65536  # servers refuse addresses far shorter

_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.IPv6Network("2000::/3")
_PROTOCOL_ASSIGNMENTS = ipaddress.IPv4Network("192.0.0.0/24")  # global only to Python 3.6
_ADDRESS = re.compile(r"https?://", re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')


class Result(NamedTuple):
    url: str
    page: str = ""
    licence: str = ""
    author: str = ""


def host_of(url: str) -> str:
    """Empty unless `url` is a well-formed http or https address."""
    try:
        parts = urlsplit(url)
        return (parts.hostname or "") if parts.scheme in ("http", "https") else ""
    except ValueError:
        return ""


def is_public(ip: str) -> bool:
    """False for loopback, private, link-local and other special addresses, however wrapped."""
    address = ipaddress.ip_address(ip.partition("%")[0])
    if isinstance(address, ipaddress.IPv6Address):
        inside = address.ipv4_mapped or address.sixtofour
        if address in _NAT64:
            inside = ipaddress.IPv4Address(address.packed[-4:])
        return is_public(str(inside)) if inside else address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS


def _delimiter(lines: List[str]) -> str:
    """The one that parts the most lines. Addresses may hold commas and semicolons, so those count only
    where a header, or a cell before the address, shows that the file is a table."""
    unquoted = [_QUOTED.sub("", line) for line in lines[:1000]]
    shown = "".join(_ADDRESS.split(line)[0] for line in unquoted[:20])
    candidates = ["\t", *sorted(set(shown) & set(",;"), key=shown.count, reverse=True)]
    return max(candidates, key=lambda mark: sum(mark in line for line in unquoted))


def from_file(path: Path) -> Iterator[Result]:
    """The first address on each line of a list, or in each row of a table."""
    lines = text.read_lines(path)
    delimiter = _delimiter(lines)
    for line in lines:
        cells = next(csv.reader([line[:LONGEST_LINE]], delimiter=delimiter))
        url = next(filter(_ADDRESS.match, (cell.strip(" \t<>'") for cell in cells)), None)
        if url:
            yield Result(url)
        else:
            note(f"skipped: {line[:80]!r} in {path} is no http or https address")
