"""Features of pictures, kept on disk under a name that describes the pictures' contents."""
import contextlib
import zipfile
from typing import Callable

import numpy as np

from support import files

FORMAT = 1  # part of each entry's name; raise it when any preprocessing changes


def remembered(name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """A damaged entry is computed again, and a cache that cannot be written changes no result."""
    with contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        with np.load(str(files.cache_folder("features") / f"{FORMAT}-{name}.npz")) as stored:
            return stored["rows"]
    rows = compute()
    with contextlib.suppress(OSError):
        with files.atomic(files.cache_folder("features") / f"{FORMAT}-{name}.npz") as file:
            np.savez(file, rows=rows)
    return rows
