"""From a file to the network's input. A saved model carries this, so `predict` does the same."""
from pathlib import Path
from typing import NamedTuple, Optional, Sequence

import cv2
import numpy as np

from support.pictures import images


class Preprocessing(NamedTuple):
    resize: Optional[int]
    crop: int = 224
    mean: Sequence[float] = (0.485, 0.456, 0.406)  # ImageNet's, of RGB in [0, 1]
    deviation: Sequence[float] = (0.229, 0.224, 0.225)
    # Without `resize`, a longer photo is shrunk to this first, or the crop would be a speck of it.
    longest: Optional[int] = 500  # as Kaggle's pictures are

    def decode(self, path: Path) -> np.ndarray:
        if self.resize or not self.longest:
            return images.read(path, at_least=2 * self.resize if self.resize else None)
        picture = images.read(path, at_least=max(1000, 2 * self.longest))
        scale = self.longest / max(picture.shape[:2])
        if scale >= 1:
            return picture
        return images.resize(picture, *(max(1, round(side * scale)) for side in picture.shape[1::-1]))

    def cropped(self, picture: np.ndarray) -> np.ndarray:
        """8-bit planes, (3, crop, crop)."""
        if self.resize:
            picture = images.square(picture, self.resize)
        return np.stack(cv2.split(images.centre_crop(picture, self.crop)))

    def normalised(self, crops: Sequence[np.ndarray],
                   brightness: Optional[np.ndarray] = None) -> np.ndarray:
        """`brightness` is (n, factors). All of it is one look-up per pixel."""
        levels = np.tile(np.arange(256.0), (len(crops), 1))
        for factors in () if brightness is None else brightness.T:
            levels = np.minimum(np.rint(levels * factors[:, None]), 255)
        mean, deviation = np.reshape([self.mean, self.deviation], (2, 3, 1))
        tables = ((levels[:, None] / 255 - mean) / deviation).astype(np.float32)  # (n, 3, 256)
        batch = np.empty((len(crops), 3, self.crop, self.crop), np.float32)
        for planes, table, out in zip(crops, tables, batch):
            for colour in range(3):
                cv2.LUT(planes[colour], table[colour], out[colour])
        return batch


def flipped(crop: np.ndarray, horizontally: bool, vertically: bool) -> np.ndarray:
    if horizontally:
        crop = cv2.flip(crop.reshape(-1, crop.shape[-1]), 1).reshape(crop.shape)
    return crop[:, ::-1] if vertically else crop
