"""One of our own commands as a child process, which stops when we are asked to."""
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Sequence

from support import children
from support.errors import UserError
from support.runs import stopping

_STOPPED = {status for number in stopping.SIGNALS for status in (128 + number, -number)}


class Stopped(Exception):
    """By the user. A trainer has written its checkpoint."""


class Job:
    """The commands of one part. Their notes go to its log."""

    def __init__(self, log: Path, signals: Sequence[int], threads: int) -> None:
        """`signals` grows when the user asks for a stop."""
        self._log, self._signals, self._environment = log, signals, {"OMP_NUM_THREADS": str(threads)}
        self.cpu_seconds = 0.0

    def _wait(self, child: subprocess.Popen) -> int:
        """Unlike `Popen.wait`, it counts the child's time."""
        told = False
        while True:
            ended, status, usage = os.wait4(child.pid, os.WNOHANG)
            if ended:
                self.cpu_seconds += usage.ru_utime + usage.ru_stime
                child.returncode = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
                return child.returncode
            if self._signals and not told:
                child.terminate()
                told = True
            time.sleep(0.1)

    def call(self, module: str, *flags: Any) -> str:
        """What it printed."""
        if self._signals:
            raise Stopped
        with tempfile.TemporaryFile() as printed, self._log.open("ab") as notes:
            status = self._wait(children.start([module, *flags], self._log.parent, self._environment,
                                               stdout=printed, stderr=notes))
            if status in _STOPPED:
                raise Stopped
            if status:
                last_words = "".join(self._log.read_text("utf-8", "replace").strip().splitlines()[-1:])
                raise UserError(f"{module} ended with status {status} ({last_words.replace('error: ', '')}); "
                                f"see {self._log}")
            printed.seek(0)
            return printed.read().decode("utf-8", "replace")
