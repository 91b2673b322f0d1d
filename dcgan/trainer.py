"""A GAN as the run loop sees it, whichever framework computes it."""
import abc
from pathlib import Path

import numpy as np

from dcgan import data, previews
from dcgan.data import Draws
from dcgan.flags import Command
from dcgan.recipes import Settings
from support.pictures import plots
from support.runs.trainer import Data, Figures, Outputs, Trainer
from support.tables import Table


class GanTrainer(Trainer):
    unit, history_file, shown = "iteration", "dcgan.csv", ("G_loss", "D_loss")
    settings: Settings

    def __init__(self, command: Command, settings: Settings, device: str) -> None:
        self.command, self.settings, self.device, self.units = command, settings, device, settings.iterations
        self.columns = ["step", *(column for panel in settings.panels for column in panel)]
        self.store = data.load(settings.data, settings.size)
        self.data = Data(self.store.fingerprint, len(self.store))

    @abc.abstractmethod
    def iteration(self, draws: Draws) -> Figures:
        """The steps of D, then the step of G."""

    @abc.abstractmethod
    def generate(self, z: np.ndarray) -> np.ndarray:
        """As the generator would if it were saved now."""

    @abc.abstractmethod
    def save_models(self, folder: Path, step: int) -> None:
        pass

    def prepare(self, step: int) -> Draws:
        return Draws(self.store, self.settings, step)

    def learn(self, inputs: Draws) -> Figures:
        return {"step": inputs.step, **self.iteration(inputs)}

    def outputs(self, folder: Path, done: int) -> Outputs:
        return GanOutputs(self, folder, done)


class GanOutputs(Outputs):
    """The models, and the article's three figures."""

    def __init__(self, trainer: GanTrainer, folder: Path, done: int) -> None:
        self.trainer, self.settings, self.folder = trainer, trainer.settings, folder
        self._previews = previews.Previews(folder, trainer.settings, trainer.generate, done)

    def introduction(self, done: int) -> str:
        settings = self.settings
        return (f"Preset {settings.preset}: {self.trainer.data.pictures} pictures at "
                f"{settings.size}x{settings.size}, iterations {done} to {settings.iterations}, "
                f"on {self.trainer.device}, in {self.folder}")

    def after_step(self, step: int, figures: Figures) -> None:
        self._previews.add_frame_if_due(step)

    def publish(self, step: int, history: Table) -> None:
        self.trainer.save_models(self.folder, step)
        self._previews.write_samples_and_animation(step)
        plots.write_curves(self.folder / "losses.png", history, self.settings.panels)

    def conclusion(self) -> str:
        command = self.trainer.command
        lines = [f"Done. The pictures are in {self.folder / 'samples.png'}, beside the models and losses."]
        if self.settings.data is None:
            lines.append(f"To train on your own pictures: {command.program} --data FOLDER "
                         f"--preset {command.recommended}")
            if self.settings.preset != "article":
                lines.append(f"To run the article's full recipe: {command.program} --preset article")
        return "\n".join(lines)
