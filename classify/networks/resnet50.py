"""ResNet-50 (He et al. 2016) with torchvision's ImageNet weights. It stays frozen, so its batch
norm is folded into its convolutions."""
from pathlib import Path
from typing import Optional

from cntk_common import pretrained
from cntk_common.engine import C, Function
from cntk_common.layers import Weights, global_average, max_pool
from support import downloads

WEIGHTS = downloads.from_timm(
    "resnet50.tv_in1k", "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
    "5d061a3c593d795bfe682d9b152bafbcf550579873492def3515b46db1189888")
BLOCKS = (3, 4, 6, 3)


def load_weights(own_copy: Optional[Path]) -> Weights:
    return pretrained.read_safetensors(downloads.fetch_exactly(WEIGHTS, own_copy))


def features(x: Function, weights: Weights) -> Function:
    """(2048,)"""
    def unit(h: Function, name: str, norm: str, stride: int = 1) -> Function:
        return pretrained.folded_convolution(h, weights, name, norm, 1e-5, stride)

    h = max_pool(C.relu(unit(x, "conv1", "bn1", stride=2)), 3, 2, pad=True)
    for stage, blocks in enumerate(BLOCKS, 1):
        for block in range(blocks):
            name, stride = f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1
            shortcut = h if block else unit(h, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            h = C.relu(unit(h, f"{name}.conv1", f"{name}.bn1"))
            h = C.relu(unit(h, f"{name}.conv2", f"{name}.bn2", stride))
            h = C.relu(unit(h, f"{name}.conv3", f"{name}.bn3") + shortcut)
    return global_average(h)
