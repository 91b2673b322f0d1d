"""The command line of dcgan_training.py, which offers `stable` beside the article's recipe."""
from typing import Callable, Optional

from dcgan import cntk_trainer, stable
from dcgan.flags import Command
from dcgan.gan import Gan
from dcgan.recipes import PRESETS, Dcgan, Stable

COMMAND = Command("dcgan", "dcgan_training.py", PRESETS, recommended="stable")


def train(description: Optional[str], build: Callable[[Dcgan], Gan]) -> Optional[int]:
    arguments = cntk_trainer.parser(COMMAND, description).parse_args()
    return cntk_trainer.train(COMMAND, arguments, {Dcgan: build, Stable: stable.build})
