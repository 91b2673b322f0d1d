"""What a classifier run leaves for its user: two models, its split, curves and its mistakes."""
from pathlib import Path
from typing import List

import numpy as np
from scipy.special import softmax

from classify.classifier import Classifier
from classify.folders import TEST, TRAINING, VALIDATION
from classify.scores import Scores, score
from classify.state import State
from cntk_common import models
from cntk_common.tensorboard import Board
from support import progress, tables
from support.cli import as_text
from support.pictures import images, plots, sheets
from support.runs.history import History
from support.runs.trainer import Drawing, Figures, Outputs

BEST_FILE, LATEST_FILE = "best.model", "latest.model"
PANELS = (("train_loss", "validation_loss"), ("train_accuracy", "validation_accuracy"), ("learning_rate",))
MISTAKES_SHOWN = 24
LABELLED_CLASSES = 30  # the most whose names and counts fit on the confusion matrix


class ClassifierOutputs(Outputs):
    def __init__(self, folder: Path, classifier: Classifier, state: State) -> None:
        self.folder, self.classifier, self.data, self.state = folder, classifier, classifier.data, state
        self._board = Board(folder)
        self._probabilities = np.empty(0)  # on the validation pictures, of the best model as last saved
        self._write_split()

    def _write_split(self) -> None:
        data = self.data
        tables.write_csv(self.folder / "split.csv", ["path", "label", "part"], (
            (as_text(data.paths[row]), data.classes[data.labels[row]], part)
            for part, rows in ((TRAINING, data.training), (VALIDATION, data.validation), (TEST, data.test))
            for row in sorted(rows)))

    @property
    def _validation(self) -> Scores:
        return score(self.data.classes, self.data.labels[self.data.validation], self._probabilities.argmax(1))

    def introduction(self, done: int) -> str:
        data = self.data
        test = f" and {len(data.test)} to test" if len(data.test) else ""
        return (f"Preset {data.settings.preset}: {len(data.training)} pictures to train and "
                f"{len(data.validation)} to validate{test}, of {', '.join(data.classes)}, "
                f"in {self.folder}")

    def after_step(self, step: int, figures: Figures) -> List[Drawing]:
        if "epoch" in figures:
            progress.write("epoch {epoch}: loss {train_loss:.4f}, validation loss {validation_loss:.4f}, "
                           "accuracy {validation_accuracy:.2%}".format(**figures))
        return []

    def conclusion(self) -> str:
        """The test part is looked at only here, so it has had no say in the model."""
        state, data = self.state, self.data
        lines = [f"Final validation accuracy {state.last_accuracy:.2%}, best {state.best_accuracy:.2%} at "
                 f"epoch {state.best_epoch}. The best model is {self.folder / BEST_FILE}",
                 self._validation.as_text("Validation, best model")]
        if len(data.test):
            predicted = self.classifier.logits(self.classifier.best, data.test).argmax(1)
            lines.append(score(data.classes, data.labels[data.test], predicted).as_text("Test, best model"))
        return "\n".join(lines)

    def save_models(self, step: int) -> None:
        classifier, has_best = self.classifier, self.state.best_epoch > 0
        classifier.fit_statistics()
        networks = {LATEST_FILE: classifier.network, **({BEST_FILE: classifier.best} if has_best else {})}
        for name, network in networks.items():
            models.save(classifier.whole(network), self.folder / name, kind="classifier",
                        classes=self.data.classes, preprocessing=self.data.preprocessing._asdict())
        if has_best:
            self._probabilities = softmax(classifier.logits(classifier.best, self.data.validation), axis=1)

    def after_checkpoint(self, step: int, history: History) -> List[Drawing]:
        if not self.state.best_epoch:
            return []
        return [lambda: plots.write_curves(self.folder / "curves.png", history.table(), PANELS),
                lambda: self._board.show(history.table()),
                lambda: self._write_confusion(self._validation.confusion),
                lambda: self._write_mistakes(self._probabilities)]

    def _write_confusion(self, counts: np.ndarray) -> None:
        names = [name.replace("$", r"\$") for name in self.data.classes]  # or Matplotlib sets maths
        figure = plots.new_figure(*[min(12, 3.5 + len(names) / 3)] * 2)
        axes = figure.subplots()
        axes.imshow(counts, cmap="Blues", vmin=0)
        axes.set(xlabel="predicted", ylabel="true", title="Validation, best model")
        if len(names) <= LABELLED_CLASSES:
            axes.set(xticks=range(len(names)), yticks=range(len(names)), yticklabels=names)
            axes.set_xticklabels(names, rotation=90 if len(names) > 4 else 0)
            for (row, column), count in np.ndenumerate(counts):
                axes.text(column, row, count, ha="center", va="center",
                          color="white" if count > counts.max() / 2 else "black")
        plots.write_figure(self.folder / "confusion.png", figure)

    def _write_mistakes(self, probabilities: np.ndarray) -> None:
        """The wrong answers that it was surest of."""
        data, predicted, confidence = self.data, probabilities.argmax(1), probabilities.max(1)
        truth = data.labels[data.validation]
        wrong = [place for place in np.argsort(-confidence) if predicted[place] != truth[place]]
        tiles = []
        for place in wrong[:MISTAKES_SHOWN]:
            row = data.validation[place]
            verdict = f"{data.classes[truth[place]]} as {data.classes[predicted[place]]}"
            tile = sheets.labelled(data.store[row].transpose(1, 2, 0), f"{verdict}, {confidence[place]:.0%}")
            tiles.append(sheets.labelled(tile, as_text(data.paths[row].name)))
        none = sheets.labelled(np.full((1, 224, 3), 255, np.uint8), "no mistakes")
        images.write(self.folder / "mistakes.png", sheets.sheet(tiles or [none]))
