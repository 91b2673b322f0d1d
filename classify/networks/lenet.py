"""The article's LeNet: three convolutions and three dense layers, 61,408 parameters."""
from classify.networks.untrained import UntrainedLayers
from cntk_common.engine import C, Function
from cntk_common.layers import batch_norm, max_pool


def lenet(x: Function, classes: int, dropout: float, new: UntrainedLayers) -> Function:
    h = x
    for name, channels in (("conv1", 16), ("conv2", 32), ("conv3", 64)):
        h = new.convolution(h, name, channels, size=3, stride=2, pad=False)
        h = max_pool(C.relu(batch_norm(h, name)), size=2, stride=2)
    h = C.relu(new.dense(h, "fc1", 64))  # from (64, 3, 3)
    h = C.relu(new.dense(C.dropout(h, dropout), "fc2", 10))
    return new.dense(h, "out", classes)
