"""A run's history as TensorBoard's scalars."""
import os
from pathlib import Path
from typing import Any

from cntk_common.engine import C
from cntk_common.loading import native
from support.tables import Table


class Board:
    def __init__(self, run: Path) -> None:
        self._folder = run / "tensorboard"
        self._writer: Any = None
        self._rows_shown = 0

    def _begin(self) -> Any:
        """TensorBoard cannot forget the rows that came after a checkpoint, so its log is written anew."""
        self._folder.mkdir(exist_ok=True)
        for log in self._folder.glob("events.out.tfevents.*"):
            log.unlink()
        self._rows_shown = 0
        ascii_name = f"/proc/self/fd/{os.open(self._folder, os.O_RDONLY)}"  # CNTK opens no other kind
        return C.logging.TensorBoardProgressWriter(log_dir=ascii_name)

    def show(self, history: Table) -> None:
        """The first column counts."""
        is_whole = self._writer and any(self._folder.glob("events.out.tfevents.*"))
        writer, self._writer = self._writer if is_whole else self._begin(), None  # until this has gone well
        with native.silenced():
            for step, *values in history.values[self._rows_shown:]:
                for name, value in zip(history.columns[1:], values):
                    writer.write_value(name, float(value), int(step))
            writer.flush()
        self._writer, self._rows_shown = writer, len(history)
