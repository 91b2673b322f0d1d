"""The data sets of the GAN study, as map files: 306 pictures with mirrors, and unseen ones."""
import csv
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, Iterable, Optional

import numpy as np

from benchmarks.study_plan import SIDE
from cntk_common import files, images, listing, randomness
from cntk_common.errors import UserError
from scraping.faces import MIRROR, face_stem

TRAINING, FEWEST_UNSEEN, MOST_UNSEEN_CATS = 306, 10, 500


def call(*words: Any) -> str:
    """One of our commands, on one thread: the thread count changes the rounding, and so a GAN's course."""
    done = subprocess.run([sys.executable, "-m", *map(str, words)], stdout=subprocess.PIPE,
                          env={**os.environ, "OMP_NUM_THREADS": "1"})
    if done.returncode:
        raise UserError(f"{words[0]} did not finish; run this command again to go on")
    return done.stdout.decode()


def _write_map(path: Path, names: Iterable[str]) -> None:
    files.write_bytes(path, "".join(f"{name}\t0\n" for name in names).encode())


def _require(count: int, source: Path) -> None:
    if count < TRAINING + FEWEST_UNSEEN:
        raise UserError(f"{source} gives {count} pictures, and the study needs {TRAINING + FEWEST_UNSEEN}")


def _prepare_faces(portraits: Path, work: Path) -> None:
    """Portraits in which the cascade finds two faces are left out, since one is false."""
    call("scraping", "--photos", portraits, "--out", work / "portraits")
    with (work / "portraits/manifest.csv").open(encoding="utf-8") as manifest:
        stems = sorted(f"portraits/faces/{face_stem(row['sha256'], 1)}"
                       for row in csv.DictReader(manifest) if row["faces"] == "1")
    _require(len(stems), portraits)
    stems = list(randomness.stream(0, "study").permutation(stems))
    _write_map(work / "faces-train.txt",
               (stem + ending for stem in stems[:TRAINING] for ending in (".png", MIRROR)))
    _write_map(work / "faces-unseen.txt", (f"{stem}.png" for stem in stems[TRAINING:]))


def _prepare_cats(dogs_vs_cats: Path, work: Path) -> None:
    cats = [path for path in listing.files_in(dogs_vs_cats) if path.name.startswith("cat.")]
    cats = cats[:TRAINING + MOST_UNSEEN_CATS]
    _require(len(cats), dogs_vs_cats)
    (work / "cats").mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(cats):
        picture = images.read_square(path, SIDE)
        images.write(work / f"cats/{number}.png", picture)
        if number < TRAINING:
            images.write(work / f"cats/{number}{MIRROR}", picture[:, ::-1])
    _write_map(work / "cats-train.txt", (f"cats/{number}{ending}" for number in range(TRAINING)
                                         for ending in (".png", MIRROR)))
    _write_map(work / "cats-unseen.txt", (f"cats/{number}.png" for number in range(TRAINING, len(cats))))


def prepare(data: str, source: Optional[Path], work: Path) -> None:
    """Writes `data`-train.txt and then `data`-unseen.txt, unless an earlier call did."""
    if (work / f"{data}-unseen.txt").exists():
        return
    if source is None:
        raise UserError(f"{work} has no {data} yet; give --{data}")
    {"faces": _prepare_faces, "cats": _prepare_cats}[data](source, work)


def as_trained_on(map_file: Path) -> Path:
    """At the GANs' size. Without mirrors, which would be their originals' nearest neighbours."""
    paths = [path for path in listing.training_files(map_file) if not path.name.endswith(MIRROR)]
    with files.atomic(map_file.with_suffix(".npz")) as file:
        np.savez(file, images=np.stack([images.read_square(path, SIDE) for path in paths]))
    return map_file.with_suffix(".npz")
