"""The runs of the GAN study."""
from typing import Any, Dict, NamedTuple, Sequence

SIDE, ITERATIONS = 64, 10_000
SAMPLES = 500  # scored of each run
ABLATIONS: Dict[str, Dict[str, Any]] = {
    "no-shift": {"translation": 0.0},
    "no-average": {"average_half_life": 1},  # an update then keeps 0.4% of the past
    "batch-norm": {"D_batch_norm": True},
    "wide-G": {"G_width": 64},
}


class Experiment(NamedTuple):
    data: str
    title: str
    iterations: int = 0  # none for the training set itself
    command: Sequence[Any] = ()
    scored: bool = True


def dcgan(data: str, preset: str, iterations: int = ITERATIONS, seed: int = 0) -> Experiment:
    return Experiment(data, f"{preset}, seed {seed}", iterations,
                      ["dcgan_training", "--preset", preset, "--size", SIDE, "--seed", seed])


def ablation(change: str) -> Experiment:
    return Experiment("faces", f"stable, {change}", ITERATIONS, ["benchmarks.ablation", "--change", change])


EXPERIMENTS = {
    "faces-real": Experiment("faces", "training set"),
    "faces-article": dcgan("faces", "article"),
    "faces-gp": Experiment("faces", "DCGAN-GP, seed 0", 2_200,  # in the time of 10,000 of the others
                           ["gradient_penalty", "--preset", "quick"]),
    **{f"faces-{preset}-{seed}": dcgan("faces", preset, seed=seed)
       for preset in ("quick", "stable") for seed in (0, 1)},
    **{f"faces-{change}": ablation(change) for change in ABLATIONS},
    # Scores at another size would not compare with the rest.
    "faces-article-256": Experiment("faces", "article", 2_000, ["dcgan_training", "--preset", "article"],
                                    scored=False),
    "cats-real": Experiment("cats", "training set"),
    **{f"cats-{preset}": dcgan("cats", preset) for preset in ("quick", "stable")},
}
