"""WebP's container. conda-forge's Pillow 8 is built without it, and so misses EXIF and animations."""
import struct
from typing import Dict, Tuple

_HAS_ALPHA = b"\x10\0\0\0"


def is_webp(head: bytes) -> bool:
    return head[:4] == b"RIFF" and head[8:12] == b"WEBP"


def _chunk(name: bytes, payload: bytes) -> bytes:
    return name + struct.pack("<I", len(payload)) + payload


def still_and_metadata(data: bytes) -> Tuple[bytes, Dict[str, bytes]]:
    """The file, or its first frame as a file; and its EXIF and profile under Pillow's names."""
    chunks: Dict[bytes, bytes] = {}
    place = 12
    while place + 8 <= len(data):
        name, length = struct.unpack_from("<4sI", data, place)
        chunks.setdefault(name, data[place + 8:place + 8 + length])
        place += 8 + length + length % 2
    if b"ANMF" in chunks:
        size, picture = chunks[b"ANMF"][6:12], chunks[b"ANMF"][16:]
        data = _chunk(b"RIFF", b"WEBP" + _chunk(b"VP8X", _HAS_ALPHA + size) + picture)
    names = {"exif": b"EXIF", "icc_profile": b"ICCP"}
    return data, {key: chunks[name] for key, name in names.items() if name in chunks}


def declared_pixels(data: bytes) -> int:
    """From the header, since Pillow 8 decodes the whole picture just to open it."""
    kind, bits = data[12:16], int.from_bytes(data[20:30], "little")
    if kind == b"VP8X":
        return ((bits >> 32 & 0xFFFFFF) + 1) * ((bits >> 56) + 1)
    if kind == b"VP8L":
        return ((bits >> 8 & 0x3FFF) + 1) * ((bits >> 22 & 0x3FFF) + 1)
    return (bits >> 48 & 0x3FFF) * (bits >> 64 & 0x3FFF)
