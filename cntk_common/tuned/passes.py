"""Ways to make a layer's steps cheaper. Each pass gives new steps that compute the same.

Any of them may be left out. To add one, write a function of the same form and list it at the end.
"""
import collections
from typing import Callable, Optional, Sequence

import numpy as np
from more_itertools import first

from cntk_common.engine import Variable
from cntk_common.layers import fold_batch_norm
from cntk_common.tuned import dnnl
from cntk_common.tuned.convolution import Convolution, FrozenConvolution
from cntk_common.tuned.kernels import (Activate, Activation, BatchNorm, Bias, Fusable, Fused,
                                       InferenceBatchNorm)
from cntk_common.tuned.operators import Step

Steps = Sequence[Step]
Pass = Callable[[Steps], Steps]


def _merged(steps: Steps, merge: Callable[[Step, Step], Optional[Step]]) -> Steps:
    """Offers `merge` each step with the next, if that alone reads it. It gives one to do both, or none."""
    readers = collections.Counter(variable.uid for step in steps for variable in step.inputs)
    result = [steps[0]]
    for step in steps[1:]:
        is_only_reader = step.source.uid == result[-1].output.uid and readers[step.source.uid] == 1
        both = merge(result[-1], step) if is_only_reader else None
        result = [*result[:-1], both._replace(output=step.output)] if both else [*result, step]
    return result


def _value(weight: Variable) -> np.ndarray:
    return (weight.as_parameter() if weight.is_parameter else weight.as_constant()).value


def merge_bias(steps: Steps) -> Steps:
    """A convolution adds the bias that follows it."""
    def merge(one: Step, other: Step) -> Optional[Step]:
        unbiased = isinstance(one.kernel, Convolution) and len(one.operands) == 1
        if unbiased and isinstance(other.kernel, Bias):
            return one._replace(operands=[*one.operands, *other.operands])
        return None
    return _merged(steps, merge)


def freeze_weights(steps: Steps) -> Steps:
    """A convolution keeps the weights of this moment."""
    def frozen(step: Step) -> Step:
        if not isinstance(step.kernel, Convolution):
            return step
        weights, *biases = map(_value, step.operands)
        bias = biases[0].ravel() if biases else np.zeros(first(step.kernel.methods).window.output[0], "f")
        return step._replace(kernel=FrozenConvolution(step.kernel.methods, weights, bias), operands=())
    return [frozen(step) for step in steps]


def fold_statistics(steps: Steps) -> Steps:
    """A frozen convolution takes the batch norm that follows it into its weights."""
    def merge(one: Step, other: Step) -> Optional[Step]:
        frozen, norm = one.kernel, other.kernel
        if not (isinstance(frozen, FrozenConvolution) and isinstance(norm, InferenceBatchNorm)):
            return None
        turned = first(frozen.methods).outputs_first  # which also turns them back
        scale, shift, mean, variance = (_value(operand).ravel() for operand in other.operands)
        folded = fold_batch_norm(turned(frozen.weights), frozen.bias, scale, shift, mean, variance,
                                 norm.epsilon)
        kernel = FrozenConvolution(frozen.methods, turned(folded["weight"]), folded["bias"])
        return one._replace(kernel=kernel)
    return _merged(steps, merge)


def rectify_in_batch_norm(steps: Steps) -> Steps:
    """A batch norm takes in the plain ReLU that follows it, both ways."""
    def merge(one: Step, other: Step) -> Optional[Step]:
        if isinstance(one.kernel, BatchNorm) and other.kernel == Activate(Activation(dnnl.RELU)):
            return one._replace(kernel=BatchNorm(one.kernel.epsilon, rectified=True))
        return None
    return _merged(steps, merge)


def fuse_activations(steps: Steps) -> Steps:
    """A kernel that can applies the activation that follows it."""
    def merge(one: Step, other: Step) -> Optional[Step]:
        if isinstance(one.kernel, Fusable) and isinstance(other.kernel, Activate):
            return one._replace(kernel=Fused(one.kernel, other.kernel.activation))
        return None
    return _merged(steps, merge)


FOR_TRAINING: Sequence[Pass] = (merge_bias, rectify_in_batch_norm, fuse_activations)
FOR_INFERENCE: Sequence[Pass] = (merge_bias, freeze_weights, fold_statistics, fuse_activations)
