"""The cores and the memory that this process may use."""
import math
import os
from pathlib import Path
from typing import List, Set

from support.errors import UserError


def cpu_features() -> Set[str]:
    """The words of Linux's /proc/cpuinfo, which include the vendor and the instruction sets."""
    return set(Path("/proc/cpuinfo").read_bytes().decode("latin-1").split())


def _container_limit(name: str) -> List[int]:
    """The numbers in one of the control group's limit files; none where there is no limit."""
    path = Path("/sys/fs/cgroup", name)
    words = path.read_text().split() if path.exists() else []
    return [] if "max" in words else [int(word) for word in words]


def core_count() -> int:
    # Only Linux can tie a process to some of the cores.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _container_limit("cpu.max")
    return min(cores, math.ceil(quota[0] / quota[1])) if quota else cores


def memory_bytes() -> int:
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *_container_limit("memory.max")])


def require_memory(needed: float, what: str, mend: str) -> None:
    """Refuse at once what the kernel would otherwise kill, without a word, minutes later."""
    if needed > memory_bytes():
        raise UserError(f"{what} needs about {needed / 1e9:.0f} GB of memory and this machine has "
                        f"{memory_bytes() / 1e9:.0f}; {mend}")
