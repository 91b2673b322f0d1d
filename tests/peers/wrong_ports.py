"""The PyTorch port with one classic mistake at a time: `FIXTURES OUT`, or with names to train with those."""
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch.nn import functional

from dcgan import data
from reference import fixture
from reference.pytorch import games, optimiser, replay, replay_gan
from support import randomness


def adam_with(**changes):
    original = optimiser.CntkAdam.__init__
    return patch.object(optimiser.CntkAdam, "__init__",
                        lambda self, weights, settings: original(self, weights, replace(settings, **changes)))


def late_epsilon(self):
    torch.nn.utils.clip_grad_value_(self.param_groups[0]["params"], self.limit)
    torch.optim.Adam.step(self)


def same_padding(self, x):
    padded = functional.pad(x, (0, 1, 0, 1)) if self.stride == (2, 2) else x
    return functional.conv2d(padded, self.weight, self.bias, self.stride)


def convolution_with(change_input=lambda x: x, change_kernel=lambda weight: weight):
    return patch.object(torch.nn.Conv2d, "forward", lambda self, x: functional.conv2d(
        change_input(x), change_kernel(self.weight), self.bias, self.stride, self.padding))


def transposed_with(forward):
    original = torch.nn.ConvTranspose2d.forward
    return patch.object(torch.nn.ConvTranspose2d, "forward",
                        lambda self, x: forward(self, x) if self.stride == (2, 2) else original(self, x))


def one_batch(self, x_real, x_fake):
    real, fake = self.D(torch.cat([x_real, x_fake])).chunk(2)
    return {"D_loss": functional.softplus(-real) + functional.softplus(fake)}


def detached(self, x):
    return torch.autograd.grad(self.D(x.requires_grad_()).sum(), x)[0]


def mean_loss():
    original = torch.Tensor.backward
    return patch.object(torch.Tensor, "backward", lambda loss, **options: original(loss / 16, **options))


to_network = data.to_network
MISTAKES = {
    "default weights": lambda: patch.object(games, "initialise", lambda *_: None),
    "unit range": lambda: patch.object(data, "to_network", lambda pictures: (to_network(pictures) + 1) / 2),
    "rgb": lambda: patch.object(data, "to_network", lambda pictures: to_network(pictures[..., ::-1])),
    "same noise": lambda: patch.object(data.Draws, "noise", lambda self: np.float32(
        np.random.RandomState(0).standard_normal((16, 100)))),
    "no shuffling": lambda: patch.object(randomness, "epoch_order", lambda _, __, count: np.arange(count)),
    "step": lambda: adam_with(learning_rate=1e-4),
    "beta2": lambda: adam_with(beta2=0.999),
    "no clipping": lambda: adam_with(clip=None),
    "epsilon": lambda: patch.object(optimiser.CntkAdam, "step", late_epsilon),
    "padding": lambda: patch.object(torch.nn.Conv2d, "forward", same_padding),
    "transposed kernel": lambda: convolution_with(change_kernel=lambda weight: weight.transpose(2, 3)),
    "swapped colours": lambda: convolution_with(lambda x: x.flip(1) if x.shape[1] == 3 else x),
    "flipped kernel": lambda: transposed_with(lambda self, x: functional.conv_transpose2d(
        x, self.weight.flip(2, 3), self.bias, 2, 2, 1)),
    "shifted": lambda: transposed_with(lambda self, x: functional.conv_transpose2d(
        x, self.weight, self.bias, 2, 1)[..., :-1, :-1]),
    "one batch": lambda: patch.object(games.Dcgan, "D_losses", one_batch),
    "mean": mean_loss,
    "update_bn": lambda: patch.object(replay_gan, "fit_statistics", lambda network, batches: (
        torch.optim.swa_utils.update_bn(batches, network))),
    "detached": lambda: patch.object(games.GradientPenalty, "input_gradient", detached),
    "sign": lambda: patch.object(games.GradientPenalty, "G_loss", lambda self, x_fake, **_: self.D(x_fake)),
}

if __name__ == "__main__":
    fixtures, out, *trained = sys.argv[1:]
    torch.manual_seed(0)
    for name in trained or MISTAKES:
        folder = Path(out, name)
        folder.mkdir(parents=True)
        with MISTAKES[name]():
            if trained:
                replay.train(Path(fixtures, "training"), 0, folder)
            else:
                source = Path(fixtures, "gradient_penalty" if name in ("detached", "sign") else "dcgan")
                fixture.write(folder / fixture.RESULTS, replay.replay(source))
