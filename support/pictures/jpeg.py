"""JPEG's container, where Pillow is stricter than viewers are."""
import io
import itertools
import re
from typing import Set, Tuple

import numpy as np
from PIL import Image

START, END = b"\xff\xd8", b"\xff\xd9"
_EXIF, _APP1, _APP2, _SCAN = b"Exif\0\0", 0xE1, 0xE2, 0xDA
_FILLERS = (b"", bytes(range(17, 250)), bytes(range(234, 0, -1)))


def picture_and_exif(data: bytes) -> Tuple[bytes, bytes]:
    """Apart, since Pillow gives up a picture over a fault in its EXIF or in its list of extra pictures."""
    kept, exif, place = [START], b"", len(START)
    while place + 4 <= len(data) and data[place] == 0xFF and data[place + 1] not in (_SCAN, 0xFF):
        end = place + 2 + int.from_bytes(data[place + 2:place + 4], "big")
        marker, body = data[place + 1], data[place + 4:end]
        if marker == _APP1 and body.startswith(_EXIF):
            exif = exif or body
        elif not (marker == _APP2 and body.startswith(b"MPF\0")):
            kept.append(data[place:end])
        place = end
    return b"".join([*kept, data[place:]]), exif


def _has_every_scan(data: bytes, components: int) -> bool:
    """A progressive file that is cut off between two scans decodes too, only more coarsely."""
    finished: Set[Tuple[int, int]] = set()
    for scan in re.finditer(b"\xff\xda\0[\x08-\x0e](?=(.{6,12}))", data, re.DOTALL):
        count, *rest = scan.group(1)
        first, last, bits = [*rest[2 * count:], 0, 0, 1][:3]
        if not bits & 15:  # down to the lowest bit
            finished.update(itertools.product(rest[:2 * count:2], range(first, last + 1)))
    return len(finished) >= 64 * components


def with_end_marker(data: bytes) -> bytes:
    """If that is all that it lacks. A decoder would fill in a really truncated picture without a word."""
    if END in data[data.rfind(bytes([0xFF, _SCAN])):]:
        return data
    # A decoder that has its whole picture never reads what follows, and one that has not leaves grey.
    body = data.rstrip(b"\xff")
    first, *others = (np.atleast_3d(Image.open(io.BytesIO(body + filler + END))) for filler in _FILLERS)
    is_whole = (all(np.array_equal(first, other) for other in others) and not (first[-1, -8:] == 128).all()
                and _has_every_scan(body, components=first.shape[2]))
    return body + END if is_whole else data
