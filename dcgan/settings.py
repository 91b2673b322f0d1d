"""Every number of a GAN run, and the presets that name whole sets of them."""
import math
from dataclasses import dataclass, replace
from typing import Any, List, Mapping, Optional

SIZES = (32, 64, 128, 256)
Z_DIM = 100
WEIGHT_DEVIATION = 0.02  # the article says variance, and its code sets the deviation


def widths(size: int, narrowest: int) -> List[int]:
    """Channels from the largest map down to 4x4: 32, 64, ... 1024 in the article."""
    return [narrowest << level for level in range(size.bit_length() - 3)]


@dataclass(frozen=True)
class Settings:
    """The defaults are the article's."""

    preset: str = "article"
    data: Optional[str] = None  # None is the built-in faces
    size: int = 256
    G_width: int = 32  # channels next to the picture; they double with each halving of the map
    D_width: int = 32
    iterations: int = 50_000
    batch_size: int = 16
    learning_rate: float = 1.25e-5  # Adam's real step; dcgan_training.py derives it
    beta1: float = 0.5
    beta2: float = 0.0  # `resolve` sets CNTK's default, which depends on the batch size
    clip: Optional[float] = 16.0  # per sample
    jitter: float = 0.2  # of brightness, contrast and saturation
    seed: int = 0
    checkpoint_every: Optional[int] = None
    # Preset `stable` only.
    D_batch_norm: bool = True
    translation: float = 0.0  # the furthest shift, as a share of the side
    average_half_life: int = 0  # in iterations
    # DCGAN-GP only.
    critic_steps: int = 1
    penalty_weight: float = 0.0


BASIC_PRESETS = {
    "article": Settings(),
    # The author's script as he left it, four months after the article.
    "revised": Settings("revised", batch_size=32, learning_rate=1e-4, clip=32.0),
    "quick": Settings("quick", size=64, iterations=3_000, learning_rate=2e-4),
}
PRESETS = {
    **BASIC_PRESETS,
    "stable": Settings("stable", size=64, iterations=10_000, learning_rate=5e-4, beta2=0.99, clip=None,
                       jitter=0.0, D_batch_norm=False, translation=1 / 16, average_half_life=300),
}
# A preset gives DCGAN-GP its size and length. The rest is from Gulrajani et al. 2017.
GRADIENT_PENALTY_PRESETS = {
    name: Settings(name, size=PRESETS[name].size, iterations=PRESETS[name].iterations, learning_rate=1e-4,
                   beta1=0.0, beta2=0.9, clip=None, critic_steps=5, penalty_weight=10.0)
    for name in ("article", "quick")
}


def resolve(preset: Settings, flags: Mapping[str, Any]) -> Settings:
    settings = replace(preset, **flags)
    return replace(settings, beta2=settings.beta2 or math.exp(-settings.batch_size / 720_000))
