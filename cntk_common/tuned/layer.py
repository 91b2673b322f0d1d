"""A CNTK `UserFunction` that runs one program on CNTK's own memory.

Memory is borrowed in both directions, and nothing checks either loan:

- Inputs are views of CNTK's buffers. CNTK leaves those alone from a layer's forward pass to its backward
  pass, so kernels may save them. They are void after that, and an output's gradient is void as soon as
  the backward call returns.
- Results are our arrays, which CNTK copies before it calls any layer again. `_on_loan` keeps them alive
  until that next call.
"""
import contextlib
import ctypes
import functools
import os
from typing import Any, Dict, Iterator, List, Sequence

import numpy as np

from cntk_common.engine import C, Variable
from cntk_common.loading import native
from cntk_common.tuned import onednn
from cntk_common.tuned.program import Program
from support import cli


@functools.lru_cache(maxsize=None)
def _data_buffer() -> Any:
    """NDArrayView::DataBuffer<float>(). The Python interface offers only copies."""
    function = native.wheel_library("libCntk.Core-2.7.so")[
        "_ZNK4CNTK11NDArrayView10DataBufferIfEEPKT_v"]
    function.argtypes, function.restype = [ctypes.c_void_p], ctypes.c_void_p
    return function


def _borrow(value: Any, shape: Sequence[int]) -> np.ndarray:
    view = C.cntk_py.Value.data(value)
    address = ctypes.c_void_p.from_address(int(view.this)).value  # SWIG holds a shared_ptr
    size = C.cntk_py.NDArrayView.shape(view).total_size()
    floats = (ctypes.c_float * size).from_address(_data_buffer()(address))
    return np.frombuffer(floats, np.float32).reshape(shape)


@contextlib.contextmanager
def _exit_if_out_of_memory() -> Iterator[None]:
    """CNTK would print a traceback and then raise an error that hides the cause."""
    try:
        yield
    except MemoryError as error:
        os._exit(cli.report(error))


class Storage:
    """How CNTK holds one input or output of a layer."""

    def __init__(self, shape: Sequence[int], pictures: bool, channels_last: bool) -> None:
        self.pictures, self.channels_last = pictures, channels_last
        self.shape = (*shape[1:], shape[0]) if channels_last else tuple(shape)

    def read(self, value: Any) -> np.ndarray:
        if not self.pictures:
            return _borrow(value, self.shape)
        array = _borrow(value, (-1, *self.shape))
        return array.transpose(0, 3, 1, 2) if self.channels_last else onednn.channels_last(array)

    def write(self, array: np.ndarray) -> np.ndarray:
        return onednn.dense(array.transpose(0, 2, 3, 1) if self.channels_last else array)


class Layer(C.ops.functions.UserFunction):
    """Overrides `_forward` and `_backward`, as the public pair copies and checks every array."""

    _on_loan: List[np.ndarray] = []  # shared by all layers

    def __init__(self, program: Program, inputs: List[Variable], stored: List[Storage],
                 output_stored: Storage, training: bool) -> None:
        """`inputs` and `stored` are in the order of `program.inputs`, whose copies the inputs are."""
        self.program, self.training = program, training
        self.stored, self.output_stored = stored, output_stored
        self.places = {variable.uid: place for place, variable in enumerate(inputs)}
        self.saved: List[Any] = []  # by the last forward pass
        self._kept_alive = inputs  # CNTK holds their owners weakly until the layer is in a graph
        super().__init__(inputs, as_numpy=False)

    def infer_outputs(self) -> List[Variable]:
        # Not from the inputs' `needs_gradient`, which is false after some blocks that do need one.
        return [C.output_variable(self.output_stored.shape, np.float32, [C.Axis.default_batch_axis()],
                                  needs_gradient=self.training)]

    @staticmethod
    def _lend(array: np.ndarray, device: Any) -> Any:
        Layer._on_loan.append(array)
        return C.cntk_py.Value(C.cntk_py.NDArrayView(array, device, False, True))

    @_exit_if_out_of_memory()
    def _forward(self, arguments: Sequence[Any], outputs: Dict[Variable, Any], device: Any = None,
                 outputs_to_retain: Any = None) -> Any:
        Layer._on_loan.clear()
        arrays = [storage.read(value) for storage, value in zip(self.stored, arguments)]
        self.saved.clear()
        h, self.saved = self.program.forward(arrays, self.training)
        for variable in outputs:
            outputs[variable] = self._lend(self.output_stored.write(h), device)
        return self._none_state, outputs

    @_exit_if_out_of_memory()
    def _backward(self, state: Any, root_gradients: Dict[Variable, Any],
                  variables: Dict[Variable, Any]) -> None:
        Layer._on_loan.clear()
        places = {variable: self.places[C.cntk_py.Variable.uid(variable)] for variable in variables}
        gradients = self.program.backward(self.saved, self.output_stored.read(*root_gradients.values()),
                                          {self.program.uids[place] for place in places.values()})
        for variable, place in places.items():
            gradient = gradients.get(self.program.uids[place])
            if gradient is not None:
                variables[variable] = self._lend(self.stored[place].write(gradient), state.device())
