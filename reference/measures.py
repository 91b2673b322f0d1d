"""How far a port's tensor is from ours, by each of a fixture's measures."""
from typing import Any, Dict, Optional, Tuple

import numpy as np

from reference.fixture import Tensors


def value_error(expected: np.ndarray, actual: np.ndarray, scale: float) -> float:
    """The largest difference, as a share of the tensor's scale."""
    return float(np.abs(actual - expected).max() / scale)


def length_error(expected: np.ndarray, actual: np.ndarray, scale: float) -> float:
    """The same by root mean squares, which a few entries cannot dominate."""
    return float(np.sqrt(np.mean(np.square(actual - expected))) / scale)


def step_error(start: np.ndarray, expected: np.ndarray, actual: np.ndarray) -> Tuple[float, str]:
    """Of the change in the weights: beside the weights themselves, any step looks right."""
    wanted, taken = np.linalg.norm(expected - start), np.linalg.norm(actual - start)
    rounding = np.spacing(np.abs(expected).astype(np.float32))
    miss = np.linalg.norm(np.maximum(np.abs(actual - expected) - rounding, 0))
    if not wanted:
        return (np.inf if miss else 0.0), "should not have moved"
    return float(miss / wanted), f"of its step, which is {taken / wanted:.3g} times as long as ours"


def distribution_error(expected: np.ndarray, actual: np.ndarray) -> Tuple[float, str]:
    """Kolmogorov and Smirnov's: the largest gap between the shares that lie under any value."""
    both = np.concatenate([expected.ravel(), actual.ravel()])
    ours, theirs = (np.searchsorted(np.sort(each, None), both, "right") / each.size
                    for each in (expected, actual))
    return float(np.abs(ours - theirs).max()), (
        f"in distribution, with mean {actual.mean():.2g} and deviation {actual.std():.2g} against our "
        f"{expected.mean():.2g} and {expected.std():.2g}")


def _fault_of_draws(measure: str, actual: np.ndarray) -> Optional[str]:
    rows = actual.reshape(-1, actual.shape[-1])
    if measure == "order" and not (np.sort(rows) == np.arange(rows.shape[1])).all():
        return "does not take every picture once in each epoch"
    if measure == "order" and (np.diff(rows) == 1).mean() > 0.5:
        return "is not shuffled"
    if len(np.unique(rows, axis=0)) < len(rows):
        return "is the same in two epochs" if measure == "order" else "has the same noise twice"
    return None


def judge(check: Dict[str, Any], inputs: Tensors, expected: Tensors,
          actual: Tensors) -> Tuple[float, str]:
    name = check["name"]
    if name not in actual:
        return np.inf, "is missing"
    if actual[name].shape != expected[name].shape:
        return np.inf, f"has shape {actual[name].shape}, not {expected[name].shape}"
    if actual[name].dtype.kind not in "fiu" or not np.isfinite(actual[name]).all():
        return np.inf, "holds NaN, infinity or something other than numbers"
    ours, theirs = expected[name].astype(np.float64), actual[name].astype(np.float64)
    fault = _fault_of_draws(check["measure"], theirs) if check["measure"] in ("order", "noise") else None
    if fault or check["measure"] == "order":
        return (np.inf, fault) if fault else (0.0, "is shuffled anew in each epoch")
    if check["measure"] in ("distribution", "noise"):
        error, words = distribution_error(ours, theirs)
    elif check["measure"] == "step":
        judged = expected[check["judged"]] if "judged" in check else np.ones(ours.shape, bool)
        error, words = step_error(inputs[check["start"]][judged], ours[judged], theirs[judged])
    else:
        measure = value_error if check["measure"] == "largest" else length_error
        error, words = measure(ours, theirs, check["scale"]), "of its scale"
    return error, f"differs by {error:.2g} {words} (allowed: {check['tolerance']:g})"
