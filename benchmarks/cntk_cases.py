"""Our side of each row that is timed inside a process: `tuned|plain CASE ARGUMENT...`"""
import cntk_common.preflight  # noqa: F401

import itertools
import sys
from dataclasses import replace
from typing import Dict

import numpy as np

import dcgan_training
from benchmarks import inputs
from benchmarks.measure import Work, serve
from classify import settings as classify_settings
from classify.classifier import Classifier, load_weights
from classify.dataset import Dataset
from classify.networks import squeezenet
from classify.trainer import ClassifierTrainer
from cntk_common.engine import runtime
from dcgan import stable
from dcgan.cntk_trainer import Build
from gradient_penalty import algorithm
from inception_score.features import Inception, prepare
from support import cache
from support.threads import map_ahead


def gan(name: str, size: int, batch_size: int, iterations: int) -> Work:
    builders: Dict[str, Build] = {"GP": algorithm.build, "stable": stable.build}
    settings = inputs.gan_settings(name, size, batch_size)
    built, draws = builders.get(name, dcgan_training.build)(settings), inputs.endless_draws(settings)
    return lambda: [built.iteration(draw) for draw in itertools.islice(draws, iterations)]


def inception(count: int) -> Work:
    network, pictures = Inception(None, batch_size=8), [inputs.photo(n, 64, 64) for n in range(count)]
    return lambda: network.run(map_ahead(prepare, pictures, ahead=4), count, "")


def epoch(preset: str, folder: str, batch_size: int) -> Work:
    settings = replace(classify_settings.PRESETS[preset], data=folder, batch_size=batch_size)
    if settings.network == "squeezenet":  # the time does not depend on the weights' values
        weights = [(np.random.normal(0, 0.05, shape), np.zeros(shape[0]))
                   for shape in squeezenet.kernel_shapes()]
    else:
        weights = load_weights(settings)
    cache.remembered = lambda name, compute: compute()
    trainer = ClassifierTrainer(Classifier(settings, Dataset(settings), weights))

    def work() -> None:
        trainer.get_ready()
        for batch in map_ahead(trainer.prepare, range(1, trainer.steps_per_unit + 1), threads=1):
            trainer.learn(batch)
    return work


if __name__ == "__main__":
    runtime.configure("cpu", plain=sys.argv[1] == "plain")
    serve({"gan": gan, "inception": inception, "epoch": epoch}, sys.argv[2:])
