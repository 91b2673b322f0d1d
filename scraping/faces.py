"""Finds faces as the article does, with one of OpenCV's Haar cascades, and crops them."""
import threading
from pathlib import Path
from typing import List, Sequence, Tuple

import cv2
import numpy as np

from scraping.folder import Folder
from support.cli import as_text
from support.pictures import images
from support.pictures.decoding import decode_or_skip
from support.pictures.listing import MIRROR

CASCADES = {"person": "haarcascade_frontalface_default.xml", "cat": "haarcascade_frontalcatface.xml"}
SCALE_STEP, NEIGHBOURS, SMALLEST = 1.1, 5, 50
# Larger photos are searched at this size, for faces of at least 30 pixels in it, and cropped whole.
SEARCH_SIDE, SMALLEST_SEARCHED = 1024, 30

Box = Tuple[int, int, int]  # left, top, side
_per_thread = threading.local()  # a cascade is not safe to share


def _cascade(subject: str) -> cv2.CascadeClassifier:
    if not hasattr(_per_thread, subject):
        setattr(_per_thread, subject, cv2.CascadeClassifier(cv2.data.haarcascades + CASCADES[subject]))
    return getattr(_per_thread, subject)


def detect(picture: np.ndarray, subject: str) -> List[Box]:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    scale = max(1.0, max(grey.shape) / SEARCH_SIDE)
    if scale > 1:
        grey = images.resize(grey, *(max(1, round(side / scale)) for side in grey.shape[::-1]))
    smallest = max(SMALLEST_SEARCHED, round(SMALLEST / scale))
    found = _cascade(subject).detectMultiScale(grey, SCALE_STEP, NEIGHBOURS, minSize=(smallest,) * 2)
    return sorted((int(x * scale), int(y * scale), int(side * scale)) for x, y, side, _ in found)


def crop(picture: np.ndarray, box: Box, margin: float) -> np.ndarray:
    """Square, with `margin` times the face's side all round, as far as the photo reaches."""
    left, top, face = box
    height, width = picture.shape[:2]
    side = min(round(face * (1 + 2 * margin)), height, width)
    left = min(max(0, left - (side - face) // 2), width - side)
    top = min(max(0, top - (side - face) // 2), height - side)
    return picture[top:top + side, left:left + side]


def face_stem(photo_digest: str, number: int) -> str:
    return f"{photo_digest[:12]}-{number}"


def crop_new(photos: Sequence[Path], folder: Folder) -> None:
    """Each photo is searched once in the folder's life, so a face that was deleted stays deleted."""
    def crop_one(path: Path) -> Tuple[str, int]:
        digest = images.digest(path)
        if digest in folder.cropped:
            return digest, 0
        picture = images.read(path)
        boxes = detect(picture, folder.subject)
        for number, box in enumerate(boxes, 1):
            face, stem = crop(picture, box, folder.margin), face_stem(digest, number)
            images.write(folder.faces / f"{stem}.png", face)
            images.write(folder.faces / (stem + MIRROR), cv2.flip(face, 1))
        return digest, len(boxes)

    for path, (digest, count) in decode_or_skip(photos, crop_one):
        if digest not in folder.cropped:
            folder.record(file=as_text(path), sha256=digest, faces=count)
