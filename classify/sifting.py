"""Which of a data set's files are fit to use. `clean`, `prepare` and `train` all go by this."""
import hashlib
from pathlib import Path
from typing import Any, Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple, Union

import numpy as np

from classify.folders import TEST, TRAINING, UNUSED, VALIDATION
from classify.layout import Example
from support import cli
from support.pictures import images, twins
from support.pictures.decoding import decode_each
from support.pictures.errors import BadPicture

UNREADABLE, DUPLICATE, CONFLICTING = "unreadable", "duplicates", "with two labels"
_KEPT_FIRST = {TEST: 0, VALIDATION: 1, TRAINING: 2, UNUSED: 3}  # so a published test set stays whole


class Fault(NamedTuple):
    kind: str
    reason: str  # in words that can follow the file's name


class Sifted(NamedTuple):
    """Both are keyed by places among the examples."""

    faults: Dict[int, Fault]
    groups: Dict[int, int]  # of the good ones; a picture and its mirror have the same


def thumbnail(path: Path) -> np.ndarray:
    return twins.thumbnail(images.read(path, at_least=512))


def _pixel_digest(path: Path) -> bytes:
    """Equal for equal pixels, whatever the format, the name or the metadata."""
    picture = images.read(path)
    return hashlib.sha256(str(picture.shape).encode() + picture.tobytes()).digest()


def _equal_sets(examples: Sequence[Example], thumbnails: Mapping[int, np.ndarray]) -> List[List[int]]:
    places = list(thumbnails)
    suspects = [places[index] for index in twins.possible_copies(list(thumbnails.values()))]
    by_digest: Dict[Any, List[int]] = {}
    for place, (_, digest) in zip(suspects, decode_each([examples[p].path for p in suspects], _pixel_digest)):
        by_digest.setdefault(digest, []).append(place)
    return list(by_digest.values())


def _among_equals(examples: Sequence[Example], equal: List[int]) -> Iterator[Tuple[int, Fault]]:
    first = min(equal, key=lambda place: _KEPT_FIRST[examples[place].part])
    by_label = {examples[place].label: examples[place] for place in equal if examples[place].label}
    for place in equal:
        if len(by_label) > 1:  # one of the labels is wrong, and nothing says which
            other = next(example for label, example in by_label.items() if label != examples[place].label)
            reason = f"is the same picture as {other.path}, whose class is {other.label}"
            yield place, Fault(CONFLICTING, reason)
        elif place != first:
            yield place, Fault(DUPLICATE, f"is a duplicate of {examples[first].path}")


def _across_parts(examples: Sequence[Example], groups: Mapping[int, int]) -> Iterator[Tuple[int, Fault]]:
    first: Dict[int, Example] = {}
    for place in sorted(groups, key=lambda place: _KEPT_FIRST[examples[place].part]):
        kept = first.setdefault(groups[place], examples[place])
        if examples[place].part not in (kept.part, UNUSED):
            yield place, Fault(DUPLICATE, f"is a mirror of {kept.path}, in the {kept.part} part")


def sift(examples: Sequence[Example],
         seen: Optional[Sequence[Union[np.ndarray, BadPicture]]] = None) -> Sifted:
    """A caller that decodes the files anyway gives their thumbnails as `seen`."""
    if seen is None:
        seen = [result for _, result in decode_each([example.path for example in examples], thumbnail)]
    faults = {place: Fault(UNREADABLE, str(result)) for place, result in enumerate(seen)
              if isinstance(result, BadPicture)}
    thumbnails = {place: result for place, result in enumerate(seen) if not isinstance(result, BadPicture)}
    for equal in _equal_sets(examples, thumbnails):
        faults.update(_among_equals(examples, equal))

    distinct = [place for place in thumbnails if place not in faults]
    groups = dict(zip(distinct, twins.mirror_groups([thumbnails[place] for place in distinct])))
    faults.update(_across_parts(examples, groups))
    return Sifted(dict(sorted(faults.items())), {p: group for p, group in groups.items() if p not in faults})


def report(examples: Sequence[Example], sifted: Sifted) -> None:
    for place, fault in sifted.faults.items():
        cli.note(f"skipped: {examples[place].path} {fault.reason}")
