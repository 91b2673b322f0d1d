"""Runs a layer's kernels on NumPy arrays, forward and backward. Values are keyed by their uid."""
from typing import Any, Dict, List, NamedTuple, Sequence, Set, Tuple

import numpy as np
from more_itertools import unique_everseen

from cntk_common.tuned import onednn
from cntk_common.tuned.kernels import Arrays, Kernel
from cntk_common.tuned.operators import Step


class _Call(NamedTuple):
    """A step by its uids, for which CNTK is slow to ask."""

    kernel: Kernel
    reads: List[str]
    differentiated: Set[str]
    writes: str


class Program:
    def __init__(self, steps: Sequence[Step]) -> None:
        """Each step comes after those that it reads, and the last gives the output."""
        self._calls = [_Call(step.kernel, [each.uid for each in step.inputs],
                             {each.uid for each in step.differentiated}, step.output.uid) for step in steps]
        self._last_reader = {uid: call for call in self._calls for uid in call.reads}
        written = {call.writes for call in self._calls}
        self.inputs = list(unique_everseen(
            (each for step in steps for each in step.inputs if each.uid not in written), lambda v: v.uid))
        self.uids = [each.uid for each in self.inputs]
        self.differentiated = {uid for call in self._calls for uid in call.differentiated}

    def release(self) -> None:
        self._calls.clear()
        self._last_reader.clear()

    def forward(self, inputs: Arrays, training: bool) -> Tuple[np.ndarray, List[Any]]:
        """The output, and in training what `backward` will need."""
        values, kept = dict(zip(self.uids, inputs)), []
        for call in self._calls:
            x, *operands = (values[uid] for uid in call.reads)
            values[call.writes], saved = call.kernel.forward(x, operands)
            if training:
                kept.append(saved)
            for uid in call.reads:
                if self._last_reader[uid] is call:
                    values.pop(uid, None)
        return values[self._calls[-1].writes], kept

    def backward(self, kept: List[Any], dy: np.ndarray, wanted: Set[str]) -> Dict[str, np.ndarray]:
        """The gradients of the `wanted` inputs. It empties `kept` as it goes, to free the memory."""
        needed = set(wanted)
        for call in self._calls:
            if needed & call.differentiated:
                needed.add(call.writes)
        gradients = {self._calls[-1].writes: dy} if self._calls[-1].writes in needed else {}
        for call in reversed(self._calls):
            saved = kept.pop()
            if call.writes not in gradients:
                continue
            needs = [uid in needed for uid in call.reads]
            parts = call.kernel.backward(saved, gradients.pop(call.writes), needs)
            for uid, is_needed, part in zip(call.reads, needs, parts):
                if is_needed and part is not None:
                    gradients[uid] = onednn.total(gradients[uid], part) if uid in gradients else part
        return gradients
