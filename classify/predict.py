"""Print each picture's class and the model's confidence in it."""
import cntk_common.preflight  # noqa: F401

import re
from pathlib import Path
from typing import Iterator, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np
from more_itertools import chunked

from classify.preprocessing import Preprocessing
from cntk_common import engine, models
from cntk_common.engine import C, runtime
from support import cli, files, tables
from support.errors import UserError
from support.pictures import images, listing, sheets
from support.pictures.decoding import decode_or_skip

BATCH_SIZE = 8
LONGEST_COPY = 1024  # pixels
CSV_COLUMNS, KAGGLE_COLUMNS = ("path", "label", "confidence"), ("id", "label")


class Prediction(NamedTuple):
    path: Path
    probabilities: np.ndarray
    copy: Optional[np.ndarray]


class Predictor:
    def __init__(self, source: Path) -> None:
        model, description = models.load(source, "best.model")
        if description.get("kind") != "classifier":
            raise UserError(f"{source} is not a classifier; give a run or a model of classify.train")
        self.classes: List[str] = description["classes"]
        self._preprocessing = Preprocessing(**description["preprocessing"])
        self._evaluate = models.evaluator(C.softmax(model))

    def predict(self, paths: Sequence[Path], with_copies: bool) -> Iterator[Prediction]:
        def decode(path: Path) -> Tuple[np.ndarray, Optional[np.ndarray]]:
            picture = self._preprocessing.decode(path)
            x = self._preprocessing.normalised([self._preprocessing.cropped(picture)])
            return x, _fit_for_caption(picture) if with_copies else None

        for batch in chunked(decode_or_skip(paths, decode), BATCH_SIZE):
            probabilities = self._evaluate(np.concatenate([x for _, (x, _) in batch]))
            for (path, (_, copy)), row in zip(batch, probabilities):
                yield Prediction(path, row, copy)


def _fit_for_caption(picture: np.ndarray) -> np.ndarray:
    height, width = picture.shape[:2]
    scale = min(max(1, 160 / width), LONGEST_COPY / max(height, width))
    return images.resize(picture, max(1, round(width * scale)), max(1, round(height * scale)))


def require_kaggle_names(paths: Sequence[Path]) -> None:
    odd = [path for path in paths if not re.fullmatch("[0-9]+", path.stem)]
    if odd or len({int(path.stem) for path in paths}) < len(paths):
        raise UserError("--kaggle needs each file to have a number of its own as its name, like "
                        f"1.jpg{f', and {odd[0]} has none' if odd else ''}")


@cli.command
def main() -> None:
    flags = cli.Parser("classify.predict", __doc__, "runs/classify-001 my_photos --csv labels.csv")
    flags.add_argument("model", type=cli.path, metavar="RUN|MODEL")
    flags.add_argument("paths", type=cli.path, nargs="+", metavar="PATH", help="pictures and folders")
    flags.add_argument("--out", type=cli.path, metavar="DIR", help="an empty folder for captioned copies")
    flags.add_argument("--csv", type=cli.path, metavar="FILE", help="write path,label,confidence")
    flags.add_argument("--kaggle", type=cli.path, metavar="FILE",
                       help="write Kaggle's id,label, with 0 for cat and 1 for dog")
    engine.add_flags(flags)
    arguments = flags.parse_args()

    for given in arguments.paths:
        if not given.exists():
            raise UserError(f"{given} does not exist")
    paths = [path for given in arguments.paths
             for path in (listing.files_in(given) if given.is_dir() else [given])]
    if arguments.out:
        files.require_empty(arguments.out)
    if arguments.csv:
        tables.require_replaceable(arguments.csv, CSV_COLUMNS)
    if arguments.kaggle:
        tables.require_replaceable(arguments.kaggle, KAGGLE_COLUMNS)
        require_kaggle_names(paths)

    runtime.configure(arguments.device, arguments.plain)
    predictor = Predictor(arguments.model)
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
    results = []
    for number, (path, probabilities, copy) in enumerate(predictor.predict(paths, bool(arguments.out))):
        index, confidence = int(probabilities.argmax()), float(probabilities.max())
        label = predictor.classes[index]
        results.append((path, index, label, confidence))
        print(f"{path}\t{label}\t{confidence:.4f}")
        if copy is not None:  # numbered, as files from different folders may share a name
            images.write(arguments.out / f"{number:05}-{path.stem[:60]}.jpg",
                         sheets.labelled(copy, f"{label} {confidence:.1%}"))
    if not results:
        raise UserError("none of these paths holds a readable picture")
    if arguments.csv:
        tables.write_csv(arguments.csv, CSV_COLUMNS, ((cli.as_text(path), label, round(confidence, 6))
                                                      for path, _, label, confidence in results))
    if arguments.kaggle:
        tables.write_csv(arguments.kaggle, KAGGLE_COLUMNS,
                         sorted((int(path.stem), index) for path, index, _, _ in results))


if __name__ == "__main__":
    main()
