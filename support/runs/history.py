"""A run's numbers, row by row, in a CSV file."""
import os
from pathlib import Path
from typing import Mapping, Sequence

from support import files, tables
from support.tables import Table


class History:
    def __init__(self, path: Path, columns: Sequence[str], rows_kept: int) -> None:
        """Rows past `rows_kept` came after the checkpoint, and go."""
        self._path, self._columns = path, columns
        lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
        rows = [line for line in lines[1:rows_kept + 1] if line.endswith(b"\n")]
        files.write_bytes(path, ",".join(columns).encode() + b"\n" + b"".join(rows))
        self._file = path.open("ab", buffering=0)

    def add(self, figures: Mapping[str, float]) -> None:
        self._file.write(",".join(f"{figures[name]:.9g}" for name in self._columns).encode() + b"\n")

    def flush(self) -> None:
        """Call before a checkpoint, which relies on the rows up to its step."""
        os.fsync(self._file.fileno())

    def table(self) -> Table:
        return tables.read_csv(self._path)
