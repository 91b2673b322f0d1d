"""Imported first by each command, before any library that the wrong Python would lack."""
import importlib.util
import os
import site
import sys

# What `pip install --user` left for another Python 3.6 would hide the environment's own packages. It stays
# on the path, at the end, since this project itself may be installed there.
_USER_SITE = os.path.abspath(site.getusersitepackages())
sys.path.sort(key=lambda folder: folder.startswith(_USER_SITE))

if sys.version_info[:2] != (3, 6) or importlib.util.find_spec("cntk") is None:
    sys.stderr.write(
        "error: this needs Python 3.6 with CNTK, and {} is not that. Run `conda env create` "
        "once, then `conda activate cntk-dcgan`.\n".format(sys.executable))
    sys.exit(2)

from support.machine import cpu_features  # noqa: E402

# NumPy 1.17's OpenBLAS takes CPUs newer than itself for ones of 2007. It reads this as it loads.
if {"avx2", "fma"} <= cpu_features():
    os.environ.setdefault("OPENBLAS_CORETYPE", "Haswell")
