"""Whatever can be scored, as one stream of pictures."""
import zipfile
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Optional

import numpy as np

from dcgan import weights_file
from dcgan.generator import Generator
from support import files, randomness
from support.errors import UserError
from support.pictures import images, listing
from support.pictures.decoding import decode_or_skip
from support.threads import map_ahead

GENERATED = 5000  # unless --count says otherwise
Transform = Callable[[np.ndarray], np.ndarray]


class Pictures(NamedTuple):
    most: int  # files may prove unreadable
    size: Optional[int]  # of a generator
    stream: Callable[[Transform], Iterator[np.ndarray]]  # transforms them on all cores


def _chosen(total: int, count: Optional[int], seed: int) -> np.ndarray:
    """A seeded sample, since the first few of a sorted set may all be of one class."""
    return np.sort(randomness.stream(seed, "sample").permutation(total)[:count])


def _from_generator(source: Path, count: Optional[int], seed: int) -> Pictures:
    generator, total = Generator(source), count or GENERATED
    return Pictures(total, generator.size, lambda transform: map_ahead(
        transform, generator.sample(total, seed), ahead=4))


def _from_files(source: Path, count: Optional[int], seed: int, at_least: Optional[int]) -> Pictures:
    paths = listing.training_files(source)
    paths = [paths[index] for index in _chosen(len(paths), count, seed)]
    return Pictures(len(paths), None, lambda transform: (
        picture for _, picture in decode_or_skip(paths, lambda p: transform(images.read(p, at_least)))))


def _from_npz(source: Path, count: Optional[int], seed: int) -> Pictures:
    """Read picture by picture: `np.load` would hold the whole array."""
    with files.sound_zip(source):
        archive = zipfile.ZipFile(str(source))
        names = archive.namelist()
        if "images.npy" not in names and len(names) != 1:
            raise UserError(f"{source} has the arrays {names}; name the one with the pictures `images`")
        member = archive.open("images.npy" if "images.npy" in names else names[0])
        np.lib.format.read_magic(member)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(member)
    if dtype != np.uint8 or fortran_order or len(shape) < 3 or shape[3:] not in ((), (1,), (3,)) \
            or 0 in shape:
        raise UserError(f"{source} holds {dtype} {shape}; save the pictures as uint8 in C order, "
                        "(n, height, width, 3) for RGB or (n, height, width) for grey")
    chosen = set(_chosen(shape[0], count, seed))

    def read() -> Iterator[np.ndarray]:
        with files.sound_zip(source):
            for index in range(shape[0]):
                data = np.frombuffer(member.read(int(np.prod(shape[1:]))), np.uint8)
                picture = data.reshape(*shape[1:3], int(np.prod(shape[3:])))
                if index in chosen:
                    yield picture.repeat(3 // picture.shape[2], axis=2)

    return Pictures(len(chosen), None, lambda transform: map_ahead(transform, read(), ahead=4))


def open_pictures(source: Path, count: Optional[int] = None, seed: int = 0,
                  at_least: Optional[int] = None) -> Pictures:
    if not source.exists():
        raise UserError(f"{source} does not exist")
    if source.suffix.lower() == ".npz" and not weights_file.holds_generator(source):
        return _from_npz(source, count, seed)
    is_folder = source.is_dir() and not any(source.glob("*.model")) and not (source / "checkpoint").is_dir()
    if is_folder or source.suffix.lower() in (".txt", ".tsv", ".csv"):
        return _from_files(source, count, seed, at_least)
    return _from_generator(source, count, seed)
