"""Where a classifier's run stands."""
from dataclasses import dataclass
from typing import Optional


@dataclass
class State:
    """What a checkpoint holds beside the weights and the learner."""

    learning_rate: float
    loss_sum: float = 0.0  # over the epoch so far
    mistakes: float = 0.0
    last_loss: Optional[float] = None  # on the validation pictures
    last_accuracy: float = 0.0
    best_epoch: int = 0
    best_loss: float = 0.0
    best_accuracy: float = -1.0
