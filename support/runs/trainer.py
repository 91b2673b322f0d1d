"""What a trainer supplies to the run loop: its step, its state and its outputs."""
import abc
from pathlib import Path
from typing import IO, Any, Dict, Mapping, NamedTuple, Sequence

from support.tables import Table

Figures = Dict[str, float]


class Data(NamedTuple):
    """What a run remembers of its pictures."""

    fingerprint: str
    pictures: int
    details: Mapping[str, Any] = {}


class Outputs(abc.ABC):
    """What a run shows its user. Under MPI, only rank 0 has one."""

    @abc.abstractmethod
    def introduction(self, done: int) -> str:
        """The line with which the run begins or goes on."""

    @abc.abstractmethod
    def after_step(self, step: int, figures: Figures) -> None:
        """Whatever should not wait for a checkpoint."""

    @abc.abstractmethod
    def publish(self, step: int, history: Table) -> None:
        """Write the models and the figures. Called after each checkpoint."""

    @abc.abstractmethod
    def conclusion(self) -> str:
        """What to print when the run is done."""


class Trainer(abc.ABC):
    settings: Any  # a dataclass, with `recipe`, `data` and `checkpoint_every`
    data: Data
    device: str  # in words

    # A run's length is counted in units, and its history has a row for each.
    unit: str  # "iteration" or "epoch"
    units: int
    steps_per_unit = 1
    history_file: str
    columns: Sequence[str]
    shown: Sequence[str]  # the figures beside the progress bar

    def get_ready(self) -> None:
        """Slow work, which should wait until the run has passed its checks."""

    @abc.abstractmethod
    def prepare(self, step: int) -> Any:
        """The inputs of a step; the first is 1. Called ahead of time, on another thread."""

    @abc.abstractmethod
    def learn(self, inputs: Any) -> Figures:
        """Take the step. At the end of a unit, the figures include all of the `columns`."""

    def finish(self) -> None:
        """Called on every rank, once the last step is safe."""

    @abc.abstractmethod
    def save(self, file: IO[bytes], step: int) -> None:
        """Write a checkpoint, as a ZIP file."""

    @abc.abstractmethod
    def restore(self, path: Path) -> int:
        """Read a checkpoint, and give its step."""

    @abc.abstractmethod
    def outputs(self, folder: Path, done: int) -> Outputs:
        """For a run that has `done` so many steps."""
