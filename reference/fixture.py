"""The files of a fixture, with NumPy alone. docs/porting.md describes them."""
from pathlib import Path
from typing import Any, Dict, List, Mapping

import numpy as np

from support import files
from support.errors import UserError

FORMAT = 2
DESCRIPTION, INPUTS, RESULTS = "description.json", "inputs.npz", "results.npz"
PICTURES = "pictures"  # a folder
Tensors = Dict[str, np.ndarray]


def read_description(folder: Path) -> Dict[str, Any]:
    if not (folder / DESCRIPTION).is_file():
        raise UserError(f"{folder} has no {DESCRIPTION}; give one of the folders in reference/fixtures first")
    return files.read_json(folder / DESCRIPTION, FORMAT)


def write(path: Path, tensors: Mapping[str, np.ndarray]) -> None:
    with files.atomic(path) as file:
        np.savez_compressed(file, **tensors)


def under(prefix: str, tensors: Mapping[str, np.ndarray]) -> Tensors:
    return {name[len(prefix):]: value for name, value in tensors.items() if name.startswith(prefix)}


def picture_files(folder: Path) -> List[Path]:
    return sorted((folder / PICTURES).glob("[0-9].png"))
