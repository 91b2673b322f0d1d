"""Pictures in an .npz or .npy file, read one by one: `np.load` would hold them all."""
import zipfile
from pathlib import Path
from typing import IO, Iterator, Optional, Tuple

import numpy as np

from support import files, kinds
from support.errors import UserError

_FORMS = "(n, height, width, 3) for RGB, or (n, height, width) for grey"


def _open(path: Path) -> IO[bytes]:
    if path.suffix.lower() == ".npy":
        return path.open("rb")
    archive = zipfile.ZipFile(str(path))
    names = archive.namelist()
    if "images.npy" in names or len(names) == 1:
        return archive.open("images.npy" if "images.npy" in names else names[0])
    if {"mu.npy", "sigma.npy"} <= set(names):
        raise UserError(f"{path} is {kinds.describe(path)}; give the pictures themselves")
    raise UserError(f"{path} has the arrays {names[:10]}; name the one with the pictures `images`")


def _as_stack(shape: Tuple[int, ...]) -> Optional[Tuple[int, ...]]:
    """With axes for the number of pictures and for colour. None where it could be read in two ways."""
    if len(shape) == 3 and shape[2] <= 4:  # one picture, not many narrow strips
        shape = (1, *shape)
    elif len(shape) == 3 and shape[0] != 3:  # three might be the planes of one
        shape = (*shape, 1)
    has_colours = len(shape) == 4 and (shape[3] in (1, 3) or shape[1] in (1, 3) and shape[3] > 4)
    return shape if has_colours and 0 not in shape else None


class PictureArray:
    def __init__(self, path: Path) -> None:
        self._path = path
        with files.sound_zip(path):
            self._file = _open(path)
            version = np.lib.format.read_magic(self._file)
            read_header = getattr(np.lib.format, f"read_array_header_{min(version[0], 2)}_0")
            shape, fortran_order, dtype = read_header(self._file)
        stack = _as_stack(shape)
        if dtype != np.uint8 or fortran_order or stack is None:
            raise UserError(f"{path} holds {dtype} {shape}; save the pictures as uint8 in C order, {_FORMS}")
        self.count, self._shape = stack[0], stack[1:]
        self._is_planar = stack[3] > 3
        height, width = stack[2:] if self._is_planar else stack[1:3]
        self.size = (width, height)

    def __iter__(self) -> Iterator[np.ndarray]:
        with files.sound_zip(self._path):
            for _ in range(self.count):
                data = self._file.read(int(np.prod(self._shape)))
                picture = np.frombuffer(data, np.uint8).reshape(self._shape)
                picture = picture.transpose(1, 2, 0) if self._is_planar else picture
                yield np.ascontiguousarray(picture.repeat(3 // picture.shape[2], axis=2))
