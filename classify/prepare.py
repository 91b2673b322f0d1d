"""Copy a balanced, seeded subset of good and distinct pictures, as cat.0.jpg, dog.0.jpg, ..."""
import cntk_common.preflight  # noqa: F401

import itertools
import os
from pathlib import Path
from typing import Dict, List

from classify.dataset import distinct
from classify.labels import files_by_class
from support import cli, files, randomness
from support.errors import UserError
from support.pictures import images
from support.pictures.decoding import decode_or_skip


def choose(classes: Dict[str, List[Path]], each: int, seed: int) -> Dict[str, List[Path]]:
    random, chosen = randomness.stream(seed, "prepare"), {}
    seen: Dict[bytes, Path] = {}
    for name, paths in classes.items():
        if len(paths) >= each:
            shuffled = [paths[index] for index in random.permutation(len(paths))]
            good = itertools.islice(distinct(decode_or_skip(shuffled, images.read), seen), each)
            paths = [path for path, _ in good]
        if len(paths) < each:
            raise UserError(f"class {name} has at most {len(paths)} usable pictures, not {each}; "
                            f"give a --count of at most {len(paths) * len(classes)}")
        chosen[name.lower().replace(".", "_")] = paths
    if len(chosen) < len(classes):
        raise UserError("two classes have names that differ only in case or in dots; rename one")
    return chosen


@cli.command
def main() -> None:
    flags = cli.Parser("classify.prepare", __doc__, "PetImages --count 4000 --out pets_4000")
    flags.add_argument("folder", type=cli.path, metavar="DIR")
    flags.add_argument("--count", type=cli.whole(2, 10 ** 8), required=True, metavar="N",
                       help="pictures in all")
    flags.add_argument("--out", type=cli.path, required=True, metavar="DIR", help="an empty folder")
    flags.add_seed()
    arguments = flags.parse_args()
    files.require_empty(arguments.out)
    if arguments.folder.resolve() in arguments.out.resolve().parents:
        raise UserError("--out is inside the data, where it would look like a class; put it beside")
    classes = files_by_class(arguments.folder)
    each, odd = divmod(arguments.count, len(classes))
    if odd:
        raise UserError(f"{len(classes)} classes cannot share {arguments.count} pictures evenly; "
                        f"give a --count of {(each + 1) * len(classes)}")

    chosen = choose(classes, each, arguments.seed)
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name, paths in chosen.items():
        for number, path in enumerate(paths):
            copy = f"{os.fsdecode(name.encode())}.{number}{path.suffix.lower() or '.jpg'}"
            files.write_bytes(arguments.out / copy, path.read_bytes(), durable=False)
    print(f"{each} pictures each of {', '.join(chosen)} in {arguments.out}")


if __name__ == "__main__":
    main()
