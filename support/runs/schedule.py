"""When a run writes a checkpoint: the more one costs, the less often."""
import time
from typing import Optional

SHORTEST, LONGEST = 180, 600  # seconds of work that a kill may lose
BYTES_PER_SECOND = 500_000  # of checkpoints, over the run
SHARE_OF_TIME = 0.02


class Schedule:
    def __init__(self, every: Optional[int]) -> None:
        """It is also due `every` so many steps."""
        self._every, self._interval, self._cost = every, float(SHORTEST), 0.0
        self._saved = self._asked = time.monotonic()

    def is_due(self, step: int) -> bool:
        """Call it after each step."""
        now = time.monotonic()
        step_seconds, self._asked = now - self._asked, now
        # What a kill would lose if this waited for one more step, and then had almost been written.
        at_stake = now - self._saved + step_seconds + self._cost
        return at_stake >= self._interval or bool(self._every and step % self._every == 0)

    def written(self, size: int) -> None:
        """Call it when a checkpoint of so many bytes, and all that goes with it, is on disk."""
        now = time.monotonic()
        self._cost, self._saved, self._asked = now - self._asked, now, now
        self._interval = min(LONGEST, max(SHORTEST, size / BYTES_PER_SECOND, self._cost / SHARE_OF_TIME))
