"""Finding the pictures that repeat or mirror another, in time that grows with their number alone."""
from typing import Iterator, List, Sequence, Tuple

import cv2
import numpy as np

SIDE, COARSE_SIDE = 16, 4
# Root mean square in levels of 255, between thumbnails. It allows for saving again as JPEG.
TOLERANCE = 3.0
CANDIDATES = 4


def thumbnail(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(a.astype(np.float32) - b))))


def _close_pairs(these: np.ndarray, those: np.ndarray) -> Iterator[Tuple[int, int]]:
    """Places in two stacks of thumbnails, other than the same place."""
    from scipy.spatial import cKDTree  # slow to import

    def coarse(thumbnails: np.ndarray) -> np.ndarray:
        blocks = thumbnails.reshape(len(thumbnails), COARSE_SIDE, SIDE // COARSE_SIDE, COARSE_SIDE, -1)
        return blocks.mean((2, 4)).reshape(len(thumbnails), -1)

    _, nearest = cKDTree(coarse(those)).query(coarse(these), CANDIDATES,
                                              distance_upper_bound=TOLERANCE * COARSE_SIDE)
    for this, candidates in enumerate(nearest):
        for that in candidates[candidates < len(those)]:
            if that != this and _distance(these[this], those[that]) <= TOLERANCE:
                yield this, int(that)


def possible_copies(thumbnails: Sequence[np.ndarray]) -> List[int]:
    """The places of those that look like another. Only these can have the same pixels as another."""
    stack = np.array(thumbnails)
    return sorted({place for pair in _close_pairs(stack, stack) for place in pair}) if thumbnails else []


def mirror_groups(thumbnails: Sequence[np.ndarray]) -> List[int]:
    """For each picture, the first place among itself and its mirrors."""
    stack, first = np.array(thumbnails), list(range(len(thumbnails)))

    def root(place: int) -> int:
        return place if first[place] == place else root(first[place])

    for this, that in _close_pairs(stack[:, :, ::-1], stack) if thumbnails else ():
        # Two symmetrical pictures that are merely alike are as close without the mirror.
        if 3 * _distance(stack[this, :, ::-1], stack[that]) < _distance(stack[this], stack[that]):
            earlier, later = sorted((root(this), root(that)))
            first[later] = earlier
    return [root(place) for place in range(len(first))]
