"""How a long run has gone so far, in files that a port can lay its own run against."""
import math
from pathlib import Path
from typing import List, Sequence

import numpy as np

from dcgan.previews import frames_of
from support import tables
from support.pictures import images, plots, sheets
from support.tables import Table

STRETCH = 100  # iterations in each mean of the losses
MOMENTS, FACES, FACE_SIDE = 10, 4, 96  # of the strip
LOSSES = ["G_loss", "D_loss"]


def write_mean_losses(path: Path, history: Table) -> None:
    """A row for each whole stretch, under its last step."""
    whole = history[:len(history) // STRETCH * STRETCH]
    means = whole[LOSSES].groupby((whole.step + STRETCH - 1) // STRETCH * STRETCH).mean().round(4)
    tables.write_csv(path, ["step", *LOSSES], means.itertuples())


def _column(frame: Path, side: int) -> np.ndarray:
    first_row = images.read(frame)[sheets.GAP:sheets.GAP + side]
    starts = sheets.GAP + (side + sheets.GAP) * np.arange(FACES)
    faces = [images.square(first_row[:, start:start + side], FACE_SIDE) for start in starts]
    return sheets.labelled(sheets.sheet(faces, columns=1), f"{int(frame.stem):,}")


def strip(frames: Sequence[Path], side: int) -> np.ndarray:
    """The same faces at even intervals, up to the last frame."""
    chosen = frames[::-math.ceil(len(frames) / MOMENTS)][::-1]
    return np.hstack([_column(frame, side) for frame in chosen])


def publish(run: Path, history: Table, side: int, stem: Path) -> List[Path]:
    """Writes the samples, the strip, the plot and the mean losses, under names that begin as `stem` does."""
    samples, faces, plot, means = (stem.with_name(stem.name + ending)
                                   for ending in (".jpg", "-strip.jpg", "-losses.png", ".csv"))
    images.write(samples, images.read(run / "samples.png"))
    images.write(faces, strip(frames_of(run), side))
    plots.write_curves(plot, history, [LOSSES])
    write_mean_losses(means, history)
    return [samples, faces, plot, means]
