"""Making arrays, and moving their elements."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import skcuda_c as sk
from skcuda_c import _core
from skcuda_c.compat._arrays import (
    Array,
    Call,
    Order,
    as_stored,
    is_contiguous,
    is_gpuarray,
    order_of,
)
from skcuda_c.compat._session import Allocator


def _full(
    value: float, shape: Any, dtype: DTypeLike, order: Order, allocator: Allocator | None
) -> Array:
    with Call() as call:
        result = call.new(shape, dtype, order, allocator)
        result[...] = value
        return call.deliver(result)


def _full_like(value: float, a: Array) -> Array:
    if isinstance(a, np.ndarray):  # only its description is wanted
        return _full(value, a.shape, a.dtype, "F" if a.flags.fnc else "C", None)
    with Call(a) as call:
        (model,) = call.views
        result = call.new(model.shape, model.dtype, order_of(model))
        result[...] = value
        return call.deliver(result)


def zeros(
    shape: Any, dtype: DTypeLike, order: Order = "C", allocator: Allocator | None = None
) -> Array:
    """A new array of zeros. ``allocator`` provides the memory of a ``GPUArray``."""
    return _full(0, shape, dtype, order, allocator)


def ones(
    shape: Any, dtype: DTypeLike, order: Order = "C", allocator: Allocator | None = None
) -> Array:
    """A new array of ones. ``allocator`` provides the memory of a ``GPUArray``."""
    return _full(1, shape, dtype, order, allocator)


def inf(
    shape: Any, dtype: DTypeLike, order: Order = "C", allocator: Allocator | None = None
) -> Array:
    """A new array of infinities. ``allocator`` provides the memory of a ``GPUArray``."""
    if np.dtype(dtype).kind not in "fc":
        raise OverflowError(f"{np.dtype(dtype)} cannot hold infinity")
    return _full(np.inf, shape, dtype, order, allocator)


def zeros_like(a: Array) -> Array:
    """Zeros with the shape, dtype and order of ``a``."""
    return _full_like(0, a)


def ones_like(a: Array) -> Array:
    """Ones with the shape, dtype and order of ``a``."""
    return _full_like(1, a)


def set_realloc(x_gpu: Array, data: Any) -> None:
    """Copy host data into ``x_gpu``. A ``GPUArray`` takes on its shape, dtype and order."""
    with Call(x_gpu, data) as call:
        x, data = call.writable(x_gpu), call.view(data)
        order = order_of(data)
        fits = (x.shape, x.dtype) == (data.shape, data.dtype)
        changes_order = is_contiguous(x) and not is_contiguous(x, order)
        if is_gpuarray(x_gpu) and (changes_order or not fits):
            x = call.new(data.shape, data.dtype, order, x_gpu.allocator)
            x[...] = data
            # PyCUDA has cached the old flags. Attributes that the program added stay.
            kept = {k: v for k, v in vars(x_gpu).items() if not k.startswith("_memoize")}
            x_gpu.__dict__ = kept | vars(call.deliver(x))
        elif fits:
            x[...] = data
        else:
            raise TypeError(
                f"only a GPUArray can change from {x.dtype} {x.shape} to {data.dtype} {data.shape}"
            )


def get_by_index(src_gpu: Array, ind: Array) -> Array:
    """The elements at ``ind``, a host or device array that counts them in memory order."""
    with Call(src_gpu, ind) as call:
        source, indices = call.views
        result = call.new(indices.shape, source.dtype)
        return call.deliver(sk.take(as_stored(source), indices, out=result))


def set_by_index(dest_gpu: Array, ind: Array, src_gpu: Array, ind_which: str = "dest") -> None:
    """``dest[ind] = src``, or ``dest[:] = src[ind]`` if ``ind_which`` is "src".

    Elements are counted in memory order.
    """
    if ind_which not in ("dest", "src"):
        raise ValueError(f"ind_which must be 'dest' or 'src', not {ind_which!r}")
    with Call(dest_gpu, ind, src_gpu) as call:
        target = as_stored(call.writable(dest_gpu))
        indices, source = call.view(ind), as_stored(call.view(src_gpu))
        name, listed = ("src_gpu", source) if ind_which == "dest" else ("dest_gpu", target)
        if indices.size == 0:
            return
        if indices.size != listed.size:
            raise ValueError(f"ind has {indices.size} elements, but {name} has {listed.size}")
        if ind_which == "dest":
            _core._scatter(target, indices.reshape(source.shape), source, target.ndim, -1, "raise")
        else:
            target[...] = sk.take(source, indices.reshape(target.shape))
