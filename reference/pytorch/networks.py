"""The generator and discriminator. CNTK stores kernels as PyTorch does, so only names differ."""
from collections import OrderedDict
from typing import Dict, Mapping, Sequence

import numpy as np
import torch
from torch import nn

from dcgan.recipes import WEIGHT_DEVIATION, Z_DIM

_CNTK_NAMES = {"conv.weight": "weight", "conv.bias": "bias", "norm.weight": "scale", "norm.bias": "shift",
               "norm.running_mean": "mean", "norm.running_var": "variance"}


def _layer(conv: nn.Module, activation: nn.Module) -> nn.Sequential:
    """A convolution has either a bias or a batch norm."""
    if conv.bias is None:
        norm = nn.BatchNorm2d(conv.out_channels, momentum=1.0)  # the last batch's statistics
        return nn.Sequential(OrderedDict(conv=conv, norm=norm, activation=activation))
    nn.init.zeros_(conv.bias)
    return nn.Sequential(OrderedDict(conv=conv, activation=activation))


def generator(widths: Sequence[int]) -> nn.Sequential:
    """(n, 100) -> (n, 3, size, size), BGR in [-1, 1]"""
    channels = widths[::-1]
    doubling = dict(kernel_size=5, stride=2, padding=2, output_padding=1)
    layers = OrderedDict(z=nn.Unflatten(1, (Z_DIM, 1, 1)))
    layers["G0"] = _layer(nn.ConvTranspose2d(Z_DIM, channels[0], 4, bias=False), nn.ReLU(True))
    for level, (inputs, outputs) in enumerate(zip(channels, channels[1:]), 1):
        conv = nn.ConvTranspose2d(inputs, outputs, bias=False, **doubling)
        layers[f"G{level}"] = _layer(conv, nn.ReLU(True))
    layers["G_out"] = _layer(nn.ConvTranspose2d(widths[0], 3, **doubling), nn.Tanh())
    return nn.Sequential(layers)


def discriminator(widths: Sequence[int], normalised: bool) -> nn.Sequential:
    """(n, 3, size, size) -> (n, 1), logits"""
    channels, layers = [3, *widths], OrderedDict()
    for level, (inputs, outputs) in enumerate(zip(channels, channels[1:])):
        conv = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=not (normalised and level))
        layers[f"D{level}"] = _layer(conv, nn.LeakyReLU(0.2, True))
    layers["D_out"] = _layer(nn.Conv2d(channels[-1], 1, 4), nn.Flatten())
    return nn.Sequential(layers)


@torch.no_grad()
def initialise(network: nn.Module, random: np.random.RandomState) -> None:
    """From NumPy, layer by layer, so that a seed gives the very weights that it gives in CNTK."""
    for name, tensor in named_tensors(network).items():
        if name.endswith(".weight"):
            tensor.copy_(torch.from_numpy(random.normal(0, WEIGHT_DEVIATION, tuple(tensor.shape))))


@torch.no_grad()
def fit_statistics(network: nn.Module, batches: torch.Tensor) -> None:
    """Pooled over the batches. PyTorch's `update_bn` would leave out the variance between their means."""
    norms, seen = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)], []
    for batch in batches:
        network(batch)
        seen.append([torch.stack([norm.running_mean, norm.running_var]) for norm in norms])
    for norm, pairs in zip(norms, zip(*seen)):
        means, variances = torch.stack(pairs, dim=1)
        norm.running_mean.copy_(means.mean(0))
        norm.running_var.copy_(variances.mean(0) + means.var(0, correction=0))


@torch.no_grad()
def evaluate(network: nn.Module, x: torch.Tensor) -> torch.Tensor:
    """With the stored statistics."""
    y = network.eval()(x)
    network.train()
    return y


def named_tensors(network: nn.Module) -> Dict[str, torch.Tensor]:
    """The parameters and statistics, under CNTK's names."""
    parts = ((name.split(".", 1), tensor) for name, tensor in network.state_dict(keep_vars=True).items())
    return {f"{layer}.{_CNTK_NAMES[part]}": tensor for (layer, part), tensor in parts if part in _CNTK_NAMES}


def to_numpy(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()


@torch.no_grad()
def load(network: nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    """Statistics are optional: a fixture's initial weights have none."""
    for name, tensor in named_tensors(network).items():
        if tensor.requires_grad or name in weights:
            tensor.copy_(torch.from_numpy(weights[name]).reshape(tensor.shape))
