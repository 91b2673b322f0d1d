"""PyTorch's pretrained weights as CNTK layers, without PyTorch."""
import json
import struct
from typing import Dict

import numpy as np

from cntk_common.engine import Function
from cntk_common.layers import Weights, convolution, fold_batch_norm


def read_safetensors(data: bytes) -> Dict[str, np.ndarray]:
    """The float32 tensors. The format is a length, a JSON index of that length, then raw data."""
    length, = struct.unpack_from("<Q", data)
    return {name: np.frombuffer(data, "<f4", int(np.prod(entry["shape"])),
                                8 + length + entry["data_offsets"][0]).reshape(entry["shape"])
            for name, entry in json.loads(data[8:8 + length]).items() if entry.get("dtype") == "F32"}


def folded_convolution(h: Function, weights: Weights, name: str, norm: str, epsilon: float,
                       stride: int = 1, pad: bool = True) -> Function:
    """PyTorch's convolution `name` and its batch norm `norm`, as one convolution."""
    scale, shift, mean, variance = (weights[f"{norm}.{part}"]
                                    for part in ("weight", "bias", "running_mean", "running_var"))
    folded = fold_batch_norm(weights[f"{name}.weight"], np.zeros_like(mean), scale, shift, mean,
                             variance, epsilon)
    return convolution(h, name, folded["weight"], folded["bias"], stride, pad)
