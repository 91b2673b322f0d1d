"""Differentiable translation (Zhao et al. 2020).

D sees real and fake pictures only after a random shift, so it cannot learn a small data set by heart.
G's gradient comes back through the shift, so G does not learn to imitate it.
"""
import numpy as np

from cntk_common.engine import C, Function


def shift_matrices(shifts: np.ndarray, size: int) -> np.ndarray:
    """(n, 2) pixels to the right and down -> (n, 2, size, size)"""
    distinct, places = np.unique(shifts, return_inverse=True)
    choices = np.stack([np.eye(size, k=shift, dtype=np.float32) for shift in distinct])
    return choices[places.reshape(shifts.shape)]


def translated(pictures: Function, shifts: Function) -> Function:
    """As two matrix products, since CNTK cannot slice sample by sample. Grey fills the gap."""
    for axis in range(2):
        pictures = C.swapaxes(C.times(pictures, C.reshape(shifts[axis], shifts.shape[1:])), 1, 2)
    return pictures
