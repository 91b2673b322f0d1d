"""Every number of a classifier run, and one preset for each of the article's experiments."""
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Dict, Mapping, Optional

TRAINING_SHARE = 0.8
BETA2 = 0.999  # Adam's
DECAY = 0.9  # of the rate, after an epoch whose validation loss did not fall


@dataclass(frozen=True)
class Settings:
    """The defaults are what the article's experiments share."""

    preset: str
    network: str = "lenet"
    data: str = ""
    folders_are_classes: bool = False  # even if they look like parts of a data set
    data_version: int = 2  # runs that began with 1 choose and weigh their pictures as they did then
    weights: Optional[str] = None  # the user's copy of the pretrained weights
    init: Optional[str] = None  # the run or model that gave the first weights
    count: Optional[int] = 4000  # pictures, as many of each class; None is all that there are
    shuffled_split: bool = False  # else the first 80% of each class train, in numeric order
    resize: Optional[int] = None  # the short side before the crop; the article crops unscaled
    epochs: int = 100
    batch_size: int = 30
    optimiser: str = "adam"
    learning_rate: float = 5e-5  # the real step
    momentum: float = 0.9  # SGD's, or Adam's beta1
    horizontal_flip: float = 0.0  # probabilities
    vertical_flip: float = 0.0
    brightness: float = 0.0  # a factor within 1 +- this, applied twice
    dropout: float = 0.0
    seed: int = 0
    checkpoint_every: Optional[int] = None

    recipe: ClassVar[str] = "classifier"  # its name in settings.json


_AUGMENTED = Settings("lenet-augmented", horizontal_flip=0.5, vertical_flip=0.5, brightness=0.1)
PRESETS = {settings.preset: settings for settings in [
    Settings("default", "resnet50", count=None, shuffled_split=True, resize=256, epochs=20,
             learning_rate=1e-3),
    Settings("lenet-1000", count=1000),
    Settings("lenet-4000"),
    Settings("lenet-flips", horizontal_flip=0.5, vertical_flip=0.1),
    _AUGMENTED,
    replace(_AUGMENTED, preset="lenet-dropout", dropout=0.5, epochs=85),
    # The author's code has SGD without momentum. Trials chose the rate and the length (docs/classify.md).
    replace(_AUGMENTED, preset="alexnet", network="alexnet", dropout=0.5, optimiser="sgd", momentum=0.0,
            learning_rate=0.05, epochs=50),
    Settings("squeezenet", "squeezenet", dropout=0.5, epochs=16),
    Settings("resnet50", "resnet50", learning_rate=0.01, epochs=25),
]}


def from_record(record: Mapping[str, Any]) -> Settings:
    """From a run's settings.json."""
    values: Dict[str, Any] = {"data_version": 1, **record["settings"]}
    return Settings(**values)
