"""A network with its loss and learner, and the inputs that it learns from."""
import hashlib
from pathlib import Path
from typing import Any, Dict, Optional

import numpy as np
from more_itertools import sliced

from classify.dataset import Dataset
from classify.networks import alexnet, lenet, resnet50, squeezenet
from classify.networks.untrained import UntrainedLayers
from classify.settings import BETA2, Settings
from cntk_common import learners, models
from cntk_common.batch_statistics import StatisticsFitter
from cntk_common.engine import C, Function, runtime
from support import cache, progress, randomness, ranks
from support.pictures.store import ArrayStore
from support.threads import map_ahead

EVALUATION_BATCH = 16
STATISTICS_BATCHES = 10
FEATURES_PER_ENTRY = 512  # pictures in one cache entry, and so the most that a kill can waste


def load_weights(settings: Settings) -> Any:
    pretrained: Any = {"resnet50": resnet50, "squeezenet": squeezenet}.get(settings.network)
    return pretrained and pretrained.load_weights(settings.weights and Path(settings.weights))


def _frozen_features(frozen: Function, data: Dataset) -> ArrayStore:
    """Computed once, and kept by content for later runs and resumes."""
    store, evaluate = ArrayStore(), models.evaluator(frozen)
    with progress.bar(None, "features", total=len(data.store), unit=" pictures") as bar:
        for rows in sliced(np.arange(len(data.store)), FEATURES_PER_ENTRY):
            def compute() -> np.ndarray:
                batches = map_ahead(data.plain, sliced(rows, 8), threads=1)
                return np.concatenate([evaluate(batch) for batch in batches])

            content = hashlib.sha256(data.store.take(rows).tobytes()).hexdigest()
            name = f"{resnet50.WEIGHTS.sha256[:12]}-{runtime.path}-{content}"
            for row in cache.remembered(name, compute):
                store.append(row)
            bar.update(len(rows))
    return store


class Classifier:
    """`network` is what learns: for the frozen ResNet-50, only the head."""

    def __init__(self, settings: Settings, data: Dataset, weights: Any) -> None:
        self.settings, self.data = settings, data
        classes, new = len(data.classes), UntrainedLayers(randomness.stream(settings.seed, "weights"))
        x = C.input_variable(data.store[0].shape, name="x")
        self._frozen: Optional[Function] = None
        self._features: Optional[ArrayStore] = None
        if settings.network == "resnet50":
            self._frozen = resnet50.features(x, weights)
            self.network = new.dense(C.input_variable(self._frozen.shape, name="x"), "out", classes)
        elif settings.network == "squeezenet":
            self.network = squeezenet.squeezenet(x, classes, settings.dropout, new, weights)
        else:
            build = {"lenet": lenet.lenet, "alexnet": alexnet.alexnet}[settings.network]
            self.network = build(x, classes, settings.dropout, new)
        self.best = self.network.clone("clone")

        if settings.optimiser == "sgd":
            self._rate = learners.sgd_rate
            learner = learners.sgd(self.network.parameters, settings.learning_rate, settings.momentum)
        else:
            self._rate = learners.adam_rate
            learner = learners.adam(self.network.parameters, settings.learning_rate, settings.momentum, BETA2)
        truth = C.input_variable(classes, name="truth")
        handicapped = self.network + C.constant(data.handicaps)
        loss = C.input_variable(1, name="weight") * C.cross_entropy_with_softmax(handicapped, truth)
        self.update = learners.Update(loss, learner, metric=C.classification_error(self.network, truth))
        self._weights = np.zeros((len(data.store), 1), np.float32)
        self._weights[data.training, 0] = data.weights(data.training)
        self._dropouts = C.logging.graph.depth_first_search(
            self.update.loss, lambda node: getattr(node, "op_name", "") == "Dropout")
        self._fitter = StatisticsFitter(self.network)

    def compute_features(self) -> None:
        if self._frozen:
            self._features = _frozen_features(self._frozen, self.data)

    def inputs(self, rows: np.ndarray, step: int) -> Dict[str, np.ndarray]:
        """This rank's share of one training batch. Safe on another thread."""
        mine = rows[ranks.share(len(rows))]
        x = self._features.take(mine) if self._features else self.data.augmented(rows, step)
        truth = self.data.labels[mine, None] == np.arange(len(self.data.classes))
        return {"x": x, "truth": truth.astype(np.float32), "weight": self._weights[mine]}

    def learn(self, inputs: Dict[str, np.ndarray], step: int) -> Dict[str, float]:
        # Seeded by the step, so that a resumed run drops the same units.
        random = randomness.stream(self.settings.seed, f"dropout {ranks.rank()}", step)
        for dropout in self._dropouts:
            dropout.set_attribute("rngSeed", int(random.randint(2 ** 31)))
        return self.update(**inputs)

    def set_rate(self, step: float) -> None:
        self.update.learner.reset_learning_rate(self._rate(step))

    def fit_statistics(self) -> None:
        size = min(self.settings.batch_size, len(self.data.training))
        rows = randomness.stream(self.settings.seed, "statistics").permutation(self.data.training)
        batches = sliced(rows[:size * min(STATISTICS_BATCHES, len(rows) // size)], size)
        self._fitter.fit(map(self.data.plain, batches))

    def logits(self, network: Function, rows: np.ndarray) -> np.ndarray:
        evaluate, prepare = models.evaluator(network), self.data.plain
        if self._features:
            return evaluate(self._features.take(rows))
        batches = sliced(rows, EVALUATION_BATCH)
        return np.concatenate(list(map(evaluate, map_ahead(prepare, batches, threads=1))))

    def whole(self, network: Function) -> Function:
        """From pictures to logits, as it is saved."""
        if self._frozen is None:
            return network
        return network.clone("share", {network.arguments[0]: self._frozen.output})
