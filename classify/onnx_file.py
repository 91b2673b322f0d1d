"""A classifier as ONNX: normalised `pictures` (batch, RGB, 224, 224) -> `logits` (batch, classes)."""
import json
from pathlib import Path

from onnx import helper

from classify import predictor
from cntk_common import onnx_export
from support import files


def write_onnx(source: Path, path: Path) -> None:
    trained = predictor.load(source)
    model = onnx_export.export(trained.model, "pictures", "logits")
    helper.set_model_props(model, {"classes": json.dumps(trained.classes),
                                   "preprocessing": json.dumps(trained.preprocessing._asdict())})
    files.write_bytes(path, model.SerializeToString())
