"""From 8-bit RGB pictures to Inception's features and logits, a batch at a time."""
from pathlib import Path
from typing import Callable, Iterable, NamedTuple, Optional

import cv2
import numpy as np
from more_itertools import chunked
from PIL import Image

from cntk_common import models, pretrained
from cntk_common.engine import C
from inception_score.network import FEATURES, SIDE, inception_v3
from inception_score.weights import WEIGHTS
from support import downloads, progress


class Activations(NamedTuple):
    features: np.ndarray
    logits: np.ndarray


def split(rows: np.ndarray) -> Activations:
    return Activations(rows[:, :FEATURES], rows[:, FEATURES:])


def prepare(picture: np.ndarray) -> np.ndarray:
    """Bilinear in float with half-pixel centres, antialiased when shrinking; (3, 299, 299)."""
    planes = (plane.astype(np.float32) for plane in cv2.split(picture))
    resized = [np.asarray(Image.fromarray(plane).resize((SIDE, SIDE), Image.BILINEAR)) for plane in planes]
    return np.stack(resized) / np.float32(127.5) - 1


class Inception:
    def __init__(self, weights_file: Optional[Path], batch_size: int) -> None:
        self._weights_file, self._batch_size = weights_file, batch_size
        self._evaluate: Optional[Callable[[np.ndarray], np.ndarray]] = None

    def load(self) -> Callable[[np.ndarray], np.ndarray]:
        if self._evaluate is None:
            weights = pretrained.read_safetensors(downloads.fetch_exactly(WEIGHTS, self._weights_file))
            self._evaluate = models.evaluator(C.splice(*inception_v3(weights)))
        return self._evaluate

    def run(self, prepared: Iterable[np.ndarray], count: int, title: str) -> np.ndarray:
        """A row of features and logits for each picture, of which there are at most `count`."""
        evaluate = self.load()
        rows, done = np.empty((count, FEATURES + 1000), np.float32), 0
        with progress.bar(None, title, total=count, unit=" pictures") as bar:
            for batch in chunked(prepared, self._batch_size):
                rows[done:done + len(batch)] = evaluate(np.stack(batch))
                done += len(batch)
                bar.update(len(batch))
        return rows[:done]
