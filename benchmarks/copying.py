"""How far pictures lie from a training set, by pixels. Copies lie nearer than strangers do."""
import cntk_common.preflight  # noqa: F401

from pathlib import Path
from typing import Optional

import numpy as np

from benchmarks.study_plan import SAMPLES, SIDE
from cntk_common import cli, images
from cntk_common.engine import runtime
from inception_score.metrics import nearest
from inception_score.sources import open_pictures


def pixel_rows(source: Path, count: Optional[int] = None) -> np.ndarray:
    rows = open_pictures(source, count).stream(lambda picture: images.square(picture, SIDE).ravel())
    return np.array(list(rows), float)


def nearest_distances(pictures: np.ndarray, training_set: np.ndarray) -> np.ndarray:
    """Root mean square, in levels of 255."""
    neighbours = training_set[nearest(pictures, training_set, 1)[:, 0]]
    return np.sqrt(np.square(pictures - neighbours).mean(1))


@cli.command
def main() -> None:
    flags = cli.Parser("benchmarks.copying", __doc__, "runs/dcgan-001 unseen_faces --data my_faces")
    flags.add_argument("sources", type=cli.path, nargs="+", metavar="RUN|DIR|MAP")
    flags.add_argument("--data", type=cli.path, required=True, metavar="DIR|MAP", help="the training set")
    flags.add_engine_flags()
    arguments = flags.parse_args()
    runtime.configure(arguments.device, arguments.plain)
    training_set = pixel_rows(arguments.data)
    for source in arguments.sources:
        distances = nearest_distances(pixel_rows(source, SAMPLES), training_set)
        print(f"median {np.median(distances):.1f}, least {distances.min():.1f}: {source}")


if __name__ == "__main__":
    main()
