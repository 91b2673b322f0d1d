"""The PyTorch port with one classic mistake at a time: `DCGAN_FIXTURE GP_FIXTURE OUT`."""
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import torch
from torch.nn import functional

from reference import fixture
from reference.pytorch import games, optimiser, replay


def adam_with(**changes):
    original = optimiser.CntkAdam.__init__
    return patch.object(optimiser.CntkAdam, "__init__",
                        lambda self, weights, settings: original(self, weights, replace(settings, **changes)))


def same_padding(self, x):
    padded = functional.pad(x, (0, 1, 0, 1)) if self.stride == (2, 2) else x
    return functional.conv2d(padded, self.weight, self.bias, self.stride)


def one_batch(self, x_real, x_fake, mix):
    real, fake = self.D(torch.cat([x_real, x_fake])).chunk(2)
    return {"D_loss": functional.softplus(-real) + functional.softplus(fake)}


def detached(self, x):
    return torch.autograd.grad(self.D(x.requires_grad_()).sum(), x)[0]


if __name__ == "__main__":
    dcgan, penalty, out = map(Path, sys.argv[1:])
    for name, source, mistake in [
        ("step", dcgan, adam_with(learning_rate=1e-4)),
        ("padding", dcgan, patch.object(torch.nn.Conv2d, "forward", same_padding)),
        ("one batch", dcgan, patch.object(games.Dcgan, "D_losses", one_batch)),
        ("beta2", dcgan, adam_with(beta2=0.999)),
        ("no clipping", dcgan, adam_with(clip=None)),
        ("detached", penalty, patch.object(games.GradientPenalty, "input_gradient", detached)),
    ]:
        with mistake:
            (out / name).mkdir(parents=True)
            fixture.write(out / name / fixture.RESULTS, replay.replay(source))
