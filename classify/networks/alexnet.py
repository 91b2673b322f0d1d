"""The article's AlexNet, with batch norm, local response normalisation and dropout."""
from classify.networks.untrained import UntrainedLayers
from cntk_common.engine import C, Function
from cntk_common.layers import batch_norm, max_pool


def _normalised(h: Function, name: str) -> Function:
    h = C.relu(batch_norm(h, name))
    return C.local_response_normalization(h, depth_radius=2, bias=2.0, alpha=1e-4, beta=0.75)


def alexnet(x: Function, classes: int, dropout: float, new: UntrainedLayers) -> Function:
    h = C.pad(x, [(0, 0), (3, 0), (3, 0)])  # to 227x227
    h = max_pool(_normalised(new.convolution(h, "conv1", 96, 11, stride=4, pad=False), "conv1"), 3, 2)
    h = max_pool(_normalised(new.convolution(h, "conv2", 256, 5), "conv2"), 3, 2)
    h = max_pool(C.relu(new.convolution(h, "conv3", 384, 5)), 3, 2)
    h = C.relu(new.convolution(h, "conv4", 384, 3))
    h = max_pool(C.relu(new.convolution(h, "conv5", 256, 3)), 3, 2)  # (256, 2, 2)
    h = C.dropout(C.relu(new.dense(h, "fc1", 4096)), dropout)
    h = C.dropout(C.relu(new.dense(h, "fc2", 4096)), dropout)
    return new.dense(h, "out", classes)
