"""The map file and the contact sheets, from whatever faces the user has left in the folder."""
from pathlib import Path
from typing import List

from more_itertools import chunked

from scraping.folder import Folder
from support.pictures import images, listing, maps, sheets
from support.pictures.decoding import decode_or_skip
from support.pictures.listing import MIRROR

THUMBNAIL, SHEET_COLUMNS, SHEET_FACES = 104, 16, 192


def write_map(folder: Folder) -> List[Path]:
    """A mirror goes when its face was deleted. Returns the pictures in the map."""
    kept = []
    for path in listing.files_in(folder.faces):
        if listing.is_our_mirror(path) and not path.with_name(path.name.replace(MIRROR, ".png")).exists():
            path.unlink()
        else:
            kept.append(path)
    maps.write(folder.path / maps.NAME, kept)
    return kept


def write_contact_sheets(folder: Folder, faces: List[Path]) -> None:
    """Each face above its file's name, in the order of those names."""
    stale = set(folder.path.glob("contact_sheet_[0-9][0-9][0-9].jpg"))
    for number, some in enumerate(chunked(sorted(faces), SHEET_FACES), 1):
        read = decode_or_skip(some, lambda path: images.read_square(path, THUMBNAIL))
        tiles = [sheets.labelled(picture, path.stem) for path, picture in read]
        if tiles:
            sheet = folder.path / f"contact_sheet_{number:03}.jpg"
            images.write(sheet, sheets.sheet(tiles, min(SHEET_COLUMNS, len(tiles))))
            stale.discard(sheet)
    for sheet in stale:
        sheet.unlink()
