"""Sheets of pictures, captions, animations and curves."""
import functools
import importlib.util
import io
import math
import threading
import warnings
from pathlib import Path
from typing import Any, Iterable, Mapping, Optional, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cntk_common import files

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


def new_figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure  # slow to import, and only trainers plot
    return Figure((width, height), dpi=100, constrained_layout=True)


def write_figure(path: Path, figure: Any) -> None:
    with files.atomic(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a class name in a script that the font lacks
        figure.savefig(file, format="png")


def write_curves(path: Path, table: Mapping[str, np.ndarray], panels: Sequence[Sequence[str]]) -> None:
    """One panel for each group of columns, against the table's first column."""
    counter = next(iter(table))
    figure = new_figure(8, 1.2 + 2.2 * len(panels))
    for axes, columns in zip(figure.subplots(len(panels), squeeze=False, sharex=True)[:, 0], panels):
        few = len(table[counter]) < 200
        for column in columns:
            axes.plot(table[counter], table[column], ".-" if few else "-", label=column,
                      linewidth=1.2 if few else 0.5, alpha=0.8)
        axes.legend(loc="best" if few else "upper right")  # "best" is slow on long runs
        axes.grid(alpha=0.3)
    axes.set_xlabel(counter)
    write_figure(path, figure)
