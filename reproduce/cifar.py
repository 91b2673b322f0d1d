"""The scorer's figures on CIFAR-10, as JSON."""
import cntk_common.preflight  # noqa: F401

import json
from typing import Any, Dict, Tuple

import numpy as np

from cntk_common import engine
from cntk_common.engine import runtime
from inception_score import metrics
from inception_score.features import Activations, Inception, prepare, split
from support import cli, files
from support.threads import map_ahead

SIDES = (100, 500, 2000)  # pictures on each side of a distance whose true value is 0


def figures(found: Activations) -> Dict[str, Any]:
    def halves(count: int) -> Tuple[np.ndarray, np.ndarray]:
        return found.features[:count], found.features[count:2 * count]

    in_tenths, deviation = metrics.inception_score(found.logits, 10)
    return {"first_score": metrics.inception_score(found.logits[:1000], 1)[0],
            "score": metrics.inception_score(found.logits, 1)[0],
            "split_score": in_tenths, "split_deviation": deviation,
            "fid": metrics.frechet_distance(*halves(1000)),
            "bias": [{"count": count, "fid": metrics.frechet_distance(*halves(count)),
                      "kid": metrics.kernel_distance(*halves(count))} for count in SIDES]}


@cli.command
def main() -> None:
    flags = cli.Parser("reproduce.cifar", __doc__, "runs/results/cifar.npz")
    flags.add_argument("pictures", type=cli.path, metavar="NPZ")
    engine.add_flags(flags)
    arguments = flags.parse_args()
    runtime.configure(arguments.device, arguments.plain)
    pictures = files.read_npz(arguments.pictures)["images"]
    rows = Inception(None, batch_size=8).run(map_ahead(prepare, pictures), len(pictures), "scoring")
    print(json.dumps(figures(split(rows))))


if __name__ == "__main__":
    main()
