"""Which class each file belongs to: by its name (cat.0.jpg) or by its folder (Cat/0.jpg)."""
import re
from pathlib import Path
from typing import Dict, List

from support.cli import as_text, note
from support.errors import UserError
from support.pictures import listing

_FLAT_NAME = re.compile(r"([^.]+)\.\d+\.[^.]+")
_PARTS = re.compile(r"train(ing)?|test(ing)?1?|val(id(ation)?)?", re.IGNORECASE)


def files_by_class(folder: Path) -> Dict[str, List[Path]]:
    """Classes in alphabetical order, so that cat is 0 and dog is 1; files in numeric order."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder")
    paths = listing.files_in(folder)
    named = {path: _FLAT_NAME.fullmatch(path.name) for path in paths if path.parent == folder}
    by_name = {path: as_text(match.group(1)).lower() for path, match in named.items() if match}
    by_folder = {path: as_text(path.relative_to(folder).parts[0]) for path in paths if path not in named}

    if len(by_name) >= len(by_folder):
        labels, names = by_name, set(by_name.values())
    else:
        labels = by_folder
        names = {as_text(sub.name) for sub in folder.iterdir()
                 if sub.is_dir() and not listing.is_clutter(sub) and not any(sub.glob("*/checkpoint"))}
        parts = sorted(filter(_PARTS.fullmatch, names), key=lambda name: name.lower()[:5] != "train")
        if len(parts) > 1 or len(names) == len(parts) == 1:
            raise UserError(f"{folder} holds the parts of a data set, not classes; give {folder / parts[0]}")
    if len(names) < 2:
        raise UserError(f"{folder} needs two classes or more and has {sorted(names) or 'none'}; name "
                        "the files like cat.0.jpg, or give each class a folder")
    classes: Dict[str, List[Path]] = {name: [] for name in sorted(names, key=lambda n: (n.lower(), n))}
    for path in paths:
        if labels.get(path) in classes:
            classes[labels[path]].append(path)
        else:
            note(f"skipped: {path} has no class")
    return classes
