"""Signals that ask a run to stop, which it does after its next checkpoint."""
import contextlib
import signal
from typing import Any, Callable, Iterator, List

# SIGUSR1 is the one that mpiexec passes on without ending the job a second later.
SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1")
           if hasattr(signal, name)]


@contextlib.contextmanager
def signals_noted(on_first: Callable[[], None] = lambda: None) -> Iterator[List[int]]:
    """Within this block the signals do not end the process, but are added to the list."""
    received: List[int] = []

    def note(number: int, frame: Any) -> None:
        received.append(number)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait
        if len(received) == 1:
            on_first()

    # One that is ignored, as `nohup` arranges, stays so.
    before = {number: signal.signal(number, note) for number in SIGNALS
              if signal.getsignal(number) != signal.SIG_IGN}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
