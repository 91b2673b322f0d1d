"""The epochs: learn, validate, lower the rate, keep the best."""
from dataclasses import asdict
from pathlib import Path
from typing import IO, Dict, NamedTuple, Tuple

import numpy as np
from scipy.special import logsumexp

from classify.classifier import Classifier
from classify.outputs import PANELS, ClassifierOutputs
from classify.settings import DECAY
from classify.state import State
from cntk_common import layers, learners
from cntk_common.checkpoints import Checkpointer
from cntk_common.engine import runtime
from support.runs.checkpoints import require_finite
from support.runs.trainer import Data, Figures, Outputs, Trainer


class Batch(NamedTuple):
    step: int
    size: int  # over all ranks
    arrays: Dict[str, np.ndarray]  # this rank's share


def loss_and_accuracy(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Tuple[float, float]:
    losses = logsumexp(logits.astype(np.float64), axis=1) - logits[np.arange(len(labels)), labels]
    # Rounded, so that equal accuracies tie whatever the order of their sums.
    return float((weights * losses).mean()), round(float((weights * (logits.argmax(1) == labels)).mean()), 12)


def end_epoch(classifier: Classifier, state: State, epoch: int) -> Dict[str, float]:
    data = classifier.data
    classifier.fit_statistics()
    loss, accuracy = loss_and_accuracy(classifier.logits(classifier.network, data.validation),
                                       data.labels[data.validation], data.weights(data.validation))
    row = {"epoch": epoch, "train_loss": state.loss_sum / len(data.training),
           "train_accuracy": 1 - state.mistakes / len(data.training), "validation_loss": loss,
           "validation_accuracy": accuracy, "learning_rate": state.learning_rate}

    if (accuracy, -loss) > (state.best_accuracy, -state.best_loss):
        state.best_epoch, state.best_accuracy, state.best_loss = epoch, accuracy, loss
        layers.set_weights(classifier.best, layers.get_weights(classifier.network))
    if state.last_loss is not None and loss >= state.last_loss:
        state.learning_rate *= DECAY
        classifier.set_rate(state.learning_rate)
    state.last_loss, state.last_accuracy, state.loss_sum, state.mistakes = loss, accuracy, 0.0, 0.0
    return row


class ClassifierTrainer(Trainer):
    unit, history_file, shown = "epoch", "classify.csv", ("loss",)
    columns = ["epoch", *(column for panel in PANELS for column in panel)]

    def __init__(self, classifier: Classifier) -> None:
        self.classifier, self.settings, dataset = classifier, classifier.settings, classifier.data
        self.data = Data(dataset.fingerprint, len(dataset.store), {"classes": dataset.classes})
        self.device = runtime.description
        self.units, self.steps_per_unit = self.settings.epochs, dataset.batches_per_epoch
        self.state = State(self.settings.learning_rate)
        self._checkpointer = Checkpointer({"latest": classifier.network, "best": classifier.best},
                                          [classifier.update.learner])

    def get_ready(self) -> None:
        self.classifier.compute_features()

    def prepare(self, step: int) -> Batch:
        rows = self.classifier.data.batch(step - 1)
        return Batch(step, len(rows), self.classifier.inputs(rows, step - 1))

    def learn(self, inputs: Batch) -> Figures:
        means = self.classifier.learn(inputs.arrays, inputs.step - 1)
        require_finite(means["loss"], inputs.step)
        self.state.loss_sum += means["loss"] * inputs.size
        self.state.mistakes += round(means["metric"] * inputs.size)
        epoch, into_next = divmod(inputs.step, self.steps_per_unit)
        return means if into_next else {**means, **end_epoch(self.classifier, self.state, epoch)}

    def finish(self) -> None:
        learners.leave_job()

    def save(self, file: IO[bytes], step: int) -> None:
        self._checkpointer.save(file, step, **asdict(self.state))

    def restore(self, path: Path) -> int:
        saved = self._checkpointer.restore(path)
        step = saved.pop("step")
        self.state = State(**saved)
        return step

    def outputs(self, folder: Path, done: int) -> Outputs:
        return ClassifierOutputs(folder, self.classifier, self.state)
