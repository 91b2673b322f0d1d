"""Progress bars, and notes beside them."""
import functools
import sys
from typing import Any, Iterable, Optional

from tqdm import tqdm

from support import ranks


def bar(items: Optional[Iterable[Any]], title: str, **options: Any) -> tqdm:
    """On standard error. In a log file it is redrawn twice a minute, not twice a second."""
    pause = 0.5 if sys.stderr.isatty() else 30
    return tqdm(items, title, mininterval=pause, maxinterval=4 * pause, delay=pause, smoothing=0.05,
                dynamic_ncols=True, disable=not ranks.is_writer(), **options)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"


def write(message: str) -> None:
    """A note that leaves the bars whole."""
    if not ranks.is_writer():
        return
    if sys.stderr.isatty():
        tqdm.write(message, file=sys.stderr)
    else:
        print(message, file=sys.stderr)


write_once = functools.lru_cache(maxsize=None)(write)
