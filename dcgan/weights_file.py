"""A generator as an `.npz` of named arrays: the form in which it travels to and from a port."""
import itertools
import zipfile
from pathlib import Path
from typing import Dict, List, Mapping

import numpy as np

from support import files

FORMAT = 1
NAME, DISCRIMINATOR_NAME = "dcgan_generator.npz", "dcgan_discriminator.npz"


def holds_generator(path: Path) -> bool:
    if not zipfile.is_zipfile(str(path)):
        return False
    with files.sound_zip(path), zipfile.ZipFile(str(path)) as archive:
        return "G_out.weight.npy" in archive.namelist()


def write(path: Path, weights: Mapping[str, np.ndarray]) -> None:
    flat = {name: value if value.ndim == 4 else value.ravel() for name, value in weights.items()}
    with files.atomic(path) as file:
        np.savez(file, format=FORMAT, **flat)


def read(path: Path) -> Dict[str, np.ndarray]:
    weights = files.read_npz(path)
    files.require_format(path, int(weights.pop("format", FORMAT)), FORMAT)
    return weights


def widths(weights: Mapping[str, np.ndarray]) -> List[int]:
    """A generator's channels, from its largest map down: those that each layer after the first reads."""
    later = itertools.takewhile(weights.__contains__, (f"G{level}.weight" for level in itertools.count(1)))
    return [len(weights[name]) for name in (*later, "G_out.weight")][::-1]


def size(weights: Mapping[str, np.ndarray]) -> int:
    return 4 << len(widths(weights))
