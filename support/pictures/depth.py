"""Pictures of more than eight bits, whose files do not say which value is white."""
from typing import Optional, Tuple

import numpy as np

from support.pictures.errors import BadPicture

# Cameras and scanners put fewer bits into sixteen. By depth: how much of its range a picture must reach
# to be taken for that depth. Fourteen bits need more, since a merely dim picture reaches as far.
_REACHED = {8: 0.5, 10: 0.5, 12: 0.5, 14: 0.9, 16: 0.25}
_AMBIGUOUS = "has no clear range from black to white"


def _whole_range(values: np.ndarray) -> Optional[Tuple[float, float]]:
    lowest, highest = values.min(), values.max()
    if lowest < 0:
        return None
    if not (values % 256).any() or not (values % 257).any():  # eight bits, widened
        return (0, 65535) if highest <= 65535 else None
    for bits, share in _REACHED.items():
        if share * 2 ** bits <= highest < 2 ** bits:
            return 0, 2 ** bits - 1
    return None


def _float_range(values: np.ndarray) -> Optional[Tuple[float, float]]:
    """Resampling and sharpening overshoot a little."""
    lowest, highest = values.min(), values.max()
    if -0.1 <= lowest and highest <= 1.5:
        return 0, 1
    if -1.5 <= lowest <= -0.3 and highest <= 1.5:
        return -1, 1
    return (0, 255) if -25 <= lowest and 32 <= highest <= 320 else None


def to_eight_bits(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # NaN lies in no range
        found = _float_range(values) if values.dtype.kind == "f" else _whole_range(values)
        if found is None:
            raise BadPicture(_AMBIGUOUS, f"its values run from {values.min():g} to {values.max():g}; "
                             "save it with 8 bits")
    black, white = found
    return np.rint((values.clip(black, white) - black) * np.float32(255 / (white - black))).astype(np.uint8)
