"""Our protocol: which pictures are compared, at which size, and what a result says of itself."""
import hashlib
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

import numpy as np

from cntk_common.engine import runtime
from inception_score import metrics
from inception_score.features import Activations, Inception, prepare, split
from inception_score.network import SIDE
from inception_score.sources import Pictures, Size, holds_pictures, open_pictures
from inception_score.weights import WEIGHTS
from support import cache, cli, kinds, randomness
from support.errors import UserError
from support.pictures import images, sheets, twins
from support.pictures.store import ArrayStore
from support.threads import map_ahead

NEIGHBOURS = 3  # for precision and recall
SHOWN, SHOWN_NEIGHBOURS, THUMBNAIL = 16, 3, 96
MAX_COMPARED = 50_000  # KID, precision and recall compare every pair


class Protocol(NamedTuple):
    splits: int
    seed: int
    shuffle: bool

    def inception_score(self, logits: np.ndarray) -> Tuple[float, float]:
        if self.shuffle:  # or a split of class-sorted pictures would hold one class
            logits = logits[randomness.stream(self.seed, "splits").permutation(len(logits))]
        return metrics.inception_score(logits, self.splits)


def _thumbnail(prepared: np.ndarray) -> np.ndarray:
    picture = np.rint(prepared.transpose(1, 2, 0) * 127.5 + 127.5).clip(0, 255).astype(np.uint8)
    return images.resize(picture, THUMBNAIL, THUMBNAIL)


def _require(count: int, protocol: Protocol, compared: bool, what: str) -> None:
    if count < protocol.splits:
        raise UserError(f"{count} {what} cannot make {protocol.splits} splits; give more, or "
                        "lower --splits")
    if compared and not NEIGHBOURS < count <= MAX_COMPARED:
        raise UserError(f"comparing needs {NEIGHBOURS + 1} to {MAX_COMPARED} {what}, not {count}")


class RealSet:
    """Real pictures, cropped and scaled to the samples' `size`.

    Repeats and mirrors are left out. They would be their originals' nearest neighbours, and so shrink the
    region that precision counts as real.
    """

    def __init__(self, source: Path, size: Optional[Size], protocol: Protocol) -> None:
        if not holds_pictures(source):
            raise UserError(f"--real takes a folder, a map file or an array of pictures, and {source} is "
                            f"{kinds.describe(source) or 'none of those'}")
        pictures = open_pictures(source, at_least=2 * max(size) if size else None)
        _require(pictures.most, protocol, True, "real pictures")
        self.size, self._store = size, ArrayStore()
        thumbnails: Dict[bytes, np.ndarray] = {}
        read = 0
        for read, (digest, thumbnail, kept) in enumerate(pictures.stream(self._examine), 1):
            if digest not in thumbnails:
                thumbnails[digest] = thumbnail
                self._store.append(kept)
        self._store.keep(sorted(set(twins.mirror_groups(list(thumbnails.values())))))
        if len(self._store) < read:
            cli.note(f"Left out {read - len(self._store)} real pictures that repeat or mirror another.")
        _require(len(self._store), protocol, True, "distinct, readable real pictures")

    def _examine(self, picture: np.ndarray) -> Tuple[bytes, np.ndarray, np.ndarray]:
        """Its digest, its thumbnail, and the smaller on disk of itself and the network's input."""
        scaled = images.fit(picture, *self.size) if self.size else picture
        return (hashlib.sha256(scaled.tobytes()).digest(), twins.thumbnail(picture),
                prepare(scaled) if scaled.size > 4 * 3 * SIDE ** 2 else scaled)

    @property
    def stated_size(self) -> Any:
        """One number for a square."""
        return self.size[0] if self.size and self.size[0] == self.size[1] else self.size

    def prepared(self, index: int) -> np.ndarray:
        kept = self._store[index]
        return prepare(kept) if kept.dtype == np.uint8 else kept

    def activations(self, inception: Inception) -> Activations:
        count = len(self._store)
        prepared = map_ahead(self.prepared, range(count), ahead=4)
        name = f"{WEIGHTS.sha256[:12]}-{runtime.path}-{self._store.fingerprint}"
        return split(cache.remembered(name, lambda: inception.run(prepared, count, "real pictures")))


def score(pictures: Pictures, real: Optional[RealSet], inception: Inception,
          protocol: Protocol) -> Tuple[Dict[str, Any], Optional[np.ndarray]]:
    """The figures, and with a real set a sheet of samples beside their nearest real pictures."""
    _require(pictures.most, protocol, bool(real), "pictures")
    shown: List[np.ndarray] = []

    def keep_first(prepared: np.ndarray) -> np.ndarray:
        if len(shown) < SHOWN:
            shown.append(_thumbnail(prepared))
        return prepared

    fake = split(inception.run(map(keep_first, pictures.stream(prepare)), pictures.most, "scoring"))
    _require(len(fake.logits), protocol, bool(real), "readable pictures")
    mean, deviation = protocol.inception_score(fake.logits)
    stated = {"weights": f"timm/{WEIGHTS.name}", "weights_sha256": WEIGHTS.sha256,
              "count": len(fake.logits), **protocol._asdict()}
    result = {"inception_score": mean, "inception_score_std": deviation, "fid": None, "kid": None,
              "protocol": stated}
    if real is None:
        return result, None

    true = real.activations(inception)
    real_mean, real_deviation = protocol.inception_score(true.logits)
    stated.update(real_count=len(true.logits), real_size=real.stated_size, neighbours=NEIGHBOURS)
    result.update(fid=metrics.frechet_distance(fake.features, true.features),
                  kid=metrics.kernel_distance(fake.features, true.features),
                  precision=metrics.coverage(fake.features, true.features, NEIGHBOURS),
                  recall=metrics.coverage(true.features, fake.features, NEIGHBOURS),
                  real_inception_score=real_mean, real_inception_score_std=real_deviation)

    nearest = metrics.nearest(fake.features[:len(shown)], true.features, SHOWN_NEIGHBOURS)
    tiles = [tile for sample, row in zip(shown, nearest) for tile in (
        sheets.labelled(sample, "sample"),
        *(sheets.labelled(_thumbnail(real.prepared(index)), "") for index in row))]
    return result, sheets.sheet(tiles, columns=2 * (1 + SHOWN_NEIGHBOURS))
