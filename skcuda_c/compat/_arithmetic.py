"""Arithmetic with broadcasting. Integers divide as in C, and stay integers."""

from collections.abc import Callable
from typing import Any

import numpy as np

import skcuda_c as sk
from skcuda_c import _core
from skcuda_c._core import DeviceArray
from skcuda_c.compat._arrays import Array, Call, order_of

_WEAK = (int, float, complex)  # which take the precision of the array beside them


class _ShapeError(TypeError, ValueError):
    """scikit-cuda raised one or the other, by the shapes."""


def _divide(x: DeviceArray, y: DeviceArray, out: DeviceArray) -> Array:
    if np.result_type(x.dtype, y.dtype).kind in "fc":
        return sk.divide(x, y, out)
    with np.errstate(all="ignore"):  # the CPU device would warn of a divisor of 0
        return sk.floor_divide(x - _core._fmod(x, y), y, out)


_OPERATIONS: dict[str, Callable[..., Array]] = {
    "+": sk.add,
    "-": sk.subtract,
    "*": sk.multiply,
    "/": _divide,
    "%": _core._fmod,
}


def _combine(call: Call, symbol: str, x: DeviceArray, y: DeviceArray, out: Array = None) -> Array:
    if symbol not in _OPERATIONS:
        raise ValueError(f"the operator must be one of {' '.join(_OPERATIONS)}, not {symbol!r}")
    try:
        shape = np.broadcast_shapes(x.shape, y.shape)
    except ValueError:
        raise _ShapeError(f"the shapes {x.shape} and {y.shape} do not broadcast") from None
    dtype = np.result_type(x.dtype, y.dtype)
    if out is not None:
        _OPERATIONS[symbol](x, y, call.writable(out))
        return out
    models = [each for each in (x, y) if each.shape == shape]
    result = call.new(shape, dtype, order_of(models[0]) if models else "C")
    return call.deliver(_OPERATIONS[symbol](x, y, result))


def _along_axis(matrix: DeviceArray, vector: DeviceArray, axis: int | None) -> DeviceArray:
    """The vector as a column for axis 0, or as a row for axis 1."""
    if matrix.ndim != 2:
        raise ValueError(f"x_gpu must be a matrix, not of shape {matrix.shape}")
    if axis is not None and axis not in (-2, -1, 0, 1):
        raise np.exceptions.AxisError(axis, 2)
    rows, columns = matrix.shape
    row, column = (1, columns), (rows, 1)
    if axis is not None:
        if vector.size == matrix.shape[axis]:
            return vector.reshape((column, row)[axis])
    elif vector.shape in ((columns,), row, column):
        return vector
    along = f"axis {1 if axis is None else axis} of {matrix.shape}"
    hint = "; pass axis=0 for a column" if axis is None and vector.size == rows else ""
    raise ValueError(f"a_gpu of shape {vector.shape} does not fit {along}{hint}")


def binaryop_matvec(
    binary_op: str,
    x_gpu: Array,
    a_gpu: Array,
    axis: int | None = None,
    out: Array = None,
    stream: Any = None,
) -> Array:
    """Combine a matrix with a vector by one of ``+ - * / %``.

    The vector runs along ``axis``. By default it is a row, as in NumPy's broadcasting, unless its
    shape is that of a column, ``(m, 1)``.
    """
    with Call(x_gpu, a_gpu, out, stream=stream) as call:
        x, a, _ = call.views
        return _combine(call, binary_op, x, _along_axis(x, a, axis), out)


def add_matvec(
    x_gpu: Array, a_gpu: Array, axis: int | None = None, out: Array = None, stream: Any = None
) -> Array:
    """``binaryop_matvec`` with ``+``."""
    return binaryop_matvec("+", x_gpu, a_gpu, axis, out, stream)


def div_matvec(
    x_gpu: Array, a_gpu: Array, axis: int | None = None, out: Array = None, stream: Any = None
) -> Array:
    """``binaryop_matvec`` with ``/``."""
    return binaryop_matvec("/", x_gpu, a_gpu, axis, out, stream)


def mult_matvec(
    x_gpu: Array, a_gpu: Array, axis: int | None = None, out: Array = None, stream: Any = None
) -> Array:
    """``binaryop_matvec`` with ``*``."""
    return binaryop_matvec("*", x_gpu, a_gpu, axis, out, stream)


def binaryop_2d(c_op: str, py_op: Any, commutative: bool, x_gpu: Array, y_gpu: Array) -> Array:
    """Combine two arrays by ``c_op``, one of ``+ - * / %``, which makes the next two needless."""
    return _broadcast(c_op, x_gpu, y_gpu)


def _broadcast(symbol: str, x_gpu: Array, y_gpu: Array) -> Array:
    with Call(x_gpu, y_gpu) as call:
        x, y = call.views
        if type(x_gpu) in _WEAK:
            x = sk.asarray(x_gpu, np.result_type(x_gpu, y.dtype))
        elif type(y_gpu) in _WEAK:
            y = sk.asarray(y_gpu, np.result_type(x.dtype, y_gpu))
        return _combine(call, symbol, x, y)


def add(x_gpu: Array, y_gpu: Array) -> Array:
    """``x + y``, with NumPy's broadcasting."""
    return _broadcast("+", x_gpu, y_gpu)


def subtract(x_gpu: Array, y_gpu: Array) -> Array:
    """``x - y``, with NumPy's broadcasting."""
    return _broadcast("-", x_gpu, y_gpu)


def multiply(x_gpu: Array, y_gpu: Array) -> Array:
    """``x * y``, with NumPy's broadcasting."""
    return _broadcast("*", x_gpu, y_gpu)


def divide(x_gpu: Array, y_gpu: Array) -> Array:
    """``x / y``, with NumPy's broadcasting. A quotient of integers is rounded towards zero."""
    return _broadcast("/", x_gpu, y_gpu)


def diff(x_gpu: Array) -> Array:
    """The differences between a vector's neighbours, or along the last axis of a larger array."""
    with Call(x_gpu) as call:
        (x,) = call.views
        x = x.reshape(x.size) if all(extent == 1 for extent in x.shape[1:]) else x
        return _combine(call, "-", x[..., 1:], x[..., :-1])
