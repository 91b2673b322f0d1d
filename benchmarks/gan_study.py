"""Train and score the GANs of docs/results.md, and write its table and figures. Run it again to go on."""
import cntk_common.preflight  # noqa: F401

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Dict

import numpy as np

from benchmarks import study_data
from benchmarks.study_data import call
from benchmarks.study_plan import EXPERIMENTS, SAMPLES, SIDE, Experiment
from cntk_common import cli, figures, files, hardware, images

SHOWN = 4  # samples on each side of a run's panel
COLUMNS = {"Inception Score": "{inception_score:.2f}", "FID": "{fid:.1f}", "KID": "{kid:.4f}",
           "Precision": "{precision:.3f}", "Recall": "{recall:.3f}"}


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _scores(self, name: str, experiment: Experiment) -> Path:
        """Named by length too, so that a run which was made longer does not keep its earlier scores."""
        return self.folder / "scores" / f"{name}-{experiment.iterations}.json"

    def complete(self, name: str, experiment: Experiment) -> None:
        scores = self._scores(name, experiment)
        if scores.exists():
            return
        training_set, unseen = (self.folder / f"{experiment.data}-{part}.txt" for part in ("train", "unseen"))
        if experiment.iterations:
            source = self.folder / "runs" / name
            call(*experiment.command, "--data", training_set, "--iterations", experiment.iterations,
                 "--resume" if (source / "settings.json").exists() else "--out", source)
        else:
            source, unseen = study_data.as_trained_on(training_set), study_data.as_trained_on(unseen)
        scores.parent.mkdir(exist_ok=True)
        files.write_bytes(scores, (self._score(source, unseen) if experiment.scored else "{}").encode())

    @staticmethod
    def _score(source: Path, unseen: Path) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            return call("inception_score", source, "--real", unseen, "--count", SAMPLES, "--json",
                        "--neighbours", Path(scratch, "unused.png"))

    def _panel(self, name: str, title: str) -> np.ndarray:
        side = SHOWN * (SIDE + figures.GAP) + figures.GAP
        return figures.labelled(images.read(self.folder / "runs" / name / "samples.png")[:side, :side], title)

    def report(self, experiments: Dict[str, Experiment]) -> str:
        """The table of all that is finished. Each data set also gets a figure of its samples."""
        finished = {name: one for name, one in experiments.items()
                    if one.scored and self._scores(name, one).exists()}
        lines = [f"| Data | Pictures from | Iterations | {' | '.join(COLUMNS)} |", "|---" * 8 + "|"]
        for name, one in finished.items():
            scores = " | ".join(COLUMNS.values()).format(**json.loads(self._scores(name, one).read_text()))
            length = f"{one.iterations:,}" if one.iterations else ""
            lines.append(f"| {one.data} | {one.title} | {length} | {scores} |")
        for data in {experiment.data for experiment in finished.values()}:
            panels = [self._panel(name, experiment.title) for name, experiment in finished.items()
                      if experiment.data == data and experiment.iterations]
            if panels:
                images.write(self.folder / f"{data}.png", figures.sheet(panels, min(3, len(panels)), gap=8))
        table = "\n".join(lines) + "\n"
        files.write_bytes(self.folder / "table.md", table.encode())
        return table


@cli.command
def main() -> None:
    flags = cli.Parser("benchmarks.gan_study", __doc__, "--faces portraits --cats train --out runs/study")
    flags.add_argument("--faces", type=cli.path, metavar="DIR", help="portraits; needed the first time")
    flags.add_argument("--cats", type=cli.path, metavar="DIR", help="Dogs vs. Cats; needed the first time")
    flags.add_argument("--out", type=cli.path, required=True, metavar="DIR")
    flags.add_argument("--only", nargs="*", choices=list(EXPERIMENTS), default=list(EXPERIMENTS),
                       metavar="NAME", help=f"of {', '.join(EXPERIMENTS)}")
    flags.add_argument("--jobs", type=cli.whole(1, 64), default=hardware.core_count(), metavar="N",
                       help="runs at a time, each on one thread (default: one for each core)")
    arguments = flags.parse_args()
    for data in sorted({EXPERIMENTS[name].data for name in arguments.only}):
        study_data.prepare(data, getattr(arguments, data), arguments.out)
    study = Study(arguments.out)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        list(pool.map(lambda name: study.complete(name, EXPERIMENTS[name]), arguments.only))
    print(study.report(EXPERIMENTS), end="")


if __name__ == "__main__":
    main()
