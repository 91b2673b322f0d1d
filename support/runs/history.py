"""A run's numbers, row by row. Checkpoints hold them, and the CSV is a view that users may treat freely."""
import contextlib
import io
import re
from pathlib import Path
from typing import Mapping, Optional, Sequence

from support import cli, files, tables, text
from support.tables import Table


class History:
    def __init__(self, path: Path, columns: Sequence[str], restored: Optional[bytes]) -> None:
        self._path, self._columns = path, columns
        self.content = bytearray(restored or ",".join(columns).encode() + b"\n")

    def add(self, figures: Mapping[str, float]) -> bytes:
        row = ",".join(f"{figures[name]:.9g}" for name in self._columns).encode() + b"\n"
        self.content += row
        return row

    def show(self, row: bytes) -> None:
        with self._path.open("ab") as file:
            file.write(row)

    def show_all(self) -> None:
        """The file is replaced only if it has to be, so that `tail -f` can follow it."""
        if not (self._path.exists() and self._path.read_bytes() == self.content):
            files.write_bytes(self._path, self.content)

    def take_from_view(self, rows: int) -> None:
        """For a checkpoint that holds no history. A spreadsheet may have saved the file since."""
        lines = text.read_lines(self._path) if self._path.exists() else []
        for line in lines:
            cells = re.split("[;\t]", line.replace(",", ".")) if re.search("[;\t]", line) else line.split(",")
            with contextlib.suppress(ValueError):
                values = [float(cell.strip('" ')) for cell in cells[:len(self._columns)]]
                if len(values) == len(self._columns) and values[0] <= rows:
                    self.add(dict(zip(self._columns, values)))
        lacking = rows + 1 - self.content.count(b"\n")
        if lacking > 0:
            cli.note(f"{self._path} lacks {lacking} of its first {rows} rows, and will keep that gap.")

    def table(self) -> Table:
        return tables.read_csv(io.BytesIO(self.content))
