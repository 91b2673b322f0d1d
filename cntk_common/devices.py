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

# Runs in a process of its own: CUDA reads CUDA_VISIBLE_DEVICES once, and we have yet to set it.
_LIST_GPUS = """
import ctypes, json
cuda, count, gpus = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), []
if cuda.cuInit(0) == 0 and cuda.cuDeviceGetCount(ctypes.byref(count)) == 0:
    for index in range(count.value):
        name = ctypes.create_string_buffer(256)
        device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
        cuda.cuDeviceGet(ctypes.byref(device), index)
        cuda.cuDeviceGetName(name, len(name), device)
        cuda.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), device)
        gpus.append([name.value.decode(), major.value, minor.value])
print(json.dumps(gpus))
"""


class Gpu(NamedTuple):
    id: str  # as CUDA_VISIBLE_DEVICES spells it
    name: str
    capability: Tuple[int, int]


def list_gpus() -> List[Gpu]:
    """The cards that the driver shows to this process."""
    try:
        ctypes.CDLL("libcuda.so.1")
        found = json.loads(subprocess.check_output([sys.executable, "-c", _LIST_GPUS], timeout=60))
    except (OSError, subprocess.SubprocessError):
        return []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    ids = visible.split(",") if visible else [str(index) for index in range(len(found))]
    return [Gpu(id_, name, (major, minor)) for id_, (name, major, minor) in zip(ids, found)]


def choose_gpu(wish: str, gpus: Sequence[Gpu], local_rank: int = 0) -> Tuple[Optional[Gpu], str]:
    """The card for `--device auto` or `gpu` (None is the CPU), and a note if one is passed over."""
    usable = [gpu for gpu in gpus if OLDEST_CAPABILITY <= gpu.capability <= NEWEST_CAPABILITY]
    if wish == "gpu" and not gpus:
        raise UserError("no NVIDIA GPU with a working driver was found; use --device cpu")
    if usable or wish == "gpu":
        candidates = usable or gpus
        return candidates[local_rank % len(candidates)], ""
    if not gpus:
        return None, ""
    major, minor = gpus[0].capability
    return None, (f"Using the CPU: {gpus[0].name} has compute capability {major}.{minor}. CNTK "
                  "supports 3.0 to 7.5 and freezes on newer cards; --device gpu insists.")


def mkl_cpu_type(features: Set[str]) -> Optional[str]:
    """The MKL_DEBUG_CPU_TYPE without which MKL 2018 ignores the vector units of non-Intel CPUs."""
    if "GenuineIntel" in features or not {"avx2", "fma", "bmi1", "bmi2"} <= features:
        return None
    return "7" if {"avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl"} <= features else "5"
