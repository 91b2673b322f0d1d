"""Folders with one owner."""
from pathlib import Path

import filelock

from support import files
from support.errors import UserError

Lock = filelock.BaseFileLock


def own(folder: Path) -> Lock:
    """Own `folder` until the result is dropped or the process ends, however it ends."""
    lock = filelock.FileLock(str(folder / ".lock"))
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise UserError(f"another process is writing to {folder}; wait for it or stop it") from None
    files.remove_leftovers(folder)
    return lock
