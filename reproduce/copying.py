"""How far pictures lie from a training set and from each other, by pixels."""
import cntk_common.preflight  # noqa: F401

import json
from pathlib import Path
from typing import Dict, Optional

import numpy as np

from cntk_common import engine
from cntk_common.engine import runtime
from inception_score.metrics import nearest
from inception_score.sources import open_pictures
from reproduce.plan import SAMPLES, SIDE
from support import cli
from support.pictures import images


def pixel_rows(source: Path, count: Optional[int] = None) -> np.ndarray:
    rows = open_pictures(source, count).stream(lambda picture: images.square(picture, SIDE).ravel())
    return np.array(list(rows), float)


def nearest_distances(pictures: np.ndarray, among: np.ndarray, passed_over: int = 0) -> np.ndarray:
    """Root mean square, in levels of 255."""
    neighbours = among[nearest(pictures, among, 1 + passed_over)[:, -1]]
    return np.sqrt(np.square(pictures - neighbours).mean(1))


def distances(pictures: np.ndarray, training_set: np.ndarray) -> Dict[str, float]:
    """Copies lie nearer to the training set than strangers do, and look-alikes nearer to each other."""
    to_training = nearest_distances(pictures, training_set)
    to_each_other = nearest_distances(pictures, pictures, passed_over=1)  # the nearest is itself
    return {"to_training": np.median(to_training), "least_to_training": to_training.min(),
            "to_each_other": np.median(to_each_other)}


@cli.command
def main() -> None:
    flags = cli.Parser("reproduce.copying", __doc__, "runs/dcgan-001 --data my_faces")
    flags.add_argument("source", type=cli.path, metavar="RUN|DIR|MAP")
    flags.add_argument("--data", type=cli.path, required=True, metavar="DIR|MAP", help="the training set")
    engine.add_flags(flags)
    arguments = flags.parse_args()
    runtime.configure(arguments.device, arguments.plain)
    print(json.dumps(distances(pixel_rows(arguments.source, SAMPLES), pixel_rows(arguments.data))))


if __name__ == "__main__":
    main()
