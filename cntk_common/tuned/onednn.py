"""oneDNN's primitives, for NumPy arrays.

Pictures are indexed (batch, channel, row, column) and stored channels-last.
"""
import ctypes
import functools
import operator
from typing import Any, Dict, NamedTuple, Optional, Sequence, Tuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from cntk_common.tuned import dnnl

Shape = Tuple[int, ...]


class Layout(NamedTuple):
    shape: Shape
    strides: Optional[Shape] = None  # in bytes; None lets oneDNN choose

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        """What ctypes passes to C in place of this."""
        return _describe(self)


@functools.lru_cache(maxsize=None)
def _engine_and_stream() -> Tuple[ctypes.c_void_p, ctypes.c_void_p]:
    engine = dnnl.create("engine_create", dnnl.CPU, 0)
    return engine, dnnl.create("stream_create", engine, dnnl.IN_ORDER)


@functools.lru_cache(maxsize=None)
def _describe(layout: Layout) -> ctypes.c_void_p:
    head = (len(layout.shape), layout.shape, dnnl.FLOAT32)
    if layout.strides is None:
        return dnnl.create("memory_desc_create_with_tag", *head, dnnl.ANY_FORMAT)
    return dnnl.create("memory_desc_create_with_strides", *head, [s // 4 for s in layout.strides])


def layout(array: np.ndarray) -> Layout:
    return Layout(array.shape, array.strides)


def _address(array: np.ndarray) -> int:
    return array.__array_interface__["data"][0]


def _aligned(count: int) -> np.ndarray:
    spare = np.empty(count + 16, np.float32)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(spare)) % 64 // 4
    return spare[start:start + count]


def scratch(shape: Sequence[int]) -> np.ndarray:
    return _aligned(functools.reduce(operator.mul, shape)).reshape(shape)


def empty(shape: Sequence[int]) -> np.ndarray:
    n, c, h, w = shape
    return scratch((n, h, w, c)).transpose(0, 3, 1, 2)


class Primitive:
    """One compiled kernel. Get it from `primitive`; call it with arrays named by their roles."""

    def __init__(self, description: ctypes.c_void_p) -> None:
        self._as_parameter_ = description  # what ctypes passes where a backward pass wants a hint
        self._kernel = dnnl.create("primitive_create", description)
        self._arguments: Dict[Tuple[str, ...], Any] = {}
        self._converters: Dict[Tuple[str, Layout], Primitive] = {}

    def _format(self, role: str) -> int:
        return dnnl.function("primitive_desc_query_md")(self, dnnl.ARGUMENT_QUERY, dnnl.ROLES[role])

    def buffer(self, role: str) -> np.ndarray:
        """Room for an argument whose format oneDNN chose."""
        return _aligned(dnnl.function("memory_desc_get_size")(self._format(role)) // 4 + 1)

    def _converter(self, role: str, plain: np.ndarray, packing: bool) -> "Primitive":
        key = (role, layout(plain))
        if key not in self._converters:
            ours, theirs = layout(plain), self._format(role)
            self._converters[key] = _reorder(ours, theirs) if packing else _reorder(theirs, ours)
        return self._converters[key]

    def pack(self, role: str, array: np.ndarray) -> np.ndarray:
        packed = self.buffer(role)
        self._converter(role, array, packing=True)(src=array, dst=packed)
        return packed

    def unpack(self, role: str, packed: np.ndarray, into: np.ndarray) -> None:
        self._converter(role, into, packing=False)(src=packed, dst=into)

    def __call__(self, **arrays: Optional[np.ndarray]) -> None:
        engine, stream = _engine_and_stream()
        given = {role: array for role, array in arrays.items() if array is not None}
        roles = tuple(given)
        if roles not in self._arguments:
            memories = [dnnl.create("memory_create", self._format(role), engine, None) for role in roles]
            self._arguments[roles] = (dnnl.Argument * len(roles))(*(
                dnnl.Argument(dnnl.ROLES[role], memory) for role, memory in zip(roles, memories)))
        arguments, point_at = self._arguments[roles], dnnl.function("memory_set_data_handle")
        for array, argument in zip(given.values(), arguments):
            point_at(argument.memory, _address(array))
        dnnl.function("primitive_execute")(self._kernel, stream, len(roles), arguments)


def _followed_by(operation: str, *arguments: Any) -> ctypes.c_void_p:
    attributes, after = dnnl.create("primitive_attr_create"), dnnl.create("post_ops_create")
    dnnl.function(f"post_ops_append_{operation}")(after, *arguments)
    dnnl.function("primitive_attr_set_post_ops")(attributes, after)
    return attributes


@functools.lru_cache(maxsize=None)
def primitive(kind: str, *arguments: Any, activation: Optional[Tuple[int, float]] = None) -> Primitive:
    """`arguments` are those of dnnl_<kind>_primitive_desc_create; `activation` is a kind and a slope."""
    engine, attributes = _engine_and_stream()[0], activation and _followed_by("eltwise", *activation, 0)
    return Primitive(dnnl.create(f"{kind}_primitive_desc_create", engine, *arguments, attributes))


def _reorder(source: Any, target: Any, adding: bool = False) -> Primitive:
    engine = _engine_and_stream()[0]
    attributes = _followed_by("sum", 1, 0, dnnl.SAME_TYPE) if adding else None
    return Primitive(dnnl.create("reorder_primitive_desc_create", source, engine, target, engine, attributes))


_reorder_between = functools.lru_cache(maxsize=None)(_reorder)


def copy(array: np.ndarray, into: np.ndarray) -> np.ndarray:
    """`into[...] = array`, on all cores."""
    _reorder_between(layout(array), layout(into))(src=array, dst=into)
    return into


def add(array: np.ndarray, into: np.ndarray) -> np.ndarray:
    """`into += array`, on all cores."""
    _reorder_between(layout(array), layout(into), adding=True)(src=array, dst=into)
    return into


def total(a: np.ndarray, b: np.ndarray, activation: Optional[Tuple[int, float]] = None) -> np.ndarray:
    """`a + b`, on all cores, stored as `a` is, which must have no gaps."""
    result = as_strided(_aligned(a.size), a.shape, a.strides)
    kernel = primitive("binary", dnnl.ADD, layout(a), layout(b), layout(a), activation=activation)
    kernel(src=a, src_1=b, dst=result)
    return result


def dense(array: np.ndarray) -> np.ndarray:
    """`np.ascontiguousarray`, on all cores."""
    return array if array.flags.c_contiguous else copy(array, scratch(array.shape))


def channels_last(pictures: np.ndarray) -> np.ndarray:
    n, c, h, w = pictures.shape
    # Through a flat array, so that an axis of length 1 gets the stride that `empty` gives it.
    return dense(pictures.transpose(0, 2, 3, 1)).ravel().reshape(n, h, w, c).transpose(0, 3, 1, 2)


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    product = scratch((*b.shape[:-2], a.shape[-2], b.shape[-1]))
    primitive("matmul", layout(a), layout(b), None, layout(product))(src=a, weights=b, dst=product)
    return product
