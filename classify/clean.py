"""Decode every file, and report those damaged, repeated or labelled in two ways. Nothing is deleted."""
import cntk_common.preflight  # noqa: F401

import collections
from pathlib import Path
from typing import List

from classify import layout, sifting
from classify.folders import UNUSED
from classify.layout import Example
from classify.sifting import CONFLICTING, DUPLICATE, UNREADABLE
from support import cli
from support.errors import UserError
from support.pictures import listing


def labelled_examples(folder: Path, folders_are_classes: bool) -> List[Example]:
    """None at all where the folder is no data set, which can still be checked."""
    try:
        return layout.read(folder, folders_are_classes).examples
    except layout.NoClasses:
        return []


@cli.command
def main() -> None:
    flags = cli.Parser("classify.clean", __doc__, "PetImages")
    flags.add_argument("folder", type=cli.path, metavar="DIR")
    layout.add_flags(flags)
    arguments = flags.parse_args()
    paths = listing.files_in(arguments.folder)
    if not paths:
        raise UserError(f"{arguments.folder} has no files")
    examples = labelled_examples(arguments.folder, arguments.folders_are_classes)
    labelled = {example.path for example in examples}
    examples += [Example(path, "", UNUSED) for path in paths if path not in labelled]

    faults = sifting.sift(examples).faults
    for place in sorted(faults, key=lambda place: listing.natural_order(examples[place].path)):
        print(f"{examples[place].path}\t{faults[place].reason}")
    counts = collections.Counter(fault.kind for fault in faults.values())
    kinds = ", ".join(f"{counts[kind]} {kind}" for kind in (UNREADABLE, DUPLICATE, CONFLICTING))
    print(f"{len(examples)} files: {len(examples) - len(faults)} good, {kinds}. "
          "Training skips all but the good.")


if __name__ == "__main__":
    main()
