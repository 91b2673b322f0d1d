"""CNTK's Adam, in terms of PyTorch's."""
import math
from typing import Iterable

import torch

from dcgan.recipes import Dcgan, Settings


class CntkAdam(torch.optim.Adam):
    """Expects the gradient of the loss summed over the batch, not of its mean."""

    def __init__(self, parameters: Iterable[torch.Tensor], settings: Settings) -> None:
        parameters = list(parameters)
        super().__init__(parameters, settings.learning_rate, (settings.beta1, settings.beta2),
                         fused=not parameters[0].is_mps)  # older versions cannot fuse it on Apple's GPU
        clip = settings.clip if isinstance(settings, Dcgan) else None
        self.limit = clip and clip * settings.batch_size

    def step(self) -> None:
        group, = self.param_groups
        if self.limit:
            torch.nn.utils.clip_grad_value_(group["params"], self.limit)
        # CNTK adds epsilon before it corrects v for its start at zero, and PyTorch after.
        group["steps"] = group.get("steps", 0) + 1
        group["eps"] = 1e-8 / math.sqrt(1 - group["betas"][1] ** group["steps"])
        super().step()
