"""Pictures are decoded once, onto disk, so that memory does not grow with their number."""
import hashlib
import os
import tempfile
from typing import Any, Iterable, List, Tuple

import numpy as np


class ArrayStore:
    """A list of arrays in a nameless temporary file."""

    def __init__(self, arrays: Iterable[np.ndarray] = ()) -> None:
        # Not /tmp, which many systems keep in memory.
        self._folder = os.environ.get("TMPDIR") or "/var/tmp"
        self._file = tempfile.TemporaryFile(dir=self._folder)
        self._places: List[Tuple[int, int, Any, Tuple[int, ...]]] = []  # offset, bytes, type, shape
        for array in arrays:
            self.append(array)

    def append(self, array: np.ndarray) -> None:
        data, offset = array.tobytes(), self._file.tell()
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise OSError(error.errno, f"{error.strerror}; set TMPDIR to a folder with room for "
                          "the decoded pictures", self._folder) from None
        self._places.append((offset, len(data), array.dtype, array.shape))

    def keep(self, indices: Iterable[int]) -> None:
        """Only these, in this order."""
        self._places = [self._places[index] for index in indices]

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: int) -> np.ndarray:
        offset, size, dtype, shape = self._places[index]
        return np.frombuffer(os.pread(self._file.fileno(), size, offset), dtype).reshape(shape)

    def take(self, indices: Iterable[int]) -> np.ndarray:
        return np.stack([self[index] for index in indices])

    @property
    def fingerprint(self) -> str:
        """Of the contents and their order, so that data may move but not change."""
        checksum = hashlib.sha256()
        for index in range(len(self)):
            array = self[index]
            checksum.update(array)
            checksum.update(str(array.shape).encode())
        return checksum.hexdigest()
