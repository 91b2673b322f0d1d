"""Decoding many files on all cores, where any of them may be no good."""
from pathlib import Path
from typing import Callable, Iterator, Sequence, Tuple, TypeVar, Union

from support import progress
from support.pictures.errors import BadPicture
from support.threads import map_ahead

Decoded = TypeVar("Decoded")


def decode_each(paths: Sequence[Path], decode: Callable[[Path], Decoded]
                ) -> Iterator[Tuple[Path, Union[Decoded, BadPicture]]]:
    """Each file, in order, with its result or with the reason that it has none."""
    def attempt(path: Path) -> Tuple[Path, Union[Decoded, BadPicture]]:
        try:
            return path, decode(path)
        except BadPicture as reason:
            return path, reason
    return iter(progress.bar(map_ahead(attempt, paths, ahead=8), "reading",
                             total=len(paths), unit=" files", leave=False))


def decode_or_skip(paths: Sequence[Path], decode: Callable[[Path], Decoded]
                   ) -> Iterator[Tuple[Path, Decoded]]:
    """The good files with their results. The others are named on standard error."""
    for path, result in decode_each(paths, decode):
        if isinstance(result, BadPicture):
            progress.write(f"skipped: {path} {result}")
        else:
            yield path, result
