"""A GAN that CNTK computes: its checkpoints and its models."""
import argparse
import zipfile
from pathlib import Path
from typing import Any, Callable, Dict, List, Mapping, Optional, Tuple, Type

import numpy as np

from cntk_common import collective, engine, layers, models
from cntk_common.batch_statistics import StatisticsFitter
from cntk_common.checkpoints import Checkpointer
from cntk_common.engine import C, runtime
from cntk_common.tensorboard import Board
from dcgan import flags, weights_file
from dcgan.data import Draws, to_network
from dcgan.gan import DISCRIMINATOR_FILE, Gan
from dcgan.generator import Generator
from dcgan.outputs import GanOutputs
from dcgan.previews import statistics_noise
from dcgan.recipes import Settings
from dcgan.trainer import GanTrainer, Weights
from support import cli, machine, randomness, ranks
from support.runs import loop
from support.runs.history import History
from support.runs.trainer import Drawing, Figures, Outputs

Build = Callable[[Any], Gan]  # from a recipe's settings


class CntkTrainer(GanTrainer):
    model_ending = ".model"

    def __init__(self, command: flags.Command, settings: Settings, build: Build) -> None:
        super().__init__(command, settings, runtime.description)
        self.gan = gan = build(settings)
        self._checkpointer = Checkpointer(gan.networks, [gan.train_G.learner, gan.train_D.learner])
        self._G = gan.G_average or gan.G
        self._G_statistics, self._D_statistics = StatisticsFitter(self._G), StatisticsFitter(gan.D)

    def iteration(self, draws: Draws) -> Figures:
        return self.gan.iteration(draws)

    def largest_of_ranks(self, number: int) -> int:
        return collective.largest(number)

    def finish(self) -> None:
        collective.leave_job()

    def save(self, archive: zipfile.ZipFile, step: int) -> None:
        self._checkpointer.save(archive, step)

    def restore(self, archive: zipfile.ZipFile) -> int:
        return self._checkpointer.restore(archive)["step"]

    def recover(self, archive: zipfile.ZipFile) -> Tuple[Optional[bytes], Dict[str, Any]]:
        return None, {"learning_rate": self.gan.train_G.learner.learning_rate()}

    def earlier_weights(self, source: Path) -> Tuple[Weights, Optional[Weights]]:
        G, from_port = layers.get_weights(Generator(source).model), source / weights_file.DISCRIMINATOR_NAME
        if (source / DISCRIMINATOR_FILE).exists():
            return G, layers.get_weights(models.load(source, DISCRIMINATOR_FILE)[0])
        return G, weights_file.read(from_port) if from_port.exists() else None

    def weights(self, role: str) -> Weights:
        return layers.get_weights(self.gan.networks[role])

    def set_weights(self, role: str, weights: Weights) -> None:
        for name, network in self.gan.networks.items():
            if name.startswith(role):  # G's average too
                layers.set_weights(network, weights)

    def generate(self, z: np.ndarray) -> np.ndarray:
        self._G_statistics.fit(statistics_noise(self.settings))
        return models.evaluator(self._G, batch_size=16)(z)

    def save_generator(self, path: Path, step: int) -> None:
        self._G_statistics.fit(statistics_noise(self.settings))
        models.save(self._G, path, kind="generator", step=step)

    def save_discriminator(self, path: Path, step: int) -> None:
        random = randomness.stream(self.settings.seed, "statistics")
        chosen = random.randint(len(self.store), size=(4, self.settings.batch_size))
        self._D_statistics.fit(to_network(self.store.take(batch)) for batch in chosen)
        D = self.gan.D if self.gan.is_critic else C.sigmoid(self.gan.D)
        models.save(D, path, kind="discriminator", step=step)

    def outputs(self, folder: Path, done: int) -> Outputs:
        return CntkOutputs(self, folder, done)


class CntkOutputs(GanOutputs):
    """Adds TensorBoard's log, which CNTK writes."""

    def __init__(self, trainer: GanTrainer, folder: Path, done: int) -> None:
        super().__init__(trainer, folder, done)
        self._board = Board(folder)

    def after_checkpoint(self, step: int, history: History) -> List[Drawing]:
        return [*super().after_checkpoint(step, history), lambda: self._board.show(history.table())]


def _require_memory(settings: Settings) -> None:
    # Measured, and rounded down. With a GPU, the host holds only the batches.
    bytes_per_pixel = {"tuned": 900, "plain": 2500, "gpu": 12}[runtime.path]
    machine.require_memory(
        bytes_per_pixel * settings.size ** 2 * settings.batch_size * ranks.local_count() / ranks.count(),
        f"a batch of {settings.batch_size} at size {settings.size}", "use a smaller --batch-size")


def parser(command: flags.Command, description: Optional[str]) -> cli.Parser:
    common = flags.parser(command, description)
    engine.add_flags(common)
    return common


def train(command: flags.Command, arguments: argparse.Namespace,
          builders: Mapping[Type[Settings], Build]) -> Optional[int]:
    runtime.configure(arguments.device, arguments.plain)
    run, settings = flags.open_run(command, arguments)
    _require_memory(settings)
    return loop.train(run, CntkTrainer(command, settings, builders[type(settings)]))
