"""Which card, or which of the CPU's instructions, CNTK should use. Nothing here loads CNTK."""
import ctypes
import json
import os
import subprocess
import sys
from typing import List, NamedTuple, Optional, Sequence, Set, Tuple

from support.errors import UserError

# CUDA 10.0 has code for these. CNTK is known to freeze on newer cards (microsoft/CNTK#3848).
OLDEST_CAPABILITY, NEWEST_CAPABILITY = (3, 0), (7, 5)
OLDEST_DRIVER = 10000  # by the newest CUDA that it runs, as CUDA counts: 10.0

# Runs in a process of its own: CUDA reads CUDA_VISIBLE_DEVICES once, and we have yet to set it.
_LIST_GPUS = """
import ctypes, json
cuda, count, driver, gpus = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_int(), []
cuda.cuDriverGetVersion(ctypes.byref(driver))
if cuda.cuInit(0) == 0 and cuda.cuDeviceGetCount(ctypes.byref(count)) == 0:
    for index in range(count.value):
        name = ctypes.create_string_buffer(256)
        device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
        cuda.cuDeviceGet(ctypes.byref(device), index)
        cuda.cuDeviceGetName(name, len(name), device)
        cuda.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), device)
        gpus.append([name.value.decode(), major.value, minor.value, driver.value])
print(json.dumps(gpus))
"""


class Gpu(NamedTuple):
    id: str  # as CUDA_VISIBLE_DEVICES spells it
    name: str
    capability: Tuple[int, int]
    driver: int = OLDEST_DRIVER

    @property
    def fault(self) -> Optional[str]:
        """Why CNTK should not use it."""
        if not OLDEST_CAPABILITY <= self.capability <= NEWEST_CAPABILITY:
            return ("{} has compute capability {}.{}. CNTK supports 3.0 to 7.5 and freezes on newer cards"
                    .format(self.name, *self.capability))
        if self.driver < OLDEST_DRIVER:
            return (f"the driver of {self.name} runs CUDA {self.driver // 1000}.{self.driver % 1000 // 10}, "
                    "and CNTK needs 10.0; install driver 410 or later")
        return None


def list_gpus() -> List[Gpu]:
    """The cards that the driver shows to this process."""
    if "CUDA_VISIBLE_DEVICES" not in os.environ:
        os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")  # NCCL looks a card's number up in NVML
    try:
        ctypes.CDLL("libcuda.so.1")
        found = json.loads(subprocess.check_output([sys.executable, "-c", _LIST_GPUS], timeout=60))
    except (OSError, subprocess.SubprocessError):
        return []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    ids = visible.split(",") if visible else [str(index) for index in range(len(found))]
    return [Gpu(id_, name, (major, minor), driver) for id_, (name, major, minor, driver) in zip(ids, found)]


def usable_gpus(wish: str, gpus: Sequence[Gpu]) -> Tuple[List[Gpu], str]:
    """The cards for `--device auto` or `gpu` (none is the CPU), and a note if they are passed over."""
    if wish == "gpu" and not gpus:
        raise UserError("no NVIDIA GPU with a working driver was found; use --device cpu")
    if wish == "gpu" and gpus[0].driver < OLDEST_DRIVER:
        raise UserError(f"{gpus[0].fault}, or use --device cpu")
    usable = [gpu for gpu in gpus if not gpu.fault]
    if usable or wish == "gpu":
        return usable or list(gpus), ""
    if not gpus:
        return [], ""
    insisting = "; --device gpu insists" if gpus[0].driver >= OLDEST_DRIVER else ""
    return [], f"Using the CPU: {gpus[0].fault}{insisting}."


def mkl_cpu_type(features: Set[str]) -> Optional[str]:
    """The MKL_DEBUG_CPU_TYPE without which MKL 2018 ignores the vector units of non-Intel CPUs."""
    if "GenuineIntel" in features or not {"avx2", "fma", "bmi1", "bmi2"} <= features:
        return None
    return "7" if {"avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl"} <= features else "5"
