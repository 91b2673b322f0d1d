"""Submissions to Kaggle's two competitions: a label for Dogs vs. Cats, a probability for its Redux."""
import re
from pathlib import Path
from typing import Any, Iterable, List, Sequence, Tuple, Union

from classify.folders import same_class
from support import tables
from support.errors import UserError

COLUMNS = ("id", "label")


def require_numbered(paths: Sequence[Path]) -> None:
    odd = [path for path in paths if not re.fullmatch("[0-9]+", path.stem)]
    if odd or len({int(path.stem) for path in paths}) < len(paths):
        raise UserError("a submission needs each file to have a number of its own as its name, like "
                        f"1.jpg{f', and {odd[0]} has none' if odd else ''}")


def labels(classes: Sequence[str]) -> List[Union[int, str]]:
    """0 for cat and 1 for dog. Any other class is written as it is called."""
    pets = [same_class(name, ("cat", "dog")) for name in classes]
    if set(pets) == {"cat", "dog"} and len(pets) == 2:
        return [int(pet == "dog") for pet in pets]
    return [int(name) if re.fullmatch("0|[1-9][0-9]*", name) else name for name in classes]


def dog(classes: Sequence[str]) -> int:
    """The place of the class whose probability is wanted."""
    if set(labels(classes)) != {0, 1}:
        raise UserError("--kaggle-probability needs the classes cat and dog, or 0 and 1, and this model has "
                        f"{', '.join(classes[:12])}; use --kaggle or --csv")
    return labels(classes).index(1)


def write(path: Path, answers: Iterable[Tuple[Path, Any]]) -> None:
    tables.write_csv(path, COLUMNS, sorted((int(picture.stem), answer) for picture, answer in answers))
