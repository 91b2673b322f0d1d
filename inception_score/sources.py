"""Whatever can be scored, as one stream of pictures."""
import collections
from pathlib import Path
from typing import Any, Callable, Iterator, List, NamedTuple, Optional, Tuple

import numpy as np

from dcgan import weights_file
from dcgan.generator import Generator
from inception_score.arrays import PictureArray
from support import cli, kinds, randomness
from support.errors import UserError
from support.pictures import images, listing
from support.pictures.decoding import decode_or_skip
from support.threads import map_ahead

GENERATED = 5000  # unless --count says otherwise
ONE_SIZE = 0.9  # the share of samples that makes a size theirs
ARRAYS, MAPS = (".npz", ".npy"), (".txt", ".tsv", ".csv")
Transform = Callable[[np.ndarray], Any]
Size = Tuple[int, int]  # width, height


class Pictures(NamedTuple):
    most: int  # files may prove unreadable
    size: Optional[Size]  # None where they have many
    stream: Callable[[Transform], Iterator[Any]]  # transforms them on all cores


def _chosen(total: int, count: Optional[int], seed: int) -> np.ndarray:
    """A seeded sample, since the first few of a sorted set may all be of one class."""
    return np.sort(randomness.stream(seed, "sample").permutation(total)[:count])


def _from_generator(source: Path, count: Optional[int], seed: int) -> Pictures:
    generator, total = Generator(source), count or GENERATED
    return Pictures(total, (generator.size, generator.size), lambda transform: map_ahead(
        transform, generator.sample(total, seed), ahead=4))


def _is_sheet(size: Size, of: Size) -> bool:
    """Tiled with gaps of two pixels, as we and torchvision do it, or many to a side with none."""
    def tiles(gap: int) -> List[float]:
        return [(whole - gap) / (side + gap) for whole, side in zip(size, of)]

    return (all(count.is_integer() for count in tiles(2)) and max(tiles(2)) > 1
            or all(count.is_integer() for count in tiles(0)) and max(tiles(0)) >= 5)


def _samples(paths: List[Path]) -> Tuple[List[Path], Optional[Size]]:
    """Less the sheets and animations that were made of them; and the size that nearly all of them have."""
    headers = dict(decode_or_skip(paths, images.header))
    stills = collections.Counter(header.size for header in headers.values() if not header.is_animated)
    usual, count = stills.most_common(1)[0] if stills else ((0, 0), 0)
    kept = []
    for path in filter(headers.__contains__, paths):
        if 2 * count > len(headers) and (headers[path].is_animated or _is_sheet(headers[path].size, usual)):
            cli.note(f"skipped: {path} is a sheet or an animation, among samples of {usual[0]}x{usual[1]}")
        else:
            kept.append(path)
    return kept, usual if count and count >= ONE_SIZE * len(kept) else None


def _from_files(source: Path, count: Optional[int], seed: int, at_least: Optional[int]) -> Pictures:
    listed = listing.training_files(source)
    paths, size = _samples([path for path in listed if not listing.is_our_mirror(path)])
    paths = [paths[index] for index in _chosen(len(paths), count, seed)]
    return Pictures(len(paths), size, lambda transform: (
        picture for _, picture in decode_or_skip(paths, lambda p: transform(images.read(p, at_least)))))


def _from_array(source: Path, count: Optional[int], seed: int) -> Pictures:
    array = PictureArray(source)
    chosen = set(_chosen(array.count, count, seed))
    return Pictures(len(chosen), array.size, lambda transform: map_ahead(
        transform, (picture for index, picture in enumerate(array) if index in chosen), ahead=4))


def holds_pictures(source: Path) -> bool:
    """Rather than a model."""
    if not source.exists():
        raise UserError(f"{source} does not exist")
    if source.is_dir():
        has_model = any(source.glob("*.model")) or (source / weights_file.NAME).exists()
        return not (has_model or kinds.describe(source))
    return source.suffix.lower() in (*ARRAYS, *MAPS) and not weights_file.holds_generator(source)


def open_pictures(source: Path, count: Optional[int] = None, seed: int = 0,
                  at_least: Optional[int] = None) -> Pictures:
    if not holds_pictures(source):
        return _from_generator(source, count, seed)
    if source.is_file() and source.suffix.lower() in ARRAYS:
        return _from_array(source, count, seed)
    return _from_files(source, count, seed, at_least)
