"""Which files a folder or a map file stands for."""
import os
import re
import shlex
from pathlib import Path
from typing import Any, Iterator, List, Optional, Tuple, Union

from support import cli
from support.errors import UserError
from support.pictures import maps

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "lost+found", "$recycle.bin",
            "system volume information"}
SCRAPER_SETTINGS, MIRROR, ORIGINS = "scraping.json", "-mirror.png", "origins.csv"
GRID, INTERPOLATION = "grid.png", "interpolation.gif"
_GENERATED = re.compile(r"\d{6}\.png")
_OUR_SHEET = re.compile(r"(neighbours|snapshots)-\d{3}\.(png|csv)")
_RUN_CONTENTS = ("checkpoint", "dcgan.csv", "classify.csv")


def natural_order(path: Union[Path, bytes]) -> List[Any]:
    """cat.2.jpg before cat.10.jpg, under any locale."""
    parts = re.split(rb"(\d+)", os.fsencode(path))
    return [[int(part) if place % 2 else part for place, part in enumerate(parts)], parts]


def is_our_mirror(path: Path) -> bool:
    """As the scraper names them."""
    return bool(re.fullmatch(r"[0-9a-f]{12}-\d+" + re.escape(MIRROR), path.name))


def name_within(source: Path, path: Path) -> str:
    """Of a file in a folder or a map. It stays the same when the data moves."""
    return cli.as_text(os.path.relpath(path, source if source.is_dir() else source.parent))


def is_run(folder: Path) -> bool:
    exists = os.path.exists  # unlike `Path.exists`, it does not raise for a locked folder or a looping link
    return exists(folder / "settings.json") and any(exists(folder / name) for name in _RUN_CONTENTS)


def _is_clutter(name: str) -> bool:
    """What systems, and our own commands, leave among pictures."""
    is_ours = name == ORIGINS or bool(_OUR_SHEET.fullmatch(name))
    return is_ours or name.startswith(".") or name.lower() in _CLUTTER


def _without_figures(names: List[str]) -> List[str]:
    """Those of `dcgan.generate`, which are told from a user's own grid.png by their company."""
    others = [name for name in names if name not in (GRID, INTERPOLATION)]
    is_ours = any(map(_GENERATED.fullmatch, others)) or not others
    return others if is_ours else names


def _mapped_files(folder: Path, any_map: bool) -> Optional[List[Path]]:
    """A scraper's folder stands for its map: the rest is uncropped downloads and contact sheets."""
    is_scrapers, has_map = (os.path.isfile(folder / name) for name in (SCRAPER_SETTINGS, maps.NAME))
    if is_scrapers and not has_map:
        raise UserError(f"the scrape in {folder} was stopped before it wrote its map; finish it with "
                        f"{cli.program('scraping')} --out {shlex.quote(str(folder))}")
    return maps.read(folder / maps.NAME) if has_map and (is_scrapers or any_map) else None


def walk(top: Path, any_map: bool = False, leave_out: Optional[Path] = None
         ) -> Iterator[Tuple[Path, List[Path]]]:
    """Each folder with its own files, whatever their endings: content decides what is a picture."""
    def cannot_list(error: OSError) -> None:
        if Path(error.filename) == top:
            raise error
        cli.note(f"skipped: {error.filename} cannot be read: {error.strerror}")

    # A link to a folder above the top would bring in all that lies beside it.
    seen = set(map(str, Path(os.path.realpath(top)).parents))
    if leave_out:
        seen.add(os.path.realpath(leave_out))
    for parent, folders, names in os.walk(top, onerror=cannot_list, followlinks=True):
        folder, real = Path(parent), os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        mapped = _mapped_files(folder, any_map)
        if mapped is not None:
            folders.clear()
            yield folder, mapped
            continue
        folders[:] = sorted(name for name in folders if not (_is_clutter(name) or is_run(folder / name)))
        kept = _without_figures([name for name in names if not _is_clutter(name)])
        paths = (folder / name for name in kept)
        # A broken link stays, to be named when it cannot be read.
        yield folder, [path for path in paths if os.path.isfile(path) or not os.path.exists(path)]


def files_in(folder: Path, any_map: bool = False, leave_out: Optional[Path] = None) -> List[Path]:
    """Every file at any depth."""
    found = (path for _, paths in walk(folder, any_map, leave_out) for path in paths)
    return sorted(found, key=natural_order)


def training_files(source: Path) -> List[Path]:
    """What `--data` means: a map file, or a folder, in which any folder with a map stands for that."""
    if not source.exists():
        raise UserError(f"{source} does not exist; give a folder of pictures or a map file")
    if not source.is_dir():
        return maps.read(source)
    mapped = _mapped_files(source, any_map=True)  # in the map's own order
    return files_in(source, any_map=True) if mapped is None else mapped
