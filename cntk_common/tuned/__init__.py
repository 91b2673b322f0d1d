"""The tuned CPU path. Networks are written, saved and loaded as stock CNTK graphs; to run one,
pass it through a function below. With `--plain`, or on a GPU, it comes back as it is."""
from typing import Any, List

import numpy as np

from cntk_common.engine import C, Function, runtime


def for_training(*outputs: Function) -> List[Function]:
    """The same outputs of the same inputs and parameters, with batch norm in training mode."""
    if not runtime.tuned:
        return list(outputs)
    from cntk_common.tuned.rewrite import rewrite  # loads CNTK, for the class that it extends
    return rewrite(list(outputs), training=True)


def for_inference(model: Function) -> Function:
    """The model with the weights of this moment and batch norm folded in, for `eval` alone."""
    if not runtime.tuned:
        return model
    from cntk_common.tuned.rewrite import rewrite
    return rewrite([model], training=False)[0]


def lent(batch: np.ndarray) -> Any:
    """An input that CNTK reads where it lies. Keep the array until the call that it is for returns."""
    if not runtime.tuned:
        return batch
    return C.cntk_py.Value(C.NDArrayView.from_dense(batch, borrow=True))
