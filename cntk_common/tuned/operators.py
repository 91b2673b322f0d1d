"""Which of CNTK's operators have a kernel here. Anything unusual is left to CNTK."""
from typing import Any, List, NamedTuple, Optional, Sequence

import numpy as np

from cntk_common.engine import Function, Variable
from cntk_common.layers import LEAKY_SLOPE
from cntk_common.tuned import dnnl, kernels
from cntk_common.tuned.convolution import Convolution, methods_for


class Step(NamedTuple):
    """A kernel in its place in the graph."""

    kernel: kernels.Kernel
    source: Variable  # the pictures that it works on
    operands: Sequence[Variable]  # whatever else it reads
    output: Variable

    @property
    def inputs(self) -> List[Variable]:
        return [self.source, *self.operands]

    @property
    def differentiated(self) -> List[Variable]:
        return self.inputs if self.kernel.differentiates_operands else [self.source]


def is_pictures(variable: Variable) -> bool:
    return (len(variable.shape) == 3 and len(variable.dynamic_axes) == 1
            and variable.dtype == np.float32)


def _is_weight(variable: Variable) -> bool:
    return variable.is_parameter or variable.is_constant


def _window(node: Function, size: Sequence[int], source: Variable) -> kernels.Window:
    """CNTK centres its windows on the map; oneDNN wants the padding spelled out."""
    attributes = node.attributes
    strides = (tuple(attributes["strides"]) * 2)[-2:]
    padded = (list(attributes["autoPadding"]) * 2)[-2:]
    large, small = source.shape[1:], node.output.shape[1:]
    if attributes.get("transpose"):
        large, small = small, large
    before, after = [], []
    for span, stride, pad, cells, windows in zip(size, strides, padded, large, small):
        reach = (windows - 1) * stride
        before.append((span - 1) // 2 - (cells - reach - 1) // 2 if pad else 0)
        after.append(max(0, reach + span - cells - before[-1]))
    return kernels.Window(strides, tuple(before), tuple(after), node.output.shape)


def _has_usual_window(attributes: Any, size: Sequence[int]) -> bool:
    odd_or_unpadded = all(span % 2 for span in size) or not attributes["autoPadding"][-1]
    small_or_unpadded = max(attributes["strides"][-2:]) <= 2 or not attributes["autoPadding"][-1]
    return (odd_or_unpadded and small_or_unpadded and not attributes.get("ceilOutDim")
            and not any([*attributes["lowerPad"], *attributes["upperPad"]])
            and attributes.get("groups", 1) == 1 and set(attributes.get("dilation", [1])) == {1})


def recognise(node: Function, training: bool) -> Optional[Step]:
    pictures = [variable for variable in node.inputs if is_pictures(variable)]
    if not pictures or len(node.outputs) > 1 or not is_pictures(node.output):
        return None

    def step(kernel: kernels.Kernel, operands: Sequence[Variable] = ()) -> Step:
        return Step(kernel, pictures[0], operands, node.output)

    name, attributes, inputs, source = node.op_name, node.attributes, list(node.inputs), pictures[0]
    if name == "Convolution" and not node.is_block:
        size = inputs[0].shape[2:]
        if len(size) == 2 and _is_weight(inputs[0]) and _has_usual_window(attributes, size):
            window = _window(node, size, source)
            methods = methods_for(window, attributes["transpose"], source.shape, size, training)
            return step(Convolution(methods, inputs[0]), inputs[:1])
    elif name == "Pooling":
        size = attributes["poolingWindowShape"]
        if len(size) == 2 and _has_usual_window(attributes, size):
            kind = (dnnl.MAX_POOL if attributes["poolingType"] == 0 else
                    dnnl.AVERAGE_WITH_PADDING if attributes["includePad"] else
                    dnnl.AVERAGE_WITHOUT_PADDING)
            window = _window(node, size, source)
            return step(kernels.Pooling(kind, size, window, training))
    elif name == "BatchNormalization" and not node.is_block and attributes["spatial"]:
        if not training:
            return step(kernels.InferenceBatchNorm(attributes["epsilon"]), inputs[1:5])
        if attributes["normalizationTimeConstant"] == 0:
            return step(kernels.BatchNorm(attributes["epsilon"]), inputs[1:5])
    elif name in ("ReLU", "LeakyReLU", "Tanh"):
        kind = dnnl.TANH if name == "Tanh" else dnnl.RELU
        return step(kernels.Activate(kernels.Activation(kind, attributes.get("alpha", 0.0))))
    elif name == "LeakyReLUGradient":
        return step(kernels.TimesSlope(kernels.Activation(dnnl.RELU, LEAKY_SLOPE)), pictures[1:])
    elif name == "Translation":
        return step(kernels.Translation(), pictures[1:])
    elif name == "LocalResponseNormalization":
        constants = (attributes[key] for key in ("depthRadius", "bias", "alpha", "beta"))
        return step(kernels.ResponseNorm(*constants))
    elif name == "Splice" and all(p.shape[1:] == node.output.shape[1:] for p in pictures):
        if len({variable.uid for variable in pictures}) == len(inputs):
            return step(kernels.Concatenation(), inputs[1:])
    elif name == "Plus" and inputs[0].uid == source.uid != inputs[1].uid:
        if len(pictures) == 2 and source.shape == inputs[1].shape:
            return step(kernels.Sum(), inputs[1:])
        if _is_weight(inputs[1]) and inputs[1].shape == (source.shape[0], 1, 1):
            return step(kernels.Bias(), inputs[1:])
    return None
