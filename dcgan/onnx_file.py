"""A generator as ONNX: `z` (batch, 100) -> `pictures` (batch, RGB, size, size) in [-1, 1]."""
from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper

from cntk_common import onnx_export
from cntk_common.engine import Function
from support import files


def write_onnx(generator: Function, path: Path) -> None:
    model = onnx_export.export(generator, "z", "bgr")
    to_rgb = numpy_helper.from_array(np.array([2, 1, 0], np.int64), "to_rgb")
    model.graph.node.extend([helper.make_node("Constant", [], ["to_rgb"], value=to_rgb),
                             helper.make_node("Gather", ["bgr", "to_rgb"], ["pictures"], axis=1)])
    model.graph.output[0].name = "pictures"
    files.write_bytes(path, model.SerializeToString())
