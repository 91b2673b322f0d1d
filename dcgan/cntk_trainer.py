"""A GAN that CNTK computes: its checkpoints and its models."""
import argparse
from pathlib import Path
from typing import IO, Any, Callable, Mapping, Optional, Type

import numpy as np

from cntk_common import engine, learners, models
from cntk_common.batch_statistics import StatisticsFitter
from cntk_common.checkpoints import Checkpointer
from cntk_common.engine import C, runtime
from cntk_common.tensorboard import Board
from dcgan import flags
from dcgan.data import Draws, to_network
from dcgan.gan import DISCRIMINATOR_FILE, GENERATOR_FILE, Gan
from dcgan.previews import statistics_noise
from dcgan.recipes import Settings
from dcgan.trainer import GanOutputs, GanTrainer
from support import cli, machine, randomness, ranks
from support.runs import loop
from support.runs.trainer import Figures, Outputs
from support.tables import Table

Build = Callable[[Any], Gan]  # from a recipe's settings


class CntkTrainer(GanTrainer):
    def __init__(self, command: flags.Command, settings: Settings, build: Build) -> None:
        super().__init__(command, settings, runtime.description)
        self.gan = gan = build(settings)
        self._checkpointer = Checkpointer(gan.networks, [gan.train_G.learner, gan.train_D.learner])
        self._G = gan.G_average or gan.G
        self._G_statistics, self._D_statistics = StatisticsFitter(self._G), StatisticsFitter(gan.D)

    def iteration(self, draws: Draws) -> Figures:
        return self.gan.iteration(draws)

    def finish(self) -> None:
        learners.leave_job()

    def save(self, file: IO[bytes], step: int) -> None:
        self._checkpointer.save(file, step)

    def restore(self, path: Path) -> int:
        return self._checkpointer.restore(path)["step"]

    def generate(self, z: np.ndarray) -> np.ndarray:
        self._G_statistics.fit(statistics_noise(self.settings))
        return models.evaluator(self._G, batch_size=16)(z)

    def save_models(self, folder: Path, step: int) -> None:
        self._G_statistics.fit(statistics_noise(self.settings))
        models.save(self._G, folder / GENERATOR_FILE, kind="generator", step=step)

        random = randomness.stream(self.settings.seed, "statistics")
        chosen = random.randint(len(self.store), size=(4, self.settings.batch_size))
        self._D_statistics.fit(to_network(self.store.take(batch)) for batch in chosen)
        D = self.gan.D if self.gan.is_critic else C.sigmoid(self.gan.D)
        models.save(D, folder / DISCRIMINATOR_FILE, kind="discriminator", step=step)

    def outputs(self, folder: Path, done: int) -> Outputs:
        return CntkOutputs(self, folder, done)


class CntkOutputs(GanOutputs):
    """Adds TensorBoard's log, which CNTK writes."""

    def __init__(self, trainer: GanTrainer, folder: Path, done: int) -> None:
        super().__init__(trainer, folder, done)
        self._board = Board(folder)

    def publish(self, step: int, history: Table) -> None:
        super().publish(step, history)
        self._board.show(history)


def _require_memory(settings: Settings) -> None:
    bytes_per_pixel = 900 if runtime.tuned else 2500  # measured, and rounded down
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
