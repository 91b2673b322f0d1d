"""How well predictions match labels, over all and class by class."""
from typing import Any, Dict, NamedTuple, Sequence

import numpy as np


class Scores(NamedTuple):
    classes: Sequence[str]
    confusion: np.ndarray  # counts; a row for each true class and a column for each predicted one

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / self.confusion.sum())

    @property
    def per_class(self) -> Dict[str, float]:
        """Of the classes that have pictures."""
        return {name: float(row[number] / row.sum())
                for number, (name, row) in enumerate(zip(self.classes, self.confusion)) if row.any()}

    @property
    def balanced_accuracy(self) -> float:
        """Always answering with the commonest class earns nothing here."""
        return float(np.mean(list(self.per_class.values())))

    def as_json(self) -> Dict[str, Any]:
        return {"accuracy": self.accuracy, "balanced_accuracy": self.balanced_accuracy,
                "per_class": self.per_class, "classes": self.classes, "confusion": self.confusion.tolist()}

    def as_text(self, title: str) -> str:
        totals = dict(zip(self.classes, self.confusion.sum(1)))
        lines = [f"{title}: accuracy {self.accuracy:.2%} on {self.confusion.sum()} pictures, "
                 f"{self.balanced_accuracy:.2%} with classes weighed equally"]
        lines += [f"  {name}: {share:.2%} of {totals[name]}" for name, share in self.per_class.items()]
        return "\n".join(lines)


def score(classes: Sequence[str], labels: Sequence[int], predicted: Sequence[int]) -> Scores:
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (labels, predicted), 1)
    return Scores(classes, confusion)
