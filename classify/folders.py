"""A data set's folders as a tree, and what their names and their files' names say."""
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Collection, Dict, List, Optional, Tuple

from support import cli
from support.errors import UserError
from support.pictures import listing

TRAINING, VALIDATION, TEST, UNUSED = "training", "validation", "test", "unused"
_PART_WORDS = {TRAINING: "train training trn", VALIDATION: "val valid validation validate dev",
               TEST: "test testing holdout",
               UNUSED: "pred predict prediction predictions unlabeled unlabelled"}
_PART_OF = {word + ending: part for part, words in _PART_WORDS.items() for word in words.split()
            for ending in ("", "set", "data")}
_FILLERS = {"set", "data", "dataset", "images", "imgs", "pictures", "photos", "split", "single", "seg"}
_FLAT_NAME = re.compile(r"([^.]+)\.\d+\.[^.]+")
_NO_PICTURES = {".txt", ".csv", ".tsv", ".json", ".xml", ".md", ".pdf", ".docx", ".xlsx", ".zip", ".gz",
                ".py", ".ipynb", ".yaml", ".yml", ".npy", ".npz", ".mat", ".log", ".html"}


@dataclass(frozen=True)
class Folder:
    path: Path
    files: List[Path]  # its own, less those whose ending shows that they describe the pictures
    folders: List["Folder"]

    @property
    def name(self) -> str:
        return cli.as_text(self.path.name)

    @property
    def all_files(self) -> List[Path]:
        return [*self.files, *(path for folder in self.folders for path in folder.all_files)]

    def entered(self) -> "Folder":
        """Through the folders that only wrap another, as unpacking an archive leaves them."""
        return self.folders[0].entered() if len(self.folders) == 1 and not self.files else self


def read(top: Path) -> Folder:
    """Less the folders that hold only other things than pictures, such as annotations or our runs."""
    if not top.is_dir():
        raise UserError(f"{top} is not a folder")
    found: Dict[Path, Folder] = {}
    for path, paths in listing.walk(top):
        found[path] = Folder(path, [each for each in paths if each.suffix.lower() not in _NO_PICTURES], [])
        if path != top:
            found[path.parent].folders.append(found[path])
    for folder in found.values():
        folder.folders[:] = [inner for inner in folder.folders
                             if inner.all_files or not os.listdir(inner.path)]
    return found[top]


def class_in_name(path: Path) -> Optional[str]:
    """cat, for cat.0.jpg"""
    match = _FLAT_NAME.fullmatch(path.name)
    return cli.as_text(match.group(1)).lower() if match else None


def part_in_name(name: str) -> Tuple[Optional[str], str]:
    """The part that a folder's name speaks of, and what else it says: (TEST, "tube") for test_tube."""
    words = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    parts = {_PART_OF[word] for word in words if word in _PART_OF}
    rest = "_".join(word for word in words if word not in _PART_OF and word not in _FILLERS)
    return parts.pop() if len(parts) == 1 else None, rest


def same_class(name: str, classes: Collection[str]) -> Optional[str]:
    """The one of the `classes` that is meant: Cats, for cat."""
    for simplified in (str, str.lower, lambda text: re.sub("s$", "", text.lower())):
        matching = [each for each in classes if simplified(each) == simplified(name)]  # type: ignore
        if len(matching) == 1:
            return matching[0]
    return None
