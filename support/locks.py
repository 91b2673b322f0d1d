"""Folders with one owner."""
import contextlib
import errno
import tempfile
import warnings
from pathlib import Path
from typing import Any, Iterator

from support import files, progress
from support.errors import UserError

Lock = Any  # filelock's, which is slow to import for the commands that lock nothing
_NAME = ".lock"
_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def _acquire(folder: Path) -> Lock:
    """Its `is_locked` says whether that worked."""
    import filelock

    lock = filelock.FileLock(str(folder / _NAME))
    try:
        with warnings.catch_warnings():
            # Newer versions warn and make do with a mere file, which a kill on another node would leave.
            warnings.simplefilter("error", UserWarning)
            lock.acquire(timeout=0)
    except (filelock.Timeout, NotImplementedError, UserWarning):
        pass
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
    return lock


def _has_locks(folder: Path) -> bool:
    """Python 3.6's filelock cannot tell a lock that is taken from a file system that has none."""
    with tempfile.TemporaryDirectory(prefix=".", dir=str(folder)) as own_folder:
        probe = _acquire(Path(own_folder))
        has_locks = probe.is_locked
        probe.release()
        return has_locks


def own(folder: Path) -> Lock:
    """Own `folder` until the result is dropped or the process ends, however it ends."""
    lock = _acquire(folder)
    if lock.is_locked:
        files.remove_leftovers(folder)
    elif _has_locks(folder):
        raise UserError(f"another process is writing to {folder}; wait for it or stop it")
    else:
        progress.write_once("This file system has no locks; see that no two commands write to one folder.")
    return lock


@contextlib.contextmanager
def filling(folder: Path) -> Iterator[None]:
    """Own a new or empty folder for the length of the block, and leave no trace of that."""
    files.require_empty(folder)
    folder.mkdir(parents=True, exist_ok=True)
    lock = own(folder)
    try:
        files.require_empty(folder)  # another process may have come and gone since
        yield
    finally:
        lock.release()
        with contextlib.suppress(OSError):
            (folder / _NAME).unlink()
