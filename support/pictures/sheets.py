"""Sheets of pictures, captions and animations."""
import functools
import importlib.util
import io
import math
import threading
from pathlib import Path
from typing import Any, Iterable, Optional, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from support import files

GAP = 2  # pixels around each picture of a sheet
_FONT_LOCK = threading.Lock()  # FreeType faces are not safe to share


def sheet(pictures: Sequence[np.ndarray], columns: Optional[int] = None, gap: int = GAP) -> np.ndarray:
    """Equally sized pictures in rows, on white."""
    columns = columns or math.ceil(math.sqrt(len(pictures)))
    height, width = (side + gap for side in pictures[0].shape[:2])
    rows = math.ceil(len(pictures) / columns)
    canvas = np.full((rows * height + gap, columns * width + gap, 3), 255, np.uint8)
    for index, picture in enumerate(pictures):
        row, column = divmod(index, columns)
        canvas[gap + row * height:(row + 1) * height, gap + column * width:(column + 1) * width] = picture
    return canvas


@functools.lru_cache(maxsize=None)
def _font(size: int) -> Any:
    """Matplotlib's, which unlike OpenCV's has accents, Greek and Cyrillic."""
    matplotlib: Any = importlib.util.find_spec("matplotlib")
    path = Path(matplotlib.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(io.BytesIO(path.read_bytes()), size)


def labelled(picture: np.ndarray, text: str) -> np.ndarray:
    """The picture above a strip of text, whose height depends only on the picture's width."""
    width = picture.shape[1]
    size = max(11, width // 18)
    strip = Image.new("RGB", (width, size * 3 // 2), "white")
    with _FONT_LOCK:
        ImageDraw.Draw(strip).text((2, size // 8), text, "black", _font(size))
    return np.vstack([picture, np.asarray(strip)])


def write_gif(path: Path, frames: Iterable[np.ndarray], milliseconds: int) -> None:
    first, *rest = (Image.fromarray(frame).quantize(method=Image.FASTOCTREE) for frame in frames)
    with files.atomic(path) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)
