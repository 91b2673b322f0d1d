"""Whether a whole training went as CNTK's do: its losses and its samples against bands, with NumPy alone."""
import csv
from pathlib import Path
from typing import Dict, List, Mapping, Sequence

import numpy as np

from inception_score import metrics
from reference import fixture
from support import files
from support.errors import UserError

LOSSES, SAMPLES_FILE, FACES = "dcgan.csv", "samples.npy", "faces.npz"
SAMPLES = 256
WINDOW_ENDS = (5, 25, 100, 200, 300, 400, 500, 600)  # iterations
_COLUMNS = ("G_loss", "D_loss")
Figures = Dict[str, float]
# What it suggests when a figure is too low, and when it is too high.
_SCALING = "are the real pictures scaled to [-1, 1], and not to [0, 1]?"
_VARIETY = "is z drawn afresh for every step, and are the pictures shuffled?"
_START = "a difference so early comes from the initial weights, the pictures' scaling or the optimiser's step"
_FOOLED = "D is fooled throughout, as when G only has to learn a few pictures; " + _VARIETY
_HINTS = {"brightness": (_SCALING, _SCALING), "contrast": (_SCALING, ""), "variety": (_VARIETY, ""),
          "likeness": (_VARIETY, ""), "D_loss, iterations 501 to 600": ("", _FOOLED),
          **{f"{column}, iterations {early}": (_START, _START)
             for column in _COLUMNS for early in ("1 to 5", "6 to 25")}}


def figures(losses: Mapping[str, np.ndarray], samples: np.ndarray, faces: np.ndarray) -> Figures:
    """`samples` are (n, size, size, 3) and `faces` grey, both in levels of 255."""
    found = {f"{column}, iterations {start + 1} to {end}": float(losses[column][start:end].mean())
             for start, end in zip((0, *WINDOW_ENDS), WINDOW_ENDS) for column in _COLUMNS}
    grey = samples[:SAMPLES].mean(3).reshape(SAMPLES, -1)
    both_ways = np.concatenate([faces, faces[..., ::-1]]).reshape(2 * len(faces), -1).astype(np.float64)
    return {**found, "brightness": float(grey.mean()), "contrast": float(grey.std(1).mean()),
            "likeness": metrics.likeness(grey, both_ways), "variety": metrics.variety(grey)}


def read_losses(path: Path) -> Dict[str, np.ndarray]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = list(csv.DictReader((line.replace("\0", "") for line in file), skipinitialspace=True))
    try:
        losses = {column: np.array([float(row[column]) for row in rows]) for column in _COLUMNS}
        steps = [float(row.get("step", number)) for number, row in enumerate(rows)]
    except (KeyError, TypeError, ValueError):
        raise UserError(f"{path} needs the header step,G_loss,D_loss, and numbers with points between commas "
                        "under it") from None
    if len(rows) != WINDOW_ENDS[-1] or (np.diff(steps) != 1).any():
        raise UserError(f"{path} needs one row for each of {WINDOW_ENDS[-1]} iterations, in order, and has "
                        f"{len(rows)} rows")
    return losses


def read_samples(path: Path, size: int) -> np.ndarray:
    if path.suffix == ".npz":
        samples = next(iter(files.read_npz(path).values()), np.empty(0))
    else:
        with files.sound_zip(path):
            samples = np.load(str(path), allow_pickle=False)
    if samples.dtype != np.uint8 or samples.shape[1:] != (size, size, 3) or len(samples) < SAMPLES:
        raise UserError(f"{path} holds {samples.dtype} {samples.shape}; save {SAMPLES} samples as uint8 "
                        f"({SAMPLES}, {size}, {size}, 3)")
    return samples


def outside(found: Figures, bands: Mapping[str, Sequence[float]]) -> List[str]:
    return [name for name, (low, high) in bands.items() if not low <= found[name] <= high]


def report(folder: Path, losses: Path, samples: Path, every_figure: bool) -> bool:
    """Print the verdict, and give it."""
    bands, faces = fixture.read_description(folder)["bands"], files.read_npz(folder / FACES)["faces"]
    found = figures(read_losses(losses), read_samples(samples, faces.shape[-1]), faces)
    failed, hints = outside(found, bands), []
    for name, (low, high) in bands.items():
        if every_figure or name in failed:
            print(f"{'OUT ' if name in failed else 'ok  '} {name}: {found[name]:.3g}, where the band is "
                  f"{low:.3g} to {high:.3g}")
        if name in failed:
            hints.append(_HINTS.get(name, ("", ""))[found[name] > high])
    if not failed:
        print(f"It trains like the original: all {len(bands)} figures are within their bands.")
        return True
    print(f"It does not train like the original, and first leaves the band at {failed[0]}.")
    for hint in dict.fromkeys(filter(None, hints)):
        print(f"Likely: {hint}")
    return False
