"""Which pictures a run uses, decoded, and on which side of its split each is."""
import collections
import itertools
from pathlib import Path
from typing import Collection, Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Set, Union

import numpy as np

from classify import layout, sifting
from classify.folders import TEST, TRAINING, VALIDATION
from classify.layout import Example
from classify.preprocessing import Preprocessing
from classify.settings import TRAINING_SHARE, Settings
from support import cli, randomness
from support.errors import UserError
from support.pictures import listing, twins
from support.pictures.decoding import decode_each
from support.pictures.errors import BadPicture
from support.pictures.store import ArrayStore


class Selection(NamedTuple):
    classes: List[str]
    paths: List[Path]  # these three have an entry for each row
    labels: np.ndarray
    store: ArrayStore  # of crops
    parts: Dict[str, np.ndarray]  # rows
    longest: int  # side of any picture, as it was when it was cropped


class Seen(NamedTuple):
    thumbnail: np.ndarray
    crop: np.ndarray
    longer_side: int


class _Crops:
    """By places among the examples."""

    def __init__(self, top: Path, examples: Sequence[Example], preprocessing: Preprocessing) -> None:
        self.top, self.examples, self.preprocessing = top, examples, preprocessing
        self.store, self.longest = ArrayStore(), preprocessing.crop
        self._rows: Dict[int, int] = {}

    def _see(self, path: Path) -> Seen:
        picture = self.preprocessing.decode(path)
        return Seen(twins.thumbnail(picture), self.preprocessing.cropped(picture), max(picture.shape[:2]))

    def read(self, places: Sequence[int], kept: Collection[int]) -> List[Union[np.ndarray, BadPicture]]:
        """Gives the thumbnails of all `places`, and stores the crops of those `kept`."""
        thumbnails: List[Union[np.ndarray, BadPicture]] = []
        for place, (_, seen) in zip(places, decode_each([self.examples[p].path for p in places], self._see)):
            thumbnails.append(seen if isinstance(seen, BadPicture) else seen.thumbnail)
            if place in kept and not isinstance(seen, BadPicture):
                self._rows[place], self.longest = len(self.store), max(self.longest, seen.longer_side)
                self.store.append(seen.crop, listing.name_within(self.top, self.examples[place].path))
        return thumbnails

    def narrow_to(self, places: Sequence[int]) -> None:
        missing = [place for place in places if place not in self._rows]
        self.read(missing, set(missing))
        self.store.keep([self._rows[place] for place in places])


def _by_class(examples: Sequence[Example], places: Iterable[int], classes: Sequence[str]) -> List[List[int]]:
    """Of the training part."""
    found: Dict[str, List[int]] = {name: [] for name in classes}
    for place in places:
        if examples[place].part == TRAINING:
            found[examples[place].label].append(place)
    return list(found.values())


def split(by_class: Sequence[Sequence[int]], groups: Mapping[int, int]) -> Set[int]:
    """Those that validate: all but the first 80% of each class, with each group on one side."""
    trains: Dict[int, bool] = {}
    for places in by_class:
        sizes = collections.Counter(groups[place] for place in places)
        taken = sum(size for group, size in sizes.items() if trains.get(group))
        for group, size in sizes.items():
            if group not in trains:
                trains[group] = not taken or taken + size <= int(TRAINING_SHARE * len(places))
                taken += size if trains[group] else 0
    return {place for places in by_class for place in places if not trains[groups[place]]}


def _require_both_sides(classes: Sequence[str], by_class: Sequence[Sequence[int]],
                        validating: Optional[Set[int]]) -> None:
    for name, places in zip(classes, by_class):
        is_split = validating is None or 0 < len(validating.intersection(places)) < len(places)
        if not (places and is_split):
            raise UserError(f"class {name} has {len(places)} usable picture(s), and needs distinct ones to "
                            "train and to validate; add some, or remove the class")


def select(settings: Settings, preprocessing: Preprocessing) -> Selection:
    classes, examples = layout.read(Path(settings.data), settings.folders_are_classes)
    everything = range(len(examples))
    each = max(2, settings.count // len(classes)) if settings.count else None

    # Every file is looked at, since any may contradict another. Only those likely to be used are stored.
    crops = _Crops(Path(settings.data), examples, preprocessing)
    unlikely = {place for places in _by_class(examples, everything, classes)
                for place in places[each:] if each}
    sifted = sifting.sift(examples, crops.read(everything, kept=set(everything) - unlikely))
    sifting.report(examples, sifted)

    by_class = _by_class(examples, sifted.groups, classes)
    if each:
        usable, each = sum(map(len, by_class)), max(2, min(each, *map(len, by_class)))
        by_class = [places[:each] for places in by_class]
        if usable > sum(map(len, by_class)):
            cli.note(f"Using the first {each} pictures of each class, and leaving out "
                     f"{usable - sum(map(len, by_class))} of the {usable}.")
    held_out = [place for place in sifted.groups if examples[place].part != TRAINING]
    used = [*itertools.chain(*by_class), *held_out]

    if settings.shuffled_split:
        by_class = list(map(randomness.stream(settings.seed, "split").permutation, by_class))
    has_own_validation = any(examples[place].part == VALIDATION for place in held_out)
    validating = None if has_own_validation else split(by_class, sifted.groups)
    _require_both_sides(classes, [list(places) for places in by_class], validating)

    crops.narrow_to(used)
    rows = {place: row for row, place in enumerate(used)}
    parts: Dict[str, List[int]] = {TRAINING: [], VALIDATION: [], TEST: []}
    for place in itertools.chain(*by_class, held_out):
        parts[VALIDATION if place in (validating or ()) else examples[place].part].append(rows[place])
    numbers = {name: number for number, name in enumerate(classes)}
    return Selection(classes, [examples[place].path for place in used],
                     np.array([numbers[examples[place].label] for place in used]), crops.store,
                     {part: np.array(its_rows, int) for part, its_rows in parts.items()}, crops.longest)
