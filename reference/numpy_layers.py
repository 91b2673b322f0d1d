"""A GAN's layers in NumPy, right and wrong, so that the comparer can try a port's mistake on them."""
from typing import Iterator, Tuple

import numpy as np

from reference import fixture
from reference.fixture import Tensors


def _convolved(x: np.ndarray, weight: np.ndarray, stride: int, before: int, side: int) -> np.ndarray:
    span = weight.shape[-1]
    padded = np.pad(x, [(0, 0), (0, 0), (before, span), (before, span)], "constant")
    return sum(np.einsum("nihw,oi->nohw", padded[..., i::stride, j::stride][..., :side, :side],
                         weight[..., i, j], optimize=True) for i, j in np.ndindex(span, span))


def _transposed(x: np.ndarray, weight: np.ndarray, stride: int, before: int, side: int) -> np.ndarray:
    span, reach = weight.shape[-1], stride * x.shape[-1]
    y = np.zeros((len(x), weight.shape[1], reach + span + 1, reach + span + 1))
    for i, j in np.ndindex(span, span):
        y[..., i:i + reach:stride, j:j + reach:stride] += np.einsum("nihw,io->nohw", x, weight[..., i, j],
                                                                    optimize=True)
    return y[..., before:before + side, before:before + side]


def _output(layer: str, x: np.ndarray, weights: Tensors, side: int, offset: int = 0) -> np.ndarray:
    is_padded = layer not in ("G0", "D_out")
    weight = weights["weight"]
    before = max(0, weight.shape[-1] // 2 + offset) if is_padded else 0
    h = (_transposed if layer[0] == "G" else _convolved)(x, weight, 2 if is_padded else 1, before, side)
    per_channel = {name: value.reshape(-1, 1, 1) for name, value in weights.items() if value.ndim == 1}
    if "scale" in weights:
        h = (h - h.mean((0, 2, 3), keepdims=True)) / np.sqrt(h.var((0, 2, 3), keepdims=True) + 1e-5)
        h = h * per_channel["scale"] + per_channel["shift"]
    else:
        h = h + per_channel["bias"]
    if layer.endswith("_out"):
        return np.tanh(h) if layer == "G_out" else h.reshape(-1, 1)
    return np.maximum(h, 0 if layer[0] == "G" else 0.2 * h)


def _input(part: str, layer: str, inputs: Tensors, expected: Tensors) -> np.ndarray:
    earlier = sorted(name for name in fixture.under(f"probe/{part}/", expected)
                     if name < layer and "." not in name)
    if earlier:
        return expected[f"probe/{part}/{earlier[-1]}"]
    if part == "G":
        return inputs["probe/z"][..., None, None]
    unshifted = inputs["probe/x_real"] if part == "D_real" else expected["probe/G/G_out"]
    return expected.get(f"probe/{part}/shifted", unshifted)


def mistaken_outputs(part: str, layer: str, inputs: Tensors,
                     expected: Tensors) -> Iterator[Tuple[str, np.ndarray]]:
    """What `probe/PART/LAYER` would be after each of the usual mistakes."""
    x, weights = _input(part, layer, inputs, expected), fixture.under(f"weights/{layer}.", inputs)
    side, kernel = expected[f"probe/{part}/{layer}"].shape[-1], weights["weight"]
    for words, wrong in {"its kernel is flipped": kernel[..., ::-1, ::-1],
                         "its kernel's rows and columns are transposed": kernel.swapaxes(2, 3)}.items():
        yield words, _output(layer, x, {**weights, "weight": wrong}, side)
    for offset in (-1, 1):
        yield ("it is shifted by one pixel, as SAME padding is; we pad both sides alike",
               _output(layer, x, weights, side, offset))
    if layer == "D0":
        yield "its input's colours are swapped; ours are BGR", _output(layer, x[:, ::-1], weights, side)
