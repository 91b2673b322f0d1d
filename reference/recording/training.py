"""Train a short recipe on many seeds, and write the bands that a port's training must keep to."""
import cntk_common.preflight  # noqa: F401

import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Dict, List, Sequence

import numpy as np
import scipy.stats

from dcgan import data, recipes
from dcgan.generator import Generator
from reference import bands, fixture
from reference.bands import Figures
from support import children, cli, files, locks, progress

CHANGES = {"size": 32, "iterations": bands.WINDOW_ENDS[-1]}
BAND_SEEDS, TRIAL_SEEDS = range(100, 116), range(200, 220)
FALSE_ALARMS = 0.01  # aimed at, over all the figures together


def trained(seed: int, faces: np.ndarray) -> Figures:
    with tempfile.TemporaryDirectory() as run:
        flags = [word for name, value in CHANGES.items() for word in (cli.flag(name), value)]
        children.call(["dcgan_training", "--preset", "quick", *flags, "--device", "cpu", "--seed", seed,
                       "--out", run], Path(run))
        samples = np.array(list(Generator(Path(run)).sample(bands.SAMPLES, seed)))
        return bands.figures(bands.read_losses(Path(run, bands.LOSSES)), samples, faces)


def bands_of(runs: Sequence[Figures]) -> Dict[str, List[float]]:
    """Student's prediction intervals, of the logarithms, with the false alarms shared out evenly."""
    logarithms = np.log([list(run.values()) for run in runs])
    count, figures = logarithms.shape
    width = scipy.stats.t.isf(FALSE_ALARMS / 2 / figures, count - 1) * np.sqrt(1 + 1 / count)
    ends = np.exp(logarithms.mean(0) + np.outer([-width, width], logarithms.std(0, ddof=1)))
    return dict(zip(runs[0], ends.T.round(5).tolist()))


@cli.command
def main() -> None:
    flags = cli.Parser("reference.recording.training", __doc__, "--out bands")
    flags.add_argument("--out", type=cli.path, required=True, metavar="DIR", help="an empty folder")
    out = flags.parse_args().out
    with locks.filling(out):
        settings = recipes.resolve(recipes.PRESETS["quick"], CHANGES)
        faces = np.array(list(data.load(None, settings.size)))[::2, ..., 0]  # less their mirrors
        runs = [trained(seed, faces) for seed in progress.bar(BAND_SEEDS, "bands")]
        found = bands_of(runs)
        alarms = {seed: bands.outside(trained(seed, faces), found)
                  for seed in progress.bar(TRIAL_SEEDS, "trials")}
        trial = {"seeds": len(alarms),
                 "false_alarms": {seed: names for seed, names in alarms.items() if names}}
        fixture.write(out / bands.FACES, {"faces": faces})
        files.write_json(out / fixture.DESCRIPTION, {
            "format": fixture.FORMAT, "trainer": "dcgan", "settings": asdict(settings), "bands": found,
            "runs": dict(zip(BAND_SEEDS, runs)), "trial": trial})
    print(json.dumps(trial))


if __name__ == "__main__":
    main()
