"""What is likely wrong with a port, from the first tensor in which it differs."""
import itertools
import re
from typing import Any, Iterator, Mapping, Optional, Tuple

import numpy as np

from reference import numpy_layers
from reference.fixture import Tensors

_CLOSE = 0.02  # of the root mean square
# Where nothing more exact can be said. The first whose pattern fits the tensor's name counts.
_BY_NAME = {
    "initial/": "the initial weights are your framework's defaults, not ours",
    "draws/z": "z is not drawn afresh, from a standard normal, for every step of D and of G",
    "draws/order": "the pictures are not shuffled anew for every epoch",
    "pipeline/x": "the crop or the scaling is not ours",
    r"probe/.*\.variance": "its batch norm gives the biased variance, or is not per channel",
    "probe/D_loss": "the loss's signs differ, or real and fake pictures pass batch norm together",
    r"probe/gradient/D_out\.weight": "a term of the loss, such as the penalty, has no gradient",
    "inference/": "the statistics are not pooled over the batches as ours are",
    "optimiser/": "Adam's beta2 or its clipping is not ours",
    "epsilon/": "Adam's epsilon is added after the bias correction, and CNTK adds it before",
    "anchors/": "the principal components are not scaled to unit variance, or their signs are not ours",
}


def _is_close(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and bool(np.linalg.norm(a - b) <= _CLOSE * np.linalg.norm(b))


def _in_proportion(name: str, ours: np.ndarray, theirs: np.ndarray, batch_size: int) -> Optional[str]:
    factor = np.vdot(ours, theirs) / (np.vdot(ours, ours) or np.inf)
    if not factor or abs(factor - 1) < _CLOSE or ours.size < 2 or not _is_close(factor * ours, theirs):
        return None
    if _is_close(theirs, -ours):
        return "its sign is the opposite of ours"
    if name.startswith("after"):
        return f"its step is {factor:.3g} times ours: the author's rate, and not the real step?"
    if _is_close(batch_size * theirs, ours):
        return f"it is 1/{batch_size} of ours: a mean, where we sum?"
    return f"it is {factor:.3g} times ours"


def _rearranged(name: str, ours: np.ndarray) -> Iterator[Tuple[str, np.ndarray]]:
    is_kernel = name.endswith(".weight")
    if name.startswith("pipeline/"):
        yield "its pictures are in [0, 1], and ours in [-1, 1]", (ours + 1) / 2
        yield "its pictures are in [0, 255], and ours in [-1, 1]", (ours + 1) * 127.5
    if ours.ndim == 4:
        noun = "kernel" if is_kernel else "picture"
        yield f"its {noun} is flipped", ours[..., ::-1, ::-1]
        yield f"its {noun}'s rows and columns are transposed", ours.swapaxes(2, 3)
        for axis in (0, 1):
            if ours.shape[axis] == 3:
                yield "its colours are swapped, red for blue", np.flip(ours, axis)
    for order in itertools.permutations(range(ours.ndim)):
        yield f"its axes are ours transposed, in the order {order}", ours.transpose(order)


def _is_shifted(ours: np.ndarray, theirs: np.ndarray) -> bool:
    inner = (..., slice(1, -1), slice(1, -1))
    return ours.ndim == 4 and min(ours.shape[2:]) > 3 and any(
        _is_close(np.roll(ours, shift, (2, 3))[inner], theirs[inner])
        for shift in itertools.product((-1, 0, 1), repeat=2) if any(shift))


def _by_values(name: str, ours: np.ndarray, theirs: np.ndarray, batch_size: int) -> Optional[str]:
    if _is_close(theirs, ours):  # then it is close to any harmless rearrangement too
        return None
    found = _in_proportion(name, ours, theirs, batch_size) if ours.shape == theirs.shape else None
    matching = (words for words, other in _rearranged(name, ours) if _is_close(theirs, other))
    found = found or next(matching, None)
    if not found and ours.shape == theirs.shape and _is_shifted(ours, theirs):
        return "it is shifted by one pixel"
    return found


def _by_layer(name: str, inputs: Tensors, expected: Tensors, actual: Tensors) -> Optional[str]:
    """A mistake inside a layer leaves no likeness to our output, so the layer is computed with each."""
    match = re.match(r"probe/(G|D_real|D_fake)/([GD]\w+)", name)
    if not match or match.group() not in actual or _is_close(actual[match.group()], expected[match.group()]):
        return None
    outputs = numpy_layers.mistaken_outputs(match.group(1), match.group(2), inputs, expected)
    return next((words for words, output in outputs if _is_close(actual[match.group()], output)), None)


def likely_cause(check: Mapping[str, Any], batch_size: int, inputs: Tensors, expected: Tensors,
                 actual: Tensors) -> Optional[str]:
    name = check["name"]
    if name not in actual or actual[name].dtype.kind not in "fiu" or not np.isfinite(actual[name]).all():
        return None
    ours, theirs = expected[name].astype(np.float64), actual[name].astype(np.float64)
    if check["measure"] == "step" and ours.shape == theirs.shape:
        ours, theirs = (weights - inputs[check["start"]] for weights in (ours, theirs))
    found = _by_layer(name, inputs, expected, actual)
    if not name.startswith(("optimiser/", "epsilon/", "initial/", "draws/")):
        found = found or _by_values(name, ours, theirs, batch_size)
    by_name = (words for pattern, words in _BY_NAME.items() if re.match(pattern, name))
    return found or (next(by_name, None) if ours.shape == theirs.shape else None)
