"""The project's one picture reader and writer. A picture is (height, width, 3) 8-bit RGB."""
import contextlib
import ctypes
import functools
import hashlib
import io
import re
import stat
import sys
import warnings
from pathlib import Path
from typing import IO, Dict, Iterator, NamedTuple, Optional, Sequence, Tuple, Union

import cv2
import numpy as np
from PIL import Image, PngImagePlugin, UnidentifiedImageError

from support import files
from support.pictures import colours, jpeg, webp
from support.pictures.errors import BadPicture

MAX_PIXELS = 250_000_000  # the largest phone cameras have 200 million
WEB_FORMATS = ("JPEG", "PNG", "WEBP", "GIF")
FORMATS = (*WEB_FORMATS, "BMP", "TIFF", "PPM", "HEIF", "AVIF")

MAX_METADATA_BYTES = 64 * 2 ** 20  # unpacked; Photoshop's history runs to many megabytes

_ORIENTATION, _SUBFILE_KIND, _DNG_VERSION, _CANON_RAW = 0x0112, 254, 50706, b"CR\x02"
_UPRIGHT = {2: Image.FLIP_LEFT_RIGHT, 3: Image.ROTATE_180, 4: Image.FLIP_TOP_BOTTOM,
            5: Image.TRANSPOSE, 6: Image.ROTATE_270, 7: Image.TRANSVERSE, 8: Image.ROTATE_90}


@functools.lru_cache(maxsize=None)
def _set_up_libraries() -> None:
    # The environment's libheif, loaded first, takes the place of the old one in pillow-heif's wheel.
    for library in Path(sys.base_prefix).glob("lib/libheif.so.1"):
        ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
    import pillow_heif

    Image.init()
    pillow_heif.register_heif_opener()
    if "AVIF" not in Image.OPEN:  # the port's Pillow reads it, and the one for Python 3.6 does not
        pillow_heif.register_avif_opener()
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # guards the decoders that allocate while opening
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY = MAX_METADATA_BYTES
    warnings.filterwarnings("ignore", module=r"PIL\.")  # about metadata that we do not need
    cv2.setNumThreads(0)  # we spread whole pictures over the cores instead


class Header(NamedTuple):
    size: Tuple[int, int]  # width and height, once upright
    is_animated: bool


def _orientation(image: Image.Image) -> int:
    """A viewer shows a picture as it is stored if its EXIF makes no sense."""
    if image.format == "TIFF":  # Pillow turns these itself
        return 1
    if image.info.get("exif"):
        image.info["exif"] = re.sub(b"^(Exif\0\0)+", b"", image.info["exif"])
    try:
        return int(image.getexif().get(_ORIENTATION, 1))
    except Exception:  # Pillow raises all kinds
        return 1


def _is_raw(image: Image.Image, head: bytes) -> bool:
    """Most raw files are TIFFs that begin with a small preview, which is all that Pillow would find."""
    if image.format != "TIFF":
        return False
    is_preview = bool(image.tag_v2.get(_SUBFILE_KIND, 0) & 1)
    return is_preview or _DNG_VERSION in image.tag_v2 or head[8:11] == _CANON_RAW


def _open(file: IO[bytes], formats: Sequence[str], max_pixels: int) -> Image.Image:
    file.seek(0)
    head = file.read(12)
    file.seek(0)
    metadata: Dict[str, bytes] = {}
    if webp.is_webp(head):
        still, metadata = webp.still_and_metadata(file.read())
        if webp.declared_pixels(still) > max_pixels:
            raise Image.DecompressionBombError
        file = io.BytesIO(still)
    elif head.startswith(jpeg.START):
        data, metadata["exif"] = jpeg.picture_and_exif(file.read())
        file = io.BytesIO(data)
    image = Image.open(file, formats=tuple(formats))
    if image.width * image.height > max_pixels:
        raise Image.DecompressionBombError
    if _is_raw(image, head):
        raise BadPicture("is a camera's raw file, or begins with a preview", "export it as JPEG")
    if image.format == "JPEG":
        ended = jpeg.with_end_marker(data)
        image = image if ended is data else Image.open(io.BytesIO(ended))
    image.info.update(metadata)
    return image


def _open_file(path: Path) -> IO[bytes]:
    if not stat.S_ISREG(path.stat().st_mode):  # a pipe would never end
        raise BadPicture("is not a file")
    return path.open("rb")


@contextlib.contextmanager
def _reading(source: Union[Path, IO[bytes]], formats: Sequence[str], max_pixels: int) -> Iterator[IO[bytes]]:
    """Whatever goes wrong with the file becomes a `BadPicture`."""
    _set_up_libraries()
    try:
        with _open_file(source) if isinstance(source, Path) else source as file:
            yield file
    except (MemoryError, BadPicture):
        raise
    except Image.DecompressionBombError:
        raise BadPicture(f"has more than {max_pixels // 10 ** 6} megapixels") from None
    except UnidentifiedImageError:
        raise BadPicture("is not a picture in a known format", ", ".join(formats)) from None
    except Exception as error:  # decoders raise all kinds on damaged files
        raise BadPicture("cannot be read", getattr(error, "strerror", None) or str(error)) from None


def read(source: Union[Path, IO[bytes]], at_least: Optional[int] = None,
         formats: Sequence[str] = FORMATS, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """The picture as a viewer shows it; the first frame of an animation.

    A large JPEG is decoded at a half, quarter or eighth if both sides stay `at_least` that long.
    """
    with _reading(source, formats, max_pixels) as file:
        opened = _open(file, formats, max_pixels)
        if at_least and opened.format == "JPEG":
            opened.draft(None, (at_least, at_least))
        image = colours.as_shown(opened, lambda: _open(file, formats, max_pixels))
        turn = _UPRIGHT.get(_orientation(opened))
        return np.asarray(image if turn is None else image.transpose(turn))


def header(path: Path) -> Header:
    with _reading(path, FORMATS, MAX_PIXELS) as file:
        image = _open(file, FORMATS, MAX_PIXELS)
        size = image.size[::-1] if _orientation(image) >= 5 else image.size
        return Header(size, image.format in ("GIF", "PNG") and image.is_animated)


def digest(path: Path) -> str:
    """The file's SHA-256."""
    checksum = hashlib.sha256()
    with _reading(path, FORMATS, MAX_PIXELS) as file:
        for block in iter(lambda: file.read(2 ** 20), b""):
            checksum.update(block)
    return checksum.hexdigest()


def resize(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    """Linear when enlarging, as in CNTK's reader; by area when shrinking, where linear aliases."""
    shrinking = width * height < picture.shape[0] * picture.shape[1]
    return cv2.resize(picture, (width, height),
                      interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def centre_crop(picture: np.ndarray, side: int) -> np.ndarray:
    """Padded with black where the picture is smaller."""
    if min(picture.shape[:2]) < side:
        lacks = [max(0, side - length) for length in picture.shape[:2]]
        picture = np.pad(picture, [(lack // 2, lack - lack // 2) for lack in lacks] + [(0, 0)])
    top, left = (round((length - side) / 2) for length in picture.shape[:2])
    return picture[top:top + side, left:left + side]


def fit(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    """The largest middle part of that shape, scaled to that size."""
    rows, columns = picture.shape[:2]
    scale = min(rows / height, columns / width)
    kept_rows, kept_columns = max(1, round(height * scale)), max(1, round(width * scale))
    top, left = round((rows - kept_rows) / 2), round((columns - kept_columns) / 2)
    return resize(picture[top:top + kept_rows, left:left + kept_columns], width, height)


def square(picture: np.ndarray, side: int) -> np.ndarray:
    return fit(picture, side, side)


def read_square(path: Path, side: int) -> np.ndarray:
    return square(read(path, at_least=2 * side), side)


def write(path: Path, picture: np.ndarray) -> None:
    """PNG or JPEG, by the name's ending."""
    quality = [cv2.IMWRITE_JPEG_QUALITY, 92] if path.suffix == ".jpg" else []
    _, data = cv2.imencode(path.suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), quality)
    files.write_bytes(path, data.tobytes(), durable=False)
