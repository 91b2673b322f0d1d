"""What other runtimes make of an ONNX file: `RUNTIME FILE IN.npz OUT.npz`."""
import sys

import cv2
import numpy as np
import onnxruntime


def onnx_runtime(path, x):
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: x})[0]


def opencv(path, x):
    network = cv2.dnn.readNetFromONNX(path)
    network.setInput(x)
    return network.forward().copy()


if __name__ == "__main__":
    runtime, path, source, target = sys.argv[1:]
    evaluate = {"onnxruntime": onnx_runtime, "opencv": opencv}[runtime]
    np.savez(target, **{name: evaluate(path, x) for name, x in np.load(source).items()})
