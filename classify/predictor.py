"""A trained classifier, from a run or a bare model."""
from pathlib import Path
from typing import Iterator, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np
from more_itertools import chunked

from classify.preprocessing import Preprocessing
from cntk_common import models
from cntk_common.engine import C, Function
from support.errors import UserError
from support.pictures import images
from support.pictures.decoding import decode_or_skip

BATCH_SIZE = 8
LONGEST_COPY = 1024  # pixels


class Prediction(NamedTuple):
    path: Path
    probabilities: np.ndarray
    copy: Optional[np.ndarray]


class Trained(NamedTuple):
    model: Function
    classes: List[str]
    preprocessing: Preprocessing


def load(source: Path) -> Trained:
    model, description = models.load(source, "best.model")
    if description.get("kind") != "classifier":
        raise UserError(f"{source} is not a classifier; give a run or a model of classify.train")
    return Trained(model, description["classes"], Preprocessing(**description["preprocessing"]))


class Predictor:
    def __init__(self, source: Path) -> None:
        model, self.classes, self.preprocessing = load(source)
        self._evaluate = models.evaluator(C.softmax(model))  # which has its own copy of the weights

    def predict(self, paths: Sequence[Path], with_copies: bool = False) -> Iterator[Prediction]:
        def decode(path: Path) -> Tuple[np.ndarray, Optional[np.ndarray]]:
            picture = self.preprocessing.decode(path)
            x = self.preprocessing.normalised([self.preprocessing.cropped(picture)])
            return x, _fit_for_caption(picture) if with_copies else None

        for batch in chunked(decode_or_skip(paths, decode), BATCH_SIZE):
            probabilities = self._evaluate(np.concatenate([x for _, (x, _) in batch]))
            for (path, (_, copy)), row in zip(batch, probabilities):
                yield Prediction(path, row, copy)


def _fit_for_caption(picture: np.ndarray) -> np.ndarray:
    height, width = picture.shape[:2]
    scale = min(max(1, 160 / width), LONGEST_COPY / max(height, width))
    return images.resize(picture, max(1, round(width * scale)), max(1, round(height * scale)))
