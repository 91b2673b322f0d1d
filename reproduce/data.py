"""The manual's data sets, copied from what the user gives into the work folder."""
from pathlib import Path
from typing import List, Sequence

import numpy as np

from reproduce.jobs import Job
from scraping.faces import face_stem
from support import files, randomness, tables
from support.errors import UserError
from support.pictures import images, maps
from support.pictures.listing import MIRROR
from support.tables import Table

TRAINING, FEWEST_UNSEEN = 306, 10  # pictures, before mirrors
PETS_EACH, CIFAR_COUNT = 2000, 4000
FLAGS = {"faces": "faces", "cats": "pets", "pets": "pets", "cifar": "cifar"}  # which gives each data set
_WRITTEN_LAST = {"faces": "faces-unseen.txt", "cats": "cats-unseen.txt", "pets": "pets/.whole",
                 "cifar": "cifar.npz"}


def map_file(work: Path, name: str, part: str) -> Path:
    return work / f"{name}-{part}.txt"


def _write_maps(work: Path, name: str, stems: Sequence[str]) -> None:
    maps.write(map_file(work, name, "train"),
               (work / (stem + ending) for stem in stems[:TRAINING] for ending in (".png", MIRROR)))
    maps.write(map_file(work, name, "unseen"), (work / f"{stem}.png" for stem in stems[TRAINING:]))


def manifest(work: Path, name: str) -> Table:
    return tables.read_csv(work / name / "manifest.csv")


def _crop(name: str, photos: Path, subject: str, work: Path, job: Job) -> None:
    """Photos in which the cascade finds two faces are left out, since one is often false."""
    job.call("scraping", "--photos", photos, "--subject", subject, "--out", work / name)
    searched = manifest(work, name)
    stems = sorted(f"{name}/faces/{face_stem(digest, 1)}" for digest in searched.sha256[searched.faces == 1])
    if len(stems) < TRAINING + FEWEST_UNSEEN:
        raise UserError(f"{photos} gives {len(stems)} faces, and at least {TRAINING + FEWEST_UNSEEN} "
                        "are needed; docs/results.md says where to get them")
    _write_maps(work, name, randomness.stream(0, "study").permutation(stems))


def _prepare_faces(portraits: Path, work: Path, job: Job) -> None:
    _crop("faces", portraits, "person", work, job)


def _numbered(pets: Path, kind: str) -> List[Path]:
    paths = [pets / f"{kind}.{number}.jpg" for number in range(1, PETS_EACH + 1)]
    for path in paths:
        if not path.is_file():
            raise UserError(f"{path} is missing; give --pets the folder train of Kaggle's Dogs vs. Cats")
    return paths


def _copy(paths: Sequence[Path], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for path in paths:
        files.write_bytes(folder / path.name, path.read_bytes(), durable=False)


def _prepare_cats(pets: Path, work: Path, job: Job) -> None:
    _copy(_numbered(pets, "cat"), work / "cat-photos")
    _crop("cats", work / "cat-photos", "cat", work, job)


def _prepare_pets(pets: Path, work: Path, job: Job) -> None:
    _copy([*_numbered(pets, "cat"), *_numbered(pets, "dog")], work / "pets")
    (work / _WRITTEN_LAST["pets"]).touch()


def _prepare_cifar(source: Path, work: Path, job: Job) -> None:
    if source.suffix == ".npz":
        pictures = files.read_npz(source).get("images", np.empty(0))
    else:  # 10,000 records of a label and three planes
        data = np.frombuffer(source.read_bytes(), np.uint8)
        records = data.reshape(-1, 3073) if data.size % 3073 == 0 else np.empty((0, 3073))
        pictures = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    pictures = np.ascontiguousarray(pictures[:CIFAR_COUNT])
    if pictures.shape != (CIFAR_COUNT, 32, 32, 3) or pictures.dtype != np.uint8:
        raise UserError(f"{source} is not CIFAR-10; give --cifar data_batch_1.bin of its binary version")
    with files.atomic(work / "cifar.npz") as file:
        np.savez(file, images=pictures)


def is_prepared(name: str, work: Path) -> bool:
    return (work / _WRITTEN_LAST[name]).exists()


def prepare(name: str, source: Path, work: Path, job: Job) -> None:
    steps = {"faces": _prepare_faces, "cats": _prepare_cats, "pets": _prepare_pets, "cifar": _prepare_cifar}
    steps[name](source, work, job)


def second_half(map_file: Path) -> Path:
    """Of the unseen pictures. Recipes are chosen against the first."""
    paths, half = maps.read(map_file), map_file.with_name(f"{map_file.stem}-half.txt")
    maps.write(half, paths[len(paths) // 2:])
    return half


def as_trained_on(map_file: Path, side: int) -> Path:
    """At a GAN's size. Without mirrors, which would be their originals' nearest neighbours."""
    paths = [path for path in maps.read(map_file) if not path.name.endswith(MIRROR)]
    array = map_file.with_name(f"{map_file.stem}-{side}.npz")
    with files.atomic(array) as file:
        np.savez(file, images=np.stack([images.read_square(path, side) for path in paths]))
    return array
