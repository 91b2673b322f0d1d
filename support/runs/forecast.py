"""How long a run will take."""
import time
from typing import List, Optional

from support import progress


class Forecast:
    """Says once how long the run will take, as soon as a few steps have been timed."""

    def __init__(self) -> None:
        self._times: Optional[List[float]] = []  # from the end of the first, which is slow

    def after_step(self, left: int) -> None:
        if self._times is None:
            return
        self._times.append(time.monotonic())
        timed, seconds = len(self._times) - 1, self._times[-1] - self._times[0]
        if timed >= 2 and seconds >= 1:
            progress.write(f"This will take about {progress.duration(seconds / timed * left)}. "
                           "Ctrl-C saves a checkpoint and stops.")
            self._times = None
