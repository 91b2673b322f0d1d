"""A generator as ONNX: `z` (batch, 100) -> `pictures` (batch, RGB, size, size) in [-1, 1]."""
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from cntk_common import models
from cntk_common.engine import C, Function
from cntk_common.loading import native
from support import files


def write_onnx(generator: Function, path: Path) -> None:
    with native.silenced():
        exported = models.serialised(lambda name: generator.save(name, C.ModelFormat.ONNX))
    model = onnx.load_from_string(exported)
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    z, = (value for value in graph.input if value.name not in constants)
    pictures, = graph.output

    # CNTK writes a batch size of 1 into every shape.
    del graph.value_info[:]
    for value in (z, pictures):
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    for node in graph.node:
        if node.op_type == "Reshape" and node.input[0] not in constants:
            shape = constants[node.input[1]]
            free = np.array([0, *numpy_helper.to_array(shape)[1:]], np.int64)  # 0 copies the input's
            shape.CopyFrom(numpy_helper.from_array(free, shape.name))
        node.input[:] = ["z" if name == z.name else name for name in node.input]

    to_rgb = numpy_helper.from_array(np.array([2, 1, 0], np.int64), "to_rgb")
    graph.node.extend([helper.make_node("Constant", [], ["to_rgb"], value=to_rgb),
                       helper.make_node("Gather", [pictures.name, "to_rgb"], ["pictures"], axis=1)])
    z.name, pictures.name = "z", "pictures"
    # Weights that are also listed as inputs count as replaceable, which bars optimisations.
    for value in [value for value in graph.input if value.name in constants]:
        graph.input.remove(value)
    model.ir_version = max(model.ir_version, 4)
    files.write_bytes(path, model.SerializeToString())
