"""How every command reads its flags, prints, and ends."""
import argparse
import errno
import functools
import io
import os
import signal
import stat
import sys
from pathlib import Path
from typing import Any, Callable, Optional

from support import ranks
from support.errors import UserError, machine_trouble
from support.version import VERSION

CONSOLE_COMMANDS = {
    "dcgan_training.py": "cntk-dcgan-train", "dcgan.generate": "cntk-dcgan-generate",
    "gradient_penalty": "cntk-dcgan-gp", "inception_score": "cntk-dcgan-score",
    "scraping": "cntk-dcgan-scrape", "classify.clean": "cntk-dcgan-classify-clean",
    "classify.prepare": "cntk-dcgan-classify-prepare", "classify.train": "cntk-dcgan-classify-train",
    "classify.predict": "cntk-dcgan-classify-predict", "reference.export": "cntk-dcgan-export",
    "classify.evaluate": "cntk-dcgan-classify-evaluate",
    "reference.compare": "cntk-dcgan-compare", "reference.check_gpu": "cntk-dcgan-check-gpu",
    "reproduce": "cntk-dcgan-reproduce",
}


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, description: Optional[str], example: str) -> None:
        super().__init__(program(name), description=description, allow_abbrev=False,
                         epilog=f"example:\n  {program(name)} {example}",
                         formatter_class=argparse.RawDescriptionHelpFormatter)
        self.add_argument("--version", action="version", version=f"cntk-dcgan {VERSION}")

    def error(self, message: str) -> Any:
        raise UserError(f"{message} (see --help)")

    def add_seed(self, default: Optional[int] = 0) -> None:
        self.add_argument("--seed", type=seed, default=default, metavar="N",
                          help="the same seed gives the same result (default 0)")

    def add_run_flags(self) -> None:
        self.add_seed(default=None)
        self.add_argument("--init", type=path, metavar="RUN|MODEL",
                          help="start a new run from these weights, and from that run's settings")
        folder = self.add_mutually_exclusive_group()
        folder.add_argument("--out", type=path, metavar="DIR",
                            help="an empty folder for the run (default: a new one under runs/)")
        folder.add_argument("--resume", type=path, metavar="DIR", help="go on with this run")
        self.add_argument("--checkpoint-every", type=whole(1, 10 ** 9), metavar="N",
                          help="iterations between checkpoints, beside one every 3 to 10 minutes")


def program(module: str) -> str:
    """The command as the user would type it again."""
    if os.path.basename(sys.argv[0]).startswith("cntk-") and module in CONSOLE_COMMANDS:
        return CONSOLE_COMMANDS[module]
    return f"python {module}" if module.endswith(".py") else f"python -m {module}"


def flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def path(text: str) -> Path:
    if not text:  # an unset shell variable, which `Path` would take for the current folder
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(os.path.expanduser(text))


def _bounded(kind: Callable[[str], Any], noun: str, low: float, high: float) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            if low <= kind(text) <= high:
                return kind(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"expected {noun} from {low} to {high}, not {text!r}")
    return parse


whole = functools.partial(_bounded, int, "a whole number")
real = functools.partial(_bounded, float, "a number")
seed = whole(0, 2 ** 32 - 1)


def as_text(name: Any) -> str:
    """A file name or an argument as Unicode, whatever the locale made of its bytes."""
    return os.fsencode(name).decode("utf-8", "replace")


def note(message: str) -> None:
    if ranks.is_writer():
        print(message, file=sys.stderr)


class _Output(io.FileIO):
    """Outlives its reader, so that `| head` or a closed terminal loses none of the work."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            is_hung_up = error.errno == errno.EIO and stat.S_ISCHR(os.fstat(self.fileno()).st_mode)
            # Results that cannot be written are an error, but notes are not.
            if error.errno == errno.EPIPE or is_hung_up or self.fileno() == 2:
                return len(data)
            raise


def report(error: BaseException) -> int:
    """Print the one line, and give the exit status."""
    print(f"error: {in_words(error)}", file=sys.stderr, flush=True)
    return 2


def in_words(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return machine_trouble(error) or str(error)


def command(main: Callable[[], Optional[int]]) -> Callable[[], None]:
    """Makes `main` a program: UTF-8 under any locale, and one line for a user's mistake."""
    @functools.wraps(main)
    def run() -> None:
        sys.stdout, sys.stderr = (
            io.TextIOWrapper(io.BufferedWriter(_Output(stream, "w", closefd=False)), "utf-8",
                             "surrogateescape", line_buffering=True) for stream in (1, 2))
        # Every write is atomic, so Ctrl-C can simply end the process. Trainers checkpoint first.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        try:
            status = main()
        except Exception as error:
            if not (isinstance(error, (UserError, OSError)) or machine_trouble(error)):
                raise
            status = report(error)
        sys.exit(status)
    return run
