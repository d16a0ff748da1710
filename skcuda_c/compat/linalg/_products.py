"""Products of matrices and vectors."""

import functools
import itertools
from typing import Any

import numpy as np

import skcuda_c as sk
from skcuda_c._core import DeviceArray
from skcuda_c.compat._arrays import Array, Call, order_of, scalar
from skcuda_c.compat.linalg._rules import (
    as_diagonal,
    choose,
    destination,
    require_floating,
    require_matrix,
    require_one_dtype,
)


def _transformed(x: DeviceArray, name: str, trans: str) -> DeviceArray:
    letter = choose(name, trans, "N", "T", "C")
    return x if letter == "N" else x.T if letter == "T" else x.mH


def _factors(
    a: DeviceArray, b: DeviceArray, transa: str, transb: str
) -> tuple[DeviceArray, DeviceArray]:
    """A vector is a row on the left and a column on the right, unless only the other way fits."""
    if not {a.ndim, b.ndim} <= {1, 2}:
        raise ValueError(f"the factors must be vectors or matrices, not {a.shape} and {b.shape}")
    lefts = [a] if a.ndim == 2 else [a[None], a[:, None]]
    rights = [b] if b.ndim == 2 else [b[:, None], b[None]]
    for left, right in itertools.product(lefts, rights):
        left, right = _transformed(left, "transa", transa), _transformed(right, "transb", transb)
        if left.shape[1] == right.shape[0]:
            return left, right
    raise ValueError(
        f"the shapes {a.shape} and {b.shape} do not align with transa={transa!r}, transb={transb!r}"
    )


def _as_product(out: DeviceArray, name: str, left: DeviceArray, right: DeviceArray) -> DeviceArray:
    """A vector can hold a product of one row or one column."""
    shape = left.shape[0], right.shape[1]
    if out.ndim == 1:
        out = out[None] if shape[0] == 1 else out[:, None]
    if out.shape != shape or out.dtype != left.dtype:
        raise ValueError(f"{name} must be {left.dtype} {shape}, not {out.dtype} {out.shape}")
    return out


def add_dot(
    a_gpu: Array,
    b_gpu: Array,
    c_gpu: Array,
    transa: str = "N",
    transb: str = "N",
    alpha: complex = 1.0,
    beta: complex = 1.0,
    handle: int | None = None,
) -> Array:
    """Set ``c_gpu`` to ``alpha * a @ b + beta * c``, and return it.

    ``transa`` and ``transb`` are 'N', 'T' to transpose that factor, or 'C' to conjugate it too.
    """
    with Call(a_gpu, b_gpu, c_gpu, handle=handle) as call:
        a, b, _ = call.views
        require_one_dtype(a_gpu=a, b_gpu=b)
        left, right = _factors(a, b, transa, transb)
        c = _as_product(call.writable(c_gpu), "c_gpu", left, right)
        sk.matmul(left, right, c, alpha=c.dtype.type(alpha), beta=c.dtype.type(beta))
        return c_gpu


def dot(
    x_gpu: Array,
    y_gpu: Array,
    transa: str = "N",
    transb: str = "N",
    handle: int | None = None,
    out: Array = None,
) -> Any:
    """The product, in ``out`` or in the memory order of ``x_gpu``. See `add_dot` for the letters.

    Two vectors give a host scalar, and neither of them is ever conjugated.
    """
    with Call(x_gpu, y_gpu, out, handle=handle) as call:
        x, y, _ = call.views
        require_one_dtype(x_gpu=x, y_gpu=y)
        if x.ndim == y.ndim == 1:
            return scalar(x @ y)
        left, right = _factors(x, y, transa, transb)
        shape: tuple[int, ...] = left.shape[0], right.shape[1]
        if (x.ndim == 1 and shape[0] == 1) or (y.ndim == 1 and shape[1] == 1):
            shape = (shape[0] * shape[1],)
        elif 1 in (x.ndim, y.ndim) and (transa if x.ndim == 1 else transb) in ("N", "n"):
            # Only an outer product fits, and nothing asked for one.
            raise ValueError(f"the shapes {x.shape} and {y.shape} do not align")
        result = call.new(shape, x.dtype, order_of(x)) if out is None else call.writable(out)
        sk.matmul(left, right, _as_product(result, "out", left, right))
        if out is None:
            return call.deliver(result)
        return out if result.ndim <= len(shape) else out.reshape(shape)


def mdot(*args: Array, **kwargs: Any) -> Any:
    """The product of two or more arrays, from left to right. The one keyword is ``handle``."""
    if len(args) < 2:
        raise ValueError(f"mdot needs at least two arrays, but got {len(args)}")
    return functools.reduce(functools.partial(dot, handle=kwargs.get("handle")), args)


def dot_diag(
    d_gpu: Array, a_gpu: Array, trans: str = "N", overwrite: bool = False, handle: int | None = None
) -> Array:
    """Scale the rows of ``a_gpu`` by ``d_gpu``, or with ``trans='T'`` its columns.

    The result always has the shape and order of ``a_gpu``, and with ``overwrite`` is that array.
    """
    with Call(a_gpu, d_gpu, handle=handle) as call:
        a, d = call.views
        require_matrix(a)
        axis = 0 if choose("trans", trans, "N", "T", "C") == "N" else 1
        d = as_diagonal(d, a, axis)
        result = destination(call, a_gpu, overwrite)
        sk.multiply(a, d[:, None] if axis == 0 else d, result)
        return call.deliver(result)


def multiply(x_gpu: Array, y_gpu: Array, overwrite: bool = False) -> Array:
    """The elementwise product of two arrays of one shape; with ``overwrite``, in ``y_gpu``."""
    with Call(x_gpu, y_gpu) as call:
        x, y = call.views
        require_floating(x_gpu=x, y_gpu=y)
        if x.shape != y.shape:
            raise ValueError(f"the shapes must be the same, not {x.shape} and {y.shape}")
        if not overwrite:
            result = call.new(x.shape, np.result_type(x.dtype, y.dtype), order_of(x))
            return call.deliver(sk.multiply(x, y, result))
        if not np.can_cast(x.dtype, y.dtype, "same_kind"):
            raise ValueError(f"y_gpu is {y.dtype}, and cannot hold its product with {x.dtype}")
        y = call.writable(y_gpu)
        y *= x
        return y_gpu


def scale(
    alpha: complex, x_gpu: Array, alpha_real: bool = False, handle: int | None = None
) -> None:
    """Multiply ``x_gpu`` by ``alpha``, in place. ``alpha_real`` promises that it is real."""
    with Call(x_gpu, handle=handle) as call:
        x = call.writable(x_gpu)
        require_floating(x_gpu=x)
        x *= (np.finfo(x.dtype).dtype if alpha_real else x.dtype).type(alpha)
