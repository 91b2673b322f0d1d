"""A perceptual hash, to find one picture again at another size or quality."""
import cv2
import numpy as np

from support.pictures import images

MAX_DIFFERING_BITS = 24  # of 256
MAX_COLOUR_DIFFERENCE = 8  # of 255; tells plain pictures apart, whose bits are all noise


def signature(picture: np.ndarray) -> str:
    """The mean colour, then whether each of the lowest 16x16 frequencies is above their median."""
    small = images.resize(picture, 64, 64)
    frequencies = cv2.dct(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32))[:16, :16]
    bits = np.packbits(frequencies > np.median(frequencies))
    return (small.mean((0, 1)).astype(np.uint8).tobytes() + bits.tobytes()).hex()


class Seen:
    def __init__(self) -> None:
        self._signatures = bytearray()

    def add(self, text: str) -> None:
        self._signatures += bytes.fromhex(text)

    def has_like(self, text: str) -> bool:
        if not self._signatures:
            return False
        new = np.frombuffer(bytes.fromhex(text), np.uint8)
        known = np.frombuffer(self._signatures, np.uint8).reshape(-1, len(new))
        near, = cv2.BFMatcher(cv2.NORM_HAMMING).radiusMatch(new[None, 3:], known[:, 3:], MAX_DIFFERING_BITS)
        return any(np.abs(known[match.trainIdx, :3].astype(int) - new[:3]).max() <= MAX_COLOUR_DIFFERENCE
                   for match in near)
