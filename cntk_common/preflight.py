"""Imported first by each command, before any library that the wrong Python would lack."""
import importlib.util
import os
import sys

if sys.version_info[:2] != (3, 6) or importlib.util.find_spec("cntk") is None:
    sys.stderr.write(
        "error: this needs Python 3.6 with CNTK, and {} is not that. Run `conda env create` "
        "once, then `conda activate cntk-dcgan`.\n".format(sys.executable))
    sys.exit(2)

from support.machine import cpu_features  # noqa: E402

# NumPy 1.17's OpenBLAS takes CPUs newer than itself for ones of 2007. It reads this as it loads.
if {"avx2", "fma"} <= cpu_features():
    os.environ.setdefault("OPENBLAS_CORETYPE", "Haswell")
