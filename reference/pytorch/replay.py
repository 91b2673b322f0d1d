"""Run the PyTorch port on a fixture, and write the results for reference.compare."""
from pathlib import Path
from typing import Any

import numpy as np

from dcgan import data, recipes
from reference import bands, fixture
from reference.fixture import Tensors
from reference.pytorch import replay_gan
from reference.pytorch.device import add_device_flags, device_for
from reference.pytorch.train import COMMAND, TorchTrainer
from support import cli, files, locks, progress, randomness, tables


def replay(folder: Path, device: str = "cpu") -> Tensors:
    description = fixture.read_description(folder)
    module: Any = replay_gan
    if description["trainer"] not in recipes.RECIPES:
        from reference.pytorch import replay_lenet, replay_scorer  # torchvision is slow to import
        module = {"lenet": replay_lenet, "scorer": replay_scorer}[description["trainer"]]
    results = module.replay(folder, description, files.read_npz(folder / fixture.INPUTS), device)
    return {check["name"]: results[check["name"]] for check in description["checks"]}


def train(folder: Path, seed: int, out: Path, device: str = "cpu") -> None:
    """The recipe of the fixture `training`, leaving its losses and its samples."""
    description = fixture.read_description(folder)
    settings = recipes.from_values(description["trainer"], {**description["settings"], "seed": seed})
    trainer = TorchTrainer(COMMAND, settings, device)
    steps = progress.bar(range(1, settings.iterations + 1), "training")
    rows = (trainer.learn(trainer.prepare(step)) for step in steps)
    tables.write_csv(out / bands.LOSSES, trainer.columns,
                     ([row[name] for name in trainer.columns] for row in rows))
    z = randomness.stream(seed, "generate").standard_normal((bands.SAMPLES, recipes.Z_DIM))
    with files.atomic(out / bands.SAMPLES_FILE) as file:
        np.save(file, data.to_pictures(trainer.generate(z.astype(np.float32))))


@cli.command
def main() -> None:
    flags = cli.Parser("reference.pytorch.replay", __doc__, "reference/fixtures/dcgan --out my_port_results")
    flags.add_argument("fixture", type=cli.path, metavar="FIXTURE")
    flags.add_argument("--out", type=cli.path, required=True, metavar="DIR", help="an empty folder")
    flags.add_seed()
    add_device_flags(flags, default="cpu")
    arguments = flags.parse_args()
    device = device_for(arguments.device, arguments.tf32)
    is_training = "bands" in fixture.read_description(arguments.fixture)
    with locks.filling(arguments.out):
        if is_training:
            train(arguments.fixture, arguments.seed, arguments.out, device)
        else:
            fixture.write(arguments.out / fixture.RESULTS, replay(arguments.fixture, device))
    print(arguments.out if is_training else arguments.out / fixture.RESULTS)


if __name__ == "__main__":
    main()
