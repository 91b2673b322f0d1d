"""The article's generator and discriminator, for any power-of-two size.

`widths` has the channels of each map, from the largest down to 4x4.
"""
from typing import Sequence

import numpy as np

from cntk_common.engine import C, Function
from cntk_common.layers import batch_norm, convolution, leaky_relu
from dcgan.recipes import WEIGHT_DEVIATION, Z_DIM


def _normal(random: np.random.RandomState, *shape: int) -> np.ndarray:
    return random.normal(0, WEIGHT_DEVIATION, shape).astype(np.float32)


def generator(z: Function, widths: Sequence[int], random: np.random.RandomState) -> Function:
    """(100,) -> (3, size, size): BGR in [-1, 1]."""
    h = C.reshape(z, (Z_DIM, 1, 1))
    for level, channels in enumerate(reversed(widths)):
        name, first = f"G{level}", level == 0
        span, stride = (4, 1) if first else (5, 2)
        h = convolution(h, name, _normal(random, h.shape[0], channels, span, span),
                        stride=stride, pad=not first, transposed=True)
        h = C.relu(batch_norm(h, name), name=name)
    h = convolution(h, "G_out", _normal(random, h.shape[0], 3, 5, 5), np.zeros(3),
                    stride=2, transposed=True)
    return C.tanh(h, name="G_out")


def discriminator(x: Function, widths: Sequence[int], random: np.random.RandomState,
                  normalised: bool = True) -> Function:
    """(3, size, size) -> (1,): the logit, to which the losses apply the sigmoid."""
    h = x
    for level, channels in enumerate(widths):
        name, weight = f"D{level}", _normal(random, channels, h.shape[0], 3, 3)
        if normalised and level > 0:
            h = batch_norm(convolution(h, name, weight, stride=2), name)
        else:
            h = convolution(h, name, weight, np.zeros(channels), stride=2)
        h = leaky_relu(h, name)
    h = convolution(h, "D_out", _normal(random, 1, h.shape[0], 4, 4), np.zeros(1), pad=False)
    return C.reshape(h, (1,), name="D_out")
