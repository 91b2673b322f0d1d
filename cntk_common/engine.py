"""`C` is CNTK, loaded on first use: after the flags are read, and never for `--help`."""
import argparse
import ctypes
import os
import sys
from typing import TYPE_CHECKING, Any, Optional

from cntk_common import devices
from cntk_common.loading import native
from support import machine, ranks

if TYPE_CHECKING:
    from cntk import Function, Learner, Trainer, Variable
else:
    Function = Learner = Trainer = Variable = Any

__all__ = ["C", "Function", "Learner", "Trainer", "Variable", "add_flags", "runtime"]

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from <malloc.h>


class Runtime:
    """The choices that cannot change once CNTK is loaded."""

    def __init__(self) -> None:
        self.gpu: Optional[devices.Gpu] = None
        self.tuned = True
        self.threads = 0
        self._cntk: Any = None

    def configure(self, device: str, plain: bool) -> None:
        if device != "cpu":
            self.gpu, note = devices.choose_gpu(device, devices.list_gpus(), ranks.local_rank())
            if note and ranks.is_writer():
                print(note, file=sys.stderr)
        self.tuned = not plain and self.gpu is None
        self.threads = _thread_count()

    @property
    def description(self) -> str:
        if self.gpu:
            return self.gpu.name
        return f"CPU, {self.threads} thread(s), {self.path}"

    @property
    def path(self) -> str:
        """What computes. Each rounds in its own way, so cached results are kept apart by it."""
        return "gpu" if self.gpu else "tuned" if self.tuned else "plain"

    def cntk(self) -> Any:
        if self._cntk is None:
            os.environ["CUDA_VISIBLE_DEVICES"] = self.gpu.id if self.gpu else ""
            self.threads = self.threads or _thread_count()
            os.environ["OMP_NUM_THREADS"] = str(self.threads)
            if self.tuned:
                _tune_process()
            cntk = native.import_cntk()
            cntk.logging.set_trace_level(cntk.logging.TraceLevel.Error)
            with native.silenced():
                cntk.try_set_default_device(cntk.gpu(0) if self.gpu else cntk.cpu())
                cntk.use_default_device()
                if ranks.count() > 1:
                    cntk.train.distributed.Communicator.rank()  # joins the job, talking at length
            cntk.cntk_py.set_max_num_cputhreads(self.threads)  # it would override OMP_NUM_THREADS
            self._cntk = cntk
        return self._cntk


def add_flags(flags: argparse.ArgumentParser) -> None:
    """The two that `runtime.configure` takes."""
    flags.add_argument("--device", choices=["auto", "cpu", "gpu"], default="auto",
                       help="auto takes a GPU that CNTK supports, else the CPU")
    flags.add_argument("--plain", action="store_true", help="stock CNTK, with no speed-ups")


def _thread_count() -> int:
    sharers, asked = ranks.claim_cores(), os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdigit() and int(asked) else max(1, machine.core_count() // sharers)


def _tune_process() -> None:
    cpu_type = devices.mkl_cpu_type(machine.cpu_features())
    if cpu_type:
        os.environ.setdefault("MKL_DEBUG_CPU_TYPE", cpu_type)
    # Idle threads spin for 200 ms by default, on the cores that prepare the next batch.
    os.environ.setdefault("KMP_BLOCKTIME", "1")
    # Reuse freed activations: fresh pages from the kernel cost more than the arithmetic on them.
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, 2 ** 31 - 1)


class _LazyCntk:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # introspection should not load a gigabyte of libraries
            raise AttributeError(name)
        return getattr(runtime.cntk(), name)


runtime = Runtime()
C: Any = _LazyCntk()
