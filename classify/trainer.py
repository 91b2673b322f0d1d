"""The epochs: learn, validate, lower the rate, keep the best."""
import math
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any, Dict, NamedTuple, Optional, Tuple

import numpy as np
from scipy.special import logsumexp

from classify import predictor
from classify.classifier import Classifier
from classify.outputs import PANELS, ClassifierOutputs
from classify.settings import DECAY
from classify.state import State
from cntk_common import collective, layers
from cntk_common.checkpoints import Checkpointer
from cntk_common.engine import runtime
from support import cli
from support.errors import UserError
from support.runs.checkpoints import require_finite
from support.runs.data import Data
from support.runs.trainer import Figures, Outputs, Trainer


class Batch(NamedTuple):
    step: int
    size: int  # over all ranks
    arrays: Dict[str, np.ndarray]  # this rank's share


def loss_and_accuracy(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Tuple[float, float]:
    losses = logsumexp(logits.astype(np.float64), axis=1) - logits[np.arange(len(labels)), labels]
    # Rounded, so that equal accuracies tie whatever the order of their sums.
    return float((weights * losses).mean()), round(float((weights * (logits.argmax(1) == labels)).mean()), 12)


def end_epoch(classifier: Classifier, state: State, epoch: int) -> Dict[str, float]:
    def validate() -> Tuple[float, float]:
        classifier.fit_statistics()
        return loss_and_accuracy(classifier.logits(classifier.network, data.validation),
                                 data.labels[data.validation], data.weights(data.validation))

    data = classifier.data
    # Ranks on other CPUs would round otherwise, and might then disagree about the rate.
    loss, accuracy = collective.from_writer(validate, 2)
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
        self.data = Data(dataset.fingerprint, len(dataset.store), dataset.store.checksums,
                         {"classes": dataset.classes})
        self.device = runtime.description
        self.units, self.steps_per_unit = self.settings.epochs, dataset.batches_per_epoch
        self.state = State(self.settings.learning_rate)
        self._checkpointer = Checkpointer({"latest": classifier.network, "best": classifier.best},
                                          [classifier.update.learner])

    def start_from(self, source: Path) -> None:
        earlier, network = predictor.load(source), self.classifier.network
        stored, weights = layers.get_weights(earlier.model), layers.get_weights(network)
        body = [name for name in weights if not name.startswith("out.")]
        whole = layers.named_tensors(self.classifier.whole(network))
        if set(stored) != set(whole) or any(stored[name].shape != weights[name].shape for name in body):
            raise UserError(f"{source} is another network than {self.settings.network}; give its --preset")
        has_same_classes = earlier.classes == self.classifier.data.classes
        if not has_same_classes:
            cli.note(f"{source} has other classes, so the last layer starts anew.")
        layers.set_weights(network, stored if has_same_classes else
                           {**weights, **{name: stored[name] for name in body}})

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

    def largest_of_ranks(self, number: int) -> int:
        return collective.largest(number)

    def finish(self) -> None:
        collective.leave_job()

    def save(self, archive: zipfile.ZipFile, step: int) -> None:
        self._checkpointer.save(archive, step, **asdict(self.state))

    def restore(self, archive: zipfile.ZipFile) -> int:
        saved = self._checkpointer.restore(archive)
        step = saved.pop("step")
        self.state = State(**saved)
        return step

    def recover(self, archive: zipfile.ZipFile) -> Tuple[Optional[bytes], Dict[str, Any]]:
        """The first rate must be the present one, but for some whole number of decays."""
        decays = max(0, round(math.log(self.state.learning_rate / self.settings.learning_rate, DECAY)))
        return None, {"learning_rate": self.state.learning_rate / DECAY ** decays}

    def outputs(self, folder: Path, done: int) -> Outputs:
        return ClassifierOutputs(folder, self.classifier, self.state)
