"""The parts of the manual's results, and what each costs."""
from dataclasses import replace
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from classify import settings as classifier
from dcgan import recipes
from support import cli

SIDE, FULL_SIDE, ITERATIONS = 64, 256, 10_000
SAMPLES = 500  # scored of each run
ENLARGED = "faces-stable-0"  # whose samples are also scored at FULL_SIDE, for a larger run to beat
_NO_ANCHORS = {"anchor_weight": 0.0, "beta1": 0.5}  # the higher momentum was chosen with them
ABLATIONS: Dict[str, Dict[str, Any]] = {
    "no-anchors": _NO_ANCHORS,
    "no-shift": {**_NO_ANCHORS, "translation": 0.0},
    "no-average": {**_NO_ANCHORS, "average_half_life": 1},  # an update then keeps 0.4% of the past
    "batch-norm": {**_NO_ANCHORS, "D_batch_norm": True},
    "wide-G": {**_NO_ANCHORS, "G_width": 64},
}
# Epochs by rate. Each rate gets 15; the most accurate over epochs 11 to 15 goes on to 50.
ALEXNET_TRIALS = {0.015: 15, 0.05: 50, 0.15: 15}
TRAINING_PART = 3200  # of the presets' 4,000 pictures; a trial splits these again


class Training(NamedTuple):
    words: Sequence[Any]  # a trainer's module and its flags, less the data and the folder
    settings: Any  # what those must resolve to

    @property
    def length(self) -> int:
        settings = self.settings
        return settings.iterations if isinstance(settings, recipes.Settings) else settings.epochs


class Part(NamedTuple):
    table: str  # where the page shows it, which also decides what is measured
    title: str
    data: Optional[str]  # None needs nothing from the user
    minutes: float  # of one core of an AMD Zen 5
    training: Optional[Training] = None
    side: int = SIDE  # of a GAN's pictures
    course: Optional[str] = None  # the name under which its progress is shown, finished or not

    @property
    def was_tuned(self) -> bool:
        """Whether its recipe was chosen against the first half of its unseen pictures."""
        return (self.table, self.data) == ("gans", "faces") and isinstance(
            self.training and self.training.settings, recipes.Stable)


def _flags(changes: Mapping[str, Any]) -> List[Any]:
    return [word for name, value in changes.items() for word in (cli.flag(name), value)]


def gan(module: str, preset: recipes.Settings, **changes: Any) -> Training:
    changes = {"size": SIDE, "seed": 0, **changes}
    settings = recipes.resolve(preset, changes)
    flags = _flags({**changes, "iterations": settings.iterations})
    return Training([module, "--preset", preset.preset, *flags], settings)


def dcgan(data: str, preset: str, minutes: float, **changes: Any) -> Part:
    training = gan("dcgan_training", recipes.PRESETS[preset], **changes)
    return Part("gans", f"{preset}, seed {training.settings.seed}", data, minutes, training,
                training.settings.size)


def gradient_penalty(**changes: Any) -> Training:
    return gan("gradient_penalty", recipes.GRADIENT_PENALTY_PRESETS["quick"], **changes)


def ablation(change: str) -> Part:
    words, settings = gan("reproduce.ablation", recipes.STABLE, iterations=ITERATIONS)
    return Part("ablations", change, "faces", 30 if change == "wide-G" else 15,
                Training([*words, "--change", change], replace(settings, **ABLATIONS[change])))


def classify(preset: str, **changes: Any) -> Training:
    settings = replace(classifier.PRESETS[preset], **changes)
    return Training(["classify.train", "--preset", preset, *_flags({**changes, "epochs": settings.epochs})],
                    settings)


_CLASSIFIER_MINUTES = {"lenet-1000": 2, "lenet-4000": 9, "lenet-flips": 9, "lenet-augmented": 9,
                       "lenet-dropout": 8, "alexnet": 100, "squeezenet": 24, "resnet50": 4, "default": 4}
PARTS = {
    "faces-real": Part("gans", "training set", "faces", 1),
    "faces-article": dcgan("faces", "article", 65),
    "faces-revised": dcgan("faces", "revised", 24, iterations=ITERATIONS),
    "faces-gp": Part("gans", "DCGAN-GP, seed 0", "faces", 56, gradient_penalty(iterations=ITERATIONS)),
    **{f"faces-quick-{seed}": dcgan("faces", "quick", 14, seed=seed, iterations=ITERATIONS)
       for seed in (0, 1)},
    **{f"faces-stable-{seed}": dcgan("faces", "stable", 20, seed=seed) for seed in (0, 1)},
    **{f"faces-{change}": ablation(change) for change in ABLATIONS},
    "cats-real": Part("gans", "training set", "cats", 1),
    "cats-stable": dcgan("cats", "stable", 20),
    "cats-no-anchors": ablation("no-anchors")._replace(table="gans", title="stable without anchors",
                                                       data="cats"),
    "large-real": Part("gans", "training set", "faces", 1, side=FULL_SIDE),
    "large-stable": dcgan("faces", "stable", 110, size=FULL_SIDE),
    "large-article": dcgan("faces", "article", 1300, size=FULL_SIDE)._replace(course="article-256"),
    **{f"penalty-{weight}": Part("penalty", str(weight), None, 0.5,
                                 gradient_penalty(size=32, iterations=200, penalty_weight=weight))
       for weight in (10, 0)},
    **{preset: Part("classifiers", preset, "pets", minutes, classify(preset))
       for preset, minutes in _CLASSIFIER_MINUTES.items()},
    **{f"alexnet-trial-{rate}": Part("trials", str(rate), "pets", 1.6 * epochs, classify(
        "alexnet", count=TRAINING_PART, learning_rate=rate, epochs=epochs))
       for rate, epochs in ALEXNET_TRIALS.items()},
    "cifar": Part("cifar", "CIFAR-10", "cifar", 5),
    "bands": Part("bands", "bands", None, 12),
}
