"""SqueezeNet 1.1 (Iandola et al. 2016) with the ONNX Model Zoo's ImageNet weights."""
from pathlib import Path
from typing import List, Optional, Tuple

import numpy as np

from classify.networks.untrained import UntrainedLayers
from cntk_common.engine import C, Function
from cntk_common.layers import convolution, global_average, max_pool
from support import downloads
from support.errors import UserError

WEIGHTS = downloads.Source(
    "squeezenet1.1-7.onnx",
    "onnxmodelzoo/squeezenet1.1-7/resolve/61e525224ad479521059f4586bcacf50ad3627ca/squeezenet1.1-7.onnx",
    "1eeff551a67ae8d565ca33b572fc4b66e3ef357b0eb2863bb9ff47a918cc4088")
SQUEEZES = (16, 16, 32, 32, 48, 48, 64, 64)  # each fire module then expands to eight times as many
POOLED_BEFORE = (0, 2, 4)

Convolutions = List[Tuple[np.ndarray, np.ndarray]]  # weight, bias


def kernel_shapes() -> List[Tuple[int, ...]]:
    shapes, channels = [(64, 3, 3, 3)], 64
    for squeeze in SQUEEZES:
        shapes += [(squeeze, channels, 1, 1), (4 * squeeze, squeeze, 1, 1), (4 * squeeze, squeeze, 3, 3)]
        channels = 8 * squeeze
    return [*shapes, (1000, channels, 1, 1)]


def load_weights(own_copy: Optional[Path]) -> Convolutions:
    """In graph order and checked by shape, since every export names its tensors differently."""
    import onnx.numpy_helper  # slow to import
    from google.protobuf.message import DecodeError

    try:
        graph = onnx.load_from_string(downloads.fetch(WEIGHTS, own_copy)).graph
        tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        found = [(tensors[node.input[1]], tensors[node.input[2]])
                 for node in graph.node if node.op_type == "Conv"]
    except (DecodeError, KeyError, IndexError, ValueError):
        found = []
    if [weight.shape for weight, _ in found] != kernel_shapes():
        raise UserError(f"{own_copy} is not SqueezeNet 1.1 in ONNX form; fetch {WEIGHTS.url}")
    return found


def features(x: Function, weights: Convolutions) -> Function:
    """(512, 13, 13)"""
    unused = iter(weights)

    def unit(h: Function, name: str, stride: int = 1) -> Function:
        weight, bias = next(unused)
        return C.relu(convolution(h, name, weight, bias, stride, pad=stride == 1))

    h = unit(x, "conv1", stride=2)
    for fire in range(len(SQUEEZES)):
        if fire in POOLED_BEFORE:
            h = max_pool(h, 3, 2)
        h = unit(h, f"fire{fire + 2}_squeeze")
        h = C.splice(unit(h, f"fire{fire + 2}_expand1"), unit(h, f"fire{fire + 2}_expand3"), axis=0)
    return h


def squeezenet(x: Function, classes: int, dropout: float, new: UntrainedLayers,
               weights: Convolutions) -> Function:
    h = C.dropout(features(x, weights), dropout)
    return global_average(C.relu(new.convolution(h, "out", classes, size=1)))
