"""Decode every file, and report the damaged ones and the exact duplicates. Nothing is deleted."""
import cntk_common.preflight  # noqa: F401

import hashlib
from pathlib import Path
from typing import Dict

from support import cli
from support.errors import UserError
from support.pictures import images, listing
from support.pictures.decoding import decode_each


def pixel_digest(path: Path) -> bytes:
    """Equal for equal pixels, whatever the format, the name or the metadata."""
    picture = images.read(path)
    return hashlib.sha256(str(picture.shape).encode() + picture.tobytes()).digest()


@cli.command
def main() -> None:
    flags = cli.Parser("classify.clean", __doc__, "PetImages")
    flags.add_argument("folder", type=cli.path, metavar="DIR")
    folder = flags.parse_args().folder
    paths = listing.files_in(folder)
    if not paths:
        raise UserError(f"{folder} has no files")
    first_with: Dict[bytes, Path] = {}
    unreadable = 0
    for path, result in decode_each(paths, pixel_digest):
        if isinstance(result, images.BadPicture):
            unreadable += 1
            print(f"{path}\t{result}")
        elif first_with.setdefault(result, path) != path:
            print(f"{path}\tis a duplicate of {first_with[result]}")
    print(f"{len(paths)} files: {len(first_with)} good, {unreadable} unreadable, "
          f"{len(paths) - len(first_with) - unreadable} duplicates. Training skips the last two kinds.")


if __name__ == "__main__":
    main()
