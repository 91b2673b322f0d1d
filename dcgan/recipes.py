"""The three GAN recipes with the numbers that each reads, and the presets that name sets of those."""
import math
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, List, Mapping, Optional, Sequence, Type, TypeVar

SIZES = (32, 64, 128, 256)
Z_DIM = 100
WEIGHT_DEVIATION = 0.02  # the article says variance, and its code sets the deviation
AVERAGE_EVERY = 8  # iterations; the weights move too little in one to be worth copying


def share_of_average_kept(step: int, half_life: int) -> float:
    """At that iteration, by a moving average of the weights."""
    if step % AVERAGE_EVERY and step > AVERAGE_EVERY:
        return 1.0
    # Short at first, so that the random initial weights are soon forgotten.
    return 0.5 ** (AVERAGE_EVERY / min(half_life, step / 20))


@dataclass(frozen=True)
class Settings:
    """What every recipe reads. The defaults are the article's."""

    preset: str = "article"
    data: Optional[str] = None  # None is the built-in faces
    init: Optional[str] = None  # the run or model that gave the first weights
    size: int = 256
    G_width: int = 32  # channels next to the picture; they double with each halving of the map
    D_width: int = 32
    iterations: int = 50_000
    batch_size: int = 16
    learning_rate: float = 1.25e-5  # Adam's real step; dcgan_training.py derives it
    beta1: float = 0.5
    beta2: float = 0.0  # `resolve` sets CNTK's default, which depends on the batch size
    jitter: float = 0.2  # of brightness, contrast and saturation
    seed: int = 0
    checkpoint_every: Optional[int] = None

    recipe: ClassVar[str]  # its name in settings.json
    panels: ClassVar[Sequence[Sequence[str]]] = [["G_loss", "D_loss"]]  # the CSV's columns, as plotted

    @property
    def D_steps(self) -> int:
        """In one iteration."""
        return 1

    def channels(self, width: int) -> List[int]:
        """Of a network's maps, from the largest down to 4x4: 32, 64, ... 1024 in the article."""
        return [width << level for level in range(self.size.bit_length() - 3)]


@dataclass(frozen=True)
class Dcgan(Settings):
    recipe = "dcgan"

    clip: Optional[float] = 16.0  # per sample


@dataclass(frozen=True)
class Stable(Settings):
    recipe = "stable"

    D_batch_norm: bool = False
    translation: float = 1 / 16  # the furthest shift, as a share of the side
    average_half_life: int = 300  # in iterations
    anchor_weight: float = 0.0  # a stored run that names none has none
    most_channels: int = 1024

    def channels(self, width: int) -> List[int]:
        return [min(count, self.most_channels) for count in super().channels(width)]

    @property
    def reach(self) -> int:
        """The furthest shift, in pixels."""
        return round(self.translation * self.size)


@dataclass(frozen=True)
class GradientPenalty(Settings):
    """The defaults are those of Gulrajani et al. 2017."""

    recipe = "gradient_penalty"
    panels = [["G_loss", "D_loss"], ["wasserstein"], ["penalty", "gradient_norm"]]

    learning_rate: float = 1e-4
    beta1: float = 0.0
    beta2: float = 0.9
    critic_steps: int = 5
    penalty_weight: float = 10.0

    @property
    def D_steps(self) -> int:
        return self.critic_steps


RECIPES: Mapping[str, Type[Settings]] = {
    Dcgan.recipe: Dcgan, Stable.recipe: Stable, GradientPenalty.recipe: GradientPenalty}
DCGAN_PRESETS = {
    "article": Dcgan(),
    # The author's script as he left it, four months after the article.
    "revised": Dcgan("revised", batch_size=32, learning_rate=1e-4, clip=32.0),
    "quick": Dcgan("quick", size=64, iterations=3_000, learning_rate=2e-4),
}
STABLE = Stable("stable", size=64, iterations=15_000, learning_rate=5e-4, beta1=0.75, beta2=0.99, jitter=0.0,
                anchor_weight=20.0)
# Thinner networks, so that two cores still train them within two hours.
_THIN = replace(STABLE, G_width=16, D_width=16, iterations=16_000, beta1=0.5)
STABLE_BY_SIZE = {128: _THIN, 256: replace(_THIN, most_channels=256, iterations=10_000)}
PRESETS: Mapping[str, Settings] = {**DCGAN_PRESETS, "stable": STABLE}
# A preset gives DCGAN-GP only its size and its length.
GRADIENT_PENALTY_PRESETS = {name: GradientPenalty(name, size=PRESETS[name].size,
                                                  iterations=PRESETS[name].iterations)
                            for name in ("article", "quick")}

Recipe = TypeVar("Recipe", bound=Settings)


def resolve(preset: Recipe, flags: Mapping[str, Any]) -> Recipe:
    sized: Any = STABLE_BY_SIZE.get(flags.get("size", preset.size), preset) if preset == STABLE else preset
    settings = replace(sized, **flags)
    return replace(settings, beta2=settings.beta2 or math.exp(-settings.batch_size / 720_000))


def from_values(recipe: str, values: Mapping[str, Any]) -> Settings:
    """Those of the `values` that the recipe reads."""
    kind = RECIPES[recipe]
    return kind(**{field.name: values[field.name] for field in fields(kind) if field.name in values})


def from_record(record: Mapping[str, Any]) -> Settings:
    """From a run's settings.json."""
    values = record["settings"]
    if record["format"] > 1:
        return RECIPES[record["recipe"]](**values)
    # Format 1 names no recipe, and holds the numbers of all three, with 0 where they went unread.
    if record["trainer"] == "gradient_penalty" or values["penalty_weight"]:
        return from_values(GradientPenalty.recipe, values)
    return from_values(Stable.recipe if values["average_half_life"] else Dcgan.recipe, values)
