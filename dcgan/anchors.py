"""Anchors give each training picture a z of its own, at which G must draw it.

D only asks that samples look real, which a few faces can do. With anchors, G cannot drop the others.
Like pictures have like anchors, so an ordinary z falls between them and gives a new face.
"""
import functools
from typing import Dict

import numpy as np

from dcgan.data import Draws, to_network
from dcgan.recipes import Z_DIM, Stable
from support import ranks
from support.pictures.store import ArrayStore

THUMBNAIL = 16  # pixels a side
MOST_PICTURES = 4096  # from which the principal components are taken
LEAST_DEVIATION = 1e-3  # of a component; less is the rounding of the pictures to 8 bits
NOISE = 0.14  # the deviation of z round an anchor


def _thumbnails(x: np.ndarray) -> np.ndarray:
    """(n, 3, size, size) -> (n, 768)"""
    block = x.shape[-1] // THUMBNAIL
    rows = x.reshape(len(x), 3 * THUMBNAIL, block, -1).mean(2)
    return rows.reshape(len(x), -1, block).mean(2, np.float64)


class Anchors:
    """A picture's anchor is its first principal components, scaled to the unit variance of z."""

    def __init__(self, store: ArrayStore) -> None:
        chosen = np.linspace(0, len(store) - 1, min(len(store), MOST_PICTURES)).round().astype(int)
        thumbnails = np.concatenate([_thumbnails(to_network(store.take([index]))) for index in chosen])
        self._mean = thumbnails.mean(0)
        scores, lengths, axes = np.linalg.svd(thumbnails - self._mean, full_matrices=False)
        deviations = lengths / np.sqrt(len(thumbnails))
        signs = np.where(scores[0] < 0, -1, 1)  # which libraries choose differently
        count = min(Z_DIM, np.count_nonzero(deviations > LEAST_DEVIATION))
        self._projection = axes[:count].T * signs[:count] / deviations[:count]

    def near(self, x: np.ndarray, z: np.ndarray) -> np.ndarray:
        """The noise `z`, moved to the pictures' anchors. Under 101 pictures leave some of it as it is."""
        anchors = (_thumbnails(x) - self._mean) @ self._projection
        moved, count = z.copy(), anchors.shape[1]
        moved[:, :count] = np.sqrt(1 - NOISE ** 2) * anchors + NOISE * z[:, :count]
        return moved


_anchors_of = functools.lru_cache(maxsize=1)(Anchors)


def G_inputs(draw: Draws, x_real: np.ndarray, settings: Stable) -> Dict[str, np.ndarray]:
    """Every second sample of G's step is `anchored`, to the real picture in its row."""
    z = draw.noise()
    if not settings.anchor_weight:
        return {"z": z}
    anchored = (np.arange(settings.batch_size) % 2)[ranks.share(settings.batch_size), None]
    return {"z": np.where(anchored, _anchors_of(draw.store).near(x_real, z), z), "x_real": x_real,
            "anchored": anchored.astype(np.float32)}
