"""Inception-v3 (Szegedy et al. 2016) with torchvision's ImageNet weights, under their names."""
from typing import Tuple

from cntk_common import pretrained
from cntk_common.engine import C, Function
from cntk_common.layers import Weights, dense, global_average, max_pool

SIDE, FEATURES = 299, 2048


def inception_v3(weights: Weights) -> Tuple[Function, Function]:
    """RGB (3, 299, 299) in [-1, 1] -> 2,048 features, and 1,000 logits."""
    def unit(h: Function, name: str, stride: int = 1, pad: bool = True) -> Function:
        return C.relu(pretrained.folded_convolution(h, weights, f"{name}.conv", f"{name}.bn", 1e-3,
                                                    stride, pad))

    def chain(h: Function, name: str, length: int) -> Function:
        for place in range(1, length + 1):
            h = unit(h, f"{name}_{place}")
        return h

    def halving_chain(h: Function, name: str, length: int) -> Function:
        return unit(chain(h, name, length - 1), f"{name}_{length}", stride=2, pad=False)

    def mixed(h: Function, block: str, *branches: Function) -> Function:
        averaged = C.pooling(h, C.AVG_POOLING, (3, 3), (1, 1), [False, True, True], include_pad=True)
        return C.splice(unit(h, f"{block}.branch1x1"), *branches,
                        unit(averaged, f"{block}.branch_pool"), axis=0)

    h = C.input_variable((3, SIDE, SIDE), name="pictures")
    h = unit(unit(h, "Conv2d_1a_3x3", stride=2, pad=False), "Conv2d_2a_3x3", pad=False)
    h = max_pool(unit(h, "Conv2d_2b_3x3"), 3, 2)
    h = max_pool(unit(unit(h, "Conv2d_3b_1x1"), "Conv2d_4a_3x3", pad=False), 3, 2)

    for block in ("Mixed_5b", "Mixed_5c", "Mixed_5d"):  # 35x35
        h = mixed(h, block, chain(h, f"{block}.branch5x5", 2), chain(h, f"{block}.branch3x3dbl", 3))
    h = C.splice(unit(h, "Mixed_6a.branch3x3", stride=2, pad=False),
                 halving_chain(h, "Mixed_6a.branch3x3dbl", 3), max_pool(h, 3, 2), axis=0)

    for block in ("Mixed_6b", "Mixed_6c", "Mixed_6d", "Mixed_6e"):  # 17x17
        h = mixed(h, block, chain(h, f"{block}.branch7x7", 3), chain(h, f"{block}.branch7x7dbl", 5))
    h = C.splice(halving_chain(h, "Mixed_7a.branch3x3", 2),
                 halving_chain(h, "Mixed_7a.branch7x7x3", 4), max_pool(h, 3, 2), axis=0)

    for block in ("Mixed_7b", "Mixed_7c"):  # 8x8
        single, double = chain(h, f"{block}.branch3x3", 1), chain(h, f"{block}.branch3x3dbl", 2)
        h = mixed(h, block, *(unit(single, f"{block}.branch3x3_2{fork}") for fork in "ab"),
                  *(unit(double, f"{block}.branch3x3dbl_3{fork}") for fork in "ab"))

    features = global_average(h)
    return features, dense(features, "fc", weights["fc.weight"].T, weights["fc.bias"])
