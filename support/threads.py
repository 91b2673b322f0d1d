"""Work that is spread over cores, or done ahead of time."""
import collections
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Callable, Deque, Iterable, Iterator, Optional, TypeVar

from support import machine

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(work: Callable[[Item], Result], items: Iterable[Item],
              threads: Optional[int] = None, ahead: int = 2) -> Iterator[Result]:
    """`map` on other threads, in order, and never more than `ahead` results a thread early."""
    threads = threads or machine.core_count()
    waiting: Deque[Future] = collections.deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > ahead * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
