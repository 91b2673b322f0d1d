"""The decoded pictures, their split, and the batches of an epoch."""
import hashlib
import itertools
from pathlib import Path
from typing import Dict, Iterator, List, Sequence, Tuple

import cv2
import numpy as np

from classify.labels import files_by_class
from classify.preprocessing import Preprocessing
from classify.settings import TRAINING_SHARE, Settings
from support import progress, randomness, ranks
from support.errors import UserError
from support.pictures.decoding import decode_or_skip
from support.pictures.store import ArrayStore


def distinct(pictures: Iterator[Tuple[Path, np.ndarray]],
             seen: Dict[bytes, Path]) -> Iterator[Tuple[Path, np.ndarray]]:
    """Only the first of equal pictures, so that none can be on both sides of a split."""
    for path, picture in pictures:
        first = seen.setdefault(hashlib.sha256(picture.tobytes()).digest(), path)
        if first == path:
            yield path, picture
        else:
            progress.write(f"skipped: {path} is the same picture as {first}")


class Dataset:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.preprocessing = settings, Preprocessing(settings.resize)
        classes = files_by_class(Path(settings.data))
        self.classes = list(classes)
        self.paths: List[Path] = []
        self.store = ArrayStore()

        each = max(2, settings.count // len(classes)) if settings.count else None
        rows = []
        seen: Dict[bytes, Path] = {}
        for name, paths in classes.items():
            first = len(self.paths)
            for path, crop in itertools.islice(distinct(decode_or_skip(paths, self._crop), seen), each):
                self.paths.append(path)
                self.store.append(crop)
            rows.append(np.arange(first, len(self.paths)))
            if len(rows[-1]) < 2:
                raise UserError(f"class {name} has {len(rows[-1])} usable picture(s) and needs one to "
                                "train and one to validate; add some, or remove the class")
        self.labels = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        if settings.count:
            rows = [row[:min(map(len, rows))] for row in rows]
        if settings.shuffled_split:
            rows = list(map(randomness.stream(settings.seed, "split").permutation, rows))
        training, validation = zip(*(np.split(row, [int(TRAINING_SHARE * len(row))]) for row in rows))
        self.training, self.validation = np.concatenate(training), np.sort(np.concatenate(validation))
        if len(self.training) < ranks.count() or settings.batch_size < ranks.count():
            raise UserError(f"{ranks.count()} ranks cannot share these batches; use fewer")

    def _crop(self, path: Path) -> np.ndarray:
        return self.preprocessing.cropped(self.preprocessing.decode(path))

    @property
    def fingerprint(self) -> str:
        described = repr((self.store.fingerprint, self.classes, self.labels.tolist()))
        return hashlib.sha256(described.encode()).hexdigest()

    @property
    def batches_per_epoch(self) -> int:
        """The last may be short. One too short for the ranks to share joins the one before."""
        return (len(self.training) - ranks.count()) // self.settings.batch_size + 1

    def batch(self, step: int) -> np.ndarray:
        epoch, number = divmod(step, self.batches_per_epoch)
        order = randomness.epoch_order(self.settings.seed, epoch, len(self.training))
        size, is_last = self.settings.batch_size, number == self.batches_per_epoch - 1
        return self.training[order[number * size:None if is_last else (number + 1) * size]]

    def plain(self, rows: Sequence[int]) -> np.ndarray:
        return self.preprocessing.normalised([self.store[row] for row in rows])

    def augmented(self, rows: np.ndarray, step: int) -> np.ndarray:
        """This rank's share of a training batch."""
        settings, mine = self.settings, ranks.share(len(rows))
        dice = randomness.stream(settings.seed, "augment", step).random_sample((len(rows), 4))[mine]
        crops = []
        for row, (horizontal, vertical, *_) in zip(rows[mine], dice):
            crop = self.store[row]
            if horizontal < settings.horizontal_flip:
                crop = cv2.flip(crop.reshape(-1, crop.shape[-1]), 1).reshape(crop.shape)
            crops.append(crop[:, ::-1] if vertical < settings.vertical_flip else crop)
        return self.preprocessing.normalised(crops, 1 + settings.brightness * (2 * dice[:, 2:] - 1))
