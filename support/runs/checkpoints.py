"""Which checkpoints a run keeps, and when it writes one. What is inside is the trainer's affair."""
import errno
import time
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any, Callable, List, Optional, TypeVar

import numpy as np

from support import cli, files
from support.errors import UserError, is_out_of_memory

Loaded = TypeVar("Loaded")
KEPT = 2
SECONDS_BETWEEN = 180
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, EOFError, ValueError, NotImplementedError,
           RuntimeError, OSError)


class Schedule:
    """By time, and every so many steps if the user asks for that."""

    def __init__(self, every: Optional[int]) -> None:
        self._every, self._last = every, time.monotonic()

    def is_due(self, step: int) -> bool:
        is_counted = bool(self._every and step % self._every == 0)
        return is_counted or time.monotonic() - self._last > SECONDS_BETWEEN

    def restart(self) -> None:
        self._last = time.monotonic()


def require_finite(values: Any, step: int) -> None:
    if not np.isfinite(values).all():
        raise UserError(f"training diverged at iteration {step}: a loss or weight is not finite. "
                        "The last good checkpoint is kept; start a run with a lower --learning-rate")


def _newest_first(run: Path) -> List[Path]:
    return sorted(run.glob("checkpoint/[0-9]*.zip"), reverse=True)


def write_newest(run: Path, step: int, write: Callable[[IO[bytes]], None]) -> None:
    path = run / "checkpoint" / f"{step:010}.zip"
    with files.atomic(path) as file:
        write(file)
    kept = [other for other in _newest_first(run) if other <= path][:KEPT]  # later ones are damaged
    for other in set(_newest_first(run)) - set(kept):
        other.unlink()


def load_newest(run: Path, load: Callable[[Path], Loaded]) -> Optional[Loaded]:
    """From the newest sound checkpoint; None if the run was stopped before its first."""
    candidates = _newest_first(run)
    for path in candidates:
        try:
            with zipfile.ZipFile(str(path)) as archive:
                if archive.testzip():  # CNTK and PyTorch would both load damaged weights silently
                    raise zipfile.BadZipFile
            return load(path)
        except _DAMAGE as error:
            code = getattr(error, "errno", None)
            if is_out_of_memory(error) or code not in (None, errno.EINVAL, errno.EIO):
                raise  # the machine's trouble, which is no reason to give up a checkpoint
            if path != candidates[-1]:
                cli.note(f"{path} is damaged; trying the checkpoint before it")
    if candidates:
        raise UserError(f"every checkpoint of {run} is damaged; restore one from a backup, or "
                        "remove them to start this run again")
    return None
