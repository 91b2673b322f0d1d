"""Layers of stock CNTK operators, with weights from NumPy under plain names such as `conv1.weight`.

CNTK's own initialisers count seeds per parameter, so that seeds 1 and 2 would share draws.
"""
from typing import Dict, Mapping, Optional

import numpy as np

from cntk_common.engine import C, Function, Variable

LEAKY_SLOPE = 0.2
BATCH_NORM_EPSILON = 1e-5
Weights = Mapping[str, np.ndarray]


def parameter(value: np.ndarray, name: str) -> Variable:
    return C.parameter(init=np.ascontiguousarray(value, _dtype()), dtype=_dtype(), name=name)


def _dtype() -> type:
    """float32, unless inside `with C.default_options(dtype=...)`."""
    return C.get_default_override(None, dtype=C.default_override_or(np.float32))


def convolve(h: Function, kernel: Variable, stride: int = 1, pad: bool = True) -> Function:
    """`kernel` is (out, in, height, width); `pad` adds half of it on each side."""
    return C.convolution(kernel, h, (h.shape[0], stride, stride), auto_padding=[False, pad, pad])


def convolve_transposed(h: Function, kernel: Variable, stride: int, pad: bool = True) -> Function:
    """`kernel` is (in, out, height, width). With `pad`, the map grows by exactly `stride`."""
    sides = [side * stride if pad else (side - 1) * stride + span
             for side, span in zip(h.shape[1:], kernel.shape[2:])]
    return C.convolution_transpose(kernel, h, (kernel.shape[1], stride, stride),
                                   auto_padding=[False, pad, pad],
                                   output_shape=(kernel.shape[1], *sides))


def convolution(h: Function, name: str, weight: np.ndarray, bias: Optional[np.ndarray] = None,
                stride: int = 1, pad: bool = True, transposed: bool = False) -> Function:
    kernel = parameter(weight, f"{name}.weight")
    h = convolve_transposed(h, kernel, stride, pad) if transposed else convolve(h, kernel, stride, pad)
    if bias is not None:
        h = h + parameter(bias.reshape(-1, 1, 1), f"{name}.bias")
    return h


def dense(h: Function, name: str, weight: np.ndarray, bias: np.ndarray) -> Function:
    """`weight` has the shape of `h`, then the number of outputs."""
    return C.times(h, parameter(weight, f"{name}.weight")) + parameter(bias, f"{name}.bias")


def batch_norm(h: Function, name: str) -> Function:
    """Keeps the last batch's statistics only; `batch_statistics` fits them before any `eval`."""
    zeros, ones = np.zeros(h.shape[0], _dtype()), np.ones(h.shape[0], _dtype())
    return C.batch_normalization(
        h, parameter(ones, f"{name}.scale"), parameter(zeros, f"{name}.shift"),
        C.constant(zeros, name=f"{name}.mean"), C.constant(ones, name=f"{name}.variance"),
        running_count=C.constant(0, shape=(), dtype=_dtype()), spatial=True,
        normalization_time_constant=0, epsilon=BATCH_NORM_EPSILON,
        use_cudnn_engine=False)  # as the article has it; cuDNN's mode for this can overflow


def fold_batch_norm(weight: np.ndarray, bias: np.ndarray, scale: np.ndarray, shift: np.ndarray,
                    mean: np.ndarray, variance: np.ndarray, epsilon: float) -> Weights:
    """The one convolution that equals this one (out, in, h, w) followed by a fixed batch norm."""
    gain = scale / np.sqrt(variance + np.float32(epsilon))
    return {"weight": weight * gain.reshape(-1, 1, 1, 1), "bias": (bias - mean) * gain + shift}


def leaky_relu(h: Function, name: str = "") -> Function:
    return C.leaky_relu(h, LEAKY_SLOPE, name=name)


def back_through_leaky_relu(gradient: Function, activation: Function) -> Function:
    """`gradient` times the slope that a leaky ReLU had where its output was `activation`."""
    g, a = C.placeholder(), C.placeholder()
    slope = C.greater(a, 0) * (1 - LEAKY_SLOPE) + LEAKY_SLOPE
    return C.as_block(g * slope, [(g, gradient), (a, activation)], "LeakyReLUGradient")


def translated(pictures: Function, shifts: Function) -> Function:
    """`shifts` is (2, 1, 1): whole pixels to the right and down. Zeros fill the gap."""
    x, by = C.placeholder(pictures.shape), C.placeholder(shifts.shape)
    moved = x
    for axis, side in enumerate(pictures.shape[:0:-1]):
        # As a matrix product, since CNTK cannot slice sample by sample.
        diagonals = np.arange(side, dtype=_dtype()) - np.arange(side, dtype=_dtype())[:, None]
        moved = C.swapaxes(C.times(moved, C.equal(diagonals, C.reshape(by[axis], (1, 1)))), 1, 2)
    return C.as_block(moved, [(x, pictures), (by, shifts)], "Translation")


def max_pool(h: Function, size: int, stride: int, pad: bool = False) -> Function:
    return C.pooling(h, C.MAX_POOLING, (size, size), (stride, stride), [False, pad, pad])


def global_average(h: Function) -> Function:
    """(channels, height, width) -> (channels,)"""
    return C.reshape(C.pooling(h, C.AVG_POOLING, h.shape[1:]), h.shape[:1])


def named_tensors(network: Function) -> Dict[str, Variable]:
    """Every weight and batch-norm statistic, by name."""
    tensors = [*network.parameters, *network.constants]
    return {t.name: t for t in sorted(tensors, key=lambda t: t.name) if "." in t.name}


def get_weights(network: Function) -> Dict[str, np.ndarray]:
    return {name: tensor.value for name, tensor in named_tensors(network).items()}


def set_weights(network: Function, weights: Weights) -> None:
    for name, tensor in named_tensors(network).items():
        tensor.value = np.ascontiguousarray(weights[name], tensor.dtype).reshape(tensor.shape)
