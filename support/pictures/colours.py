"""From an opened file's own depth, colours and transparency to 8-bit sRGB over white."""
import functools
import io
import re
from typing import Any, Callable

import numpy as np
from PIL import Image, ImageCms

from support.pictures import depth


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


def _raw_mode(image: Image.Image) -> str:
    """How the file stores a pixel. Pillow forgets that once it has decoded them."""
    tiles = getattr(image, "tile", None)
    arguments = tiles[0][3] if tiles else ""
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _low_bytes(image: Image.Image) -> np.ndarray:
    """Of 16-bit colour Pillow keeps the high bytes, so it is told that they are the other way round."""
    stored = _raw_mode(image)
    other = stored[:-1] + ("L" if stored.endswith("B") else "B")
    image.tile = [(decoder, box, offset, other if isinstance(arguments, str) else (other, *arguments[1:]))
                  for decoder, box, offset, arguments in image.tile]
    return np.asarray(image)


def _eight_bits(image: Image.Image, open_again: Callable[[], Image.Image]) -> Image.Image:
    """Pillow clips deep grey to white, and leaves a PNG's transparent colour at the file's depth."""
    key, stored = image.info.get("transparency"), _raw_mode(image)
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        grey = depth.to_eight_bits(values)
        alpha = [] if key is None else [np.where(values == key, 0, 255).astype(np.uint8)]
        return Image.fromarray(np.dstack([grey, *alpha]) if alpha else grey)
    if key is not None and stored in ("L;2", "L;4"):
        image.info["transparency"] = key * {"L;2": 85, "L;4": 17}[stored]
    elif key is not None and stored == "RGB;16B":
        image.info["transparency"] = tuple(channel >> 8 for channel in key)
    elif re.fullmatch("RGB[AX]?;16[BLN]", stored):
        high = np.asarray(image)
        if high[..., :3].max() < 64:  # so dark that it may have fewer bits than sixteen
            colours = high[..., :3].astype(np.int32) * 256 + _low_bytes(open_again())[..., :3]
            return Image.fromarray(np.dstack([depth.to_eight_bits(colours), high[..., 3:]]))
    return image


def as_shown(opened: Image.Image, open_again: Callable[[], Image.Image]) -> Image.Image:
    image = _eight_bits(opened, open_again)
    image.load()
    mode = "CMYK" if image.mode == "CMYK" else "L" if image.mode in ("L", "LA") else "RGB"
    alpha = None
    if image.mode in ("RGBA", "LA", "PA") or "transparency" in image.info:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    if image.mode != mode:
        image = image.convert(mode)
    profile = opened.info.get("icc_profile")
    transform = _to_srgb(profile, mode) if isinstance(profile, bytes) else None
    if transform:
        image = transform.apply(image)
    elif mode != "RGB":
        image = image.convert("RGB")
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    return image
