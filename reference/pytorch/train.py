"""Train with the PyTorch port, for GPUs too new for CNTK. dcgan.generate and inception_score take
the run's folder. Flags, presets, data order and noise are those of the CNTK trainers."""
import zipfile
from pathlib import Path
from typing import IO, Any, Dict, List, Optional

import numpy as np
import torch

from cntk_common import checkpoints, cli, figures, files, images, progress, tables
from cntk_common.errors import UserError
from cntk_common.runs import Run
from dcgan import data, flags, weights_file
from dcgan.outputs import preview_noise, statistics_noise
from dcgan.settings import BASIC_PRESETS, GRADIENT_PENALTY_PRESETS
from reference.pytorch.networks import named_tensors, to_numpy
from reference.pytorch.trainers import TRAINERS, Dcgan

STATEFUL = ("G", "D", "G_optimiser", "D_optimiser")


def iterate(gan: Dcgan, draw: data.Draws, device: str) -> Dict[str, float]:
    def tensor(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(device)

    if gan.is_critic:
        steps = [gan.train_D(z=tensor(draw.noise()), x_real=tensor(draw.real()),
                             mix=tensor(draw.uniform(1, 1, 1))) for _ in range(gan.settings.critic_steps)]
    else:
        steps = [gan.train_D(x_real=tensor(draw.real()), z=tensor(draw.noise()))]
    losses = {**gan.train_G(tensor(draw.noise())),
              **{name: torch.stack([step[name] for step in steps]) for name in steps[0]}}
    return {name: loss.detach().mean().item() for name, loss in losses.items()}


@torch.no_grad()
def publish(gan: Dcgan, folder: Path, rows: List[Dict[str, float]], device: str) -> None:
    settings = gan.settings
    batches = torch.from_numpy(statistics_noise(settings)).to(device)
    torch.optim.swa_utils.update_bn(batches, gan.G)
    weights_file.write(folder / weights_file.NAME,
                       {name: to_numpy(tensor) for name, tensor in named_tensors(gan.G).items()})
    samples = gan.G.eval()(torch.from_numpy(preview_noise(settings)).to(device))
    gan.G.train()
    images.write(folder / "samples.png", figures.sheet(data.to_pictures(to_numpy(samples))))
    tables.write_csv(folder / "dcgan.csv", list(rows[0]), (list(row.values()) for row in rows))


@cli.command
def main() -> Optional[int]:
    parser = flags.parser("reference.pytorch.train", __doc__, BASIC_PRESETS, recommended="article")
    parser.add_argument("--trainer", choices=list(TRAINERS), help="default dcgan")
    parser.add_argument("--device", choices=["auto", "cpu", "gpu"], default="auto")
    arguments = parser.parse_args()
    on_gpu = arguments.device != "cpu" and torch.cuda.is_available()
    if arguments.device == "gpu" and not on_gpu:
        raise UserError("this PyTorch sees no GPU; install its CUDA build, or use --device cpu")
    device = "cuda" if on_gpu else "cpu"
    torch.backends.cudnn.allow_tf32 = False  # the recipe is in float32

    presets = GRADIENT_PENALTY_PRESETS if arguments.trainer == "gradient_penalty" else BASIC_PRESETS
    run = Run("pytorch", arguments.out, arguments.resume)
    settings = flags.settings_from(arguments, run, presets, {})
    store = data.load(settings.data, settings.size)
    run.require_same_data(store.fingerprint)
    torch.manual_seed(settings.seed)
    gan = TRAINERS["gradient_penalty" if settings.penalty_weight else "dcgan"](settings, device)

    def restore(path: Path) -> List[Dict[str, float]]:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # PyTorch does not check its own CRCs
                raise zipfile.BadZipFile
        state = torch.load(path, map_location=device)
        files.require_format(path, state["format"], checkpoints.FORMAT)
        for name in STATEFUL:
            getattr(gan, name).load_state_dict(state[name])
        return state["rows"]

    def save(file: IO[bytes]) -> None:
        state: Dict[str, Any] = {name: getattr(gan, name).state_dict() for name in STATEFUL}
        torch.save({"format": checkpoints.FORMAT, "rows": rows, **state}, file)

    rows = (checkpoints.load_newest(run.folder, restore) if arguments.resume else None) or []
    run.begin(settings, store.fingerprint, len(store), f"PyTorch, {device}")
    schedule = checkpoints.Schedule(settings.checkpoint_every)
    for draws in progress.bar(data.draws_after(len(rows), store, settings), "training",
                              total=settings.iterations, initial=len(rows)):
        rows.append({"step": draws.step, **iterate(gan, draws, device)})
        checkpoints.require_finite(list(rows[-1].values()), draws.step)
        stopping = schedule.stop_signal
        if draws.step == settings.iterations or schedule.is_due(draws.step):
            checkpoints.write_newest(run.folder, draws.step, save)
            if draws.step < settings.iterations:
                publish(gan, run.folder, rows, device)
                if stopping:
                    return run.stopped(parser.prog, draws.step, stopping)
    publish(gan, run.folder, rows, device)
    print(f"Done. The pictures are in {run.folder / 'samples.png'}, beside {weights_file.NAME}.")
    return None


if __name__ == "__main__":
    main()
