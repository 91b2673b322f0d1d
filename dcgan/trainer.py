"""A GAN as the run loop sees it, whichever framework computes it."""
import abc
from pathlib import Path
from typing import Dict, Mapping, Optional, Tuple

import numpy as np

from dcgan import data, weights_file
from dcgan.data import Draws
from dcgan.flags import Command
from dcgan.recipes import Settings
from support import cli
from support.errors import UserError
from support.runs.data import Data
from support.runs.trainer import Figures, Trainer

Weights = Mapping[str, np.ndarray]


class GanTrainer(Trainer):
    unit, history_file, shown = "iteration", "dcgan.csv", ("G_loss", "D_loss")
    settings: Settings
    model_ending: str

    def __init__(self, command: Command, settings: Settings, device: str) -> None:
        self.command, self.settings, self.device, self.units = command, settings, device, settings.iterations
        self.columns = ["step", *(column for panel in settings.panels for column in panel)]
        self.store = data.load(settings.data, settings.size)
        self.data = Data(self.store.fingerprint, len(self.store), self.store.checksums)

    @abc.abstractmethod
    def iteration(self, draws: Draws) -> Figures:
        """The steps of D, then the step of G."""

    @abc.abstractmethod
    def generate(self, z: np.ndarray) -> np.ndarray:
        """As the generator would if it were saved now."""

    @abc.abstractmethod
    def save_generator(self, path: Path, step: int) -> None:
        pass

    @abc.abstractmethod
    def save_discriminator(self, path: Path, step: int) -> None:
        pass

    @abc.abstractmethod
    def earlier_weights(self, source: Path) -> Tuple[Weights, Optional[Weights]]:
        """Those of the generator in a run or a file, and of the discriminator if it is a run."""

    @abc.abstractmethod
    def weights(self, role: str) -> Weights:
        """Of G or D."""

    @abc.abstractmethod
    def set_weights(self, role: str, weights: Weights) -> None:
        pass

    def _fit(self, role: str, weights: Weights) -> bool:
        def sizes(tensors: Weights) -> Dict[str, int]:
            return {name: tensor.size for name, tensor in tensors.items()}
        return sizes(weights) == sizes(self.weights(role))

    def start_from(self, source: Path) -> None:
        G, D = self.earlier_weights(source)
        if "G_out.weight" not in G:
            raise UserError(f"--init needs this project's layer names, which {source} lacks")
        if not self._fit("G", G):
            size = weights_file.size(G)
            mend = "give one of the same widths" if size == self.settings.size else f"add --size {size}"
            raise UserError(f"{source} is another generator than this run's; {mend}")
        self.set_weights("G", G)
        if D and self._fit("D", D):
            self.set_weights("D", D)
        else:
            cli.note(f"{source} has no discriminator of this recipe, so only the generator starts from it.")

    def prepare(self, step: int) -> Draws:
        return Draws(self.store, self.settings, step)

    def learn(self, inputs: Draws) -> Figures:
        return {"step": inputs.step, **self.iteration(inputs)}
