"""Layers that start as PyTorch's do, in which the article was written."""
from typing import Dict, Tuple

import numpy as np

from cntk_common import layers
from cntk_common.engine import Function


class UntrainedLayers:
    def __init__(self, random: np.random.RandomState) -> None:
        self.random = random

    def _uniform(self, shape: Tuple[int, ...], outputs: int) -> Dict[str, np.ndarray]:
        bound = np.sqrt(outputs / np.prod(shape))  # 1 / sqrt(inputs of one unit)
        return {"weight": self.random.uniform(-bound, bound, shape),
                "bias": self.random.uniform(-bound, bound, outputs)}

    def convolution(self, h: Function, name: str, channels: int, size: int, stride: int = 1,
                    pad: bool = True) -> Function:
        drawn = self._uniform((channels, h.shape[0], size, size), channels)
        return layers.convolution(h, name, drawn["weight"], drawn["bias"], stride, pad)

    def dense(self, h: Function, name: str, units: int) -> Function:
        return layers.dense(h, name, **self._uniform((*h.shape, units), units))
