"""Train with the PyTorch port, for GPUs too new for CNTK. dcgan.generate and inception_score take
the run's folder. Flags, presets, data order and noise are those of the CNTK trainers."""
from pathlib import Path
from typing import IO, Dict, Mapping, Optional

import numpy as np
import torch

from dcgan import flags, weights_file
from dcgan.data import Draws
from dcgan.previews import statistics_noise
from dcgan.recipes import DCGAN_PRESETS, GRADIENT_PENALTY_PRESETS, Settings
from dcgan.trainer import GanTrainer
from reference.pytorch import games
from reference.pytorch.networks import named_tensors, to_numpy
from support import cli, files, tables
from support.errors import UserError
from support.runs import checkpoints, loop
from support.runs.trainer import Figures

FORMAT = 2  # of a checkpoint
STATEFUL = ("G", "D", "G_optimiser", "D_optimiser")
COMMAND = flags.Command("pytorch", "reference.pytorch.train", DCGAN_PRESETS, recommended="article")
PRESETS: Dict[str, Mapping[str, Settings]] = {
    "dcgan": DCGAN_PRESETS, "gradient_penalty": GRADIENT_PENALTY_PRESETS}


class TorchTrainer(GanTrainer):
    def __init__(self, command: flags.Command, settings: Settings, device: str) -> None:
        super().__init__(command, settings, f"PyTorch, {device}")
        torch.manual_seed(settings.seed)
        self.gan = games.build(settings, device)

    def iteration(self, draws: Draws) -> Figures:
        return self.gan.iteration(draws)

    def save(self, file: IO[bytes], step: int) -> None:
        for tensor in (*self.gan.G.parameters(), *self.gan.D.parameters()):
            checkpoints.require_finite(to_numpy(tensor), step)
        state = {name: getattr(self.gan, name).state_dict() for name in STATEFUL}
        torch.save({"format": FORMAT, "step": step, **state}, file)

    def restore(self, path: Path) -> int:
        state = torch.load(path, map_location=self.gan.device)
        files.require_format(path, state["format"], FORMAT)
        for name in STATEFUL:
            getattr(self.gan, name).load_state_dict(state[name])
        if state["format"] > 1:
            return state["step"]
        # Format 1 holds the history itself, and the CSV beside it may lag behind.
        rows = ([row[name] for name in self.columns] for row in state["rows"])
        tables.write_csv(path.parent.parent / self.history_file, self.columns, rows)
        return len(state["rows"])

    def _fit_statistics(self) -> None:
        torch.optim.swa_utils.update_bn(self.gan.tensor(statistics_noise(self.settings)), self.gan.G)

    @torch.no_grad()
    def generate(self, z: np.ndarray) -> np.ndarray:
        self._fit_statistics()
        pictures = self.gan.G.eval()(self.gan.tensor(z))
        self.gan.G.train()
        return to_numpy(pictures)

    def save_models(self, folder: Path, step: int) -> None:
        self._fit_statistics()
        weights_file.write(folder / weights_file.NAME,
                           {name: to_numpy(tensor) for name, tensor in named_tensors(self.gan.G).items()})


def choose_device(wish: str) -> str:
    on_gpu = wish != "cpu" and torch.cuda.is_available()
    if wish == "gpu" and not on_gpu:
        raise UserError("this PyTorch sees no GPU; install its CUDA build, or use --device cpu")
    torch.backends.cudnn.allow_tf32 = False  # the recipe is in float32
    return "cuda" if on_gpu else "cpu"


@cli.command
def main() -> Optional[int]:
    parser = flags.parser(COMMAND, __doc__)
    parser.add_argument("--trainer", choices=list(PRESETS), help="default dcgan")
    flags.add_penalty_flags(parser)
    parser.add_argument("--device", choices=["auto", "cpu", "gpu"], default="auto")
    arguments = parser.parse_args()
    device = choose_device(arguments.device)

    command = COMMAND._replace(presets=PRESETS[arguments.trainer or "dcgan"])
    run, settings = flags.open_run(command, arguments)
    if arguments.trainer not in (None, settings.recipe):
        raise UserError(f"this run has --trainer {settings.recipe}, which cannot change on --resume; "
                        "leave the flag out")
    return loop.train(run, TorchTrainer(command, settings, device))


if __name__ == "__main__":
    main()
