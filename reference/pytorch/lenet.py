"""The article's LeNet."""
from typing import List

from torch import nn


def lenet(dropout: float) -> nn.Sequential:
    layers: List[nn.Module] = []
    for inputs, outputs in ((3, 16), (16, 32), (32, 64)):
        layers += [nn.Conv2d(inputs, outputs, 3, 2), nn.BatchNorm2d(outputs), nn.ReLU(True), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(576, 64), nn.ReLU(True), nn.Dropout(dropout),
                         nn.Linear(64, 10), nn.ReLU(True), nn.Linear(10, 2))
