"""The project's one picture reader and writer. A picture is (height, width, 3) 8-bit RGB."""
import functools
import hashlib
import io
import warnings
from pathlib import Path
from typing import IO, Any, Dict, Optional, Sequence, Union

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageCms, UnidentifiedImageError

from support import files
from support.pictures import webp

MAX_PIXELS = 250_000_000  # the largest phone cameras have 200 million
WEB_FORMATS = ("JPEG", "PNG", "WEBP", "GIF")
FORMATS = (*WEB_FORMATS, "BMP", "TIFF", "PPM", "HEIF", "AVIF")

_ORIENTATION = 0x0112
_UPRIGHT = {2: Image.FLIP_LEFT_RIGHT, 3: Image.ROTATE_180, 4: Image.FLIP_TOP_BOTTOM,
            5: Image.TRANSPOSE, 6: Image.ROTATE_270, 7: Image.TRANSVERSE, 8: Image.ROTATE_90}


class BadPicture(Exception):
    """The message is the reason, in words that can follow the file's name."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause}: {detail}" if detail else cause)
        self.cause = cause  # the same for all files that fail in this way


@functools.lru_cache(maxsize=None)
def _set_up_libraries() -> None:
    Image.init()
    pillow_heif.register_heif_opener()
    pillow_heif.register_avif_opener()
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # guards the decoders that allocate while opening
    warnings.filterwarnings("ignore", module=r"PIL\.")  # about metadata that we do not need
    cv2.setNumThreads(0)  # we spread whole pictures over the cores instead


@functools.lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> Any:
    """None where the profile is sRGB already, or is one that a viewer would ignore too."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "sRGB" in ImageCms.getProfileDescription(source):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow clips deep grey to white, and leaves a PNG's transparent colour at the file's depth."""
    key = image.info.get("transparency")
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        top = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
        grey = np.rint(values.clip(0, top) * np.float32(255 / top)).astype(np.uint8)
        alpha = [] if key is None else [np.where(values == key, 0, 255).astype(np.uint8)]
        return Image.fromarray(np.dstack([grey, *alpha]) if alpha else grey)
    if image.format == "PNG" and key is not None:
        depth = image.tile[0][3] if image.tile else ""
        if depth in ("L;2", "L;4"):
            image.info["transparency"] = key * {"L;2": 85, "L;4": 17}[depth]
        elif depth == "RGB;16B":
            image.info["transparency"] = tuple(channel >> 8 for channel in key)
    return image


def _as_shown(opened: Image.Image) -> Image.Image:
    image = _eight_bits(opened)
    image.load()
    alpha = None
    if image.mode in ("RGBA", "LA", "PA") or "transparency" in image.info:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    if image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    profile = opened.info.get("icc_profile")
    transform = _to_srgb(profile, image.mode) if isinstance(profile, bytes) else None
    if transform:
        image = transform.apply(image)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    # Pillow turns TIFFs itself.
    turn = None if opened.format == "TIFF" else _UPRIGHT.get(opened.getexif().get(_ORIENTATION))
    return image if turn is None else image.transpose(turn)


def _open(file: IO[bytes], formats: Sequence[str], max_pixels: int) -> Image.Image:
    is_webp = webp.is_webp(file.read(12))
    metadata: Dict[str, bytes] = {}
    file.seek(0)
    if is_webp:
        still, metadata = webp.still_and_metadata(file.read())
        if webp.declared_pixels(still) > max_pixels:
            raise Image.DecompressionBombError
        file = io.BytesIO(still)
    image = Image.open(file, formats=tuple(formats))
    if image.width * image.height > max_pixels:
        raise Image.DecompressionBombError
    image.info.update(metadata)
    return image


def read(source: Union[Path, IO[bytes]], at_least: Optional[int] = None,
         formats: Sequence[str] = FORMATS, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """The picture as a viewer shows it; the first frame of an animation.

    A large JPEG is decoded at a half, quarter or eighth if both sides stay `at_least` that long.
    """
    _set_up_libraries()
    try:
        with source.open("rb") if isinstance(source, Path) else source as file:
            image = _open(file, formats, max_pixels)
            if at_least and image.format in ("JPEG", "MPO"):
                image.draft(None, (at_least, at_least))
            return np.asarray(_as_shown(image))
    except MemoryError:
        raise
    except Image.DecompressionBombError:
        raise BadPicture(f"has more than {max_pixels // 10 ** 6} megapixels") from None
    except UnidentifiedImageError:
        raise BadPicture("is not a picture in a known format", ", ".join(formats)) from None
    except Exception as error:  # decoders raise all kinds on damaged files
        raise BadPicture("cannot be read", getattr(error, "strerror", None) or str(error)) from None


def digest(path: Path) -> str:
    """The file's SHA-256."""
    checksum = hashlib.sha256()
    try:
        with path.open("rb") as file:
            for block in iter(lambda: file.read(2 ** 20), b""):
                checksum.update(block)
    except OSError as error:
        raise BadPicture("cannot be read", error.strerror) from None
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


def square(picture: np.ndarray, side: int) -> np.ndarray:
    return resize(centre_crop(picture, min(picture.shape[:2])), side, side)


def read_square(path: Path, side: int) -> np.ndarray:
    return square(read(path, at_least=2 * side), side)


def write(path: Path, picture: np.ndarray) -> None:
    """PNG or JPEG, by the name's ending."""
    quality = [cv2.IMWRITE_JPEG_QUALITY, 92] if path.suffix == ".jpg" else []
    _, data = cv2.imencode(path.suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), quality)
    files.write_bytes(path, data.tobytes(), durable=False)
