"""Random numbers as a function of the seed and the place in the run.

There is no generator state to save: a checkpoint's step number restores the noise, the jitter and
the order of the data, and batches can be prepared ahead, or on another rank, without changing them.
"""
import functools
import zlib

import numpy as np


def stream(seed: int, purpose: str, index: int = 0) -> np.random.RandomState:
    return np.random.RandomState([seed, zlib.crc32(purpose.encode()), index])


@functools.lru_cache(maxsize=4)
def epoch_order(seed: int, epoch: int, count: int) -> np.ndarray:
    return stream(seed, "order", epoch).permutation(count)
