"""Signals that ask a run to stop, which it does after its next checkpoint."""
import contextlib
import signal
from typing import Any, Iterator, List

SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextlib.contextmanager
def signals_noted() -> Iterator[List[int]]:
    """Within this block the signals do not end the process, but are added to the list."""
    received: List[int] = []

    def note(number: int, frame: Any) -> None:
        received.append(number)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait

    before = {number: signal.signal(number, note) for number in SIGNALS}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
