"""A CNTK model as ONNX that other programs take, at any batch size."""
import collections
from typing import Any, Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from cntk_common import models
from cntk_common.engine import C, Function
from cntk_common.layers import fold_batch_norm
from cntk_common.loading import native


def _free_the_batch_size(graph: Any, ends: Sequence[Any]) -> None:
    """CNTK writes a batch size of 1 into every shape."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    shapes = {value.name: [side.dim_value for side in value.type.tensor_type.shape.dim]
              for value in graph.value_info}
    del graph.value_info[:]
    for value in ends:
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    for node in graph.node:
        if node.op_type == "Reshape" and node.input[0] not in constants:
            shape = constants[node.input[1]]
            sides = shapes.get(node.output[0]) or numpy_helper.to_array(shape)  # OpenCV misreads a -1
            free = np.array([0, *sides[1:]], np.int64)  # 0 copies the input's
            shape.CopyFrom(numpy_helper.from_array(free, shape.name))


def _pad_symmetrically(node: Any) -> None:
    """OpenCV refuses a transposed convolution that trims less after than before."""
    attributes = {attribute.name: attribute for attribute in node.attribute}
    if node.op_type == "ConvTranspose" and "pads" in attributes and "output_padding" not in attributes:
        before, after = np.split(np.array(attributes["pads"].ints), 2)
        if (before >= after).all():
            attributes["pads"].ints[:] = [*before.tolist()] * 2
            node.attribute.append(helper.make_attribute("output_padding", (before - after).tolist()))


def _fold_batch_norms(graph: Any) -> None:
    """Into the transposed convolution before each. OpenCV would fold it in again for each new batch size."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    makers = {node.output[0]: node for node in graph.node}
    readers = collections.Counter(name for node in graph.node for name in node.input)
    for norm in [node for node in graph.node if node.op_type == "BatchNormalization"]:
        before = makers.get(norm.input[0])
        if not (before and before.op_type == "ConvTranspose" and len(before.input) == 2
                and readers[norm.input[0]] == readers[before.input[1]] == 1):
            continue
        weight, bias, *unused = (constants[name] for name in (before.input[1], *norm.input[1:]))
        kernel, scale, shift, mean, variance = map(numpy_helper.to_array, (weight, bias, *unused))
        epsilon = next(attribute.f for attribute in norm.attribute if attribute.name == "epsilon")
        folded = fold_batch_norm(kernel.swapaxes(0, 1), np.zeros_like(mean), scale, shift, mean, variance,
                                 epsilon)
        weight.CopyFrom(numpy_helper.from_array(folded["weight"].swapaxes(0, 1), weight.name))
        bias.CopyFrom(numpy_helper.from_array(folded["bias"], bias.name))
        before.input.append(bias.name)
        before.output[0] = norm.output[0]
        graph.node.remove(norm)
        for tensor in unused:
            graph.initializer.remove(tensor)


def _rename(graph: Any, value: Any, name: str) -> None:
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [name if each == value.name else each for each in names]
    value.name = name


def export(function: Function, input_name: str, output_name: str) -> onnx.ModelProto:
    with native.silenced():
        exported = models.serialised(lambda name: function.save(name, C.ModelFormat.ONNX))
    model = onnx.load_from_string(exported)
    graph = model.graph
    # Weights that are also listed as inputs count as replaceable, which bars optimisations.
    constants = {tensor.name for tensor in graph.initializer}
    for value in [value for value in graph.input if value.name in constants]:
        graph.input.remove(value)
    model.ir_version = max(model.ir_version, 4)

    _free_the_batch_size(graph, [*graph.input, *graph.output])
    _fold_batch_norms(graph)
    for node in graph.node:
        _pad_symmetrically(node)
    _rename(graph, graph.input[0], input_name)
    _rename(graph, graph.output[0], output_name)
    return model
