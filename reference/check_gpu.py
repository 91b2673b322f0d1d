"""Check a card against the CPU: a few steps of each trainer, a resume of each, and the scorer."""
import cntk_common.preflight  # noqa: F401

import json
import tempfile
from pathlib import Path
from typing import Any, Dict, List, Optional, Tuple

import numpy as np

from cntk_common import devices
from dcgan import data
from support import children, cli, tables
from support.errors import UserError
from support.pictures import images

# Of a figure's size, or of 1 if it is smaller. Adam's first steps are the gradients' signs, which magnifies
# rounding; a wrong kernel is out by far more.
TOLERANCE = 0.02
_SMALL = ["--size", 32, "--batch-size", 8]
TRAINERS: Dict[str, Tuple[List[Any], str]] = {  # the command, and its flag for the length
    "DCGAN": (["dcgan_training", "--preset", "article", *_SMALL], "--iterations"),
    "stable": (["dcgan_training", "--preset", "stable", "--learning-rate", 1e-5, *_SMALL], "--iterations"),
    "DCGAN-GP": (["gradient_penalty", "--learning-rate", 1e-5, *_SMALL], "--iterations"),
    "classifier": (["classify.train", "--preset", "lenet-4000", "--data", "pictures"], "--epochs"),
}


class Checker:
    def __init__(self, work: Path, device: str) -> None:
        self._work, self._device = work, ["--device", device]
        self._yardstick = ["--device", "cpu", "--plain"]
        (work / "pictures").mkdir()
        faces = data.load(None, 224)
        for number in range(10):
            images.write(work / f"pictures/{'ab'[number % 2]}.{number}.png", faces[20 * number])

    def _call(self, *words: Any) -> str:
        return children.call(words, self._work)

    def _losses(self, run: str) -> np.ndarray:
        history, = (path for path in (self._work / run).glob("*.csv") if path.stem != "split")
        return tables.read_csv(history).filter(like="loss").values

    def trainer(self, name: str) -> Tuple[float, bool]:
        """How far it is from the CPU, and whether a resumed run is exactly a whole one."""
        words, length = TRAINERS[name]
        self._call(*words, length, 2, *self._yardstick, "--out", f"{name}-cpu")
        self._call(*words, length, 2, *self._device, "--checkpoint-every", 1, "--out", name)
        whole = self._losses(name)
        max((self._work / name).glob("checkpoint/*.zip")).unlink()
        self._call(words[0], "--resume", name, *self._device)
        return difference(whole, self._losses(f"{name}-cpu")), np.array_equal(whole, self._losses(name))

    def scorer(self, weights: Optional[Path]) -> float:
        words = ["inception_score", "pictures", "--count", 4, "--splits", 1, "--json",
                 *(["--weights", weights.absolute()] if weights else [])]
        scores = [json.loads(self._call(*words, *flags))["inception_score"]
                  for flags in (self._device, self._yardstick)]
        return difference(*np.array(scores))


def difference(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(np.max(np.abs(actual - expected) / np.maximum(np.abs(expected), 1)))


def verdict(name: str, differs_by: float, resumes_exactly: Optional[bool] = None) -> bool:
    passes = differs_by <= TOLERANCE and resumes_exactly is not False
    resume = {None: "", True: ", and resumes exactly", False: ", and a resume is NOT exact"}[resumes_exactly]
    print(f"{'ok  ' if passes else 'FAIL'} {name} differs by {differs_by:.1e} (allowed: {TOLERANCE}){resume}")
    return passes


@cli.command
def main() -> Optional[int]:
    flags = cli.Parser("reference.check_gpu", __doc__, "")
    flags.add_argument("--device", choices=["gpu", "cpu"], default="gpu",
                       help="cpu checks the tuned path against --plain instead")
    flags.add_argument("--weights", type=cli.path, metavar="FILE", help="Inception-v3, for use offline")
    arguments = flags.parse_args()
    if arguments.device == "gpu":
        card = devices.usable_gpus("gpu", devices.list_gpus())[0][0]
        if card.fault:
            raise UserError(card.fault)
        cli.note(f"Checking {card.name}.")
    with tempfile.TemporaryDirectory() as work:
        checker = Checker(Path(work), arguments.device)
        passed = [verdict(name, *checker.trainer(name)) for name in TRAINERS]
        passed.append(verdict("scorer", checker.scorer(arguments.weights)))
    return None if all(passed) else 1


if __name__ == "__main__":
    main()
