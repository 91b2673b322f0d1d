"""How far pictures lie from a training set and from each other, by pixels."""
import cntk_common.preflight  # noqa: F401

import json
from pathlib import Path
from typing import Dict

import numpy as np

from cntk_common import engine
from cntk_common.engine import runtime
from dcgan import data
from inception_score import metrics
from inception_score.sources import open_pictures
from reproduce.plan import SAMPLES, SIDE
from support import cli
from support.pictures import images


def samples(source: Path) -> np.ndarray:
    return np.array(list(open_pictures(source, SAMPLES).stream(lambda picture: images.square(picture, SIDE))))


def distances(pictures: np.ndarray, training_set: np.ndarray) -> Dict[str, float]:
    """Root mean square, in levels of 255. Copies lie nearer to the training set than strangers do."""
    rows, seen = (stack.reshape(len(stack), -1).astype(float) for stack in (pictures, training_set))
    to_training = np.sqrt(np.square(rows - seen[metrics.nearest(rows, seen, 1)[:, 0]]).mean(1))
    return {"to_training": np.median(to_training), "least_to_training": to_training.min(),
            "variety": metrics.variety(pictures.mean(3).reshape(len(pictures), -1))}


@cli.command
def main() -> None:
    flags = cli.Parser("reproduce.copying", __doc__, "runs/dcgan-001 --data my_faces")
    flags.add_argument("source", type=cli.path, metavar="RUN|DIR|MAP")
    flags.add_argument("--data", type=cli.path, required=True, metavar="DIR|MAP", help="the training set")
    engine.add_flags(flags)
    arguments = flags.parse_args()
    runtime.configure(arguments.device, arguments.plain)
    training_set = np.array(list(data.load(str(arguments.data), SIDE)))  # with its mirrors, as G saw it
    print(json.dumps(distances(samples(arguments.source), training_set)))


if __name__ == "__main__":
    main()
