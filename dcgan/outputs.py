"""What a GAN run leaves for its user: models, snapshots and the article's three figures."""
from pathlib import Path
from typing import List

from dcgan import previews
from dcgan.trainer import GanTrainer
from support.pictures import plots
from support.runs.history import History
from support.runs.trainer import Drawing, Figures, Outputs

SNAPSHOTS = 10  # of the generator, evenly over a run


class GanOutputs(Outputs):
    def __init__(self, trainer: GanTrainer, folder: Path, done: int) -> None:
        self.trainer, self.settings, self.folder = trainer, trainer.settings, folder
        self._previews = previews.Previews(folder, trainer.settings, trainer.generate, done)

    def introduction(self, done: int) -> str:
        settings = self.settings
        return (f"Preset {settings.preset}: {self.trainer.data.pictures} pictures at "
                f"{settings.size}x{settings.size}, iterations {done} to {settings.iterations}, "
                f"on {self.trainer.device}, in {self.folder}")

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
