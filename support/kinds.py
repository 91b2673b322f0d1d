"""Says what a file is, for the message to a user who gave it in place of another kind."""
import contextlib
import json
import zipfile
from pathlib import Path
from typing import Optional

from support.pictures import images
from support.pictures.errors import BadPicture

_RUNS = {"classify": "a classifier's run", "dcgan": "a GAN's run", "gradient_penalty": "a GAN's run",
         "pytorch": "a GAN's run"}
_BY_ENDING = {".onnx": "an ONNX export", ".pt": "a PyTorch file", ".pth": "a PyTorch file",
              ".pkl": "a Python pickle", ".safetensors": "a file of weights", ".ckp": "a CNTK checkpoint",
              ".npy": "a NumPy array", ".json": "a JSON file",
              **dict.fromkeys([".tar", ".tgz", ".gz", ".7z", ".rar"], "an archive, to be unpacked first")}


def trainer_of(folder: Path) -> Optional[str]:
    """None unless it is a run."""
    try:
        return json.loads((folder / "settings.json").read_bytes())["trainer"]
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _of_zip(path: Path) -> str:
    with zipfile.ZipFile(str(path)) as archive:
        names = set(archive.namelist())
    if "progress.json" in names or path.parent.name == "checkpoint":
        return "a checkpoint, which only --resume reads, from the run's folder"
    if {"mu.npy", "sigma.npy"} <= names:
        return "a file of FID statistics (mu and sigma), which hold only for the network that made them"
    if "G_out.weight.npy" in names:
        return "a generator's weights"
    if all(name.endswith(".npy") for name in names):
        return "a file of NumPy arrays"
    return _BY_ENDING.get(path.suffix.lower(), _BY_ENDING[".tar"])


def describe(path: Path) -> Optional[str]:
    if path.is_dir():
        if path.name == "checkpoint" and trainer_of(path.parent):
            return "a run's folder of checkpoints, which only --resume reads"
        return _RUNS.get(trainer_of(path) or "")
    with contextlib.suppress(zipfile.BadZipFile):
        return _of_zip(path)
    with contextlib.suppress(BadPicture):
        images.header(path)
        return "a single picture"
    return _BY_ENDING.get(path.suffix.lower())
