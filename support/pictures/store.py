"""Pictures are decoded once, onto disk, so that memory does not grow with their number."""
import hashlib
import os
import sys
import tempfile
import threading
import zlib
from typing import Any, Dict, Iterable, Iterator, List, Sequence, Tuple

import numpy as np


class ArrayStore:
    """A list of arrays in a nameless temporary file."""

    def __init__(self, arrays: Iterable[np.ndarray] = ()) -> None:
        # Not /tmp, which many systems keep in memory.
        self._folder = os.environ.get("TMPDIR") or ("/var/tmp" if sys.platform == "linux" else None)
        self._lock = threading.Lock()  # of the file's position
        self._file = tempfile.TemporaryFile(dir=self._folder)
        self._places: List[Tuple[int, int, Any, Tuple[int, ...]]] = []  # offset, bytes, type, shape
        self._names: List[str] = []
        for array in arrays:
            self.append(array)

    def append(self, array: np.ndarray, name: str = "") -> None:
        data = array.tobytes()
        try:
            with self._lock:
                offset = self._file.seek(0, os.SEEK_END)
                self._file.write(data)
                self._file.flush()
        except OSError as error:
            raise OSError(error.errno, f"{error.strerror}; set TMPDIR to a folder with room for "
                          "the decoded pictures", self._folder) from None
        self._places.append((offset, len(data), array.dtype, array.shape))
        self._names.append(name)

    def keep(self, indices: Sequence[int]) -> None:
        """Only these, in this order."""
        self._places = [self._places[index] for index in indices]
        self._names = [self._names[index] for index in indices]

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: int) -> np.ndarray:
        offset, size, dtype, shape = self._places[index]
        with self._lock:
            self._file.seek(offset)
            data = self._file.read(size)
        return np.frombuffer(data, dtype).reshape(shape)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.__getitem__, range(len(self)))

    def take(self, indices: Iterable[int]) -> np.ndarray:
        return np.stack([self[index] for index in indices])

    @property
    def checksums(self) -> Dict[str, int]:
        """By name, to say which pictures changed when the fingerprint has."""
        return {name: zlib.crc32(self[index]) for index, name in enumerate(self._names) if name}

    @property
    def fingerprint(self) -> str:
        """Of the contents and their order, so that data may move but not change."""
        checksum = hashlib.sha256()
        for array in self:
            checksum.update(array)
            checksum.update(str(array.shape).encode())
        return checksum.hexdigest()
