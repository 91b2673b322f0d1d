"""The port's results for the classifier's fixture, with torchvision's own transforms."""
import functools
import math
from pathlib import Path
from typing import Any, Callable, Dict, Mapping, Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torchvision.transforms import functional as transforms

from reference import fixture
from reference.fixture import Tensors
from reference.pytorch.lenet import lenet
from reference.pytorch.networks import evaluate, to_numpy

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PLACES = {"conv1": 0, "conv2": 4, "conv3": 8, "fc1": 13, "fc2": 16, "out": 18}  # in the nn.Sequential


def pipeline(paths: Sequence[Path], inputs: Tensors) -> Tensors:
    def normalised(pictures: Sequence[Image.Image]) -> np.ndarray:
        return to_numpy(transforms.normalize(torch.stack(list(map(transforms.to_tensor, pictures))),
                                             MEAN, DEVIATION))

    crops, augmented = [transforms.center_crop(Image.open(path), 224) for path in paths], []
    for crop, (across, down), factors in zip(crops, inputs["pipeline/flips"], inputs["pipeline/brightness"]):
        crop = transforms.hflip(crop) if across else crop
        crop = transforms.vflip(crop) if down else crop
        augmented.append(functools.reduce(transforms.adjust_brightness, factors, crop))
    return {"pipeline/x": normalised(crops), "pipeline/augmented": normalised(augmented)}


def as_ours(network: nn.Sequential, of: Callable[[Tensor], Tensor] = Tensor.detach) -> Dict[str, Tensor]:
    """Views of the parameters, or of their gradients, under CNTK's names and in its shapes."""
    views = {}
    for name, place in PLACES.items():
        weight = of(network[place].weight)
        if weight.ndim == 2:  # CNTK's is (inputs, outputs), and its first keeps the map's axes
            weight = weight.T.unflatten(0, (64, 3, 3)) if name == "fc1" else weight.T
        else:
            norm = network[place + 1]
            views.update({f"{name}.scale": of(norm.weight), f"{name}.shift": of(norm.bias)})
        views.update({f"{name}.weight": weight, f"{name}.bias": of(network[place].bias)})
    return views


def replay(folder: Path, description: Mapping[str, Any], inputs: Tensors, device: str) -> Tensors:
    settings, network = description["settings"], lenet(dropout=0).to(device)
    results = {f"initial/{name}": view.clone() for name, view in as_ours(network).items()}
    for name, view in as_ours(network).items():
        view.copy_(torch.from_numpy(inputs[f"weights/{name}"]))

    x, truth = (torch.from_numpy(inputs[f"probe/{name}"]).to(device) for name in ("x", "truth"))
    h = x
    for name in ("conv1", "conv2", "conv3"):
        block = network[PLACES[name]:PLACES[name] + 4]
        block[1].momentum = 1.0  # the last batch's statistics
        h = block(h)
        results.update({f"probe/{name}": h, f"probe/{name}.mean": block[1].running_mean,
                        f"probe/{name}.variance": block[1].running_var})
    logits = network[12:](h)
    loss = nn.functional.cross_entropy(logits, truth, reduction="none")
    loss.sum().backward()
    results.update({"probe/logits": logits, "probe/loss": loss, "inference/logits": evaluate(network, x[:1])})
    gradients = as_ours(network, lambda parameter: parameter.grad)
    results.update({f"probe/gradient/{name}": view for name, view in gradients.items()})

    # At the first step, CNTK's place for epsilon comes to this.
    torch.optim.Adam(network.parameters(), settings["learning_rate"], (settings["beta1"], settings["beta2"]),
                     eps=1e-8 / math.sqrt(1 - settings["beta2"])).step()
    results.update({f"after1/{name}": view for name, view in as_ours(network).items()})
    return {**pipeline(fixture.picture_files(folder), inputs),
            **{name: to_numpy(tensor) for name, tensor in results.items()}}
