"""The pictures of a run that release 1.0.0 began, which has to go on with the split that it had."""
import hashlib
from pathlib import Path
from typing import List

import numpy as np

from classify import layout
from classify.folders import TEST, TRAINING, VALIDATION
from classify.preprocessing import Preprocessing
from classify.selection import Selection
from classify.settings import TRAINING_SHARE, Settings
from support import randomness
from support.pictures.decoding import decode_or_skip
from support.pictures.store import ArrayStore


def select(settings: Settings, preprocessing: Preprocessing) -> Selection:
    """Folders are classes, and of equal crops the first is kept, whatever their labels."""
    found, examples = layout.read(Path(settings.data), folders_are_classes=True)
    classes = sorted(found, key=lambda name: (name.lower(), name))
    each = max(2, settings.count // len(classes)) if settings.count else None
    store, seen, longest = ArrayStore(), set(), preprocessing.crop
    paths: List[Path] = []
    rows = []
    for name in classes:
        first = len(paths)
        its_files = [example.path for example in examples if example.label == name]
        for path, picture in decode_or_skip(its_files, preprocessing.decode):
            crop = preprocessing.cropped(picture)
            digest = hashlib.sha256(crop.tobytes()).digest()
            if digest not in seen:
                seen.add(digest)
                paths.append(path)
                store.append(crop)
                longest = max(longest, *picture.shape[:2])
            if len(paths) - first == each:
                break
        rows.append(np.arange(first, len(paths)))
    labels = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    if settings.count:
        rows = [row[:min(map(len, rows))] for row in rows]
    if settings.shuffled_split:
        rows = list(map(randomness.stream(settings.seed, "split").permutation, rows))
    training, validation = zip(*(np.split(row, [int(TRAINING_SHARE * len(row))]) for row in rows))
    parts = {TRAINING: np.concatenate(training), VALIDATION: np.concatenate(validation),
             TEST: np.empty(0, int)}
    return Selection(classes, paths, labels, store, parts, longest)
