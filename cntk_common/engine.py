"""`C` is CNTK, loaded on first use: after the flags are read, and never for `--help`."""
import argparse
import ctypes
import os
from typing import TYPE_CHECKING, Any, Optional, Sequence

import numpy as np

from cntk_common import devices
from cntk_common.loading import native
from support import cli, machine, ranks
from support.errors import UserError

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
        self.threads = _thread_count()
        usable, note = ([], "") if device == "cpu" else devices.usable_gpus(device, devices.list_gpus())
        if note:
            cli.note(note)
        self.tuned = not (plain or usable)
        if not usable:
            return
        # Each rank sees all the cards. If each called its own card 0, NCCL would take them for one.
        visible = usable if ranks.count() > 1 else usable[:1]
        place = ranks.local_rank() % len(visible)
        self._cntk = self._load(visible)
        try:
            _use_gpu(self._cntk, place)
            self.gpu = visible[place]
        except (RuntimeError, ValueError) as error:
            reason = f"CUDA 10 cannot use {visible[place].name} ({str(error).strip().splitlines()[0]})"
            if device == "gpu" or ranks.count() > 1:  # ranks cannot part ways
                raise UserError(f"{reason}; use --device cpu") from None
            cli.note(f"Using the CPU: {reason}.")
            self.tuned = not plain
            _use_cpu(self._cntk)
        self._finish_loading()

    @property
    def description(self) -> str:
        if self.gpu:
            return self.gpu.name
        return f"CPU, {self.threads} thread(s), {self.path}"

    @property
    def path(self) -> str:
        """What computes. Each rounds in its own way, so cached results are kept apart by it."""
        return "gpu" if self.gpu else "tuned" if self.tuned else "plain"

    def _load(self, visible: Sequence[devices.Gpu]) -> Any:
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(gpu.id for gpu in visible)
        self.threads = self.threads or _thread_count()
        os.environ["OMP_NUM_THREADS"] = str(self.threads)
        if self.tuned:
            _tune_process()
        cntk = native.import_cntk()
        cntk.logging.set_trace_level(cntk.logging.TraceLevel.Error)
        return cntk

    def _finish_loading(self) -> None:
        with native.silenced():
            self._cntk.use_default_device()
            if ranks.count() > 1:
                self._cntk.train.distributed.Communicator.rank()  # joins the job, talking at length
        self._cntk.cntk_py.set_max_num_cputhreads(self.threads)  # it would override OMP_NUM_THREADS

    def cntk(self) -> Any:
        if self._cntk is None:
            self._cntk = self._load(visible=[])
            _use_cpu(self._cntk)
            self._finish_loading()
        return self._cntk


def _use_cpu(cntk: Any) -> None:
    with native.silenced():
        cntk.try_set_default_device(cntk.cpu())


def _use_gpu(cntk: Any, place: int) -> None:
    with native.silenced():
        card = cntk.gpu(place)
        cntk.NDArrayView((1,), np.float32, card)  # the first call that really needs the card
        if not cntk.try_set_default_device(card):
            raise RuntimeError("it is taken")
    cntk.cntk_py.force_deterministic_algorithms()  # or cuDNN picks by timing, and a resume is not exact


def add_flags(flags: argparse.ArgumentParser) -> None:
    """The two that `runtime.configure` takes."""
    flags.add_argument("--device", choices=["auto", "cpu", "gpu"], default="auto",
                       help="auto takes a GPU that CNTK supports, else the CPU (default %(default)s)")
    flags.add_argument("--plain", action="store_true", help="stock CNTK, with no speed-ups")


def _thread_count() -> int:
    sharers, asked = ranks.claim_cores(), os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdigit() and int(asked) else max(1, machine.core_count() // sharers)


def _tune_process() -> None:
    cpu_type = devices.mkl_cpu_type(machine.cpu_features())
    if cpu_type:
        os.environ.setdefault("MKL_DEBUG_CPU_TYPE", cpu_type)
    # Idle threads spin for 200 ms by default, on the cores that prepare the next batch.
    os.environ.setdefault("KMP_BLOCKTIME", "5")
    # Reuse freed activations: fresh pages from the kernel cost more than the arithmetic on them.
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, 2 ** 31 - 1)


class _LazyCntk:
    def __getattr__(self, name: str) -> Any:
        # Introspection should not load a gigabyte of libraries.
        if name.startswith("_") and name != "__version__":
            raise AttributeError(name)
        return getattr(runtime.cntk(), name)


runtime = Runtime()
C: Any = _LazyCntk()
