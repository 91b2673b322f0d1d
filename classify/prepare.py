"""Copy a balanced, seeded subset of good and distinct pictures, as cat.0.jpg, dog.0.jpg, ..."""
import cntk_common.preflight  # noqa: F401

import os
from pathlib import Path
from typing import Dict, List

from classify import layout, sifting
from classify.folders import TRAINING
from classify.layout import Layout
from support import cli, files, locks, randomness, tables
from support.errors import UserError
from support.pictures import listing


def choose(data: Layout, each: int, seed: int) -> Dict[str, List[Path]]:
    """From the training part, under names that can begin a file's name."""
    sifted = sifting.sift(data.examples)
    sifting.report(data.examples, sifted)
    random, chosen = randomness.stream(seed, "prepare"), {}
    for name in data.classes:
        places = [place for place, example in enumerate(data.examples)
                  if (example.label, example.part) == (name, TRAINING)]
        good = [data.examples[place].path for place in random.permutation(places) if place in sifted.groups]
        if len(good) < each:
            raise UserError(f"class {name} has {len(good)} usable pictures, not {each}; "
                            f"give a --count of at most {len(good) * len(data.classes)}")
        chosen[name.lower().replace(".", "_")] = good[:each]
    if len(chosen) < len(data.classes):
        raise UserError("two classes have names that differ only in case or in dots; rename one")
    return chosen


@cli.command
def main() -> None:
    flags = cli.Parser("classify.prepare", __doc__, "PetImages --count 4000 --out pets_4000")
    flags.add_argument("folder", type=cli.path, metavar="DIR")
    flags.add_argument("--count", type=cli.whole(2, 10 ** 8), required=True, metavar="N",
                       help="pictures in all")
    flags.add_argument("--out", type=cli.path, required=True, metavar="DIR", help="an empty folder")
    layout.add_flags(flags)
    flags.add_seed()
    arguments = flags.parse_args()
    files.require_empty(arguments.out)
    if arguments.folder.resolve() in arguments.out.resolve().parents:
        raise UserError("--out is inside the data, where it would look like a class; put it beside")
    data = layout.read(arguments.folder, arguments.folders_are_classes)
    classes = data.classes
    each, odd = divmod(arguments.count, len(classes))
    if odd:
        raise UserError(f"{len(classes)} classes cannot share {arguments.count} pictures evenly; "
                        f"give a --count of {(each + 1) * len(classes)}")

    chosen = choose(data, each, arguments.seed)
    with locks.filling(arguments.out):
        copies = {f"{os.fsdecode(name.encode())}.{number}{path.suffix.lower() or '.jpg'}": path
                  for name, paths in chosen.items() for number, path in enumerate(paths)}
        tables.write_csv(arguments.out / listing.ORIGINS, ["file", "origin"],
                         ((cli.as_text(copy), cli.as_text(path)) for copy, path in copies.items()))
        for copy, path in copies.items():
            files.write_bytes(arguments.out / copy, path.read_bytes(), durable=False)
    print(f"{each} pictures each of {', '.join(chosen)} in {arguments.out}")


if __name__ == "__main__":
    main()
