"""Writing that a kill or a full disk cannot leave half done, and reading our own files."""
import contextlib
import json
import os
import threading
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any, Dict, Iterator

import numpy as np

from support.errors import UserError


@contextlib.contextmanager
def atomic(path: Path, durable: bool = True) -> Iterator[IO[bytes]]:
    """A file that appears under `path` when whole. If `durable`, it also survives a power cut."""
    temporary = path.with_name(f".{os.getpid()}-{threading.get_ident()}.partial")
    try:
        with temporary.open("w+b") as file:
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def remove_leftovers(folder: Path) -> None:
    """Of `atomic` writes that were killed. Only for the folder's one owner."""
    for leftover in folder.rglob(".[0-9]*-[0-9]*.partial"):
        leftover.unlink()


def write_bytes(path: Path, data: bytes, durable: bool = True) -> None:
    with atomic(path, durable) as file:
        file.write(data)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, json.dumps(value, indent=2).encode() + b"\n")


def read_json(path: Path, newest_format: int) -> Any:
    """One of our own JSON files, all of which have a `format` number."""
    try:
        value = json.loads(path.read_bytes())
        version = int(value["format"])
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged, or is not a file of this project") from None
    require_format(path, version, newest_format)
    return value


@contextlib.contextmanager
def sound_zip(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError):
        raise UserError(f"{path} is damaged, or is not a NumPy file of plain arrays") from None


def read_npz(path: Path) -> Dict[str, np.ndarray]:
    with sound_zip(path), path.open("rb") as file:
        zipfile.ZipFile(file)  # NumPy 1.17 prints a traceback if it is the one to find the damage
        return dict(np.lib.npyio.NpzFile(file))


def require_format(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise UserError(f"{path} has format {version}, from a newer release; upgrade to read it")


def require_empty(folder: Path) -> None:
    """Our outputs never replace files that were there before."""
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise UserError(f"{folder} is not empty; give --out a new folder")


def require_new(path: Path) -> None:
    if os.path.lexists(str(path)):
        raise UserError(f"{path} exists already; give another name, or remove it")
    path.parent.mkdir(parents=True, exist_ok=True)


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cntk-dcgan", name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
