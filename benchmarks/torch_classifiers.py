"""The article's AlexNet in PyTorch, as a peer for timing and for the tests."""
from typing import List

from torch import nn


def alexnet(dropout: float) -> nn.Sequential:
    def normalised(channels: int) -> List[nn.Module]:
        return [nn.BatchNorm2d(channels), nn.ReLU(True), nn.LocalResponseNorm(5, k=2), nn.MaxPool2d(3, 2)]

    return nn.Sequential(
        nn.ZeroPad2d((3, 0, 3, 0)), nn.Conv2d(3, 96, 11, 4), *normalised(96),
        nn.Conv2d(96, 256, 5, padding=2), *normalised(256),
        nn.Conv2d(256, 384, 5, padding=2), nn.ReLU(True), nn.MaxPool2d(3, 2),
        nn.Conv2d(384, 384, 3, padding=1), nn.ReLU(True),
        nn.Conv2d(384, 256, 3, padding=1), nn.ReLU(True), nn.MaxPool2d(3, 2), nn.Flatten(),
        nn.Linear(1024, 4096), nn.ReLU(True), nn.Dropout(dropout),
        nn.Linear(4096, 4096), nn.ReLU(True), nn.Dropout(dropout), nn.Linear(4096, 2))
