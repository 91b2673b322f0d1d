"""Say where a port first differs from a fixture. Needs only NumPy, on Python 3.6 or later."""
from pathlib import Path
from typing import Any, Dict, Iterator, Optional, Tuple

import numpy as np

from reference import fixture
from reference.fixture import Tensors
from support import cli, files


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
    if check["measure"] == "step":
        judged = expected[check["judged"]] if "judged" in check else np.ones(ours.shape, bool)
        error, words = step_error(inputs[check["start"]][judged], ours[judged], theirs[judged])
    else:
        measure = value_error if check["measure"] == "largest" else length_error
        error, words = measure(ours, theirs, check["scale"]), "of its scale"
    return error, f"differs by {error:.2g} {words} (allowed: {check['tolerance']:g})"


def verdicts(expected_folder: Path, actual_folder: Path) -> Iterator[Tuple[str, bool, str]]:
    """Each tensor's name, whether it passes, and why, in order of computation."""
    checks = fixture.read_description(expected_folder)["checks"]
    tensors = [files.read_npz(path) for path in (
        expected_folder / fixture.INPUTS, expected_folder / fixture.RESULTS, actual_folder / fixture.RESULTS)]
    for check in checks:
        error, words = judge(check, *tensors)
        yield check["name"], error <= check["tolerance"], words


@cli.command
def main() -> Optional[int]:
    flags = cli.Parser("reference.compare", __doc__, "fixtures/dcgan my_port_results")
    flags.add_argument("expected", type=cli.path, metavar="EXPECTED_DIR", help="from reference.export")
    flags.add_argument("actual", type=cli.path, metavar="ACTUAL_DIR", help="with the port's results.npz")
    flags.add_argument("--all", action="store_true", help="print every tensor's difference")
    arguments = flags.parse_args()
    results = list(verdicts(arguments.expected, arguments.actual))
    if arguments.all:
        for name, passes, words in results:
            print(f"{'ok  ' if passes else 'FAIL'} {name} {words}")
    for agreed, (name, passes, words) in enumerate(results):
        if not passes:
            print(f"First difference: {name} {words}. The {agreed} tensors before it agree.")
            return 1
    print(f"All {len(results)} tensors agree.")
    return None


if __name__ == "__main__":
    main()
