"""Sums, moments and extremes. A result with no axes left is still an array on the device."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import skcuda_c as sk
from skcuda_c._core import DeviceArray
from skcuda_c.compat._arrays import Array, Call, as_stored, is_contiguous


class _Reduction:
    """An array, and the axis of it that goes."""

    def __init__(self, call: Call, axis: int | None, keepdims: bool) -> None:
        self.call = call
        self.x = x = call.views[0]
        # scikit-cuda did not look at the axis of a vector.
        self.axis = None if x.ndim < 2 else axis
        if self.axis is not None and not -x.ndim <= self.axis < x.ndim:
            raise np.exceptions.AxisError(self.axis, x.ndim)
        gone = range(x.ndim) if self.axis is None else [self.axis % x.ndim]
        self.count = x.size if self.axis is None else x.shape[self.axis]
        self.shape = tuple(
            1 if i in gone else n for i, n in enumerate(x.shape) if keepdims or i not in gone
        )

    def deliver(
        self, values: DeviceArray, dtype: DTypeLike | None = None, out: Array = None
    ) -> Array:
        values, dtype = values.reshape(self.shape), values.dtype if dtype is None else dtype
        if out is None:
            return self.call.deliver(values, dtype=dtype)
        target = self.call.writable(out)
        if not np.can_cast(dtype, target.dtype, "same_kind"):
            raise TypeError(f"out is of {target.dtype}, which cannot hold {np.dtype(dtype)}")
        if _without_ones(target.shape) == _without_ones(values.shape):
            target[...] = values.reshape(target.shape)
        elif target.size >= values.size and (target.ndim < 2 or is_contiguous(target)):
            as_stored(target).reshape(target.size)[: values.size] = values.reshape(values.size)
        else:
            raise ValueError(f"out has shape {target.shape}, but the result has {values.shape}")
        return out


def _without_ones(shape: tuple[int, ...]) -> list[int]:
    return [extent for extent in shape if extent != 1]


def _total_dtype(x: DeviceArray) -> np.dtype[Any]:
    """Integers keep their width, unlike NumPy's."""
    return np.dtype(np.int64) if x.dtype.kind == "b" else x.dtype


def sum(x_gpu: Array, axis: int | None = None, out: Array = None, keepdims: bool = False) -> Array:
    """The sum along ``axis``, or of all. ``out`` may be larger, and is filled from its start."""
    with Call(x_gpu, out, handle=... if axis is None else None) as call:
        reduction = _Reduction(call, axis, keepdims)
        return reduction.deliver(reduction.x.sum(reduction.axis), _total_dtype(reduction.x), out)


def mean(x_gpu: Array, axis: int | None = None, out: Array = None, keepdims: bool = False) -> Array:
    """The mean along ``axis``, or of all. ``out`` may be larger, and is filled from its start."""
    with Call(x_gpu, out, handle=... if axis is None else None) as call:
        reduction = _Reduction(call, axis, keepdims)
        return reduction.deliver(reduction.x.mean(reduction.axis), out=out)


def var(
    x_gpu: Array, ddof: int = 0, axis: int | None = None, stream: Any = None, keepdims: bool = False
) -> Array:
    """The variance along ``axis``, or of all, with the divisor N - ``ddof``. It is real."""
    with Call(x_gpu, stream=stream) as call:
        reduction = _Reduction(call, axis, keepdims)
        return reduction.deliver(reduction.x.var(reduction.axis, ddof=ddof))


def std(
    x_gpu: Array, ddof: int = 0, axis: int | None = None, stream: Any = None, keepdims: bool = False
) -> Array:
    """The square root of ``var``."""
    with Call(x_gpu, stream=stream) as call:
        reduction = _Reduction(call, axis, keepdims)
        return reduction.deliver(reduction.x.std(reduction.axis, ddof=ddof))


def _extreme(name: str, a_gpu: Array, axis: int | None, keepdims: bool) -> Array:
    with Call(a_gpu) as call:
        reduction = _Reduction(call, axis, keepdims)
        dtype = reduction.x.dtype
        if dtype.kind == "c":
            raise ValueError(f"complex numbers have no order, and so no {name}")
        if name.startswith("arg"):
            dtype = np.dtype(np.uint32 if reduction.count <= 2**32 else np.int64)
        return reduction.deliver(getattr(sk, name)(reduction.x, reduction.axis), dtype)


def max(a_gpu: Array, axis: int | None = None, keepdims: bool = False) -> Array:
    """The largest of real elements along ``axis``, or of all."""
    return _extreme("max", a_gpu, axis, keepdims)


def min(a_gpu: Array, axis: int | None = None, keepdims: bool = False) -> Array:
    """The smallest of real elements along ``axis``, or of all."""
    return _extreme("min", a_gpu, axis, keepdims)


def argmax(a_gpu: Array, axis: int | None, keepdims: bool = False) -> Array:
    """Where the first largest element along ``axis`` is, as uint32 if that can hold it."""
    return _extreme("argmax", a_gpu, axis, keepdims)


def argmin(a_gpu: Array, axis: int | None, keepdims: bool = False) -> Array:
    """Where the first smallest element along ``axis`` is, as uint32 if that can hold it."""
    return _extreme("argmin", a_gpu, axis, keepdims)


def maxabs(x_gpu: Array) -> Array:
    """The largest magnitude, as a real array with no axes."""
    with Call(x_gpu) as call:
        return call.deliver(abs(call.views[0]).max())


def cumsum(x_gpu: Array) -> Array:
    """A new vector of the running totals, taken row by row."""
    with Call(x_gpu) as call:
        (x,) = call.views
        totals = call.new(x.size, _total_dtype(x))
        return call.deliver(x.cumsum(out=totals))
