"""Ways to compute one convolution. Operands: CNTK's kernel, and a bias or none.

Each is a `Kernel` but for `packed`, where it keeps the weights in the forms that it needs. The caller
passes the same one again for as long as the weights stay as they are.
"""
import itertools
from typing import Any, Dict, Optional, Sequence

import numpy as np

from cntk_common.tuned import dnnl
from cntk_common.tuned.kernels import NO_DILATION, Activation, Arrays, Forward, Gradients, Window
from cntk_common.tuned.onednn import (Layout, Primitive, Shape, channels_last, dense, empty, layout, matmul,
                                      primitive)

Packed = Dict[object, np.ndarray]
FEW_CHANNELS = 32  # measured on an AMD Zen 3


def _pack_once(kernel: Primitive, weights: np.ndarray, packed: Packed) -> np.ndarray:
    if kernel not in packed:
        packed[kernel] = kernel.pack("weights", weights)
    return packed[kernel]


class Direct:
    """oneDNN's own kernels."""

    def __init__(self, window: Window, transposed: bool) -> None:
        self.window, self.transposed = window, transposed

    def outputs_first(self, weights: np.ndarray) -> np.ndarray:
        return weights.swapaxes(0, 1) if self.transposed else weights

    def _kernel(self, direction: str, *tensors: Optional[Layout],
                activation: Optional[Activation] = None) -> Primitive:
        kind = "deconvolution" if self.transposed else "convolution"
        middle = (dnnl.DIRECT[kind], *tensors, self.window.strides, NO_DILATION,
                  self.window.before, self.window.after)
        if direction == "forward":
            return primitive(f"{kind}_forward", dnnl.TRAINING, *middle, activation=activation)
        return primitive(f"{kind}_{direction}", *middle, None)

    def forward(self, x: np.ndarray, operands: Arrays, activation: Optional[Activation],
                packed: Packed) -> Forward:
        weights, *biases = operands
        weights, bias = self.outputs_first(weights), biases[0].ravel() if biases else None
        y = empty((len(x), *self.window.output))
        kernel = self._kernel("forward", layout(x), Layout(weights.shape),
                              None if bias is None else layout(bias), layout(y), activation=activation)
        kernel(src=x, weights=_pack_once(kernel, weights, packed), bias=bias, dst=y)
        return y, (x, operands)

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool], packed: Packed) -> Gradients:
        x, operands = saved
        weights = self.outputs_first(operands[0])
        gradients: Gradients = [None] * len(wanted)
        if wanted[0]:
            kernel = self._kernel("backward_data", layout(x), Layout(weights.shape), layout(dy))
            gradients[0] = empty(x.shape)
            kernel(diff_dst=dy, weights=_pack_once(kernel, weights, packed), diff_src=gradients[0])
        if any(wanted[1:]):
            gradients[1:] = self._operand_gradients(x, operands, dy)
        return gradients

    def _operand_gradients(self, x: np.ndarray, operands: Arrays, dy: np.ndarray) -> Gradients:
        d_weights, *d_biases = gradients = [np.empty_like(operand) for operand in operands]
        d_weights, d_bias = self.outputs_first(d_weights), d_biases[0].ravel() if d_biases else None
        # With many channels, this kernel gains more from formats of its own than the copies cost.
        repacks = max(x.shape[1], dy.shape[1]) > FEW_CHANNELS
        of_x, of_dy = (Layout(each.shape) if repacks else layout(each) for each in (x, dy))
        kernel = self._kernel("backward_weights", of_x, Layout(d_weights.shape),
                              None if d_bias is None else layout(d_bias), of_dy)
        if repacks:
            x, dy = kernel.pack("src", x), kernel.pack("diff_dst", dy)
        result = kernel.buffer("diff_weights")
        kernel(src=x, diff_dst=dy, diff_weights=result, diff_bias=d_bias)
        kernel.unpack("diff_weights", result, into=d_weights)
        return list(gradients)


class Matrix(Direct):
    """For tiny maps, where repacking the weights for a direct kernel costs as much as using them.

    Transposed or not, CNTK's kernel is a matrix from patches of the large map to cells of the
    small one. Here maps are (channels, cells, batch), and patches (channels x taps, cells x batch).
    """

    def __init__(self, window: Window, transposed: bool, source: Shape, size: Shape) -> None:
        super().__init__(window, transposed)
        self.small, self.large = (source, window.output) if transposed else (window.output, source)
        # One-hot: which cell of the large map each tap sees from each cell of the small one.
        sees = [np.equal.outer(np.add.outer(np.arange(span), stride * np.arange(small)) - before,
                               np.arange(large))
                for span, stride, before, small, large
                in zip(size, window.strides, window.before, self.small[1:], self.large[1:])]
        self.gather = np.einsum("iyY,jxX->ijyxYX", *sees).astype(np.float32, order="C").reshape(
            1, -1, self.large[1] * self.large[2])
        self.scatter = np.ascontiguousarray(self.gather.swapaxes(1, 2))

    def _as_matrix(self, pictures: np.ndarray, is_large: bool) -> np.ndarray:
        maps = dense(pictures.transpose(1, 2, 3, 0)).reshape(pictures.shape[1], -1, len(pictures))
        maps = matmul(self.gather, maps) if is_large else maps
        return maps.reshape(-1, self.small[1] * self.small[2] * len(pictures))

    def _apply(self, weights: np.ndarray, matrix: np.ndarray, grow: bool) -> np.ndarray:
        weights = weights.reshape(len(weights), -1)
        if grow:
            patches = matmul(weights.T, matrix).reshape(self.large[0], self.gather.shape[1], -1)
            maps = matmul(self.scatter, patches).reshape(*self.large, -1)
        else:
            maps = matmul(weights, matrix).reshape(*self.small, -1)
        return channels_last(maps.transpose(3, 0, 1, 2))

    def forward(self, x: np.ndarray, operands: Arrays, activation: Optional[Activation],
                packed: Packed) -> Forward:
        matrix = self._as_matrix(x, is_large=not self.transposed)
        y = self._apply(operands[0], matrix, grow=self.transposed)
        for bias in operands[1:]:
            y += bias
        if activation:
            activation.apply(y, into=y)
        return y, (matrix, operands)

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool], packed: Packed) -> Gradients:
        x, (weights, *biases) = saved
        matrix = self._as_matrix(dy, is_large=self.transposed)
        dx = self._apply(weights, matrix, grow=not self.transposed) if wanted[0] else None
        if not any(wanted[1:]):
            return [dx]
        cells, patches = (x, matrix) if self.transposed else (matrix, x)
        return [dx, matmul(cells, patches.T).reshape(weights.shape),
                *(dy.sum((0, 2, 3)).reshape(bias.shape) for bias in biases)]


class SubPixel(Direct):
    """A 5x5 transposed convolution that doubles the map, as a 3x3 one with four times the outputs.

    Three colour channels fill 3 of a vector's 16 lanes; four pixels of them fill 12.
    """

    def forward(self, x: np.ndarray, operands: Arrays, activation: Optional[Activation],
                packed: Packed) -> Forward:
        weights, *biases = operands
        (n, inputs, h, w), colours = x.shape, weights.shape[1]
        padded = np.zeros((colours, inputs, 6, 6), np.float32)
        padded[..., :5, :5] = self.outputs_first(weights)
        phases = np.concatenate([padded[..., 4 + row::-2, 4 + column::-2]
                                 for row, column in itertools.product((0, 1), repeat=2)])
        direct = Direct(Window((1, 1), (1, 1), (1, 1), (4 * colours, h, w)), transposed=False)
        y, _ = direct.forward(x, [np.ascontiguousarray(phases), *(np.tile(b.ravel(), 4) for b in biases)],
                              None, packed)
        rows = dense(y.transpose(0, 2, 3, 1).reshape(n * h, w, 2, 2 * colours).swapaxes(1, 2))
        if activation:  # here every lane is full
            activation.apply(rows, into=rows)
        return rows.reshape(n, 2 * h, 2 * w, colours).transpose(0, 3, 1, 2), (x, operands)
