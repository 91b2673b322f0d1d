"""Which files a folder or a map file stands for."""
import os
import re
from pathlib import Path
from typing import Any, List

from support.errors import UserError
from support.pictures import maps

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}


def natural_order(path: Path) -> List[Any]:
    """cat.2.jpg before cat.10.jpg, under any locale."""
    parts = re.split(rb"(\d+)", os.fsencode(path))
    return [[int(part) if place % 2 else part for place, part in enumerate(parts)], parts]


def is_clutter(path: Path) -> bool:
    """What systems leave among pictures, and our own runs, whose figures are no data."""
    is_run = path.is_dir() and (path / "settings.json").exists() and (path / "checkpoint").is_dir()
    return path.name.startswith(".") or path.name.lower() in _CLUTTER or is_run


def _raise(error: OSError) -> None:
    raise error


def files_in(folder: Path) -> List[Path]:
    """Every file at any depth, whatever its ending: content decides what is a picture."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_clutter(Path(parent, name)))
        paths = (Path(parent, name) for name in names)
        found += [p for p in paths if not is_clutter(p) and (p.is_file() or not p.exists())]
    return sorted(found, key=natural_order)


def training_files(source: Path) -> List[Path]:
    """What `--data` means: a map file, a folder with one, or else all of a folder."""
    if not source.exists():
        raise UserError(f"{source} does not exist; give a folder of pictures or a map file")
    if (source / maps.NAME).is_file():
        return maps.read(source / maps.NAME)
    return files_in(source) if source.is_dir() else maps.read(source)
