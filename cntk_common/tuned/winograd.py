"""Convolutions with fewer multiplications (Winograd; Lavin and Gray 2016).

A convolution is a product of polynomials, and so a plain product of their values at enough points. Each
4x4 tile of the output is `to_pixels @ ((of_weights @ weights) * (of_window @ window))`: for a 3x3 kernel,
36 multiplications in place of 144. The sum over channels makes each point one matrix product.

A transposed convolution of stride 2 is four ordinary ones on the same windows, one for each pixel of a
2x2 block. Those are its phases, and count as more output channels.
"""
import itertools
import math
from typing import Any, Iterator, List, Optional, Sequence, Tuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from cntk_common.tuned.kernels import Activation, Arrays, Forward, Gradients, Window
from cntk_common.tuned.methods import Direct, Packed
from cntk_common.tuned.onednn import Shape, add, channels_last, copy, dense, empty, matmul, scratch

TILE = 4
POINTS = (1, -1, 0, 0.5, -2, 2, -0.5)  # and infinity; those that lose the least to rounding come first
GROUP_FLOATS = 1 << 22  # of the pictures that are transformed together, so that they stay in the cache


def _values(coefficients: int, points: int) -> np.ndarray:
    """The matrix from a polynomial's coefficients to its values."""
    finite = np.vander(POINTS[:points - 1], coefficients, increasing=True)
    return np.vstack([finite, np.eye(coefficients)[-1]])


def _transform(matrix: np.ndarray, array: np.ndarray) -> np.ndarray:
    return matmul(matrix, array.reshape(matrix.shape[1], -1))


def _on_both_axes(matrix: np.ndarray, array: np.ndarray) -> np.ndarray:
    """`array` begins with the rows and columns of a tile."""
    return matmul(matrix[None], _transform(matrix, array).reshape(*matrix.shape, -1))


class Winograd(Direct):
    def __init__(self, window: Window, transposed: bool, source: Shape, span: int) -> None:
        super().__init__(window, transposed)
        self.source, self.phases, before = source, window.strides[0], window.before[0]
        # The kernel's tap that joins each phase to the input at each offset from it.
        if transposed:
            offsets = np.arange(-((span - 1 - before) // self.phases), (before - 1) // self.phases + 2)
            taps = [before + phase - self.phases * offsets for phase in range(self.phases)]
        else:
            offsets = np.arange(span) - before
            taps = [before + offsets]
        self.margin = -int(offsets[0])
        self.side = TILE + len(offsets) - 1  # of a tile's window, and the number of points
        self.tiles = [math.ceil(side / (TILE * self.phases)) for side in window.output[1:]]

        of_taps = _values(len(offsets), self.side) @ np.equal.outer(taps, np.arange(span))
        self.of_weights, self.of_window, self.to_pixels = (np.ascontiguousarray(matrix, "f") for matrix in (
            np.einsum("fpy,gqx->pqfgyx", of_taps, of_taps).reshape(-1, span ** 2),
            np.linalg.inv(_values(self.side, self.side)).T,
            _values(TILE, self.side).T))

    def _groups(self, count: int, weights: np.ndarray) -> List[slice]:
        """Each group reads all the weights, so none is smaller than they are."""
        picture = self.side ** 2 * self.tiles[0] * self.tiles[1] * sum(weights.shape[1:])
        size = math.ceil(max(GROUP_FLOATS, weights.size) / picture)
        return [slice(start, start + size) for start in range(0, count, size)]

    def _padded(self, count: int) -> Tuple[np.ndarray, np.ndarray]:
        """Zeros that hold every window, and the part of them that is the input."""
        channels, height, width = self.source
        padded = empty((count, channels, *(TILE * (tiles - 1) + self.side for tiles in self.tiles)))
        padded.fill(0)
        return padded, padded[..., self.margin:self.margin + height, self.margin:self.margin + width]

    def _window_parts(self, padded: np.ndarray, flat: np.ndarray) -> Iterator[Tuple[np.ndarray, np.ndarray]]:
        """The same cells of both, in four parts within which the windows do not overlap."""
        picture, channel, row, column = padded.strides
        shape = (self.side, self.side, len(padded), *self.tiles, self.source[0])
        windows = as_strided(padded, shape, (row, column, picture, TILE * row, TILE * column, channel))
        for part in itertools.product([slice(TILE), slice(TILE, None)], repeat=2):
            yield windows[part], flat.reshape(shape)[part]

    def _whole_tiles(self, count: int) -> Tuple[np.ndarray, np.ndarray]:
        """Room for every tile, and the part of it that is the output."""
        channels, height, width = self.window.output
        whole = empty((count, channels, *(tiles * TILE * self.phases for tiles in self.tiles)))
        return whole, whole[..., :height, :width]

    def _by_tile(self, y: np.ndarray) -> np.ndarray:
        """A view: (row and column in the tile, picture, tile's row and column, phases, channel)."""
        rows, columns = ((tiles, TILE, self.phases) for tiles in self.tiles)
        return y.transpose(0, 2, 3, 1).reshape(len(y), *rows, *columns, -1).transpose(2, 5, 0, 1, 4, 3, 6, 7)

    def _weights_at_points(self, weights: np.ndarray, packed: Packed) -> np.ndarray:
        """(points, phases x outputs, inputs)"""
        if Winograd not in packed:
            packed[Winograd] = _transform(self.of_weights,
                                          dense(self.outputs_first(weights).transpose(2, 3, 0, 1)))
        return packed[Winograd].reshape(self.side ** 2, -1, self.source[0])

    def _input_at_points(self, x: np.ndarray) -> np.ndarray:
        """(points, tiles, inputs)"""
        padded, inside = self._padded(len(x))
        copy(x, into=inside)
        windows = scratch((self.side ** 2, len(x) * self.tiles[0] * self.tiles[1], self.source[0]))
        for overlapping, flat in self._window_parts(padded, windows):
            copy(overlapping, into=flat)
        return _on_both_axes(self.of_window, windows).reshape(windows.shape)

    def _input_gradient(self, at_points: np.ndarray, into: np.ndarray) -> None:
        padded, inside = self._padded(len(into))
        for overlapping, flat in self._window_parts(padded, _on_both_axes(self.of_window.T, at_points)):
            add(flat, into=overlapping)
        copy(inside, into)

    def forward(self, x: np.ndarray, operands: Arrays, activation: Optional[Activation],
                packed: Packed) -> Forward:
        weights, (whole, y) = self._weights_at_points(operands[0], packed), self._whole_tiles(len(x))
        for group in self._groups(len(x), weights):
            products = matmul(self._input_at_points(x[group]), weights.swapaxes(1, 2))
            for bias in operands[1:]:  # the first point is 1, which counts once for every pixel
                products[0] += np.tile(bias.ravel(), self.phases ** 2)
            pixels, target = _on_both_axes(self.to_pixels, products), self._by_tile(whole[group])
            if activation:
                activation.apply(pixels, into=pixels)
            copy(pixels.reshape(target.shape), into=target)
        return channels_last(y), (x, operands)

    def backward(self, saved: Any, dy: np.ndarray, wanted: Sequence[bool], packed: Packed) -> Gradients:
        """Each step of the forward pass, transposed."""
        x, (kernel, *biases) = saved
        weights, (whole, inside) = self._weights_at_points(kernel, packed), self._whole_tiles(len(x))
        if whole.shape != dy.shape:
            whole.fill(0)
            copy(dy, into=inside)
            dy = whole
        dx, d_weights = empty(x.shape), None
        for group in self._groups(len(x), weights):
            d_products = _on_both_axes(self.to_pixels.T, dense(self._by_tile(dy[group])))
            d_products = d_products.reshape(len(weights), -1, weights.shape[1])
            if wanted[0]:
                self._input_gradient(matmul(d_products, weights), into=dx[group])
            if any(wanted[1:]):
                part = matmul(d_products.swapaxes(1, 2), self._input_at_points(x[group]))
                d_weights = part if d_weights is None else add(part, into=d_weights)
        if d_weights is None:
            return [dx]
        d_kernel = np.empty_like(kernel)
        by_tap = self.outputs_first(d_kernel).transpose(2, 3, 0, 1)
        copy(_transform(self.of_weights.T, d_weights).reshape(by_tap.shape), into=by_tap)
        return [dx, d_kernel, *(dy.sum((0, 2, 3)).reshape(bias.shape) for bias in biases)]
