"""Map files: the article's lists of pictures, one `path<TAB>label` a line."""
import os
import re
from pathlib import Path
from typing import Iterable, List

from support import files, text

NAME = "train_dcgan_map.txt"
# `[id<TAB>]path<TAB>label`, also as spreadsheets quote it and as editors untab it.
_MAP_LINE = re.compile(r'(?:\d+\t(?=.*\t))?(.*?)(?: *\t.*|[,; ]+"?\d+(?:[.,]0+)?"?)?')


def read(map_file: Path) -> List[Path]:
    paths = []
    for line in text.read_lines(map_file):
        name = _MAP_LINE.fullmatch(line).group(1).strip('"')  # type: ignore
        name = os.path.expanduser(os.fsdecode(name.replace("\\", "/").encode()))
        paths.append(map_file.parent / name)
    return paths


def write(map_file: Path, pictures: Iterable[Path]) -> None:
    """With paths relative to the map, so that its folder may move."""
    names = (picture.relative_to(map_file.parent).as_posix() for picture in pictures)
    files.write_bytes(map_file, b"".join(os.fsencode(name) + b"\t0\n" for name in names))
