"""The training pictures, and everything that one iteration draws at random."""
from pathlib import Path
from typing import Optional

import cv2
import numpy as np

from dcgan.recipes import Z_DIM, Settings
from support import randomness, ranks
from support.errors import UserError
from support.pictures import images, listing
from support.pictures.decoding import decode_or_skip
from support.pictures.store import ArrayStore

BUILT_IN_FACES = Path(__file__).with_name("orl_faces.png")  # 112x92 each, one above the other


def load(data: Optional[str], size: int) -> ArrayStore:
    if data is None:
        faces = [images.square(face, size) for face in images.read(BUILT_IN_FACES).reshape(-1, 112, 92, 3)]
        return ArrayStore(view for face in faces for view in (face, face[:, ::-1]))
    source, store = Path(data), ArrayStore()
    paths = listing.training_files(source)
    for path, picture in decode_or_skip(paths, lambda p: images.read_square(p, size)):
        store.append(picture, listing.name_within(source, path))
    if not store:
        raise UserError(f"{data} has no readable pictures; give a folder of pictures or a map file")
    return store


def to_network(pictures: np.ndarray) -> np.ndarray:
    """(n, height, width, RGB) in [0, 255] -> (n, BGR, height, width) in [-1, 1]"""
    planes = np.array(pictures[..., ::-1].transpose(0, 3, 1, 2), np.float32, order="C")
    planes -= 127.5
    planes /= 127.5
    return planes


def to_pictures(outputs: np.ndarray) -> np.ndarray:
    """The inverse of `to_network`, in the 8 bits that a user would save."""
    levels = np.rint(outputs * 127.5 + 127.5).clip(0, 255).astype(np.uint8)
    return np.stack([cv2.merge(list(planes[::-1])) for planes in levels])


def jitter(picture: np.ndarray, brightness: float, contrast: float, saturation: float) -> np.ndarray:
    """CNTK's `transforms.color`. Each amount is a fraction, and 0 changes nothing."""
    shift = brightness * np.mean(cv2.mean(picture)[:3])
    values = (picture * np.float32(1 + contrast) + np.float32(shift)).clip(0, 255)
    hsv = cv2.cvtColor(values, cv2.COLOR_RGB2HSV)
    hsv[..., 1] = np.minimum(hsv[..., 1] * (1 + saturation), 1)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)


def real_batch(store: ArrayStore, settings: Settings, number: int) -> np.ndarray:
    """The run's `number`th batch. Epochs run into each other, so every batch is full."""
    size, mine = settings.batch_size, ranks.share(settings.batch_size)
    places = (divmod(place, len(store)) for place in range(number * size, (number + 1) * size)[mine])
    pictures = [store[randomness.epoch_order(settings.seed, epoch, len(store))[place]]
                for epoch, place in places]
    random = randomness.stream(settings.seed, "jitter", number)
    amounts = random.uniform(-settings.jitter, settings.jitter, (size, 3))[mine]
    batch = np.empty((len(pictures), 3, *pictures[0].shape[:2]), np.float32)
    for row, (picture, amount) in enumerate(zip(pictures, amounts)):  # one by one, to stay in the cache
        batch[row] = to_network((jitter(picture, *amount) if settings.jitter else picture)[None])
    return batch


class Draws:
    """One iteration's data and noise. Each call gives this rank's rows of a new global batch."""

    def __init__(self, store: ArrayStore, settings: Settings, step: int) -> None:
        self.store, self.step, self._size = store, step, settings.batch_size
        self._random = randomness.stream(settings.seed, "noise", step)
        first = (step - 1) * settings.D_steps
        self._real = [real_batch(store, settings, first + k) for k in range(settings.D_steps)]

    def _mine(self, values: np.ndarray) -> np.ndarray:
        return values[ranks.share(self._size)].astype(np.float32)

    def real(self) -> np.ndarray:
        return self._real.pop(0)

    def noise(self) -> np.ndarray:
        return self._mine(self._random.standard_normal((self._size, Z_DIM)))

    def uniform(self, *shape: int) -> np.ndarray:
        return self._mine(self._random.random_sample((self._size, *shape)))

    def shifts(self, reach: int) -> np.ndarray:
        """(n, 2): whole pixels to the right and down, from -reach to reach."""
        choices = 2 * reach + 1
        return (self.uniform(2) * choices).astype(int) % choices - reach  # float32 may round a die up to 1
