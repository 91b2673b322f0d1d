"""The forward and backward pass of each operator that the tuned path takes over.

Kernels never change once made. `forward` gets the pictures `x` and the other operands, and gives a
new array and whatever `backward` will need. `backward` gets that, the output's gradient, and which of
x and the operands want a gradient; it gives one for each. Neither may write to an array that it is
given, apart from batch norm's statistics.
"""
from dataclasses import dataclass
from typing import Any, ClassVar, List, NamedTuple, Optional, Sequence, Tuple

import cv2
import numpy as np

from cntk_common.tuned import dnnl, onednn
from cntk_common.tuned.onednn import Primitive, Shape, empty, layout, primitive

Arrays = Sequence[np.ndarray]
Forward = Tuple[np.ndarray, Any]
Gradients = List[Optional[np.ndarray]]
NO_DILATION = (0, 0)


class Window(NamedTuple):
    strides: Shape
    before: Shape  # padding
    after: Shape
    output: Shape  # (channels, height, width)


class Activation(NamedTuple):
    """tanh, or a ReLU with `slope` below zero."""

    kind: int
    slope: float = 0.0

    def _primitive(self, x: np.ndarray) -> Primitive:
        return primitive("eltwise_forward", dnnl.TRAINING, self.kind, layout(x), layout(x), self.slope, 0)

    def apply(self, x: np.ndarray, into: np.ndarray) -> np.ndarray:
        self._primitive(x)(src=x, dst=into)
        return into

    def gradient(self, y: np.ndarray, dy: np.ndarray) -> np.ndarray:
        """`dy` times the slope where the output was `y`."""
        dx, same = empty(dy.shape), layout(dy)
        primitive("eltwise_backward", self.kind, same, same, same, self.slope, 0,
                  self._primitive(dy))(dst=y, diff_dst=dy, diff_src=dx)
        return dx


class Kernel:
    differentiates_operands: ClassVar[bool] = True

    def forward(self, x: np.ndarray, operands: Arrays) -> Forward:
        raise NotImplementedError

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool]) -> Gradients:
        raise NotImplementedError


class Fusable(Kernel):
    """Can apply an activation to its output on the way, which saves an array."""

    def compute(self, x: np.ndarray, operands: Arrays, activation: Optional[Activation]) -> Forward:
        raise NotImplementedError

    def forward(self, x: np.ndarray, operands: Arrays) -> Forward:
        return self.compute(x, operands, None)


@dataclass(frozen=True)
class Fused(Kernel):
    kernel: Fusable
    activation: Activation

    def forward(self, x: np.ndarray, operands: Arrays) -> Forward:
        y, saved = self.kernel.compute(x, operands, self.activation)
        return y, (y, saved)

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool]) -> Gradients:
        y, its_own = saved
        return self.kernel.backward(its_own, self.activation.gradient(y, dy), wanted)


@dataclass(frozen=True)
class Activate(Kernel):
    activation: Activation

    def forward(self, x: np.ndarray, operands: Arrays) -> Forward:
        y = self.activation.apply(x, into=empty(x.shape))
        return y, y

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool]) -> Gradients:
        return [self.activation.gradient(saved, dy)]


@dataclass(frozen=True)
class TimesSlope(Kernel):
    """Multiplies by the activation's slope at the operand, and so is its own backward pass."""

    activation: Activation
    differentiates_operands = False

    def forward(self, x: np.ndarray, operands: Arrays) -> Forward:
        return self.activation.gradient(operands[0], x), operands[0]

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool]) -> Gradients:
        return [self.activation.gradient(saved, dy)]


class Translation(Kernel):
    """Operand: (n, 2, 1, 1), whole pixels to the right and down."""

    differentiates_operands = False

    def forward(self, x: np.ndarray, operands: Arrays) -> Forward:
        def filled(shift: int) -> slice:
            return slice(shift, None) if shift >= 0 else slice(shift)

        y = empty(x.shape)
        y.fill(0)
        for source, target, (right, down) in zip(x, y, operands[0].reshape(-1, 2).astype(int).tolist()):
            target[:, filled(down), filled(right)] = source[:, filled(-down), filled(-right)]
        return y, operands[0]

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool]) -> Gradients:
        return [self.forward(dy, [-saved])[0]]


class Bias(Kernel):
    """Operand: (channels, 1, 1)."""

    def forward(self, x: np.ndarray, operands: Arrays) -> Forward:
        return np.add(x, operands[0], out=empty(x.shape)), None

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool]) -> Gradients:
        return [dy, dy.sum((0, 2, 3)).reshape(-1, 1, 1)]


@dataclass(frozen=True)
class BatchNorm(Fusable):
    """Training mode. Operands: scale, shift, and the mean and variance that it overwrites."""

    epsilon: float
    rectified: bool = False  # by a plain ReLU, whose gradient then costs no pass of its own either

    @property
    def _flags(self) -> int:
        return dnnl.SCALE_AND_SHIFT | (dnnl.THEN_RELU if self.rectified else 0)

    def compute(self, x: np.ndarray, operands: Arrays, activation: Optional[Activation]) -> Forward:
        scale, shift, kept_mean, kept_variance = operands
        y, mean, variance = empty(x.shape), np.empty_like(scale), np.empty_like(scale)
        kernel = primitive("batch_normalization_forward", dnnl.TRAINING, layout(x), layout(y),
                           self.epsilon, self._flags)
        signs = kernel.buffer("workspace") if self.rectified else None
        kernel(src=x, dst=y, scale=scale, shift=shift, mean=mean, variance=variance, workspace=signs)
        count = x.size // x.shape[1]
        kept_mean[:], kept_variance[:] = mean, variance * (count / max(count - 1, 1))
        if activation:
            activation.apply(y, into=y)
        return y, (x, scale, mean, variance, signs, kernel)

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool]) -> Gradients:
        x, scale, mean, variance, signs, forward = saved
        dx, d_scale, d_shift = empty(x.shape), np.empty_like(scale), np.empty_like(scale)
        kernel = primitive("batch_normalization_backward", dnnl.BACKWARD, *[layout(x)] * 3,
                           self.epsilon, self._flags, forward)
        kernel(src=x, mean=mean, variance=variance, scale=scale, workspace=signs, diff_dst=dy, diff_src=dx,
               diff_scale=d_scale, diff_shift=d_shift)
        return [dx, d_scale, d_shift]


@dataclass(frozen=True)
class InferenceBatchNorm(Kernel):
    """Operands: scale, shift, mean and variance."""

    epsilon: float

    def forward(self, x: np.ndarray, operands: Arrays) -> Forward:
        scale, shift, mean, variance = (operand.reshape(-1, 1, 1) for operand in operands)
        gain = scale / np.sqrt(variance + self.epsilon)
        return np.add((x - mean) * gain, shift, out=empty(x.shape)), None


@dataclass(frozen=True)
class Pooling(Kernel):
    kind: int
    size: Shape
    window: Window
    training: bool

    @property
    def _geometry(self) -> Tuple[Shape, ...]:
        return self.window.strides, self.size, NO_DILATION, self.window.before, self.window.after

    def forward(self, x: np.ndarray, operands: Arrays) -> Forward:
        y, mode = empty((len(x), *self.window.output)), dnnl.TRAINING if self.training else dnnl.INFERENCE
        kernel = primitive("pooling_forward", mode, self.kind, layout(x), layout(y), *self._geometry)
        winners = kernel.buffer("workspace") if self.training and self.kind == dnnl.MAX_POOL else None
        kernel(src=x, dst=y, workspace=winners)
        return y, (x.shape, winners, kernel)

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool]) -> Gradients:
        shape, winners, forward = saved
        dx = empty(shape)
        primitive("pooling_backward", self.kind, layout(dx), layout(dy), *self._geometry,
                  forward)(diff_dst=dy, workspace=winners, diff_src=dx)
        return [dx]


@dataclass(frozen=True)
class ResponseNorm(Kernel):
    radius: int
    bias: float
    alpha: float
    beta: float

    def forward(self, x: np.ndarray, operands: Arrays) -> Forward:
        y = empty(x.shape)
        primitive("lrn_forward", dnnl.INFERENCE, dnnl.ACROSS_CHANNELS, layout(x), layout(x),
                  2 * self.radius + 1, self.alpha, self.beta, self.bias)(src=x, dst=y)
        return y, x

    def _window_sums(self, pixels: np.ndarray) -> np.ndarray:
        span = 2 * self.radius + 1
        return cv2.filter2D(pixels, -1, np.full((1, span), self.alpha / span), borderType=cv2.BORDER_CONSTANT)

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool]) -> Gradients:
        """Without AVX-512, oneDNN's own takes as long as all of AlexNet's convolutions."""
        dx = empty(dy.shape)
        for pictures in zip(saved, dy, dx):  # one by one, to stay in the cache
            x, gradient, result = (each.transpose(1, 2, 0).reshape(-1, len(each)) for each in pictures)
            divisor = self.bias + self._window_sums(x * x)
            direct = gradient * np.exp(-self.beta * np.log(divisor))
            np.subtract(direct, 2 * self.beta * x * self._window_sums(direct * x / divisor), out=result)
        return [dx]


class Sum(Fusable):
    def compute(self, x: np.ndarray, operands: Arrays, activation: Optional[Activation]) -> Forward:
        return onednn.total(x, operands[0], activation), None

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool]) -> Gradients:
        return [dy, dy]


class Concatenation(Kernel):
    def forward(self, x: np.ndarray, operands: Arrays) -> Forward:
        parts = [x, *operands]
        ends = np.cumsum([part.shape[1] for part in parts]).tolist()
        y = empty((len(x), ends[-1], *x.shape[2:]))
        for part, room in zip(parts, np.split(y, ends[:-1], axis=1)):
            onednn.copy(part, into=room)
        return y, ends

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool]) -> Gradients:
        return [onednn.channels_last(part) for part in np.split(dy, saved[:-1], axis=1)]
