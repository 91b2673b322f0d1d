"""The convolution kernel: it picks the fastest method for a batch, and keeps the packed weights."""
import math
import weakref
from typing import Any, Dict, MutableMapping, Optional, Sequence

import numpy as np

from cntk_common.engine import Variable
from cntk_common.tuned.kernels import Activation, Arrays, Forward, Fusable, Gradients, Window
from cntk_common.tuned.methods import Direct, Matrix, Packed, SubPixel
from cntk_common.tuned.onednn import Shape
from cntk_common.tuned.winograd import Winograd
from support import machine

Methods = Dict[Direct, float]  # each with the least batch at which it beats those before it

# Measured on an AMD Zen 3 and an Intel Skylake.
# Winograd's transforms, for each value, in multiplications of equal time. They wait for memory, so with
# vectors of twice the width they cost twice as many.
PICTURE_TRANSFORM, WEIGHT_TRANSFORM = (132, 90) if "avx512f" in machine.cpu_features() else (66, 45)
WEIGHTS_PER_PICTURE = 150_000  # packing that many takes as long as a picture's patches do in `Matrix`
MOST_WEIGHTS = 1 << 25  # after Winograd's transform; more would cost much memory and save little time


def _least_batch(winograd: Winograd, span: int) -> float:
    inputs, (outputs, height, width) = winograd.source[0], winograd.window.output
    direct = span ** 2 * inputs * outputs * height * width / winograd.phases ** 2
    outputs *= winograd.phases ** 2
    values = winograd.side ** 2 * winograd.tiles[0] * winograd.tiles[1]
    saved = direct - values * (inputs * outputs + PICTURE_TRANSFORM * (inputs + outputs))
    weights = winograd.side ** 2 * inputs * outputs
    return WEIGHT_TRANSFORM * weights / saved if saved > 0 and weights <= MOST_WEIGHTS else math.inf


def methods_for(window: Window, transposed: bool, source: Shape, size: Shape, training: bool) -> Methods:
    doubles = window.output[1:] == (2 * source[1], 2 * source[2])
    if transposed and doubles and size == (5, 5) and window.before == (2, 2) and window.output[0] <= 4:
        return {SubPixel(window, transposed): 0}
    methods: Methods = {Direct(window, transposed): 0}
    fewer, more = sorted(shape[1] * shape[2] for shape in (source, window.output))
    if training and fewer <= 16 and more <= 64:
        weights = source[0] * window.output[0] * size[0] * size[1]
        methods = {Matrix(window, transposed, source, size): 0,
                   Direct(window, transposed): weights / WEIGHTS_PER_PICTURE if fewer > 1 else math.inf}
    is_square = size in ((3, 3), (5, 5)) and window.before[0] == window.before[1]
    if is_square and window.strides == ((2, 2) if transposed else (1, 1)):
        winograd = Winograd(window, transposed, source, size[0])
        methods[winograd] = _least_batch(winograd, size[0])
    return methods


def _fastest(methods: Methods, batch: np.ndarray) -> Direct:
    return [method for method, least in methods.items() if len(batch) >= least][-1]


class _Packing:
    """The packed weights, for as long as `version` stays the same."""

    def __init__(self) -> None:
        self._version: object = None
        self._packed: Packed = {}

    def at(self, version: object) -> Packed:
        if version != self._version:
            self._version = version
            self._packed.clear()
        return self._packed


class Convolution(Fusable):
    # By the weights' uid: D sees three batches between two of its steps, through as many copies of a layer.
    _packings: MutableMapping[str, _Packing] = weakref.WeakValueDictionary()

    def __init__(self, methods: Methods, weights: Variable) -> None:
        self.methods, self._weights = methods, weights
        self._packing = self._packings.setdefault(weights.uid, _Packing())

    def compute(self, x: np.ndarray, operands: Arrays, activation: Optional[Activation]) -> Forward:
        # `Function.restore` changes weights without a new stamp, so some of the values count too.
        some = operands[0].ravel()[::operands[0].size // 64 + 1].tobytes()
        packed = self._packing.at((self._weights.current_value_time_stamp(), some))
        method = _fastest(self.methods, x)
        y, saved = method.forward(x, operands, activation, packed)
        return y, (method, saved, packed)

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool]) -> Gradients:
        method, its_own, packed = saved
        return method.backward(its_own, dy, wanted, packed)


class FrozenConvolution(Fusable):
    """For inference. It has no operands, but a copy of their values."""

    def __init__(self, methods: Methods, weights: np.ndarray, bias: np.ndarray) -> None:
        self.methods, self.weights, self.bias = methods, weights, bias
        self._packing = _Packing()

    def compute(self, x: np.ndarray, operands: Arrays, activation: Optional[Activation]) -> Forward:
        packed = self._packing.at(len(x))  # or each size of batch would leave a copy
        return _fastest(self.methods, x).forward(x, [self.weights, self.bias], activation, packed)
