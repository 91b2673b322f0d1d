"""What a GAN run leaves for its user: models, snapshots and the article's three figures."""
from pathlib import Path
from typing import List

from dcgan import previews
from dcgan.recipes import Dcgan, Settings
from dcgan.trainer import GanTrainer
from support.pictures import plots
from support.runs.history import History
from support.runs.trainer import Drawing, Figures, Outputs

SNAPSHOTS = 10  # of the generator, evenly over a run
FIRST_FACES = 5_000  # the iteration, with the article's recipe; see docs/results.md


def _starts_slowly(settings: Settings) -> bool:
    """Whether it takes the article's tiny steps, from random weights."""
    return isinstance(settings, Dcgan) and settings.learning_rate <= Dcgan.learning_rate and not settings.init


class GanOutputs(Outputs):
    def __init__(self, trainer: GanTrainer, folder: Path, done: int) -> None:
        self.trainer, self.settings, self.folder = trainer, trainer.settings, folder
        self._previews = previews.Previews(folder, trainer.settings, trainer.generate, done)

    def introduction(self, done: int) -> str:
        settings = self.settings
        lines = [f"Preset {settings.preset}: {self.trainer.data.pictures} pictures at "
                 f"{settings.size}x{settings.size}, iterations {done} to {settings.iterations}, "
                 f"on {self.trainer.device}, in {self.folder}"]
        if _starts_slowly(settings) and done < FIRST_FACES:
            lines.append(f"This recipe starts slowly: expect noise until about iteration {FIRST_FACES:,}, "
                         "and in the end faces that look alike, as in the article. For a few hundred "
                         "pictures, --preset stable does better and sooner.")
        return "\n".join(lines)

    def _save_snapshot(self, step: int) -> None:
        (self.folder / "snapshots").mkdir(exist_ok=True)
        name = f"{step:010}{self.trainer.model_ending}"
        self.trainer.save_generator(self.folder / "snapshots" / name, step)

    def after_step(self, step: int, figures: Figures) -> List[Drawing]:
        last = self.settings.iterations
        is_snapshot = step * SNAPSHOTS // last > (step - 1) * SNAPSHOTS // last
        return [lambda: self._previews.add_frame_if_due(step),
                *([lambda: self._save_snapshot(step)] if is_snapshot else [])]

    def save_models(self, step: int) -> None:
        ending = self.trainer.model_ending
        self.trainer.save_generator(self.folder / f"dcgan_generator{ending}", step)
        self.trainer.save_discriminator(self.folder / f"dcgan_discriminator{ending}", step)

    def after_checkpoint(self, step: int, history: History) -> List[Drawing]:
        return [lambda: self._previews.write_samples_and_animation(step),
                lambda: plots.write_curves(self.folder / "losses.png", history.table(), self.settings.panels)]

    def conclusion(self) -> str:
        command = self.trainer.command
        lines = [f"Done. The pictures are in {self.folder / 'samples.png'}, beside the models and losses."]
        if self.settings.data is None:
            lines.append(f"To train on your own pictures: {command.program} --data FOLDER "
                         f"--preset {command.recommended}")
            if self.settings.preset != "article":
                lines.append(f"To run the article's full recipe: {command.program} --preset article")
        return "\n".join(lines)
