"""Which part of a data set each file is in, and its class: by its name (cat.0.jpg) or folder (Cat/0.jpg)."""
import itertools
from pathlib import Path
from typing import Collection, Dict, List, NamedTuple, Optional

from classify import folders
from classify.folders import (TEST, TRAINING, UNUSED, VALIDATION, Folder, class_in_name, part_in_name,
                              same_class)
from support import cli
from support.errors import UserError
from support.pictures import listing

Labels = Dict[Path, str]
Parts = Dict[str, List[Folder]]
_WAY_OUT = "If they are classes, add --folders-are-classes"


class Example(NamedTuple):
    path: Path
    label: str
    part: str


class Layout(NamedTuple):
    classes: List[str]  # in alphabetical order, so that cat is 0 and dog is 1; numbers by their value
    examples: List[Example]  # by part, by class, and then in numeric order


class NoClasses(UserError):
    pass


def add_flags(flags: cli.Parser) -> None:
    flags.add_argument("--folders-are-classes", action="store_true", default=None,
                       help="even if they look like the parts of a data set, such as train and test")


def own_classes(folder: Folder) -> Dict[str, List[Path]]:
    """By the files' names or by the folders, whichever labels more files."""
    by_name: Dict[str, List[Path]] = {}
    for path in filter(class_in_name, folder.files):
        by_name.setdefault(str(class_in_name(path)), []).append(path)
    by_folder = {inner.name: inner.all_files for inner in folder.folders}
    return max(by_name, by_folder, key=lambda classes: sum(map(len, classes.values())))


def _has_classes(folder: Folder) -> bool:
    return len(own_classes(folder.entered())) > 1


def _parts_inside_classes(top: Folder) -> Optional[Parts]:
    """cats/train and cats/test, or train_cats and test_cats, as if they were train/cats and test/cats."""
    named = [(*part_in_name(folder.name), folder) for folder in top.folders]
    if not all(part and rest and not _has_classes(folder) for part, rest, folder in named):
        named = [(part_in_name(inner.name)[0], folder.name, inner)
                 for folder in top.folders for inner in folder.folders]
        if top.files or any(folder.files for folder in top.folders) or not all(part for part, _, _ in named):
            return None
    if len({name for part, name, _ in named if part == TRAINING}) < 2:
        return None
    parts: Parts = {}
    for part, name, folder in named:
        as_class = Folder(top.path / name, folder.all_files, [])
        parts.setdefault(str(part), []).append(Folder(top.path, [], [as_class]))
    return parts


def _require_classes_differ(top: Folder) -> None:
    """Folders that each hold the same classes are parts, whatever they are called."""
    seen: Dict[str, Folder] = {}
    for folder in filter(_has_classes, top.folders):
        inside = sorted(own_classes(folder.entered()))
        shared = [name for name in inside if name.lower() in seen]
        if len(shared) > 1 and 2 * len(shared) >= len(inside):
            raise UserError(
                f"{seen[shared[0].lower()].path} and {folder.path} both hold {' and '.join(shared[:2])}, as "
                "parts of a data set would, but their names do not say which to train on. Give one of "
                f"them, or call them train, validation and test. {_WAY_OUT}")
        seen.update(dict.fromkeys(map(str.lower, inside), folder))


def find_parts(top: Folder) -> Parts:
    top = top.entered()
    inside_classes = _parts_inside_classes(top)
    if inside_classes:
        return inside_classes
    parts: Parts = {}
    others = []
    for folder in top.folders:
        part, rest = part_in_name(folder.name)
        # `test_tube` is a class, and so is a `train` with no classes inside it.
        if part and (_has_classes(folder) or not rest and part != TRAINING):
            parts.setdefault(part, []).append(folder)
        else:
            others.append(folder)
    remainder = Folder(top.path, top.files, others)
    if TRAINING not in parts:
        _require_classes_differ(remainder)
        return {**parts, TRAINING: [remainder.entered()]}
    if _has_classes(remainder) and not any(map(_has_classes, others)):
        raise UserError(f"{top.path} holds both classes and {parts[TRAINING][0].name}, which has "
                        f"classes of its own; give the folder to train on. {_WAY_OUT}")
    _require_classes_differ(Folder(top.path, [], [parts[TRAINING][0], *others]))
    return {**parts, UNUSED: [*parts.get(UNUSED, []), *others, Folder(top.path, top.files, [])]}


def _classes_of(training: List[Folder]) -> Dict[str, List[Path]]:
    classes: Dict[str, List[Path]] = {}
    for folder in training:
        # One of several may hold a single class.
        inner = folder.entered() if _has_classes(folder) else folder
        for name, paths in own_classes(inner).items():
            classes.setdefault(name, []).extend(paths)
    if len(classes) < 2:
        raise NoClasses(f"{training[0].path} needs two classes or more and has {sorted(classes) or 'none'}; "
                        "name the files like cat.0.jpg, or give each class a folder")
    return classes


def labels_in(folder: Folder, classes: Collection[str], above: Optional[str] = None) -> Labels:
    """Of the files whose folder, or else whose name, says which of the `classes` they are."""
    labels = {}
    for path in folder.files:
        label = above or same_class(class_in_name(path) or "", classes)
        if label:
            labels[path] = label
    for inner in folder.folders:
        labels.update(labels_in(inner, classes, above or same_class(inner.name, classes)))
    return labels


def report_unlabelled(folder: Folder, labelled: Collection[Path]) -> None:
    unlabelled = [path for path in folder.all_files if path not in labelled]
    if len(unlabelled) > 10 or len(unlabelled) == len(folder.all_files) > 1:
        cli.note(f"skipped: {len(unlabelled)} files in {folder.path} have no class, such as {unlabelled[0]}")
        return
    for path in unlabelled:
        cli.note(f"skipped: {path} has no class")


def read(top: Path, folders_are_classes: Optional[bool] = False) -> Layout:
    tree = folders.read(top)
    parts = {TRAINING: [tree]} if folders_are_classes else find_parts(tree)
    classes = _classes_of(parts[TRAINING])
    names = sorted(classes, key=lambda name: (listing.natural_order(name.lower().encode()), name))
    examples = [Example(path, name, TRAINING) for name in names for path in classes[name]]
    for part in (VALIDATION, TEST):
        examples += [Example(path, label, part) for folder in parts.get(part, [])
                     for path, label in labels_in(folder, names).items()]

    labelled = {example.path for example in examples}
    for folder in itertools.chain(*parts.values()):
        report_unlabelled(folder, labelled)
    places = {name: place for place, name in enumerate(names)}
    return Layout(names, sorted(examples, key=lambda example: (
        (TRAINING, VALIDATION, TEST).index(example.part), places[example.label],
        listing.natural_order(example.path))))
