"""The declarations of the C functions that we call in oneDNN 3, and its numbers, from `dnnl.h`."""
import ctypes
import functools
from ctypes import POINTER, c_float, c_int, c_int64, c_size_t, c_uint, c_void_p
from typing import Any, Callable, Dict, List, Sequence

from cntk_common.loading import native

TRAINING, INFERENCE, BACKWARD = 64, 96, 128
DIRECT = {"convolution": 1, "deconvolution": 10}
RELU, TANH = 256, 257  # the kinds whose gradient needs only their output
MAX_POOL, AVERAGE_WITH_PADDING, AVERAGE_WITHOUT_PADDING = 511, 767, 1023
ACROSS_CHANNELS, ADD = 2815, 131056
SCALE_AND_SHIFT, THEN_RELU = 6, 8
SAME_TYPE, FLOAT32 = 0, 3
ANY_FORMAT, CPU, IN_ORDER, ARGUMENT_QUERY, OUT_OF_MEMORY = 1, 1, 1, 255, 1
ROLES = dict(src=1, src_1=2, dst=17, weights=33, bias=41, mean=49, variance=50, scale=51, shift=52,
             workspace=64, diff_src=129, diff_dst=145, diff_weights=161, diff_bias=169,
             diff_scale=255, diff_shift=256)


class Argument(ctypes.Structure):
    _fields_ = [("role", c_int), ("memory", c_void_p)]


class Dims:
    """dnnl_dims_t, given as a tuple."""

    @staticmethod
    def from_param(values: Sequence[int]) -> Any:
        return (c_int64 * 12)(*values)


NEW = POINTER(c_void_p)  # where a function puts the handle of what it creates
HANDLE = ENGINE = TENSOR = HINT = ATTRIBUTES = c_void_p  # TENSOR is a memory descriptor
ENUM = MODE = ALGORITHM = c_int
_WINDOW = [Dims] * 4  # strides, dilation, padding before, padding after
_POOL_WINDOW = [Dims] * 5  # with the size after the strides
_RESPONSE_NORM = [c_int64, c_float, c_float, c_float]  # size, alpha, beta, k

_CONVOLUTION = {
    "forward": [MODE, ALGORITHM, *[TENSOR] * 4, *_WINDOW],
    "backward_data": [ALGORITHM, *[TENSOR] * 3, *_WINDOW, HINT],
    "backward_weights": [ALGORITHM, *[TENSOR] * 4, *_WINDOW, HINT],
}
# What dnnl_<kind>_primitive_desc_create takes between the engine and the attributes.
_PRIMITIVES: Dict[str, List[Any]] = {
    **{f"{kind}_{direction}": types for kind in DIRECT for direction, types in _CONVOLUTION.items()},
    "eltwise_forward": [MODE, ALGORITHM, TENSOR, TENSOR, c_float, c_float],
    "eltwise_backward": [ALGORITHM, *[TENSOR] * 3, c_float, c_float, HINT],
    "batch_normalization_forward": [MODE, TENSOR, TENSOR, c_float, c_uint],
    "batch_normalization_backward": [MODE, *[TENSOR] * 3, c_float, c_uint, HINT],
    "pooling_forward": [MODE, ALGORITHM, TENSOR, TENSOR, *_POOL_WINDOW],
    "pooling_backward": [ALGORITHM, TENSOR, TENSOR, *_POOL_WINDOW, HINT],
    "lrn_forward": [MODE, ALGORITHM, TENSOR, TENSOR, *_RESPONSE_NORM],
    "binary": [ALGORITHM, *[TENSOR] * 3],
    "matmul": [TENSOR] * 4,
}
PARAMETERS: Dict[str, List[Any]] = {
    **{f"{kind}_primitive_desc_create": [NEW, ENGINE, *types, ATTRIBUTES]
       for kind, types in _PRIMITIVES.items()},
    "reorder_primitive_desc_create": [NEW, TENSOR, ENGINE, TENSOR, ENGINE, ATTRIBUTES],
    "engine_create": [NEW, ENUM, c_size_t],
    "stream_create": [NEW, ENGINE, c_uint],
    "memory_desc_create_with_tag": [NEW, c_int, Dims, ENUM, ENUM],
    "memory_desc_create_with_strides": [NEW, c_int, Dims, ENUM, Dims],
    "memory_desc_get_size": [TENSOR],
    "memory_create": [NEW, TENSOR, ENGINE, c_void_p],
    "memory_set_data_handle": [HANDLE, c_void_p],
    "post_ops_create": [NEW],
    "post_ops_append_eltwise": [HANDLE, ALGORITHM, c_float, c_float],
    "post_ops_append_sum": [HANDLE, c_float, c_int, ENUM],
    "primitive_attr_create": [NEW],
    "primitive_attr_set_post_ops": [ATTRIBUTES, HANDLE],
    "primitive_desc_query_md": [HANDLE, ENUM, c_int],
    "primitive_create": [NEW, HANDLE],
    "primitive_execute": [HANDLE, HANDLE, c_int, POINTER(Argument)],
}
_RESULTS = {"memory_desc_get_size": c_size_t, "primitive_desc_query_md": TENSOR}  # the rest give a status


def _check(status: int) -> None:
    if status:
        raise (MemoryError if status == OUT_OF_MEMORY else RuntimeError)(f"oneDNN status {status}")


@functools.lru_cache(maxsize=None)
def function(name: str) -> Callable[..., Any]:
    declared: Any = native.load_library("libdnnl.so.3")[f"dnnl_{name}"]
    declared.argtypes, declared.restype = PARAMETERS[name], _RESULTS.get(name, _check)
    return declared


def create(name: str, *arguments: Any) -> c_void_p:
    """Handles are never destroyed: callers keep them, one for each shape, until the process ends."""
    handle = c_void_p()
    function(name)(handle, *arguments)
    return handle
