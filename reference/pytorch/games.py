"""The two games. Each loss has one value per sample."""
from typing import Dict, Optional

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from dcgan import recipes
from dcgan.data import Draws
from reference.pytorch.networks import discriminator, generator
from reference.pytorch.optimiser import CntkAdam


class Dcgan:
    is_critic = False

    def __init__(self, settings: recipes.Settings, device: str) -> None:
        self.settings, self.device = settings, device
        self.G = generator(settings.size, settings.G_width)
        self.D = discriminator(settings.size, settings.D_width, normalised=not self.is_critic)
        for network in (self.G, self.D):
            network.to(device, memory_format=torch.channels_last)
        self.G_optimiser = CntkAdam(self.G.parameters(), settings)
        self.D_optimiser = CntkAdam(self.D.parameters(), settings)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def D_inputs(self, draw: Draws) -> Dict[str, np.ndarray]:
        return {"x_real": draw.real(), "z": draw.noise()}

    def D_losses(self, x_real: Tensor, x_fake: Tensor, mix: Optional[Tensor]) -> Dict[str, Tensor]:
        # Two passes, so that batch norm never mixes real and fake.
        return {"D_loss": softplus(-self.D(x_real)) + softplus(self.D(x_fake))}

    def G_loss(self, x_fake: Tensor) -> Tensor:
        return softplus(-self.D(x_fake))

    def D_gradients(self, z: Tensor, x_real: Tensor, mix: Optional[Tensor] = None) -> Dict[str, Tensor]:
        with torch.no_grad():
            x_fake = self.G(z)
        losses = self.D_losses(x_real.contiguous(memory_format=torch.channels_last), x_fake, mix)
        self.D_optimiser.zero_grad()
        losses["D_loss"].sum().backward(inputs=list(self.D.parameters()))
        return losses

    def G_gradients(self, z: Tensor) -> Dict[str, Tensor]:
        loss = self.G_loss(self.G(z))
        self.G_optimiser.zero_grad()
        loss.sum().backward(inputs=list(self.G.parameters()))
        return {"G_loss": loss}

    def train_D(self, **inputs: Tensor) -> Dict[str, Tensor]:
        losses = self.D_gradients(**inputs)
        self.D_optimiser.step()
        return losses

    def train_G(self, z: Tensor) -> Dict[str, Tensor]:
        losses = self.G_gradients(z)
        self.G_optimiser.step()
        return losses

    def iteration(self, draw: Draws) -> Dict[str, float]:
        """The batch means of the losses."""
        D_steps = [self.train_D(**{name: self.tensor(array) for name, array in self.D_inputs(draw).items()})
                   for _ in range(self.settings.D_steps)]
        G_step = self.train_G(self.tensor(draw.noise()))
        losses = {**G_step, **{name: torch.stack([step[name] for step in D_steps]) for name in D_steps[0]}}
        return {name: loss.detach().mean().item() for name, loss in losses.items()}


class GradientPenalty(Dcgan):
    is_critic = True
    settings: recipes.GradientPenalty

    def D_inputs(self, draw: Draws) -> Dict[str, np.ndarray]:
        return {**super().D_inputs(draw), "mix": draw.uniform(1, 1, 1)}

    def input_gradient(self, x: Tensor) -> Tensor:
        x.requires_grad_()
        return torch.autograd.grad(self.D(x).sum(), x, create_graph=True)[0]

    def D_losses(self, x_real: Tensor, x_fake: Tensor, mix: Optional[Tensor]) -> Dict[str, Tensor]:
        assert mix is not None
        wasserstein = (self.D(x_real) - self.D(x_fake)).flatten()
        gradient = self.input_gradient(mix * x_real + (1 - mix) * x_fake)
        gradient_norm = (gradient.square().sum((1, 2, 3)) + 1e-12).sqrt()
        penalty = (gradient_norm - 1).square()
        return {"D_loss": self.settings.penalty_weight * penalty - wasserstein,
                "wasserstein": wasserstein, "penalty": penalty, "gradient_norm": gradient_norm}

    def G_loss(self, x_fake: Tensor) -> Tensor:
        return -self.D(x_fake)


def build(settings: recipes.Settings, device: str = "cpu") -> Dcgan:
    game = {recipes.Dcgan: Dcgan, recipes.GradientPenalty: GradientPenalty}[type(settings)]
    return game(settings, device)
