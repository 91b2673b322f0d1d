"""What a trainer supplies to the run loop: its step, its state and its outputs."""
import abc
import zipfile
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional, Sequence, Tuple

from support.runs.data import Data
from support.runs.history import History

Figures = Dict[str, float]
Drawing = Callable[[], Any]  # writes something that the run can do without


class Outputs(abc.ABC):
    """What a run shows its user. Under MPI, only rank 0 has one."""

    @abc.abstractmethod
    def introduction(self, done: int) -> str:
        """The line with which the run begins or goes on."""

    @abc.abstractmethod
    def save_models(self, step: int) -> None:
        """Called after each checkpoint."""

    # These two give drawings rather than make them, so that one which fails costs only itself.

    @abc.abstractmethod
    def after_step(self, step: int, figures: Figures) -> List[Drawing]:
        """Whatever should not wait for a checkpoint."""

    @abc.abstractmethod
    def after_checkpoint(self, step: int, history: History) -> List[Drawing]:
        """The figures, of the models just saved."""

    @abc.abstractmethod
    def conclusion(self) -> str:
        """What to print when the run is done."""


class Trainer(abc.ABC):
    settings: Any  # a dataclass, with `recipe`, `data`, `init` and `checkpoint_every`
    data: Data
    device: str  # in words

    # A run's length is counted in units, and its history has a row for each.
    unit: str  # "iteration" or "epoch"
    units: int
    steps_per_unit = 1
    history_file: str
    columns: Sequence[str]
    shown: Sequence[str]  # the figures beside the progress bar
    preparing_threads = 1

    @property
    def last_step(self) -> int:
        return self.units * self.steps_per_unit

    @abc.abstractmethod
    def start_from(self, source: Path) -> None:
        """Take the first weights from an earlier run or model."""

    def get_ready(self) -> None:
        """Slow work, which should wait until the run has passed its checks."""

    @abc.abstractmethod
    def prepare(self, step: int) -> Any:
        """The inputs of a step; the first is 1. Called ahead of time, on other threads."""

    @abc.abstractmethod
    def learn(self, inputs: Any) -> Figures:
        """Take the step. At the end of a unit, the figures include all of the `columns`."""

    def largest_of_ranks(self, number: int) -> int:
        """Every rank calls this after every step."""
        return number

    def finish(self) -> None:
        """Called on every rank, once its last step is safe."""

    @abc.abstractmethod
    def save(self, archive: zipfile.ZipFile, step: int) -> None:
        """Add the state to a checkpoint."""

    @abc.abstractmethod
    def restore(self, archive: zipfile.ZipFile) -> int:
        """Read a checkpoint, and give its step."""

    @abc.abstractmethod
    def recover(self, archive: zipfile.ZipFile) -> Tuple[Optional[bytes], Dict[str, Any]]:
        """What a checkpoint of release 1.0.0, just restored, shows of the history and of the settings."""

    @abc.abstractmethod
    def outputs(self, folder: Path, done: int) -> Outputs:
        """For a run that has `done` so many steps."""
