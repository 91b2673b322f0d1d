"""What a recipe builds in CNTK."""
from typing import Callable, Dict, NamedTuple, Optional

from cntk_common.engine import Function
from cntk_common.learners import Update
from dcgan.data import Draws

GENERATOR_FILE, DISCRIMINATOR_FILE = "dcgan_generator.model", "dcgan_discriminator.model"


class Gan(NamedTuple):
    G: Function
    D: Function  # gives logits
    train_G: Update
    train_D: Update
    iteration: Callable[[Draws], Dict[str, float]]  # returns a row of the CSV
    is_critic: bool = False  # saved without a sigmoid
    G_average: Optional[Function] = None  # shown and saved in place of G

    @property
    def networks(self) -> Dict[str, Function]:
        return {"G": self.G, "D": self.D, **({"G_average": self.G_average} if self.G_average else {})}
