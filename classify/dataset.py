"""A run's pictures as the batches of an epoch."""
import hashlib
from typing import Sequence

import numpy as np

from classify import first_selection
from classify.folders import TEST, TRAINING, VALIDATION
from classify.preprocessing import Preprocessing, flipped
from classify.selection import select
from classify.settings import Settings
from support import randomness, ranks
from support.errors import UserError


class Dataset:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        if settings.data_version == 1:
            selection = first_selection.select(settings, Preprocessing(settings.resize, longest=None))
        else:
            selection = select(settings, Preprocessing(settings.resize))
        self.classes, self.paths, self.labels, self.store, parts, longest = selection
        self.training, self.validation, self.test = parts[TRAINING], np.sort(parts[VALIDATION]), parts[TEST]
        self.preprocessing = Preprocessing(settings.resize, longest=None if settings.resize else longest)
        if len(self.training) < ranks.count() or settings.batch_size < ranks.count():
            raise UserError(f"{ranks.count()} ranks cannot share these batches; use fewer")

    @property
    def fingerprint(self) -> str:
        described = [self.store.fingerprint, self.classes, self.labels.tolist()]
        if self.settings.data_version > 1:  # the user's folders may decide the split
            described += [self.validation.tolist(), self.test.tolist()]
        return hashlib.sha256(repr(tuple(described)).encode()).hexdigest()

    def weights(self, rows: np.ndarray) -> np.ndarray:
        """For each of the rows, so that every class among them weighs the same. Their mean is 1."""
        if self.settings.data_version == 1:
            return np.ones(len(rows))
        counts = np.bincount(self.labels[rows])
        return len(rows) / (np.count_nonzero(counts) * counts[self.labels[rows]])

    @property
    def handicaps(self) -> np.ndarray:
        """Added to the logits in training, so that a rare class must win by a margin (Menon et al. 2021).

        Weights alone stop mattering once the few rare pictures are learned by heart.
        """
        weights = np.ones(len(self.classes))
        weights[self.labels[self.training]] = self.weights(self.training)
        return np.float32(np.log(weights.min() / weights) / 2)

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
        flips = dice[:, :2] < (settings.horizontal_flip, settings.vertical_flip)
        crops = [flipped(self.store[row], *its_flips) for row, its_flips in zip(rows[mine], flips)]
        return self.preprocessing.normalised(crops, 1 + settings.brightness * (2 * dice[:, 2:] - 1))
