"""CNTK's learners, by the step that they really take, and one update of a network."""
import contextlib
from typing import Any, Dict, List, Mapping, Optional, Sequence

import numpy as np

from cntk_common import collective, tuned
from cntk_common.engine import C, Function, Learner, Variable, runtime
from cntk_common.loading import native
from support import ranks

Inputs = Dict[str, np.ndarray]


def _by_name(parameters: Sequence[Variable]) -> List[Variable]:
    """A learner's checkpoint knows its parameters only by their order."""
    return sorted(parameters, key=lambda parameter: parameter.name)


def adam_rate(step: float) -> Any:
    """CNTK divides a plain number by the batch size, although Adam's step has no such scale."""
    return C.learning_parameter_schedule_per_sample(step)


def adam(parameters: Sequence[Variable], step: float, beta1: float, beta2: float,
         clip: Optional[float] = None) -> Learner:
    """Works on the gradient summed over the batch, cut off at `clip` times the batch size."""
    return C.adam(_by_name(parameters), adam_rate(step), C.momentum_schedule(beta1),
                  variance_momentum=C.momentum_schedule(beta2),
                  gradient_clipping_threshold_per_sample=clip or np.inf,
                  gradient_clipping_with_truncation=True)


def sgd_rate(step: float) -> Any:
    """Per batch, so that it multiplies the mean gradient."""
    return C.learning_parameter_schedule(step)


def sgd(parameters: Sequence[Variable], step: float, momentum: float) -> Learner:
    return C.momentum_sgd(_by_name(parameters), sgd_rate(step), C.momentum_schedule(momentum),
                          unit_gain=False)


def _means_over_ranks(arrays: Mapping[str, np.ndarray]) -> Dict[str, float]:
    if not arrays:
        return {}
    sizes = [array.size for array in arrays.values()]
    sums, counts = np.split(collective.total(
        [*(float(array.mean()) * array.size for array in arrays.values()), *sizes]), 2)
    return dict(zip(arrays, (sums / counts).tolist()))


class Update:
    """One step of `learner` on `loss`, across all ranks. Inputs are given by their names."""

    def __init__(self, loss: Function, learner: Learner, metric: Optional[Function] = None,
                 **watched: Function) -> None:
        self.stock_loss, self.learner = loss, learner
        fast = tuned.for_training(loss, *([metric] if metric else []), *watched.values())
        self.loss, self._metric = fast[0], fast[1] if metric else None
        self.watched = dict(zip(watched, fast[len(fast) - len(watched):]))
        model = C.combine(list(self.watched.values())) if watched else None
        with native.silenced():  # a note that the other network's parameters are not learned
            if ranks.count() > 1:
                learner = C.train.distributed.data_parallel_distributed_learner(learner)
            self._trainer = C.Trainer(model, (self.loss, self._metric), [learner])

    def feed(self, inputs: Inputs) -> Dict[Variable, np.ndarray]:
        return {variable: inputs[variable.name] for variable in self.loss.arguments}

    def __call__(self, **inputs: np.ndarray) -> Dict[str, float]:
        """The whole batch's means of the loss, the metric and each watched output, before the step."""
        outputs = {name: function.output for name, function in self.watched.items()}
        feed = {variable: tuned.lent(batch) for variable, batch in self.feed(inputs).items()}
        with contextlib.ExitStack() as stack:
            # The first step says whether NCCL is in use, which on a CPU is no news.
            if ranks.count() > 1 and not runtime.gpu and not self._trainer.total_number_of_samples_seen:
                stack.enter_context(native.silenced())
            result = self._trainer.train_minibatch(feed, outputs=list(outputs.values()))
        means = _means_over_ranks({name: result[1][output] for name, output in outputs.items()})
        if self._metric:
            means["metric"] = self._trainer.previous_minibatch_evaluation_average
        return {"loss": self._trainer.previous_minibatch_loss_average, **means}
