"""A classifier as ONNX: normalised `pictures` (batch, RGB, 224, 224) -> `logits` (batch, classes)."""
import json
from pathlib import Path

from onnx import helper

from classify.predictor import Predictor
from cntk_common import onnx_export
from support import files


def write_onnx(predictor: Predictor, path: Path) -> None:
    model = onnx_export.export(predictor.model, "pictures", "logits")
    helper.set_model_props(model, {"classes": json.dumps(predictor.classes),
                                   "preprocessing": json.dumps(predictor.preprocessing._asdict())})
    files.write_bytes(path, model.SerializeToString())
