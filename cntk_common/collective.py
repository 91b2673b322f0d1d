"""Numbers that all ranks of an MPI job compute together. Every rank must make the same calls.

CNTK starts and ends MPI, but shares only gradients and its own loss.
"""
import ctypes
from typing import Callable, List, Sequence

import numpy as np

from cntk_common.engine import C, runtime
from cntk_common.loading import native
from support import ranks


def _reduced(values: Sequence[float], operation: str) -> np.ndarray:
    mine = np.array(values, np.float64)
    if ranks.count() == 1:
        return mine
    runtime.cntk()
    mpi, result = native.load_library("libmpi.so.40"), np.empty_like(mine)
    kind, how, everyone = (ctypes.byref(ctypes.c_char.in_dll(mpi, f"ompi_mpi_{name}"))
                           for name in ("double", f"op_{operation}", "comm_world"))
    mpi.MPI_Allreduce(mine.ctypes, result.ctypes, ctypes.c_int(mine.size), kind, how, everyone)
    return result


def total(values: Sequence[float]) -> np.ndarray:
    return _reduced(values, "sum")


def largest(number: int) -> int:
    return int(_reduced([number], "max")[0])


def from_writer(compute: Callable[[], Sequence[float]], count: int) -> List[float]:
    """The `count` numbers that rank 0 alone computes."""
    return total(compute() if ranks.is_writer() else [0] * count).tolist()


def leave_job() -> None:
    """Tell MPI that this rank ended well. Any other exit makes `mpiexec` end the whole job."""
    if ranks.count() > 1:
        with native.silenced():
            C.train.distributed.Communicator.finalize()
