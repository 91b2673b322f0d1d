"""Train with the PyTorch port, for GPUs too new for CNTK. dcgan.generate and inception_score take
the run's folder. Flags, presets, data order and noise are those of the CNTK trainers."""
import io
import zipfile
from pathlib import Path
from typing import Any, Dict, Mapping, Optional, Tuple

import numpy as np
import torch

from dcgan import flags, weights_file
from dcgan.data import Draws
from dcgan.outputs import GanOutputs
from dcgan.previews import statistics_noise
from dcgan.recipes import GRADIENT_PENALTY_PRESETS, PRESETS, GradientPenalty, Settings
from dcgan.trainer import GanTrainer, Weights
from reference.pytorch import games
from reference.pytorch.device import add_device_flags, describe, device_for
from reference.pytorch.networks import evaluate, fit_statistics, load, named_tensors, to_numpy
from support import cli, files, machine
from support.errors import UserError
from support.runs import checkpoints, loop
from support.runs.history import History
from support.runs.trainer import Figures, Outputs

FORMAT = 2  # of a checkpoint
STATE = "pytorch.pt"
MOST_PREPARING_THREADS = 4
COMMAND = flags.Command("pytorch", "reference.pytorch.train", PRESETS, recommended="stable")
TRAINERS: Dict[str, Mapping[str, Settings]] = {"dcgan": PRESETS, "gradient_penalty": GRADIENT_PENALTY_PRESETS}


class TorchTrainer(GanTrainer):
    model_ending = ".npz"

    def __init__(self, command: flags.Command, settings: Settings, device: str) -> None:
        super().__init__(command, settings, describe(device))
        self.gan = games.build(settings, device)
        if device != "cpu":  # a GPU learns from a batch sooner than one core can jitter it
            self.preparing_threads = min(MOST_PREPARING_THREADS, machine.core_count())

    def iteration(self, draws: Draws) -> Figures:
        return self.gan.iteration(draws)

    def save(self, archive: zipfile.ZipFile, step: int) -> None:
        for tensor in (*self.gan.G.parameters(), *self.gan.D.parameters()):
            checkpoints.require_finite(to_numpy(tensor), step)
        state = {name: getattr(self.gan, name).state_dict() for name in self.gan.stateful}
        with archive.open(STATE, "w", force_zip64=True) as member:
            torch.save({"format": FORMAT, "step": step, **state}, member)

    def restore(self, archive: zipfile.ZipFile) -> int:
        path = Path(str(archive.filename))
        # In format 1, the whole checkpoint is PyTorch's file, with the history in place of the step.
        source = io.BytesIO(archive.read(STATE)) if STATE in archive.namelist() else path
        state = torch.load(source, map_location=self.gan.device)
        files.require_format(path, state["format"], FORMAT)
        for name in self.gan.stateful:
            getattr(self.gan, name).load_state_dict(state[name])
        return state["step"] if "step" in state else len(state["rows"])

    def recover(self, archive: zipfile.ZipFile) -> Tuple[Optional[bytes], Dict[str, Any]]:
        history = History(Path(self.history_file), self.columns, None)
        for row in torch.load(archive.filename, map_location="cpu")["rows"]:
            history.add(row)
        return history.content, {"learning_rate": self.gan.G_optimiser.param_groups[0]["lr"]}

    def earlier_weights(self, source: Path) -> Tuple[Weights, Optional[Weights]]:
        G = source / weights_file.NAME if source.is_dir() else source
        D = source / weights_file.DISCRIMINATOR_NAME
        if not weights_file.holds_generator(G) or (source / "dcgan_generator.model").exists():
            raise UserError(f"the port cannot read {source}; give one of its own runs, or a file from "
                            "dcgan.generate --npz")
        return weights_file.read(G), weights_file.read(D) if D.exists() else None

    def weights(self, role: str) -> Weights:
        network = self.gan.G_shown if role == "G" else self.gan.D
        return {name: to_numpy(tensor) for name, tensor in named_tensors(network).items()}

    def set_weights(self, role: str, weights: Weights) -> None:
        for network in (self.gan.G, self.gan.G_shown) if role == "G" else (self.gan.D,):
            load(network, weights)

    def _fit_statistics(self) -> None:
        fit_statistics(self.gan.G_shown, self.gan.tensor(statistics_noise(self.settings)))

    def generate(self, z: np.ndarray) -> np.ndarray:
        self._fit_statistics()
        return to_numpy(evaluate(self.gan.G_shown, self.gan.tensor(z)))

    def save_generator(self, path: Path, step: int) -> None:
        self._fit_statistics()
        weights_file.write(path, self.weights("G"))

    def save_discriminator(self, path: Path, step: int) -> None:
        weights_file.write(path, self.weights("D"))

    def outputs(self, folder: Path, done: int) -> Outputs:
        return GanOutputs(self, folder, done)


@cli.command
def main() -> Optional[int]:
    parser = flags.parser(COMMAND, __doc__)
    parser.add_argument("--trainer", choices=list(TRAINERS), help="default dcgan")
    flags.add_penalty_flags(parser)
    add_device_flags(parser, default="auto")
    arguments = parser.parse_args()
    device = device_for(arguments.device, arguments.tf32)

    command = COMMAND._replace(presets=TRAINERS[arguments.trainer or "dcgan"])
    run, settings = flags.open_run(command, arguments)
    trainer = "gradient_penalty" if isinstance(settings, GradientPenalty) else "dcgan"
    if arguments.trainer not in (None, trainer):
        raise UserError(f"this run has --trainer {trainer}, which cannot change on --resume; "
                        "leave the flag out")
    return loop.train(run, TorchTrainer(command, settings, device))


if __name__ == "__main__":
    main()
