"""A run's history as TensorBoard's scalars."""
import os
import shutil
from pathlib import Path

from cntk_common.engine import C
from support.tables import Table


class Board:
    def __init__(self, run: Path) -> None:
        # TensorBoard cannot forget the rows that came after a checkpoint, so its log is written anew.
        folder = run / "tensorboard"
        shutil.rmtree(str(folder), ignore_errors=True)
        folder.mkdir()
        ascii_name = f"/proc/self/fd/{os.open(folder, os.O_RDONLY)}"  # CNTK opens no other kind
        self._writer = C.logging.TensorBoardProgressWriter(log_dir=ascii_name)
        self._rows_shown = 0

    def show(self, history: Table) -> None:
        """The first column counts."""
        for step, *values in history.values[self._rows_shown:]:
            for name, value in zip(history.columns[1:], values):
                self._writer.write_value(name, float(value), int(step))
        self._writer.flush()
        self._rows_shown = len(history)
