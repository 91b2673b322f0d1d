"""What the GANs' data pipeline draws at random, which CNTK's trainers and the PyTorch port share."""
from dataclasses import replace

import numpy as np

from dcgan import data
from dcgan.recipes import Settings
from support.pictures.store import ArrayStore

PICTURES, EPOCHS, ITERATIONS = 64, 2, 2


def _numbered_pictures() -> ArrayStore:
    return ArrayStore(np.full((1, 1, 3), number, np.uint8) for number in range(PICTURES))


def order(settings: Settings) -> np.ndarray:
    """(epochs, pictures): the places of the pictures, as the first batches take them."""
    store, whole_epochs = _numbered_pictures(), replace(settings, batch_size=PICTURES, jitter=0)
    return np.stack([data.to_pictures(data.real_batch(store, whole_epochs, epoch))[:, 0, 0, 0]
                     for epoch in range(EPOCHS)])


def noise(settings: Settings) -> np.ndarray:
    """(steps, batch, 100): z for the first steps, of D and of G."""
    iterations = [data.Draws(_numbered_pictures(), settings, step + 1) for step in range(ITERATIONS)]
    return np.stack([draws.noise() for draws in iterations for _ in range(2)])
