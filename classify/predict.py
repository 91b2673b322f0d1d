"""Print each picture's class and the model's confidence in it."""
import cntk_common.preflight  # noqa: F401

import argparse
import contextlib
from pathlib import Path
from typing import List, Optional, Sequence, Tuple

import numpy as np

from classify import kaggle
from classify.predictor import Predictor
from cntk_common import engine
from cntk_common.engine import runtime
from support import cli, files, locks, tables
from support.errors import UserError
from support.pictures import images, listing, sheets

CSV_COLUMNS = ("path", "label", "confidence")


def parse_flags() -> argparse.Namespace:
    flags = cli.Parser("classify.predict", __doc__, "runs/classify-001 my_photos --csv labels.csv")
    flags.add_argument("model", type=cli.path, metavar="RUN|MODEL")
    flags.add_argument("paths", type=cli.path, nargs="*", metavar="PATH", help="pictures and folders")
    flags.add_argument("--out", type=cli.path, metavar="DIR", help="an empty folder for captioned copies")
    flags.add_argument("--csv", type=cli.path, metavar="FILE", help="write path,label,confidence")
    flags.add_argument("--kaggle", type=cli.path, metavar="FILE",
                       help="write Kaggle's id,label, with 0 for cat and 1 for dog")
    flags.add_argument("--kaggle-probability", type=cli.path, metavar="FILE",
                       help="the same with the probability of a dog, for Dogs vs. Cats Redux")
    flags.add_argument("--onnx", type=cli.path, metavar="FILE", help="export the model, at any batch size")
    engine.add_flags(flags)
    # Before Python 3.12, paths that follow a flag are not matched to an optional positional.
    arguments, later = flags.parse_known_args()
    if any(word.startswith("-") for word in later):
        flags.error(f"unrecognized arguments: {' '.join(later)}")
    arguments.paths += map(cli.path, later)
    wants_predictions = arguments.out or arguments.csv or arguments.kaggle or arguments.kaggle_probability
    if not arguments.paths and (wants_predictions or not arguments.onnx):
        flags.error("give pictures or folders, or only --onnx FILE")
    return arguments


def require_outputs_free(arguments: argparse.Namespace, paths: Sequence[Path]) -> None:
    named = (arguments.csv, arguments.kaggle, arguments.kaggle_probability, arguments.onnx)
    written = [path for path in named if path]
    if len({path.resolve() for path in written}) < len(written):
        raise UserError("two outputs have the same name; give each its own")
    if arguments.out:
        files.require_empty(arguments.out)
    if arguments.onnx:
        files.require_new(arguments.onnx)
    if arguments.csv:
        tables.require_replaceable(arguments.csv, CSV_COLUMNS)
    for submission in (arguments.kaggle, arguments.kaggle_probability):
        if submission:
            tables.require_replaceable(submission, kaggle.COLUMNS)
            kaggle.require_numbered(paths)


def show(predictor: Predictor, paths: Sequence[Path], out: Optional[Path]) -> List[Tuple[Path, np.ndarray]]:
    """Print each answer as it comes, and give the probabilities."""
    results = []
    for number, (path, probabilities, copy) in enumerate(predictor.predict(paths, with_copies=bool(out))):
        label, confidence = predictor.classes[probabilities.argmax()], probabilities.max()
        results.append((path, probabilities))
        print(f"{path}\t{label}\t{confidence:.4f}")
        if out and copy is not None:  # numbered, as files from different folders may share a name
            images.write(out / f"{number:05}-{path.stem[:60]}.jpg",
                         sheets.labelled(copy, f"{label} {confidence:.1%}"))
    if not results:
        raise UserError("none of these paths holds a readable picture")
    return results


@cli.command
def main() -> None:
    arguments = parse_flags()
    for given in arguments.paths:
        if not given.exists():
            raise UserError(f"{given} does not exist")
    paths = [path for given in arguments.paths
             for path in (listing.files_in(given) if given.is_dir() else [given])]
    require_outputs_free(arguments, paths)

    runtime.configure(arguments.device, arguments.plain)
    predictor = Predictor(arguments.model)
    classes = predictor.classes
    dog = kaggle.dog(classes) if arguments.kaggle_probability else None
    if arguments.onnx:
        from classify.onnx_file import write_onnx  # slow to import
        write_onnx(arguments.model, arguments.onnx)
        cli.note(f"Wrote {arguments.onnx}")
    with contextlib.ExitStack() as stack:
        if arguments.out:
            stack.enter_context(locks.filling(arguments.out))
        results = show(predictor, paths, arguments.out) if arguments.paths else []
    if arguments.csv:
        tables.write_csv(arguments.csv, CSV_COLUMNS, (
            (cli.as_text(path), classes[row.argmax()], round(float(row.max()), 6)) for path, row in results))
    if arguments.kaggle:
        labels = kaggle.labels(classes)
        kaggle.write(arguments.kaggle, ((path, labels[row.argmax()]) for path, row in results))
    if arguments.kaggle_probability:
        kaggle.write(arguments.kaggle_probability, ((path, float(row[dog])) for path, row in results))


if __name__ == "__main__":
    main()
