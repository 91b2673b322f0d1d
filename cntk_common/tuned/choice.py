"""Which way to compute a convolution."""
import math
from typing import Any, Optional, Sequence

import numpy as np

from cntk_common.tuned.convolutions import Convolution, MatrixConvolution, Packed, SubPixelConvolution
from cntk_common.tuned.kernels import Activation, Arrays, Forward, Gradients, Window
from cntk_common.tuned.onednn import Shape
from cntk_common.tuned.winograd import WinogradConvolution

# Measured: Winograd's transforms take as long as this many multiplications, for each value that they make.
PICTURE_TRANSFORM, WEIGHT_TRANSFORM = 40, 45
WEIGHTS_PER_PICTURE = 300_000  # measured: repacking that many costs what a picture's patches cost


class ByBatch(Convolution):
    """`many` costs more for each batch, and less for each picture."""

    def __init__(self, few: Convolution, many: Convolution, least_batch: float) -> None:
        super().__init__(few.window, few.transposed)
        self.few, self.many, self.least_batch = few, many, least_batch

    def _for(self, batch: np.ndarray) -> Convolution:
        return self.many if len(batch) >= self.least_batch else self.few

    def convolve(self, x: np.ndarray, operands: Arrays, activation: Optional[Activation],
                 packed: Packed) -> np.ndarray:
        return self._for(x).convolve(x, operands, activation, packed)

    def compute(self, x: np.ndarray, operands: Arrays, activation: Optional[Activation]) -> Forward:
        return self._for(x).compute(x, operands, activation)

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool]) -> Gradients:
        return self._for(dy).backward(saved, dy, wanted)


def _least_batch(winograd: WinogradConvolution, span: int) -> float:
    """From which it is faster than the direct kernels."""
    inputs, (outputs, height, width) = winograd.source[0], winograd.window.output
    direct = span ** 2 * inputs * outputs * height * width / winograd.phases ** 2
    outputs *= winograd.phases ** 2
    values = winograd.side ** 2 * winograd.tiles[0] * winograd.tiles[1]
    saved = direct - values * (inputs * outputs + PICTURE_TRANSFORM * (inputs + outputs))
    return WEIGHT_TRANSFORM * winograd.side ** 2 * inputs * outputs / saved if saved > 0 else math.inf


def fastest(window: Window, transposed: bool, source: Shape, size: Shape, training: bool) -> Convolution:
    doubles = window.output[1:] == (2 * source[1], 2 * source[2])
    if transposed and doubles and size == (5, 5) and window.before == (2, 2) and window.output[0] <= 4:
        return SubPixelConvolution(window, transposed)
    best = Convolution(window, transposed)
    fewer, more = sorted(shape[1] * shape[2] for shape in (source, window.output))
    if training and fewer <= 16 and more <= 64:
        weights = source[0] * window.output[0] * size[0] * size[1]
        best = ByBatch(MatrixConvolution(window, transposed, source, size), best,
                       weights / WEIGHTS_PER_PICTURE if fewer > 1 else math.inf)
    is_square = size in ((3, 3), (5, 5)) and window.before[0] == window.before[1]
    if is_square and window.strides == ((2, 2) if transposed else (1, 1)):
        winograd = WinogradConvolution(window, transposed, source, size[0])
        best = ByBatch(best, winograd, _least_batch(winograd, size[0]))
    return best
