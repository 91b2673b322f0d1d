"""A run's samples from fixed noise, and their animation."""
import contextlib
from pathlib import Path
from typing import Callable, List

import numpy as np

from dcgan.data import to_pictures
from dcgan.recipes import Z_DIM, Settings
from support import randomness
from support.pictures import images, sheets
from support.pictures.errors import BadPicture

FRAMES = 40  # of progress.gif
STATISTICS_SAMPLES = 128


def statistics_noise(settings: Settings) -> np.ndarray:
    """The batches of z from which a generator's batch-norm statistics are estimated."""
    size = max(16, settings.batch_size)
    shape = (max(1, STATISTICS_SAMPLES // size), size, Z_DIM)
    return randomness.stream(settings.seed, "statistics").standard_normal(shape).astype(np.float32)


def preview_noise(settings: Settings) -> np.ndarray:
    shape = (64 if settings.size <= 128 else 16, Z_DIM)
    return randomness.stream(settings.seed, "previews").standard_normal(shape).astype(np.float32)


def frames_of(run: Path) -> List[Path]:
    """The samples through its training, each named by its iteration."""
    return sorted(run.glob(f"progress/{'[0-9]' * 10}.png"))


class Previews:
    def __init__(self, folder: Path, settings: Settings, generate: Callable[[np.ndarray], np.ndarray],
                 done: int) -> None:
        self._folder, self._settings, self._generate = folder, settings, generate
        with contextlib.suppress(OSError):
            for frame in frames_of(folder):
                if int(frame.stem) > done:  # it came after the checkpoint
                    frame.unlink()

    def _write_samples(self) -> np.ndarray:
        samples = sheets.sheet(to_pictures(self._generate(preview_noise(self._settings))))
        images.write(self._folder / "samples.png", samples)
        return samples

    def add_frame_if_due(self, step: int) -> None:
        if step % max(25, self._settings.iterations // FRAMES) == 0:
            samples = self._write_samples()
            (self._folder / "progress").mkdir(exist_ok=True)
            images.write(self._folder / "progress" / f"{step:010}.png", samples)

    def write_samples_and_animation(self, step: int) -> None:
        samples = self._write_samples()
        earlier = [frame for frame in frames_of(self._folder) if int(frame.stem) < step]
        frames = []
        for frame in earlier[::1 + len(earlier) // (2 * FRAMES)]:
            with contextlib.suppress(BadPicture):  # as a power cut leaves them
                frames.append(images.read(frame))
        side = min(len(samples), 600)
        sheets.write_gif(self._folder / "progress.gif",
                         (images.square(frame, side) for frame in (*frames, samples)), milliseconds=200)
