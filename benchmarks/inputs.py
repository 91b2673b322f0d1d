"""Made-up inputs, so that the benchmarks need no data set."""
import itertools
from pathlib import Path
from typing import Iterator

import numpy as np

from dcgan import data, recipes
from dcgan.data import BUILT_IN_FACES
from support.pictures import images
from support.threads import map_ahead


def photo(seed: int, width: int, height: int) -> np.ndarray:
    random = np.random.RandomState(seed)
    coarse, fine = (images.resize(random.randint(256, size=(height // step, width // step, 3),
                                                 dtype=np.uint8),
                                  width, height) for step in (40, 3))
    return coarse // 4 * 3 + fine // 4


def gan_settings(name: str, size: int, batch_size: int) -> recipes.Settings:
    preset = recipes.GradientPenalty() if name == "GP" else recipes.PRESETS[name]
    return recipes.resolve(preset, {"size": size, "batch_size": batch_size})


def endless_draws(settings: recipes.Settings) -> Iterator[data.Draws]:
    """From the built-in faces, prepared ahead as in a run."""
    store = data.load(None, settings.size)
    return map_ahead(lambda step: data.Draws(store, settings, step), itertools.count(1), threads=1)


def pets(folder: Path, count: int) -> Path:
    """JPEGs of the size of Kaggle's."""
    folder.mkdir()
    for number in range(count):
        images.write(folder / f"{('cat', 'dog')[number % 2]}.{number // 2}.jpg", photo(number, 480, 360))
    return folder


def portraits(folder: Path, count: int, width: int, height: int) -> Path:
    folder.mkdir()
    faces = images.read(BUILT_IN_FACES).reshape(-1, 112, 92, 3)
    for number in range(count):
        picture, (w, h) = photo(number, width, height), (height * 92 // 224, height // 2)
        picture[h // 2:h // 2 + h, w // 2:w // 2 + w] = images.resize(faces[number % len(faces)], w, h)
        images.write(folder / f"{number}.jpg", picture)
    return folder
