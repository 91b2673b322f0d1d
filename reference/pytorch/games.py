"""The three games. Each loss has one value per sample."""
import copy
import math
from typing import Callable, Dict, Iterable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import softplus

from dcgan import anchors, recipes
from dcgan.data import Draws
from reference.pytorch.networks import discriminator, generator, initialise, named_tensors
from reference.pytorch.optimiser import CntkAdam
from support import randomness

Losses = Dict[str, Tensor]


class Dcgan:
    stateful: Sequence[str] = ("G", "D", "G_optimiser", "D_optimiser")  # what a checkpoint holds

    def __init__(self, settings: recipes.Settings, device: str, D_batch_norm: bool = True) -> None:
        self.settings, self.device = settings, device
        self.G = generator(settings.channels(settings.G_width))
        self.D = discriminator(settings.channels(settings.D_width), D_batch_norm)
        random = randomness.stream(settings.seed, "weights")
        for network in (self.G, self.D):
            initialise(network, random)
            network.to(device, memory_format=torch.channels_last)
        self.G_optimiser = CntkAdam(self.G.parameters(), settings)
        self.D_optimiser = CntkAdam(self.D.parameters(), settings)
        self.G_shown: nn.Module = self.G  # and saved

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=self.device == "cuda")

    def D_inputs(self, draw: Draws) -> Dict[str, np.ndarray]:
        return {"x_real": draw.real(), "z": draw.noise()}

    def G_inputs(self, draw: Draws, x_real: np.ndarray) -> Dict[str, np.ndarray]:
        return {"z": draw.noise()}

    def D_losses(self, x_real: Tensor, x_fake: Tensor, **others: Tensor) -> Losses:
        # Two passes, so that batch norm never mixes real and fake.
        return {"D_loss": softplus(-self.D(x_real)) + softplus(self.D(x_fake))}

    def G_loss(self, x_fake: Tensor, **others: Tensor) -> Tensor:
        return softplus(-self.D(x_fake))

    def D_gradients(self, z: Tensor, x_real: Tensor, **others: Tensor) -> Losses:
        with torch.no_grad():
            x_fake = self.G(z)
        losses = self.D_losses(x_real.contiguous(memory_format=torch.channels_last), x_fake, **others)
        self.D_optimiser.zero_grad()
        losses["D_loss"].sum().backward(inputs=list(self.D.parameters()))
        return losses

    def G_gradients(self, z: Tensor, **others: Tensor) -> Losses:
        self.D.requires_grad_(False)  # its weights' gradients would go unused
        loss = self.G_loss(self.G(z), **others)
        self.D.requires_grad_(True)
        self.G_optimiser.zero_grad()
        loss.sum().backward()
        return {"G_loss": loss}

    def train_D(self, inputs: Mapping[str, np.ndarray]) -> Losses:
        losses = self.D_gradients(**{name: self.tensor(array) for name, array in inputs.items()})
        self.D_optimiser.step()
        return losses

    def train_G(self, inputs: Mapping[str, np.ndarray]) -> Losses:
        losses = self.G_gradients(**{name: self.tensor(array) for name, array in inputs.items()})
        self.G_optimiser.step()
        return losses

    def iteration(self, draw: Draws) -> Dict[str, float]:
        """The batch means of the losses."""
        batches = [self.D_inputs(draw) for _ in range(self.settings.D_steps)]
        D_steps = [self.train_D(batch) for batch in batches]
        G_step = self.train_G(self.G_inputs(draw, batches[-1]["x_real"]))
        losses = {**G_step, **{name: torch.stack([step[name] for step in D_steps]) for name in D_steps[0]}}
        return {name: loss.detach().mean().item() for name, loss in losses.items()}


class GradientPenalty(Dcgan):
    settings: recipes.GradientPenalty

    def __init__(self, settings: recipes.GradientPenalty, device: str) -> None:
        super().__init__(settings, device, D_batch_norm=False)

    def D_inputs(self, draw: Draws) -> Dict[str, np.ndarray]:
        return {**super().D_inputs(draw), "mix": draw.uniform(1, 1, 1)}

    def input_gradient(self, x: Tensor) -> Tensor:
        x.requires_grad_()
        return torch.autograd.grad(self.D(x).sum(), x, create_graph=True)[0]

    def D_losses(self, x_real: Tensor, x_fake: Tensor, **others: Tensor) -> Losses:
        wasserstein, mix = (self.D(x_real) - self.D(x_fake)).flatten(), others["mix"]
        gradient = self.input_gradient(mix * x_real + (1 - mix) * x_fake)
        gradient_norm = (gradient.square().sum((1, 2, 3)) + 1e-12).sqrt()
        penalty = (gradient_norm - 1).square()
        return {"D_loss": self.settings.penalty_weight * penalty - wasserstein,
                "wasserstein": wasserstein, "penalty": penalty, "gradient_norm": gradient_norm}

    def G_loss(self, x_fake: Tensor, **others: Tensor) -> Tensor:
        return -self.D(x_fake)


def translated(pictures: Tensor, shifts: Tensor) -> Tensor:
    """Each to the right and down by its own number of pixels. Padding by less than 0 crops."""
    return torch.stack([functional.pad(picture, (right, -right, down, -down))
                        for picture, (right, down) in zip(pictures, shifts.tolist())])


@torch.no_grad()
def move_average(averages: Iterable[Tensor], weights: Iterable[Tensor], step: int, half_life: int) -> None:
    kept = recipes.share_of_average_kept(step, half_life)
    if kept < 1:
        for average, weight in zip(averages, weights):
            average.lerp_(weight, 1 - kept)


class Stable(Dcgan):
    stateful = (*Dcgan.stateful, "G_shown")
    settings: recipes.Stable

    def __init__(self, settings: recipes.Stable, device: str) -> None:
        super().__init__(settings, device, settings.D_batch_norm)
        self.G_shown = copy.deepcopy(self.G)
        for name, weight in named_tensors(self.D).items():
            if name.endswith(".weight") and name != "D_out.weight" and not settings.D_batch_norm:
                weight.data *= math.sqrt(2 / weight[0].numel()) / recipes.WEIGHT_DEVIATION  # He's

    def D_inputs(self, draw: Draws) -> Dict[str, np.ndarray]:
        return {**super().D_inputs(draw), "real_shifts": draw.shifts(self.settings.reach),
                "fake_shifts": draw.shifts(self.settings.reach)}

    def G_inputs(self, draw: Draws, x_real: np.ndarray) -> Dict[str, np.ndarray]:
        return {**anchors.G_inputs(draw, x_real, self.settings),
                "fake_shifts": draw.shifts(self.settings.reach)}

    def D_losses(self, x_real: Tensor, x_fake: Tensor, **others: Tensor) -> Losses:
        return super().D_losses(translated(x_real, others["real_shifts"]),
                                translated(x_fake, others["fake_shifts"]))

    def G_loss(self, x_fake: Tensor, **others: Tensor) -> Tensor:
        loss = super().G_loss(translated(x_fake, others["fake_shifts"]))
        if not self.settings.anchor_weight:
            return loss
        distance = (x_fake - others["x_real"]).abs().flatten(1).mean(1, keepdim=True)
        return loss + self.settings.anchor_weight * others["anchored"] * distance

    def iteration(self, draw: Draws) -> Dict[str, float]:
        losses = super().iteration(draw)
        move_average(self.G_shown.parameters(), self.G.parameters(), draw.step,
                     self.settings.average_half_life)
        return losses


def build(settings: recipes.Settings, device: str = "cpu") -> Dcgan:
    games: Dict[type, Callable[..., Dcgan]] = {
        recipes.Dcgan: Dcgan, recipes.GradientPenalty: GradientPenalty, recipes.Stable: Stable}
    return games[type(settings)](settings, device)
