"""The port's results for a GAN's fixture. Your port needs the like of this."""
from dataclasses import replace
from pathlib import Path
from typing import Any, Dict, Mapping, Optional, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dcgan import data, recipes
from dcgan.anchors import Anchors
from reference import draws, fixture
from reference.fixture import Tensors
from reference.pytorch import games
from reference.pytorch.networks import evaluate, fit_statistics, load, named_tensors, to_numpy
from reference.pytorch.optimiser import CntkAdam
from support.pictures import images
from support.pictures.store import ArrayStore


def weights_of(gan: games.Dcgan) -> Dict[str, Tensor]:
    tensors = {**named_tensors(gan.G), **named_tensors(gan.D)}
    return {name: tensor for name, tensor in tensors.items() if tensor.requires_grad}


def statistics_of(network: nn.Module) -> Dict[str, Tensor]:
    return {name: tensor for name, tensor in named_tensors(network).items() if not tensor.requires_grad}


def named(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {f"{prefix}/{name}": to_numpy(tensor) for name, tensor in tensors.items()}


def pipeline(paths: Sequence[Path], size: int, inputs: Tensors) -> Tensors:
    squares = np.stack([images.read_square(path, size) for path in paths])
    results = {"pipeline/x": data.to_network(squares)}
    if "pipeline/jitter" in inputs:
        jittered = [data.jitter(square, *row) for square, row in zip(squares, inputs["pipeline/jitter"])]
        results["pipeline/jittered"] = data.to_network(np.stack(jittered))
    return results


def probe(gan: games.Dcgan, inputs: Tensors) -> Tensors:
    results: Tensors = {}
    batch = {name: gan.tensor(value) for name, value in fixture.under("probe/", inputs).items()}

    @torch.no_grad()
    def layer_by_layer(part: str, network: nn.Sequential, h: Tensor,
                       shifts: Optional[Tensor] = None) -> Tensor:
        outputs = {}
        if shifts is not None:
            outputs["shifted"] = h = games.translated(h, shifts)
        for name, layer in network.named_children():
            outputs[name] = h = layer(h)
        results.update(named(f"probe/{part}", {**outputs, **statistics_of(network)}))
        return h

    fake = layer_by_layer("G", gan.G, batch["z"])
    layer_by_layer("D_real", gan.D, batch["x_real"], batch.get("real_shifts"))
    layer_by_layer("D_fake", gan.D, fake, batch.get("fake_shifts"))
    losses = {**gan.D_gradients(**batch), **gan.G_gradients(**batch)}
    return {**results, **named("probe", {name: loss.flatten() for name, loss in losses.items()}),
            **named("probe/gradient", {name: weight.grad for name, weight in weights_of(gan).items()})}


def inference(gan: games.Dcgan, inputs: Tensors) -> Tensors:
    fit_statistics(gan.G, gan.tensor(inputs["inference/batches"]))
    pictures = evaluate(gan.G, gan.tensor(inputs["inference/z"]))
    return named("inference", {**statistics_of(gan.G), "G_out": pictures})


def train(gan: games.Dcgan, inputs: Tensors) -> Tensors:
    results: Tensors = {}
    for iteration in (1, 2, 3):
        for k in range(1, gan.settings.D_steps + 1):
            gan.train_D(fixture.under(f"iteration{iteration}/D{k}/", inputs))
        gan.train_G(fixture.under(f"iteration{iteration}/G/", inputs))
        results.update(named(f"after{iteration}", weights_of(gan)))
    return results


def adam_alone(part: str, gan: games.Dcgan, inputs: Tensors) -> Tensors:
    weights, results = torch.tensor(inputs[f"{part}/weights"], device=gan.device, requires_grad=True), {}
    optimiser = CntkAdam([weights], gan.settings)
    for step, gradient in enumerate(inputs[f"{part}/gradients"], 1):
        weights.grad = torch.tensor(gradient, device=gan.device)
        optimiser.step()
        results[f"{part}/after{step}"] = to_numpy(weights)
    return results


def average_alone(half_life: int, inputs: Tensors) -> Tensors:
    average, *later = torch.tensor(inputs["average/weights"])
    results = {}
    for step, weights in enumerate(later, 1):
        games.move_average([average], [weights], step, half_life)
        results[f"average/after{step}"] = to_numpy(average)
    return results


def replay(folder: Path, description: Mapping[str, Any], inputs: Tensors, device: str) -> Tensors:
    settings = recipes.from_values(description["trainer"], description["settings"])
    gan = games.build(replace(settings, seed=settings.seed + 1), device)  # any right draws will do
    results = {**named("initial", weights_of(gan)), "draws/order": draws.order(gan.settings),
               "draws/z": draws.noise(gan.settings)}
    for network in (gan.G, gan.D):
        load(network, fixture.under("weights/", inputs))
    results.update(probe(gan, inputs))
    if description["format"] > 1:
        results.update(pipeline(fixture.picture_files(folder), settings.size, inputs))
        results.update(inference(gan, inputs))
        results.update(adam_alone("epsilon", gan, inputs))
    results.update(train(gan, inputs))
    results.update(adam_alone("optimiser", gan, inputs))
    if isinstance(settings, recipes.Stable):
        results.update(average_alone(settings.average_half_life, inputs))
    if "anchors/pictures" in inputs:
        pictures, noise = inputs["anchors/pictures"], inputs["anchors/noise"]
        results["anchors/z"] = Anchors(ArrayStore(pictures)).near(data.to_network(pictures), noise)
    return results
