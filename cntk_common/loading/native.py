"""Makes CNTK's wheel of 2019 load on a Linux of today, without writing to the environment."""
import contextlib
import ctypes
import importlib
import importlib.util
import os
import sys
import tempfile
import types
import warnings
from pathlib import Path
from typing import Any, Iterator

from cntk_common.loading import elf
from support.errors import UserError

_EMPTY_STRING = ctypes.c_char()
_NO_DRIVER = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 9)  # NVML_ERROR_DRIVER_NOT_LOADED
_NO_TEXT = ctypes.CFUNCTYPE(ctypes.c_void_p)(lambda: ctypes.addressof(_EMPTY_STRING))


def load_library(name: str) -> ctypes.CDLL:
    """Load one of the conda environment's libraries by path, so that activation is not needed."""
    path = Path(sys.base_prefix, "lib", name)
    if not path.exists():
        raise UserError(f"{path} is missing; build the environment with `conda env create`")
    return ctypes.CDLL(str(path), os.RTLD_GLOBAL)


def _claim(soname: str, **functions: Any) -> None:
    """Tell the dynamic linker that a library of this name is already loaded."""
    addresses = {name: ctypes.cast(function, ctypes.c_void_p).value or 0
                 for name, function in functions.items()}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, soname).write_bytes(elf.library(soname, addresses))
        ctypes.CDLL(os.path.join(folder, soname))


def wheel_library(name: str) -> ctypes.CDLL:
    """One of the libraries that come inside CNTK's wheel."""
    spec: Any = importlib.util.find_spec("cntk")
    return ctypes.CDLL(str(Path(spec.origin).parent / "libs" / name), os.RTLD_GLOBAL | os.RTLD_LAZY)


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Drop what CNTK's C++ prints, whatever its trace level."""
    originals = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with open(os.devnull, "wb") as nowhere:
            for stream in originals:
                os.dup2(nowhere.fileno(), stream)
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        for stream, original in originals.items():
            os.dup2(original, stream)
            os.close(original)


def import_cntk() -> Any:
    load_library("libpython3.6m.so.1.0")
    load_library("libcudnn.so.7")  # 7.6; the wheel would prefer its own 7.3
    # Open MPI 3 has the symbols of the Open MPI 1 that CNTK was linked to, under a newer name.
    load_library("libmpi.so.40")
    load_library("libmpi_cxx.so.40")
    _claim("libmpi.so.12")
    _claim("libmpi_cxx.so.1")
    try:
        ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:  # MPI training asks for these even on a CPU. The rest is bound lazily, so never.
        _claim("libnvidia-ml.so.1", nvmlInit_v2=_NO_DRIVER, nvmlShutdown=_NO_DRIVER, nvmlErrorString=_NO_TEXT)
    # First in line, so that oneDNN shares CNTK's threads instead of competing with them.
    wheel_library("libiomp5.so")

    # CNTK's start-up checks run ldconfig in a shell a dozen times, only to give false warnings.
    checks: Any = types.ModuleType("cntk.cntk_py_init")
    checks.cntk_check_distro_info = checks.cntk_check_libs = lambda: None
    sys.modules[checks.__name__] = checks

    os.environ.setdefault("PATH", os.defpath)  # CNTK appends to it
    flags = sys.getdlopenflags()
    sys.setdlopenflags(os.RTLD_LAZY)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return importlib.import_module("cntk")
    finally:
        sys.setdlopenflags(flags)
